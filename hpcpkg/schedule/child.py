"""Runs one step in a forked child, none of whose processes outlives the installer."""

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
from hpcpkg.schedule.watchdog import Watchdog

Send = Callable[[str, Any], None]


class Child:
    """Runs ``work`` under ``watchdog``, and passes it a function that sends messages back."""

    def __init__(self, work: Callable[[Send], None], watchdog: Watchdog) -> None:
        self.started, self._watchdog = time.monotonic(), watchdog
        self._pipe, child_end = Pipe()
        for stream in (sys.stdout, sys.stderr):
            stream.flush()
        self.pid = os.fork()
        if self.pid == 0:
            self._pipe.close()
            _run_in_child(work, child_end, watchdog)
        child_end.close()
        with suppress(OSError):  # the child does the same, and either may come first
            os.setpgid(self.pid, self.pid)

    def fileno(self) -> int:
        """Readable when there is a message, or the child has ended."""
        return self._pipe.fileno()

    def receive(self) -> tuple[str, Any]:
        """The next message's kind and payload. The kind is "died" if the child has ended."""
        with suppress(EOFError, OSError):
            kind, payload = self._pipe.recv()
            return kind, payload
        return "died", None

    def close_pipes(self) -> None:
        """Close the step's pipes, as later children must. In the installer, this kills the step."""
        self._watchdog.close_pipes()
        self._pipe.close()

    def reap(self) -> int:
        """Kill the step's remaining processes, and return the child's exit status."""
        self._watchdog.kill_step()
        with suppress(ProcessLookupError, PermissionError):  # in case the watchdog was killed
            os.killpg(self.pid, signal.SIGKILL)
        self._pipe.close()
        return os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])


def _run_in_child(work: Callable[[Send], None], pipe: Connection, watchdog: Watchdog) -> NoReturn:
    try:
        watchdog.register()
        gc.freeze()  # a collection would copy every memory page of the installer
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        try:
            work(lambda kind, payload: pipe.send((kind, payload)))
            pipe.send(("done", None))
        except Exception as error:
            pipe.send(("done", _as_base_error(explain_failure(error))))
    finally:
        os._exit(0)


def _as_base_error(error: HpcpkgError) -> HpcpkgError:
    """Copy ``error`` to the base class: its own may be in a recipe that the installer lacks."""
    command = error.suggestion or error.command
    return HpcpkgError(error.cause, details=error.details, hint=error.hint, command=command)
