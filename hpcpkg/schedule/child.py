"""A forked child that works on one step, and of which nothing outlives the installer."""

from __future__ import annotations

import gc
import os
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from typing import Any, NoReturn

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.build.failures import explain_failure
from hpcpkg.schedule.warden import Warden

Send = Callable[[str, Any], None]


class Child:
    """Runs ``work`` in the charge of ``warden``. ``work`` is given a way to send messages."""

    def __init__(self, work: Callable[[Send], None], warden: Warden) -> None:
        self.started, self._warden = time.monotonic(), warden
        self._line, theirs = Pipe()
        for stream in (sys.stdout, sys.stderr):
            stream.flush()
        self.pid = os.fork()
        if self.pid == 0:
            self._line.close()
            _serve(work, theirs, warden)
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

    def let_go(self) -> None:
        """Close the lines to the step, as later children must. In the installer, this ends it."""
        self._warden.let_go()
        self._line.close()

    def reap(self) -> int:
        """End whatever is left of the step, and return the child's exit status."""
        self._warden.clear_up()
        with suppress(ProcessLookupError, PermissionError):  # in case the warden was killed
            os.killpg(self.pid, signal.SIGKILL)
        self._line.close()
        return os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])


def _serve(work: Callable[[Send], None], line: Connection, warden: Warden) -> NoReturn:
    try:
        warden.enlist()
        gc.freeze()  # a collection would copy every page of the installer's
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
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
