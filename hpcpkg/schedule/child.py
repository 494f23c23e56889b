"""Runs one step in a forked child, none of whose processes outlives the installer."""

from __future__ import annotations

import gc
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from typing import IO, Any, NoReturn, cast

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.build.failures import explain_failure

# The watchdog is a shell, so that `pkill -9 hpcpkg` spares it. A process group is not enough:
# Ninja, `timeout` and daemons leave theirs, so processes are also found by a variable. SIGTERM
# comes first, since make then deletes the target that it was working on.
_WATCHDOG = """
trap '' HUP INT TERM
read -r leader || exit
read -r _
kill -s KILL "$leader"
tenths=0
while marked=$(grep -ls "$1" /proc/[0-9]*/environ); [ -n "$marked" ]; do
    for file in $marked; do
        pid=${file#/proc/} pid=${pid%/environ}
        if [ $tenths = 0 ]; then
            kill -s TERM "$pid"
            kill -s CONT "$pid"
        elif [ $tenths -ge 20 ]; then
            kill -s KILL "$pid"
        fi
    done
    tenths=$((tenths + 1))
    sleep 0.1
done
kill -s KILL -- "-$leader"
"""
_WAIT_SECONDS = 10.0  # a process that hangs in a file system cannot be killed

Send = Callable[[str, Any], None]
Work = Callable[[Send, Mapping[str, str]], None]


class Child:
    """Runs ``work(send, marker_env)`` in a fork. Its commands must get ``marker_env``.

    A watchdog process kills them when its pipe from the installer closes, as it also does on
    ``kill -9``. The watchdog keeps ``lock_fd`` open until it has finished.
    """

    def __init__(self, work: Work, lock_fd: int) -> None:
        self.started, self._token = time.monotonic(), os.urandom(16).hex()
        self._watchdog = subprocess.Popen(
            ["/bin/sh", "-c", _WATCHDOG, "watchdog", self._token],
            env={"PATH": os.defpath, "LC_ALL": "C"},
            cwd="/",
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            pass_fds=[lock_fd],
            start_new_session=True,
        )
        self._to_watchdog = cast(IO[bytes], self._watchdog.stdin)
        self._pipe, child_end = Pipe()
        for stream in (sys.stdout, sys.stderr):
            stream.flush()
        self.pid = os.fork()
        if self.pid == 0:
            self._run_in_child(work, child_end)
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
        self._to_watchdog.close()
        self._pipe.close()

    def reap(self) -> int:
        """Kill the step's remaining processes, and return the child's exit status."""
        self._to_watchdog.close()
        with suppress(subprocess.TimeoutExpired):
            self._watchdog.wait(_WAIT_SECONDS)
        with suppress(ProcessLookupError, PermissionError):  # in case the watchdog was killed
            os.killpg(self.pid, signal.SIGKILL)
        self._pipe.close()
        return os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])

    def _run_in_child(self, work: Work, pipe: Connection) -> NoReturn:
        try:
            os.setpgid(0, 0)
            self._to_watchdog.write(b"%d\n" % os.getpid())
            self.close_pipes()  # the watchdog acts only when the last copy of its pipe is closed
            gc.freeze()  # a collection would copy every memory page of the installer
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            marker_env = {"HPCPKG_BUILD_ID": self._token}
            try:
                work(lambda kind, payload: pipe.send((kind, payload)), marker_env)
                pipe.send(("done", None))
            except Exception as error:
                pipe.send(("done", _as_base_error(explain_failure(error))))
        finally:
            os._exit(0)


def _as_base_error(error: HpcpkgError) -> HpcpkgError:
    """Copy ``error`` to the base class: its own may be in a recipe that the installer lacks."""
    command = error.suggestion or error.command
    return HpcpkgError(error.cause, details=error.details, hint=error.hint, command=command)
