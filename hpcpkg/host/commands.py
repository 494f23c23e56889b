"""Finds and runs the host's own commands, any of which may be broken or hang."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

TIME_LIMIT = 20.0  # seconds; a compiler on a cold parallel file system can need several
_MAX_OUTPUT = 4 * 1024 * 1024


class Outcome(NamedTuple):
    """How a command ended."""

    status: int | None  # None if it hung
    stdout: str = ""
    stderr: str = ""


def run_briefly(
    words: Sequence[str], environ: Mapping[str, str], time_limit: float = TIME_LIMIT
) -> Outcome:
    """Run a command in an empty folder, and kill it and its children if it outlasts the limit."""
    import signal
    import subprocess
    from tempfile import TemporaryDirectory, TemporaryFile

    # Files, because a pipe stays open as long as any daemon that the command started.
    with TemporaryDirectory() as folder, TemporaryFile() as stdout, TemporaryFile() as stderr:
        try:
            process = subprocess.Popen(
                words,
                cwd=folder,
                env=environ,
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                start_new_session=True,
            )
        except OSError as error:
            return Outcome(127, stderr=f"{words[0]}: {error.strerror}")
        try:
            status = process.wait(time_limit)
        except subprocess.TimeoutExpired:
            return Outcome(None)
        finally:
            if process.returncode is None:
                with suppress(OSError, subprocess.TimeoutExpired):
                    os.killpg(process.pid, signal.SIGKILL)
                    process.wait(1)
        printed = (os.pread(file.fileno(), _MAX_OUTPUT, 0) for file in (stdout, stderr))
        return Outcome(status, *map(os.fsdecode, printed))


def folders_in(variable: str, environ: Mapping[str, str]) -> list[Path]:
    """The absolute entries of a search path."""
    listed = environ.get(variable, os.defpath if variable == "PATH" else "")
    return [Path(entry) for entry in listed.split(":") if os.path.isabs(entry)]


def is_command(path: Path) -> bool:
    """Whether ``path`` is a file that this user may run."""
    return os.path.isfile(path) and os.access(path, os.X_OK)


def find_command(name: str, environ: Mapping[str, str]) -> Path | None:
    """The first ``name`` on the PATH."""
    return next(filter(is_command, (folder / name for folder in folders_in("PATH", environ))), None)


def stamp(path: Path | str) -> str:
    """Text that changes when a file is replaced; empty if it is missing."""
    try:
        status = os.stat(path)
    except OSError:
        return ""
    return f"{status.st_size} {int(status.st_mtime)}"


def first_text(path: Path | str, limit: int = 65536) -> str:
    """The beginning of a file; empty if it cannot be read."""
    try:
        with open(path, "rb", buffering=0) as file:
            return os.fsdecode(file.read(limit))
    except OSError:
        return ""
