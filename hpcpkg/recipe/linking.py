"""Lays one tree of a build over another, without copying the bytes."""

from __future__ import annotations

import os
import shutil
from pathlib import Path


def link_tree(origin: Path, target: Path) -> None:
    """Lay a file or folder over ``target`` as hard links, or as copies where links are refused."""
    if origin.is_dir():
        target.mkdir(parents=True, exist_ok=True)
        for entry in origin.iterdir():
            if entry.is_symlink():
                (target / entry.name).unlink(missing_ok=True)
                (target / entry.name).symlink_to(os.readlink(entry))
            else:
                link_tree(entry, target / entry.name)
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    target.unlink(missing_ok=True)
    try:
        os.link(origin.resolve(), target)
    except OSError:
        shutil.copy2(origin, target)
