"""Writes verified sources into a mirror."""

from __future__ import annotations

import filecmp
import tarfile
from collections.abc import Callable
from pathlib import Path

from hpcpkg.base.ownership import set_aside
from hpcpkg.fetch.download_cache import copy_privately, storing
from hpcpkg.fetch.layout import stored_path
from hpcpkg.model.source import Fetched


def add_to_mirror(fetched: Fetched, mirror: Path, limit: int, warn: Callable[[str], None]) -> bool:
    """Add a source to ``mirror`` atomically, and return whether the mirror changed.

    The file gets the permissions of the mirror's folder, masked by ``limit``.
    """
    origin, target = Path(fetched.path), mirror / stored_path(fetched.source)
    if _same_content(origin, target):
        return False
    mirror.mkdir(parents=True, exist_ok=True)
    with storing(target, limit) as draft:
        if origin.is_dir():
            draft.touch(0o600)
            _pack(origin, draft)
        else:
            copy_privately(origin, draft)
        is_new = not _same_content(draft, target)
        # Two archives of one tree can differ, in their times.
        if is_new and target.is_file() and fetched.source.algorithm not in ("commit", "tree"):
            set_aside(target, warn)
    return is_new


def _same_content(file: Path, other: Path) -> bool:
    return other.is_file() and filecmp.cmp(file, other, shallow=False)


def _pack(tree: Path, file: Path) -> None:
    def covered_by_digest(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
        return None if member.name.endswith("/.git") else member

    # Not compressed: gzip would add the time, and make the same tree differ from run to run.
    with tarfile.open(file, "w") as archive:
        archive.add(tree.resolve(), "source", filter=covered_by_digest)
