"""Gives a view's virtual environment a pip, from a copy that this machine already has."""

from __future__ import annotations

import importlib.metadata
import sys
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from packaging.specifiers import SpecifierSet
from packaging.utils import parse_wheel_filename
from packaging.version import InvalidVersion, Version

from hpcpkg.base.files import write_atomically
from hpcpkg.base.modes import folder_mode_in
from hpcpkg.environments.venv.distributions import distributions_in_view
from hpcpkg.environments.venv.scripts import Script
from hpcpkg.environments.view_venv import Venv

# Debian's builds of earlier ones follow a view's links, and then refuse to uninstall them. And on
# Python 3.12, which lacks pkgutil.ImpImporter, no earlier one starts.
_OLDEST_GOOD = "23.1.2"
_COMMAND = b"""\
import sys

from pip._internal.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
"""
# Where ensurepip has its wheel, below the prefix of CPython, or of Debian's or Red Hat's Python.
_WHEEL_FOLDERS = (
    "lib*/python{series}/ensurepip/_bundled",
    "share/python{series}-wheels",
    "share/python-wheels",
    "share/python3-wheels",
)


def add_pip(venv: Venv, tree: Path) -> bool:
    """Install pip in a new tree, and return whether one was found that suits its Python."""
    files: dict[str, bytes] = {}
    for copy in (each for each in _copies(venv) if _suits(each, venv)):
        if not _is_old(_version(copy)):
            files = copy
            break
        files = files or copy
    if not files:
        return False
    metadata = _metadata_folder(files)
    files = {**files, f"{metadata}/INSTALLER": b"hpcpkg\n", f"{metadata}/RECORD": b""}
    commands = [f"bin/{name}" for name in venv.commands("pip")]
    recorded = [*files, *(f"../../../{command}" for command in commands)]
    files[f"{metadata}/RECORD"] = "".join(f"{name},,\n" for name in recorded).encode()
    for name, content in files.items():
        write_atomically(tree / venv.site / name, content)
    text = Script("", (), _COMMAND).started_by(venv.root / "bin/python")
    for command in commands:
        write_atomically(tree / command, text, mode=folder_mode_in(tree / "bin") & 0o775)
    return True


def old_pip_warnings(tree: Path) -> list[str]:
    """What to say if the pip of a tree of links, whoever put it there, may not remove them."""
    return [
        f"pip {each.version} may fail to remove or replace locked packages: "
        f"use pip {_OLDEST_GOOD} or later, or uv"
        for each in distributions_in_view(tree)
        if each.name == "pip" and _is_old(each.version)
    ]


def _is_old(version: str) -> bool:
    with suppress(InvalidVersion):
        return Version(version) < Version(_OLDEST_GOOD)
    return False


def _version(files: dict[str, bytes]) -> str:
    return _metadata_folder(files).removeprefix("pip-").removesuffix(".dist-info")


def _copies(venv: Venv) -> Iterator[dict[str, bytes]]:
    """The files of each pip: the one that the Python comes with first, and hpcpkg's own next."""
    yield from _wheels_of(venv.python.parent.parent, venv.series)
    with suppress(importlib.metadata.PackageNotFoundError, OSError):
        paths = (path for path in importlib.metadata.files("pip") or () if _is_needed(str(path)))
        yield {str(path): path.read_binary() for path in paths}
    yield from _wheels_of(Path(sys.base_prefix), "{}.{}".format(*sys.version_info))


def _wheels_of(prefix: Path, series: str) -> Iterator[dict[str, bytes]]:
    for folder in _WHEEL_FOLDERS:
        with suppress(OSError, ValueError, zipfile.BadZipFile):
            wheels = prefix.glob(f"{folder.format(series=series)}/pip-*.whl")
            newest = max(wheels, key=lambda path: parse_wheel_filename(path.name)[1])
            with zipfile.ZipFile(newest) as wheel:
                yield {name: wheel.read(name) for name in filter(_is_needed, wheel.namelist())}


def _is_needed(name: str) -> bool:
    is_inside = name.startswith(("pip/", "pip-")) and ".." not in name.split("/")
    return is_inside and not name.endswith(("/", ".pyc", ".exe"))


def _metadata_folder(files: dict[str, bytes]) -> str:
    return next((name.partition("/")[0] for name in files if name.startswith("pip-")), "")


def _suits(files: dict[str, bytes], venv: Venv) -> bool:
    folder = _metadata_folder(files)
    if f"{folder}/METADATA" not in files:
        return False
    lines = files[f"{folder}/METADATA"].decode(errors="replace").splitlines()
    fields = (line.partition(":")[2] for line in lines if line.startswith("Requires-Python:"))
    needed = SpecifierSet(next(fields, "")) & ("<3.12" if _is_old(_version(files)) else "")
    return needed.contains(venv.version, prereleases=True)
