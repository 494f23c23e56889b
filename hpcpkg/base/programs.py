"""Runs the host's programs, any of which may be missing, broken or hung."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from subprocess import Popen

TIME_LIMIT = 20.0  # seconds; a compiler on a cold parallel file system can need several
_MAX_OUTPUT = 4 * 1024 * 1024
_POLL_INTERVAL = 0.1  # seconds


class Outcome(NamedTuple):
    """A program's exit status and output."""

    status: int | None  # None if it was killed, at its time limit or because of ``until``
    stdout: str = ""
    stderr: str = ""


def run_program(
    words: Sequence[str | Path],
    environ: Mapping[str, str] | None = None,
    *,
    cwd: str | Path | None = None,
    stdin: bytes | IO[bytes] | None = None,
    stdout: IO[bytes] | None = None,
    stderr: IO[bytes] | None = None,
    time_limit: float | None = None,
    until: Callable[[], bool] | None = None,
    new_session: bool = False,
) -> Outcome:
    """Run a program, and capture the output for which no file is given.

    It is killed after ``time_limit`` seconds, or once ``until()`` is true; with ``until``, input
    must be a file. In a ``new_session`` it gets neither the terminal nor Ctrl-C, and its children
    are killed with it. A program that is missing or cannot start raises ``OSError``.
    """
    import subprocess

    given = stdin if isinstance(stdin, bytes) else None
    process = subprocess.Popen(
        words,
        cwd=cwd,
        env=environ,
        stdin=subprocess.PIPE if isinstance(stdin, bytes) else stdin or subprocess.DEVNULL,
        stdout=stdout or subprocess.PIPE,
        stderr=stderr or subprocess.PIPE,
        start_new_session=new_session,
    )
    started = time.monotonic()
    try:
        while True:
            try:
                printed = process.communicate(given, _POLL_INTERVAL if until else time_limit)
                return Outcome(process.returncode, *(os.fsdecode(p or b"") for p in printed))
            except subprocess.TimeoutExpired:
                is_late = time_limit is not None and time.monotonic() - started > time_limit
                if not until or is_late or until():
                    return Outcome(None)
    finally:
        _clean_up(process, new_session)


def _clean_up(process: Popen[bytes], whole_group: bool) -> None:
    import signal
    from subprocess import TimeoutExpired

    if process.returncode is None:
        with suppress(OSError, TimeoutExpired):
            (os.killpg if whole_group else os.kill)(process.pid, signal.SIGKILL)
            process.wait(1)  # no longer: a process that hangs on a file server does not die
    for pipe in filter(None, (process.stdin, process.stdout, process.stderr)):
        pipe.close()


def run_briefly(
    words: Sequence[str], environ: Mapping[str, str], time_limit: float = TIME_LIMIT
) -> Outcome:
    """Run a program that inspects the host: in an empty folder, with limits on time and output.

    A program that cannot start has the status 127, as in a shell.
    """
    from tempfile import TemporaryDirectory, TemporaryFile

    # Files, because a pipe stays open as long as any daemon that the program started.
    with TemporaryDirectory() as cwd, TemporaryFile() as out, TemporaryFile() as err:
        try:
            status = run_program(
                words,
                environ,
                cwd=cwd,
                stdout=out,
                stderr=err,
                time_limit=time_limit,
                new_session=True,
            ).status
        except OSError as error:
            return Outcome(127, stderr=f"{words[0]}: {error.strerror}")
        if status is None:
            return Outcome(None)
        printed = (os.pread(file.fileno(), _MAX_OUTPUT, 0) for file in (out, err))
        return Outcome(status, *map(os.fsdecode, printed))
