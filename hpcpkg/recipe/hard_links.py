"""Copies a tree of files as hard links."""

from __future__ import annotations

import os
import shutil
from pathlib import Path


def link_tree(origin: Path, target: Path) -> None:
    """Merge a file or folder into ``target`` as hard links, or as copies if linking fails."""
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
