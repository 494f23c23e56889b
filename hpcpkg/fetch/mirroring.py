"""Writes verified sources into a mirror."""

from __future__ import annotations

import filecmp
import tarfile
from pathlib import Path

from hpcpkg.fetch.download_cache import copy_privately, storing
from hpcpkg.fetch.layout import stored_path
from hpcpkg.model.source import Fetched


def add_to_mirror(fetched: Fetched, mirror: Path, limit: int = 0o777) -> bool:
    """Put a source in ``mirror``, in one step, and say whether that changed anything.

    The file is as open as the mirror's folder, within the permissions ``limit``.
    """
    origin, target = Path(fetched.path), mirror / stored_path(fetched.source)
    if _same(origin, target):
        return False
    mirror.mkdir(parents=True, exist_ok=True)
    with storing(target, limit) as draft:
        if not origin.is_dir():
            copy_privately(origin, draft)
            return True
        draft.touch(0o600)
        _pack(origin, draft)
        return not _same(draft, target)


def _same(file: Path, other: Path) -> bool:
    return other.is_file() and filecmp.cmp(file, other, shallow=False)


def _pack(tree: Path, file: Path) -> None:
    def covered_by_digest(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
        return None if member.name.endswith("/.git") else member

    # Not compressed: gzip would add the time, and make the same tree differ from run to run.
    with tarfile.open(file, "w") as archive:
        archive.add(tree.resolve(), "source", filter=covered_by_digest)
