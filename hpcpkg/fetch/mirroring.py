"""Writes verified sources into a mirror."""

from __future__ import annotations

import filecmp
import shutil
import tarfile
from pathlib import Path

from hpcpkg.base import ownership
from hpcpkg.fetch.layout import stored_path
from hpcpkg.model.source import Fetched


def add_to_mirror(fetched: Fetched, mirror: Path) -> bool:
    """Put a source in ``mirror``, in one step, and say whether that changed anything."""
    origin, target = Path(fetched.path), mirror / stored_path(fetched.source)
    if _same(origin, target):
        return False
    with ownership.replacing(target) as draft:
        if origin.is_dir():
            _pack(origin, draft)
            return not _same(draft, target)
        shutil.copyfile(origin, draft)
    return True


def _same(file: Path, other: Path) -> bool:
    return other.is_file() and filecmp.cmp(file, other, shallow=False)


def _pack(tree: Path, file: Path) -> None:
    def covered_by_digest(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
        return None if member.name.endswith("/.git") else member

    # Not compressed: gzip would add the time, and make the same tree differ from run to run.
    with tarfile.open(file, "w") as archive:
        archive.add(tree.resolve(), "source", filter=covered_by_digest)
