"""How the processes that change one store keep out of each other's way."""

from __future__ import annotations

import errno
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from hpcpkg.base.documents import texts
from hpcpkg.base.errors import FormatError, HpcpkgError, check_format
from hpcpkg.base.files import write_atomically
from hpcpkg.base.mounts import flock_is_local
from hpcpkg.base.ownership import remove_record
from hpcpkg.config.permissions import Access
from hpcpkg.store.folder_lock import FolderLock
from hpcpkg.store.locks import Flock, Lock, LocksUnsupported
from hpcpkg.store.sharing import creating_with, share_folders

PIN_FORMAT = 1
_GATE_PATIENCE = 600.0  # seconds


class Holder(NamedTuple):
    """Something other than a package that keeps nodes installed: an installer, an environment."""

    name: str  # as it reads after "needed by"
    hashes: frozenset[str]


class _SharedLock(Lock):
    """Makes a lock's files so that the store's other users can take it, and test it."""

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
        # The two kinds do not see each other, so once one user has switched, all follow.
        if self._folders.is_dir():
            return _SharedFolderLock(self._folders / name, self._access)
        return _SharedFlock(self._flocks / name, self._access)

    @contextmanager
    def gate(self) -> Iterator[None]:
        """Keep others from making a pin or deciding on a removal."""
        lock = self.lock("gate")
        try:
            lock.acquire(_GATE_PATIENCE)
        except LocksUnsupported:  # so no one can hold an flock here
            self._make_folders()
            lock = self.lock("gate")
            lock.acquire(_GATE_PATIENCE)
        try:
            yield
        finally:
            lock.release()

    @contextmanager
    def pin(self, hashes: Iterable[str]) -> Iterator[None]:
        """Keep ``hashes`` from being removed, until the block or the process ends.

        A removal is thus either over before the block begins, or sees the pin.
        """
        path = self._pins / f"pin-{os.urandom(8).hex()}"
        pin = {"format": PIN_FORMAT, "hashes": sorted(hashes)}
        with self.gate():
            lock = self.lock(path.name)
            lock.acquire(_GATE_PATIENCE)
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
        """The pins whose processes live; the others are cleared away. Call it inside the gate."""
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
        with self.gate():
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
    """Whether ``error`` says that this user cannot change the store."""
    return error.errno in (errno.EROFS, errno.EACCES, errno.EPERM)


def _discard(pin: Path, lock: Lock) -> None:
    with suppress(OSError):
        remove_record(pin)
        # No one takes this name again, so its file may go, unlike that of a node's lock.
        remove_record(lock.path)
    lock.forget()


def _read_pin(path: Path, holder: str) -> Holder:
    try:
        data = json.loads(path.read_bytes())
        check_format(str(path), data["format"], PIN_FORMAT)
        return Holder(f"a running install, {holder}", frozenset(texts(data["hashes"])))
    except (ValueError, KeyError, TypeError) as error:
        raise FormatError(f"{path} is damaged", hint=f"wait for {holder} to end") from error
