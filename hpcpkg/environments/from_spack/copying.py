"""Gives a new environment the spack.lock that it is created from."""

from __future__ import annotations

import os
from pathlib import Path

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.files import write_atomically
from hpcpkg.base.modes import copy_mode
from hpcpkg.base.records import read_bounded
from hpcpkg.environment_files.environment import STARTING_PINS
from hpcpkg.environment_files.lockfile import SPACK_LOCKFILE


def start_from(path: Path, folder: Path) -> None:
    """Have the first solve in ``folder`` start from ``path``."""
    own, copy, content = folder / SPACK_LOCKFILE, folder / STARTING_PINS, read_bounded(path)
    if not os.path.lexists(own):
        write_atomically(copy, content, mode=copy_mode(path, copy))
    elif read_bounded(own) != content:
        raise HpcpkgError(f"{own} is in the way", hint="start from it, or move it away")
