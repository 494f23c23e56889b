"""Finds the programs that download from package indexes."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping


def find_program(name: str, environ: Mapping[str, str]) -> str | None:
    """The path of a program on ``environ``'s PATH. ``shutil.which`` is slow to import."""
    paths = (os.path.join(folder, name) for folder in os.get_exec_path(environ) if folder)
    return next((path for path in paths if os.access(path, os.X_OK) and os.path.isfile(path)), None)


def python_with_pip(environ: Mapping[str, str]) -> str | None:
    """A Python that has pip: this one, or the one beside the pip on PATH."""
    from importlib.util import find_spec

    if find_spec("pip"):
        return sys.executable
    pip = find_program("pip3", environ) or find_program("pip", environ)
    return find_program("python3", {"PATH": os.path.dirname(pip)}) if pip else None


def micromamba(environ: Mapping[str, str]) -> str | None:
    """The path of micromamba. Its shell set-up puts it in MAMBA_EXE, and not on PATH."""
    return find_program("micromamba", environ) or environ.get("MAMBA_EXE") or None
