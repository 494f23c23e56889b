"""Locks that pass to a build's processes, and last until the last of those has ended.

These call flock directly. filelock's locks cannot be inherited: version 4 disowns them in a forked
child, and version 3 unlocks them for all processes when any one copy is collected.
"""

from __future__ import annotations

import errno
import fcntl
import os
import time
from abc import ABC, abstractmethod
from contextlib import suppress
from pathlib import Path

from hpcpkg.base.errors import Command, HpcpkgError

NO_FLOCK = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP, errno.EINVAL)


def try_flock(descriptor: int) -> bool:
    """Lock an open file without waiting, and return whether it was free."""
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        if error.errno in (errno.EAGAIN, errno.EACCES):
            return False
        raise
    return True


class LocksUnsupported(HpcpkgError):
    """The store's file system has no working flock."""

    def __init__(self, path: Path, reason: str) -> None:
        super().__init__(
            f"flock cannot protect {path}: {reason}",
            hint="set config:locks to mkdir, which needs no flock, or move config:install_tree",
            command=Command("config", "add", "config:locks:mkdir"),
        )


class Lock(ABC):
    """A lock that children inherit with its descriptor."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._descriptor: int | None = None

    @abstractmethod
    def try_acquire(self) -> bool:
        """Take the lock if it is free, and return whether this object now holds it."""

    @abstractmethod
    def holder(self) -> str:
        """A description of the lock's holder, for messages."""

    def fileno(self) -> int:
        """The descriptor to pass to each command that must keep the lock alive."""
        if self._descriptor is None:
            raise ValueError(f"{self.path} is not held")
        return self._descriptor

    def forget(self) -> None:
        """Close this process's descriptor. A forked child does so for other builds' locks."""
        descriptor, self._descriptor = self._descriptor, None
        if descriptor is not None:
            os.close(descriptor)

    def release(self) -> None:
        """Release the lock. It is free once every process that inherited it has ended too."""
        self.forget()

    def acquire(self, timeout: float) -> None:
        """Take the lock, waiting up to ``timeout`` seconds for it."""
        deadline, pause = time.monotonic() + timeout, 0.002
        while not self.try_acquire():
            if time.monotonic() > deadline:
                raise HpcpkgError(
                    f"{self.path} is still locked by {self.holder()}",
                    hint="try again when that has ended",
                )
            time.sleep(pause)
            pause = min(2 * pause, 0.2)


class Flock(Lock):
    """flock(2) on a file, in which the holder writes its process, user and node."""

    def try_acquire(self) -> bool:
        if self._descriptor is not None:
            return True
        descriptor = self._open()
        try:
            if not try_flock(descriptor):
                os.close(descriptor)
                return False
        except OSError as error:
            os.close(descriptor)
            if error.errno in NO_FLOCK:
                reason = f"its file system refuses it ({error.strerror})"
                raise LocksUnsupported(self.path.parent, reason) from error
            raise
        self._descriptor = descriptor
        user = os.environ.get("USER") or f"user {os.getuid()}"
        note = f"process {os.getpid()} of {user} on {os.uname().nodename}\n"
        # A full disk must not stop `uninstall` from making room.
        with suppress(OSError):
            os.pwrite(descriptor, note.encode(), 0)
        return True

    def holder(self) -> str:
        with suppress(OSError):
            if note := self.path.read_text(errors="replace").partition("\n")[0]:
                return note
        return "another process"

    def _open(self) -> int:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        try:
            return os.open(self.path, os.O_RDWR | os.O_CREAT, 0o666)
        except PermissionError:
            # Another user's file, in a folder that both may write to.
            if self.path.exists() and os.access(self.path.parent, os.W_OK):
                return os.open(self.path, os.O_RDONLY)
            raise
