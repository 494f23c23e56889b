"""Keeps two processes from rewriting one small file at once."""

from __future__ import annotations

import errno
import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.ownership import remove_if_empty

_NO_FLOCK = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)
_PATIENCE = 60.0  # seconds to wait where a dead holder cannot be told from a live one


@contextmanager
def exclusive(path: Path) -> Iterator[None]:
    """Hold the lock of ``path``. Readers need none, since the file is replaced in one step."""
    lock = path.with_name(f".{path.name}.lock")
    lock.parent.mkdir(parents=True, exist_ok=True)
    with ExitStack() as held:
        descriptor = os.open(lock, os.O_RDWR | os.O_CREAT, 0o666)
        held.callback(os.close, descriptor)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        except OSError as error:
            if error.errno not in _NO_FLOCK:
                raise
            held.enter_context(_holding_folder(lock.with_suffix(".held")))
        yield


@contextmanager
def _holding_folder(folder: Path) -> Iterator[None]:
    deadline = time.monotonic() + _PATIENCE
    while True:
        with suppress(FileExistsError):
            folder.mkdir()
            break
        if time.monotonic() > deadline:
            hint = "remove that folder if no other hpcpkg is running"
            raise HpcpkgError(f"another process has held {folder} for a minute", hint=hint)
        time.sleep(0.05)
    try:
        yield
    finally:
        remove_if_empty(folder)
