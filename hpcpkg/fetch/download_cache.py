"""Stores verified sources in the download cache or in a mirror, and clears the cache."""

from __future__ import annotations

import filecmp
import hashlib
import os
import re
import shutil
import tarfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from hpcpkg.base import modes, ownership
from hpcpkg.base.ownership import set_aside
from hpcpkg.base.secrets import has_credential
from hpcpkg.fetch.checksums import file_digest
from hpcpkg.fetch.layout import LAYOUT, stored_path
from hpcpkg.fetch.urls import local_path
from hpcpkg.model.source import Fetched, Source

WORK = ".work"
_ALGORITHMS = ("md5", "sha1", "sha224", "sha256", "sha384", "sha512")


@contextmanager
def adding_to_cache(downloads: Path, source: Source, origin: str) -> Iterator[Path]:
    """Yield a path for the verified file of ``source``, and add that file to the cache afterwards.

    ``origin`` is the URL or path that it came from.
    """
    downloads.mkdir(parents=True, exist_ok=True)
    modes.make_folders_like_parent(downloads / LAYOUT)
    with suppress(ownership.NotOwned):  # without a marker, checksums identify our files
        ownership.claim(downloads / LAYOUT)
    target = downloads / stored_path(source)
    with _storing(target, permission_limit(origin, target)) as draft:
        yield draft


@contextmanager
def _storing(target: Path, limit: int) -> Iterator[Path]:
    """Yield a path for a private file, which replaces ``target`` afterwards.

    It then gets the permissions of its folder, masked by ``limit``.
    """
    modes.make_folders_like_parent(target.parent)
    with ownership.replacing(target) as draft:
        yield draft
        draft.chmod(modes.file_mode_in(target.parent) & limit)


def copy_privately(file: Path, draft: Path) -> None:
    """Copy ``file`` to a new one that only its owner can read."""
    draft.touch(0o600)
    shutil.copyfile(file, draft)


def permission_limit(origin: str, target: Path) -> int:
    """The permissions that ``target`` may have, as a copy from the URL or path ``origin``."""
    if path := local_path(origin):
        return modes.max_copy_mode(path, target) if os.path.exists(path) else modes.PRIVATE
    return modes.PRIVATE if has_credential(origin) else 0o777


def work_folder(downloads: Path) -> Path:
    """The folder for locks, unfinished downloads and the lists of package indexes."""
    folder = downloads / WORK
    if not ownership.is_claimed(folder) and _is_work_folder(folder):
        ownership.adopt(folder)
    ownership.claim(folder)
    return folder


def clear_downloads(downloads: Path) -> list[str]:
    """Remove what hpcpkg keeps in ``downloads``, and return the paths of what else is there."""
    if _is_work_folder(downloads / WORK):
        work_folder(downloads)
    if ownership.is_claimed(downloads / WORK):
        ownership.remove_claimed(downloads / WORK)
    marked = set(_marked_files(downloads / LAYOUT))
    left = ownership.remove_owned(
        downloads, lambda name, entry: Path(entry.path) in marked or _is_download(name, entry)
    )
    ownership.remove_if_empty(downloads)
    return left


def _marked_files(layout: Path) -> Iterator[Path]:
    """The files that the ownership marker covers: drafts, and the only file of each digest."""
    if ownership.is_claimed(layout):
        yield layout / ownership.MARKER
        for folder in (each for each in layout.iterdir() if re.match("[0-9a-f]{32}", each.name)):
            drafts = set(folder.glob(".*.tmp"))
            files = [path for path in folder.glob("*") if path not in drafts and path.is_file()]
            yield from (*drafts, *(files if len(files) == 1 else ()))


def _is_work_folder(folder: Path) -> bool:
    """Whether a folder has the content of a work folder. The first release wrote no marker."""
    return (folder / "locks").is_dir() or (folder / "partial").is_dir()


def _is_download(name: str, entry: os.DirEntry[str]) -> bool:
    """Whether an entry is a file in the folder named after its checksum, or a folder above one."""
    top, *below = name.split("/")
    if top != LAYOUT or entry.is_symlink() or entry.is_dir() != (len(below) < 2):
        return False
    if entry.is_dir():
        return True
    matching = (each for each in _ALGORITHMS if hashlib.new(each).digest_size * 2 == len(below[0]))
    return any(file_digest(Path(entry.path), each) == below[0] for each in matching)


def add_to_mirror(fetched: Fetched, mirror: Path, limit: int, warn: Callable[[str], None]) -> bool:
    """Add a source to ``mirror`` atomically, and return whether the mirror changed.

    The file gets the permissions of the mirror's folder, masked by ``limit``.
    """
    origin, target = Path(fetched.path), mirror / stored_path(fetched.source)
    if _same_content(origin, target):
        return False
    mirror.mkdir(parents=True, exist_ok=True)
    with _storing(target, limit) as draft:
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
