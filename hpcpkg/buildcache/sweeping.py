"""Removes the files of a cache's folder that no entry needs, while pushes may be running.

A push stores its archive, then its entry, and then looks whether both are still there. A sweep
renames an archive, then looks for new entries, and only then deletes it. Whichever comes second
sees the other, so pushers need no lock. A registry collects its own garbage.
"""

from __future__ import annotations

import os
import re
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

from hpcpkg.base.locks.exclusive import exclusive
from hpcpkg.base.modes import file_mode_in
from hpcpkg.base.ownership import move, remove_if
from hpcpkg.buildcache.backends import FolderBackend, WritableBackend
from hpcpkg.buildcache.entry import ENTRY_NAME
from hpcpkg.buildcache.errors import CacheFailed

_ARCHIVE = r"([0-9a-f]{64})\.tar\.zst"
_SET_ASIDE = re.compile(rf"\.({_ARCHIVE})\.pruned")
_DRAFT = re.compile(
    rf"\.({_ARCHIVE}|{ENTRY_NAME.pattern}\.json|\w+\.summary|index\.json)\.[0-9a-f]{{12}}\.tmp"
)
_DRAFT_SECONDS = 3600  # a push that is alive writes its draft far more often


class Sweeper:
    """Removes archives and drafts below ``top``. With ``dry_run`` it only names them."""

    def __init__(self, top: Path, dry_run: bool) -> None:
        self._top, self._archives, self._dry_run = top, top / "archives", dry_run

    @classmethod
    @contextmanager
    def of(cls, backend: WritableBackend, dry_run: bool) -> Iterator[Sweeper | None]:
        """Yield the sweeper of a folder, and keep other prunes out. Other caches have none."""
        if not (isinstance(backend, FolderBackend) and backend.top.is_dir()):
            yield None
            return
        sweeper = cls(backend.top, dry_run)
        if backend.names() and not sweeper._archives.is_dir():  # as when it is not mounted
            raise CacheFailed(f"there is no folder {sweeper._archives}")
        with nullcontext() if dry_run else exclusive(backend.top / "prune"):
            if not dry_run:
                with suppress(PermissionError):  # so that a team can share the lock
                    (backend.top / ".prune.lock").chmod(file_mode_in(backend.top))
                sweeper._put_back(sweeper._files(sweeper._archives, _SET_ASIDE))
            yield sweeper

    def remove_archives(
        self, needed: Collection[str], needed_now: Callable[[Collection[str]], Collection[str]]
    ) -> Iterator[tuple[str, int]]:
        """Remove each archive outside ``needed``, and yield its path and size.

        ``needed_now`` is given those archives, and says which of them new entries may need.
        """
        files = self._files(self._archives, re.compile(_ARCHIVE))
        orphans = {path.name[:64]: path for path in files if path.name[:64] not in needed}
        if self._dry_run:
            yield from ((self._name(path), path.stat().st_size) for path in orphans.values())
            return
        aside = {key: path.with_name(f".{path.name}.pruned") for key, path in orphans.items()}
        try:
            for key, path in orphans.items():
                move(path, aside[key])
            for key in sorted(aside.keys() - needed_now(orphans)):
                size = aside[key].stat().st_size
                remove_if(aside[key], Path.is_file)
                yield self._name(orphans[key]), size
        finally:
            self._put_back(list(filter(Path.exists, aside.values())))

    def remove_drafts(self) -> Iterator[tuple[str, int]]:
        """Remove the half-written files that nobody has written to for an hour."""
        for folder in (self._top, self._top / "entries", self._archives):
            for path in self._files(folder, _DRAFT):
                with suppress(FileNotFoundError):
                    status = path.stat()
                    is_old = time.time() - status.st_mtime > _DRAFT_SECONDS
                    if is_old and (self._dry_run or remove_if(path, Path.is_file)):
                        yield self._name(path), status.st_size

    def _put_back(self, set_aside: list[Path]) -> None:
        for path in set_aside:
            try:
                move(path, path.with_name(path.name[1:].removesuffix(".pruned")))
            except FileExistsError:  # it has been pushed again
                remove_if(path, Path.is_file)

    def _files(self, folder: Path, pattern: re.Pattern[str]) -> list[Path]:
        entries = os.scandir(folder) if folder.is_dir() else ()
        named = (each for each in entries if pattern.fullmatch(each.name))
        return sorted(Path(each.path) for each in named if each.is_file(follow_symlinks=False))

    def _name(self, path: Path) -> str:
        return str(path.relative_to(self._top))
