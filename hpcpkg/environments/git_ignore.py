"""Keeps an environment's state folder, which has its view, out of git."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path

from hpcpkg.base import ownership
from hpcpkg.base.files import write_atomically
from hpcpkg.environment_files.environment import STATE_FOLDER

_FILE = f"{STATE_FOLDER}/.gitignore"
_TEXT = b"# `hpcpkg install` makes this folder from hpcpkg.yaml and hpcpkg.lock.\n*\n"


def hide_from_git(folder: Path) -> None:
    """Give the environment in ``folder`` the file, unless it has one or is read-only."""
    if not os.path.lexists(folder / _FILE):
        with suppress(OSError):
            write_atomically(folder / _FILE, _TEXT)


def remove_git_ignore(folder: Path) -> None:
    """Remove the file, unless someone has edited it."""
    ownership.remove_if(folder / _FILE, lambda file: file.is_file() and file.read_bytes() == _TEXT)
