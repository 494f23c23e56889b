"""How a package's name is spelled as a folder and as a class."""

from __future__ import annotations

import keyword


def package_name(folder: str) -> str:
    """``py_numpy`` is py-numpy, and ``_7zip`` is 7zip."""
    return folder.removeprefix("_").replace("_", "-")


def folder_name(name: str) -> str:
    """The inverse of ``package_name``."""
    folder = name.replace("-", "_")
    return f"_{folder}" if folder[:1].isdigit() or keyword.iskeyword(folder) else folder


def class_name(name: str) -> str:
    """py-numpy is ``PyNumpy``, and 7zip is ``_7zip``."""
    joined = "".join(part.capitalize() for part in name.split("-"))
    return f"_{joined}" if joined[:1].isdigit() else joined
