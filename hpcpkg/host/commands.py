"""Finds the host's commands, and reads its small files."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path


def search_path_folders(variable: str, environ: Mapping[str, str]) -> list[Path]:
    """The absolute folders in the search path ``variable``."""
    listed = environ.get(variable, os.defpath if variable == "PATH" else "")
    return [Path(entry) for entry in listed.split(":") if os.path.isabs(entry)]


def is_command(path: Path) -> bool:
    """Whether ``path`` is a file that this user may run."""
    return os.path.isfile(path) and os.access(path, os.X_OK)


def find_command(name: str, environ: Mapping[str, str]) -> Path | None:
    """The first ``name`` on the PATH."""
    return next(
        filter(is_command, (folder / name for folder in search_path_folders("PATH", environ))), None
    )


def read_start(path: Path | str) -> str:
    """The first 64 KiB of a file; empty if it cannot be read."""
    try:
        with open(path, "rb", buffering=0) as file:
            return os.fsdecode(file.read(1 << 16))
    except OSError:
        return ""
