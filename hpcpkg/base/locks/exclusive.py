"""Keeps other processes from changing a file during a block, on any file system.

The lock file is opened here and never removed, so that every release of hpcpkg locks the same one.
filelock is given only its descriptor: what ``FileLock`` does to the file differs between versions.
"""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.locks.inheritable import NO_FLOCK, try_flock
from hpcpkg.base.mounts import flock_is_local
from hpcpkg.base.ownership import remove_if

_LINK_TIMEOUT = 600.0  # seconds; a link does not show whether its holder is alive


class LockTimeout(HpcpkgError):
    """A lock has been held for so long that its holder may have been killed."""


def exclusive(path: Path) -> AbstractContextManager[None]:
    """Hold the lock for writing ``path``. Readers need none, since it is replaced atomically."""
    return holding_lock_file(path.with_name(f".{path.name}.lock"), try_lock=_try_filelock)


def _try_filelock(descriptor: int) -> bool:
    import filelock

    # Before 3.30, which needs Python 3.10, filelock waits for ever where flock gives ENOLCK.
    if not hasattr(filelock, "lock_descriptor"):
        return try_flock(descriptor)
    return filelock.lock_descriptor(descriptor, blocking=False)


@contextmanager
def holding_lock_file(
    lock: Path,
    pause: Callable[[], object] = lambda: time.sleep(0.05),
    try_lock: Callable[[int], bool] = try_flock,
) -> Iterator[None]:
    """Hold the lock file ``lock``. ``pause`` is called between attempts.

    By default this does not import filelock, which is slow and hooks the forks that start builds.
    """
    lock.parent.mkdir(parents=True, exist_ok=True)
    with ExitStack() as held:
        descriptor = os.open(lock, os.O_RDWR | os.O_CREAT, 0o666)
        held.callback(os.close, descriptor)
        has_flock = True
        try:
            while not try_lock(descriptor):
                pause()
        except OSError as error:
            if error.errno not in NO_FLOCK:
                raise
            has_flock = False
        if not has_flock or flock_is_local(lock):
            held.enter_context(_holding_link(lock.with_name(f"{lock.name}.held"), has_flock, pause))
        yield


@contextmanager
def _holding_link(
    link: Path, is_alone_on_node: bool, pause: Callable[[], object]
) -> Iterator[None]:
    """Hold a symbolic link to this node's name. The file server lets only one node create it."""
    node, deadline = os.uname().nodename, time.monotonic() + _LINK_TIMEOUT
    if is_alone_on_node:  # then a link with this node's name was left by a killed process
        remove_if(link, lambda path: os.readlink(path) == node)
    while True:
        with suppress(FileExistsError):
            link.symlink_to(node)
            break
        if time.monotonic() > deadline:
            hint = "it names a node; remove it if no hpcpkg is running there"
            raise LockTimeout(f"another process has held {link} for ten minutes", hint=hint)
        pause()
    try:
        yield
    finally:
        remove_if(link, Path.is_symlink)
