"""Chooses the modes of new files: no more open than their source, and never world-writable."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

PRIVATE = 0o700


@contextmanager
def without_world_write() -> Iterator[int]:
    """Keep what the block creates from being world-writable, and yield the user's own umask."""
    own = os.umask(0o077)
    os.umask(own | stat.S_IWOTH)
    try:
        yield own
    finally:
        os.umask(own)


def max_copy_mode(source: Path, target: Path) -> int:
    """The widest permissions at which a copy at ``target`` has no more readers than ``source``.

    A private folder above the source limits its readers too, unless it also holds the copy.
    """
    source, target = Path(os.path.realpath(source)), Path(os.path.realpath(target))
    folder = next(each for each in target.parents if each.exists()).stat()
    group = folder.st_gid if folder.st_mode & stat.S_ISGID else os.getegid()
    needed_bits = [(source.stat(), 0o004)]
    needed_bits += [(each.stat(), 0o001) for each in source.parents if each not in target.parents]
    closed = [(status, bit) for status, bit in needed_bits if not status.st_mode & bit]
    if not closed:
        return 0o777
    is_for_group = all(
        status.st_mode & (bit << 3) and status.st_gid == group for status, bit in closed
    )
    return 0o770 if is_for_group else PRIVATE


def copy_mode(source: Path, target: Path) -> int:
    """The mode for a copy of the file ``source`` that its owner can edit."""
    return (source.stat().st_mode | 0o600) & 0o775 & max_copy_mode(source, target)


def file_mode_in(folder: Path) -> int:
    """The mode of a new file that is as open as ``folder``."""
    return folder_mode_in(folder) & 0o666


def make_folders_like_parent(folder: Path) -> None:
    """Create ``folder`` and its missing parents, as open as the nearest one that exists."""
    if not folder.is_dir():
        make_folders_like_parent(folder.parent)
        with suppress(FileExistsError):
            folder.mkdir(PRIVATE)
            folder.chmod(folder_mode_in(folder.parent))


def folder_mode_in(folder: Path) -> int:
    """The mode of a new folder that is as open as ``folder``."""
    mode = folder.stat().st_mode
    # In a world-writable folder such as /tmp, the group gets no write access.
    return PRIVATE | mode & (0o2755 if mode & stat.S_IWOTH else 0o2775)
