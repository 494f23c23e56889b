"""Ends every process of a step when the step ends, or when the installer does."""

from __future__ import annotations

import os
import subprocess
from contextlib import suppress

# A shell, so that it is not among the victims of `pkill -9 hpcpkg`. A process group would not do
# alone: Ninja, `timeout` and daemons leave theirs, and are known by a variable instead. SIGTERM
# comes first, since make answers it by deleting the target that it was working on.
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
_PATIENCE_SECONDS = 10.0  # a process that hangs in a file system cannot be killed


class Warden:
    """A process that acts when its pipe from the installer closes, as it does on ``kill -9`` too.

    It keeps ``lock_fd`` open until it has done so.
    """

    def __init__(self, lock_fd: int) -> None:
        token = os.urandom(16).hex()
        self.mark = {"HPCPKG_BUILD_ID": token}  # for the environment of the step's commands
        theirs, ours = os.pipe()
        self._pipe = os.fdopen(ours, "wb", buffering=0)
        try:
            self._process = subprocess.Popen(
                ["/bin/sh", "-c", _SCRIPT, "warden", token],
                env={"PATH": os.defpath, "LC_ALL": "C"},
                cwd="/",
                stdin=theirs,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=[lock_fd],
                start_new_session=True,
            )
        finally:
            os.close(theirs)

    def enlist(self) -> None:
        """In the step's child: lead a process group, and put it in the warden's charge."""
        os.setpgid(0, 0)
        self._pipe.write(b"%d\n" % os.getpid())
        self.let_go()

    def let_go(self) -> None:
        """Close this process's copy of the pipe. The warden acts when the last one is closed."""
        self._pipe.close()

    def clear_up(self) -> None:
        """End the step's processes, and wait until they are gone."""
        self.let_go()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_PATIENCE_SECONDS)
