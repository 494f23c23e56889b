"""Kills every process of a step when the step or the installer ends."""

from __future__ import annotations

import os
import subprocess
from contextlib import suppress
from typing import IO, cast

# The watchdog is a shell, so that `pkill -9 hpcpkg` spares it. A process group is not enough:
# Ninja, `timeout` and daemons leave theirs, so processes are also found by a variable. SIGTERM
# comes first, since make then deletes the target that it was working on.
_SCRIPT = """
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


class Watchdog:
    """A process that kills a step's processes when its pipe from the installer closes.

    The pipe also closes on ``kill -9``. The watchdog keeps ``lock_fd`` open until it has finished.
    """

    def __init__(self, lock_fd: int) -> None:
        token = os.urandom(16).hex()
        self.marker_env = {"HPCPKG_BUILD_ID": token}  # for the environment of the step's commands
        self._process = subprocess.Popen(
            ["/bin/sh", "-c", _SCRIPT, "watchdog", token],
            env={"PATH": os.defpath, "LC_ALL": "C"},
            cwd="/",
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            pass_fds=[lock_fd],
            start_new_session=True,
        )
        self._pipe = cast(IO[bytes], self._process.stdin)

    def register(self) -> None:
        """In the step's child: start a process group, and register it with the watchdog."""
        os.setpgid(0, 0)
        self._pipe.write(b"%d\n" % os.getpid())
        self.close_pipes()

    def close_pipes(self) -> None:
        """Close this process's copy of the pipe. The watchdog acts when the last one is closed."""
        self._pipe.close()

    def kill_step(self) -> None:
        """Kill the step's processes, and wait until they are gone."""
        self.close_pipes()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_WAIT_SECONDS)
