"""Writes verified sources into a mirror."""

from __future__ import annotations

import filecmp
import os
import shutil
import tarfile
from pathlib import Path

from hpcpkg.fetch.layout import stored_path
from hpcpkg.model.source import Fetched


def add_to_mirror(fetched: Fetched, mirror: Path) -> bool:
    """Put a source in ``mirror``, in one step, and say whether that changed anything."""
    origin, target = Path(fetched.path), mirror / stored_path(fetched.source)
    if target.is_file() and filecmp.cmp(origin, target, shallow=False):
        return False
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".{os.urandom(6).hex()}.partial")
    try:
        if origin.is_dir():
            _pack(origin, partial)
        else:
            shutil.copyfile(origin, partial)
        os.replace(partial, target)
    finally:
        partial.unlink(missing_ok=True)
    return True


def _pack(tree: Path, file: Path) -> None:
    def covered_by_digest(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
        return None if member.name.endswith("/.git") else member

    with tarfile.open(file, "w:gz") as archive:
        archive.add(tree.resolve(), "source", filter=covered_by_digest)
