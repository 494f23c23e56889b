"""The lock for file systems without a working flock: ``config:locks:mkdir``.

The lock is a folder with one FIFO in it, renamed into place. The file server refuses a rename onto
a folder that is not empty, so only one process wins. The holder and its children keep the FIFO
open, so their kernel knows when the last has ended. The FIFO is then removed by its unique name,
which cannot remove a later holder's. Another machine cannot know, and breaks the lock only when a
batch system reports that the holder's job has ended.
"""

from __future__ import annotations

import errno
import os
from pathlib import Path
from typing import NamedTuple

from hpcpkg.base import ownership
from hpcpkg.base.locks.inheritable import Lock


class _Claim(NamedTuple):
    """The identity of a holder, which is the name of its FIFO."""

    host: str
    machine: str
    boot: str
    device: str  # two mounts of one file system do not share their FIFOs
    pid: str
    token: str

    @classmethod
    def new(cls, folder: Path) -> _Claim:
        return cls(
            host=os.uname().nodename.replace(",", "_"),
            machine=_identifier("/etc/machine-id"),
            boot=_identifier("/proc/sys/kernel/random/boot_id"),
            device=str(folder.stat().st_dev),
            pid=str(os.getpid()),
            token=os.urandom(8).hex(),
        )


class FolderLock(Lock):
    """A lock that needs only an atomic rename."""

    def try_acquire(self) -> bool:
        if self._descriptor is not None:
            return True
        self.path.parent.mkdir(parents=True, exist_ok=True)
        mine = _Claim.new(self.path.parent)
        if not self._clear_dead(mine):
            return False
        name, draft = ",".join(mine), self.path.with_name(f".{mine.token}.tmp")
        draft.mkdir()
        try:
            os.mkfifo(draft / name)
            self._descriptor = os.open(draft / name, os.O_RDONLY | os.O_NONBLOCK)
            ownership.move(draft, self.path)
        except OSError as error:
            # NFS can report as failed a rename that it repeated.
            if not (self.path / name).exists():
                self.forget()
                ownership.remove_if(draft / name, Path.is_fifo)
                ownership.remove_if_empty(draft)
                if error.errno not in (errno.ENOTEMPTY, errno.EEXIST):
                    raise
        return self._descriptor is not None

    def release(self) -> None:
        self.forget()
        if self.path.exists() and self._clear_dead(_Claim.new(self.path.parent)):
            ownership.remove_if_empty(self.path)

    def holder(self) -> str:
        for claim in filter(None, map(_parse, self._names())):
            who = f"process {claim.pid} on {claim.host}"
            if claim.host == os.uname().nodename:
                return who
            return f"{who} (if that was killed, run `hpcpkg gc --dry-run` there to free its locks)"
        return "another process"

    def evict(self, host: str, pid: int) -> None:
        """Break the lock of a process that is known to have ended, with all its children."""
        for name in self._names():
            claim = _parse(name)
            if claim and (claim.host, claim.pid) == (host.replace(",", "_"), str(pid)):
                ownership.remove_if(self.path / name, Path.is_fifo)

    def _names(self) -> list[str]:
        try:
            return os.listdir(self.path)
        except FileNotFoundError:
            return []

    def _clear_dead(self, mine: _Claim) -> bool:
        """Remove the FIFO of a holder that has ended, and return whether no holder is left."""
        for name in self._names():
            if not _has_ended(self.path / name, mine):
                return False
            ownership.remove_if(self.path / name, Path.is_fifo)
        return True


def _parse(name: str) -> _Claim | None:
    fields = name.split(",")
    return _Claim(*fields) if len(fields) == len(_Claim._fields) else None


def _has_ended(fifo: Path, mine: _Claim) -> bool:
    claim = _parse(fifo.name)
    if claim is None or (claim.host, claim.machine) != (mine.host, mine.machine):
        return False
    if claim.boot != mine.boot:
        # Another boot id proves a restart only if the machine is certainly this one.
        return bool(claim.machine and claim.boot and mine.boot) and claim.host != "localhost"
    if claim.device != mine.device:
        return False
    try:
        os.close(os.open(fifo, os.O_WRONLY | os.O_NONBLOCK))
    except OSError as error:
        return error.errno in (errno.ENXIO, errno.ENOENT)
    return False


def _identifier(path: str) -> str:
    """The start of the id in a file: enough to distinguish machines, too little to be secret."""
    try:
        return Path(path).read_text().strip().replace("-", "")[:12]
    except OSError:
        return ""
