"""A forked child that works on one step, and of which nothing outlives the installer."""

from __future__ import annotations

import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from typing import Any, NoReturn

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.build.failures import explain_failure

Send = Callable[[str, Any], None]


class Child:
    """Runs ``work`` in a process group of its own. ``work`` is given a way to send messages."""

    def __init__(self, work: Callable[[Send], None]) -> None:
        self.started = time.monotonic()
        self._line, theirs = Pipe()
        for stream in (sys.stdout, sys.stderr):
            stream.flush()
        self.pid = os.fork()
        if self.pid == 0:
            self._line.close()
            _serve(work, theirs)
        theirs.close()
        with suppress(OSError):  # the child does the same, and either may come first
            os.setpgid(self.pid, self.pid)

    def fileno(self) -> int:
        """Readable when there is a message, or the child has ended."""
        return self._line.fileno()

    def receive(self) -> tuple[str, Any] | None:
        """The next message; None when the child has ended."""
        try:
            message: tuple[str, Any] = self._line.recv()
        except (EOFError, OSError):
            return None
        return message

    def forget(self) -> None:
        """In a later child: close the copy of the line, which would hide the installer's death."""
        self._line.close()

    def reap(self) -> int:
        """Kill whatever is left of the child's group, and return the child's exit status."""
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.pid, signal.SIGKILL)
        self._line.close()
        return os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])


def _serve(work: Callable[[Send], None], line: Connection) -> NoReturn:
    try:
        os.setpgid(0, 0)
        threading.Thread(target=_die_with_installer, args=[line.fileno()], daemon=True).start()
        try:
            work(lambda kind, payload: line.send((kind, payload)))
            line.send(("done", None))
        except Exception as error:
            line.send(("done", _sendable(explain_failure(error))))
    finally:
        os._exit(0)


def _sendable(error: HpcpkgError) -> HpcpkgError:
    """A plain copy: the error's own class may come from a recipe, which the installer lacks."""
    return HpcpkgError(error.cause, details=error.details, hint=error.hint, command=error.command)


def _die_with_installer(line: int) -> None:
    # The installer never writes, so this returns only when its end closes: also on kill -9.
    with suppress(OSError):
        os.read(line, 1)
    os.killpg(0, signal.SIGKILL)
