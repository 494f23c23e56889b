"""What the downloads of one run share: a client, locks, scratch space and a way to stop."""

from __future__ import annotations

import math
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import IO, Any

from hpcpkg.base import ownership
from hpcpkg.base.locking import StillLocked, holding
from hpcpkg.fetch.download_cache import WORK, work_folder
from hpcpkg.fetch.errors import FetchError, TimedOut, client_failure
from hpcpkg.fetch.http import HttpClient
from hpcpkg.fetch.kinds import find_program

_ABANDONED_AFTER = 7 * 24 * 3600  # seconds


class Session:
    """Handed to each kind of source. Its methods may be called from several threads."""

    def __init__(self, downloads: Path, environ: Mapping[str, str], timeout: float) -> None:
        self.environ = environ
        self.timeout = timeout  # seconds, for a connection or a stall
        self.stopping = threading.Event()
        self.speaking = threading.Lock()  # held while a message is printed
        self.http = HttpClient(environ, timeout=timeout, stopping=self.stopping)
        self.answers: dict[object, Any] = {}  # of indexes, kept between a probe and its download
        self._downloads = downloads
        self._done: set[str] = set()
        self._thread_locks: dict[str, threading.Lock] = {}

    def state(self, name: str) -> Path:
        """A folder that lasts from run to run, as for an index's lists."""
        folder = work_folder(self._downloads) / name
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def first_time(self, key: str) -> bool:
        """True once in a run for each key. Call it under a lock."""
        is_new = key not in self._done
        self._done.add(key)
        return is_new

    def run(
        self,
        command: Sequence[str | Path],
        *,
        cwd: Path,
        env: Mapping[str, str] | None = None,
        stdin: IO[bytes] | None = None,
        stdout: IO[bytes] | None = None,
        timeout: float = math.inf,
        until: Callable[[], bool] = lambda: False,
    ) -> str:
        """Run a program and return its output, or raise ``FetchError`` with its complaint.

        It is stopped with ``TimedOut`` after ``timeout`` seconds, and quietly once ``until()``.
        """
        name = os.path.basename(command[0])
        program = find_program(str(command[0]), self.environ)
        if program is None:
            raise FetchError(f"{name} is not installed")
        environ = {**self.environ, "LC_ALL": "C", **(env or {})}
        if sys.flags.isolated and command[0] == sys.executable:
            # This Python ignores them, and so must its copies and the ones that those start.
            environ = {k: v for k, v in environ.items() if k not in ("PYTHONHOME", "PYTHONPATH")}
        with subprocess.Popen(
            [os.path.abspath(program), *command[1:]],
            cwd=cwd,
            env=environ,
            stdin=stdin or subprocess.DEVNULL,
            stdout=stdout or subprocess.PIPE,
            stderr=subprocess.PIPE,
        ) as process:
            deadline = time.monotonic() + timeout
            while (printed := _finished(process)) is None:
                is_late = time.monotonic() > deadline
                if self.stopping.is_set() or is_late or until():
                    process.kill()
                    if self.stopping.is_set():
                        raise KeyboardInterrupt
                    if is_late:
                        raise TimedOut(f"{name}: timed out")
                    return ""
        output, errors = printed
        if process.returncode:
            complaint = _complaint(errors or output) or f"exit status {process.returncode}"
            raise client_failure(f"{name}: {complaint}", errors)
        return output

    @contextmanager
    def lock(self, name: str, on_wait: Callable[[], None] = lambda: None) -> Iterator[None]:
        """Keep other threads and processes out.

        It only saves double work: downloads are private until they are verified and renamed.
        """
        waits = count()

        def pause() -> None:
            if not next(waits):
                on_wait()
            if self.stopping.wait(0.1):
                raise KeyboardInterrupt

        with self._thread_locks.setdefault(name, threading.Lock()), ExitStack() as stack:
            with suppress(OSError, StillLocked):
                stack.enter_context(holding(self.state("locks") / name, pause))
            yield

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """An empty folder on the cache's file system, removed afterwards."""
        prefix = f"{os.uname().nodename}+{os.getpid()}+"
        folder = Path(tempfile.mkdtemp(prefix=prefix, dir=self.state("partial")))
        try:
            yield folder
        finally:
            ownership.remove_within(self._downloads / WORK, folder)

    def sweep(self) -> None:
        """Remove the scratch folders of runs that were killed."""
        for folder in self._downloads.glob(f"{WORK}/partial/*+*+*"):
            with suppress(OSError, ValueError):
                host, pid, _ = folder.name.rsplit("+", 2)
                is_old = time.time() - folder.stat().st_mtime > _ABANDONED_AFTER
                if is_old or (host == os.uname().nodename and not _is_alive(int(pid))):
                    ownership.remove_within(work_folder(self._downloads), folder)


def _finished(process: subprocess.Popen[bytes]) -> tuple[str, str] | None:
    """A program's stdout and stderr; None if it is still running after a moment."""
    try:
        output, errors = process.communicate(timeout=0.1)
    except subprocess.TimeoutExpired:
        return None
    return os.fsdecode(output or b""), errors.decode(errors="replace")


def _is_alive(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True


def _complaint(output: str) -> str:
    """The line of a program's output that best says why it failed."""
    lines = [line.strip() for line in output.splitlines() if line.strip()]
    for line in lines:
        label, _, rest = line.partition(" ")
        if label.lower() in ("e:", "error:", "error", "fatal:", "critical"):
            return rest.strip()[:300]
    return lines[-1][:300] if lines else ""
