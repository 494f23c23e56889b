"""The locks and pins that coordinate the processes which change one store."""

from __future__ import annotations

import errno
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.files import write_atomically
from hpcpkg.base.locks.folder import FolderLock
from hpcpkg.base.locks.inheritable import Flock, Lock, LocksUnsupported
from hpcpkg.base.mounts import flock_is_local
from hpcpkg.base.ownership import remove_record
from hpcpkg.base.records import read_record, texts
from hpcpkg.config.permissions import Access
from hpcpkg.store.sharing import creating_with, share_folders

PIN_FORMAT = 1
_LOCK_TIMEOUT = 600.0  # seconds


class Holder(NamedTuple):
    """A running install or an environment, which keeps packages from being removed."""

    name: str  # follows "needed by" in messages
    hashes: frozenset[str]


class _SharedLock(Lock):
    """A lock whose files the store's other users can open."""

    def __init__(self, path: Path, access: Access | None) -> None:
        super().__init__(path)
        self._access = access

    def try_acquire(self) -> bool:
        share_folders(self.path.parents[2], self.path.parent, self._access)
        with creating_with(self._access):
            return super().try_acquire()  # type: ignore[safe-super]


class _SharedFlock(_SharedLock, Flock):
    pass


class _SharedFolderLock(_SharedLock, FolderLock):
    pass


class Coordination:
    """The locks and pins of a store, kept in ``folder``. ``kind`` is config:locks."""

    def __init__(self, folder: Path, kind: str, access: Access | None = None) -> None:
        if kind not in ("flock", "mkdir"):
            raise HpcpkgError(f"config:locks is {kind!r}", hint="it may be flock or mkdir")
        self._root, self._access = folder.parent, access
        self._flocks = folder / "flock"
        self._folders = folder / "mkdir"
        self._pins = folder / "pins"
        if not self._folders.is_dir() and (kind == "mkdir" or flock_is_local(folder)):
            self._switch_to_folders()

    def lock(self, name: str) -> Lock:
        """The lock called ``name``, not yet acquired."""
        # The two kinds do not exclude each other, so once one user has switched, all must.
        if self._folders.is_dir():
            return _SharedFolderLock(self._folders / name, self._access)
        return _SharedFlock(self._flocks / name, self._access)

    @contextmanager
    def store_lock(self) -> Iterator[None]:
        """Hold the store-wide lock, which is needed to add a pin or to decide on a removal."""
        lock = self.lock("gate")
        try:
            lock.acquire(_LOCK_TIMEOUT)
        except LocksUnsupported:  # no one can hold an flock, so switching is safe
            self._make_folders()
            lock = self.lock("gate")
            lock.acquire(_LOCK_TIMEOUT)
        try:
            yield
        finally:
            lock.release()

    @contextmanager
    def pin(self, hashes: Iterable[str]) -> Iterator[None]:
        """Keep ``hashes`` from being removed, until the block or the process ends.

        A removal either ends before the block begins, or sees the pin.
        """
        path = self._pins / f"pin-{os.urandom(8).hex()}"
        pin = {"format": PIN_FORMAT, "hashes": sorted(hashes)}
        with self.store_lock():
            lock = self.lock(path.name)
            lock.acquire(_LOCK_TIMEOUT)
            try:
                share_folders(self._root, self._pins, self._access)
                with creating_with(self._access):
                    write_atomically(path, json.dumps(pin))
            except BaseException:
                _discard(path, lock)
                raise
        try:
            yield
        finally:
            _discard(path, lock)

    def live_pins(self) -> list[Holder]:
        """The pins of running processes. Stale pins are removed. Hold ``store_lock``."""
        live = []
        for path in self._pins.glob("pin-*"):
            lock = self.lock(path.name)
            if lock.try_acquire():
                _discard(path, lock)
            else:
                with suppress(FileNotFoundError):
                    live.append(_read_pin(path, lock.holder()))
        return live

    def clear_dead_locks(self) -> None:
        """Free the mkdir locks of this machine's dead processes, which no other machine can."""
        for path in self._folders.glob("[!.]*"):
            FolderLock(path).release()

    def _switch_to_folders(self) -> None:
        with self.store_lock():
            if not self._folders.is_dir() and (pins := self.live_pins()):
                raise HpcpkgError(
                    "this store cannot change to mkdir locks while others use it with flock",
                    details=[pin.name for pin in pins],
                    hint="try again when they have ended",
                )
            self._make_folders()

    def _make_folders(self) -> None:
        share_folders(self._root, self._folders, self._access)
        self._folders.mkdir(parents=True, exist_ok=True)


def is_read_only(error: OSError) -> bool:
    """Whether ``error`` means that this user cannot change the store."""
    return error.errno in (errno.EROFS, errno.EACCES, errno.EPERM)


def _discard(pin: Path, lock: Lock) -> None:
    with suppress(OSError):
        remove_record(pin)
        # This name is never locked again, so its file can be removed, unlike a package's.
        remove_record(lock.path)
    lock.forget()


def _read_pin(path: Path, holder: str) -> Holder:
    with read_record(path, PIN_FORMAT, hint=f"wait for {holder} to end") as data:
        return Holder(f"a running install, {holder}", frozenset(texts(data["hashes"])))
