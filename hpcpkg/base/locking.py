"""Keeps two processes from working on one file at once, whatever its file system."""

from __future__ import annotations

import errno
import fcntl
import os
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.mounts import flock_is_local
from hpcpkg.base.ownership import remove_if

_NO_FLOCK = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)
_PATIENCE = 600.0  # seconds to wait where a dead holder cannot be told from a live one


class StillLocked(HpcpkgError):
    """A lock has been held for so long that its holder may have been killed."""


@contextmanager
def exclusive(path: Path) -> Iterator[None]:
    """Hold the lock of ``path``. Readers need none, since the file is replaced in one step."""
    with holding(path.with_name(f".{path.name}.lock")):
        yield


@contextmanager
def holding(lock: Path, pause: Callable[[], object] = lambda: time.sleep(0.05)) -> Iterator[None]:
    """Hold the file ``lock``. ``pause`` is called between attempts."""
    lock.parent.mkdir(parents=True, exist_ok=True)
    with ExitStack() as held:
        descriptor = os.open(lock, os.O_RDWR | os.O_CREAT, 0o666)
        held.callback(os.close, descriptor)
        has_flock = _take_flock(descriptor, pause)
        if not has_flock or flock_is_local(lock):
            held.enter_context(_holding_link(lock.with_name(f"{lock.name}.held"), has_flock, pause))
        yield


def _take_flock(descriptor: int, pause: Callable[[], object]) -> bool:
    """Wait for the flock of a file. Return False if its file system has none."""
    while True:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            pause()
        except OSError as error:
            if error.errno in _NO_FLOCK:
                return False
            raise
        else:
            return True


@contextmanager
def _holding_link(
    link: Path, is_alone_on_node: bool, pause: Callable[[], object]
) -> Iterator[None]:
    """Hold a symbolic link to this node's name. The file server lets only one node make it."""
    node, deadline = os.uname().nodename, time.monotonic() + _PATIENCE
    if is_alone_on_node:  # then a link with this node's name was left by a killed process
        remove_if(link, lambda path: os.readlink(path) == node)
    while True:
        with suppress(FileExistsError):
            link.symlink_to(node)
            break
        if time.monotonic() > deadline:
            hint = "it names a node; remove it if no hpcpkg is running there"
            raise StillLocked(f"another process has held {link} for ten minutes", hint=hint)
        pause()
    try:
        yield
    finally:
        remove_if(link, Path.is_symlink)
