"""What the downloads of one run share: an HTTP client, locks, scratch folders and programs."""

from __future__ import annotations

import os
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
from hpcpkg.base.locks.exclusive import LockTimeout, holding_lock_file
from hpcpkg.base.programs import run_program
from hpcpkg.fetch.clients import find_program
from hpcpkg.fetch.download_cache import WORK, work_folder
from hpcpkg.fetch.errors import FetchError, TimedOut, client_failure
from hpcpkg.fetch.http import HttpClient

_ABANDONED_AFTER = 7 * 24 * 3600  # seconds


class Session:
    """The ``session`` argument of each kind of source. Its methods are thread-safe."""

    def __init__(
        self, downloads: Path, environ: Mapping[str, str], timeout: float, offline: bool = False
    ) -> None:
        self.environ = environ
        self.offline = offline  # whether the site forbids upstream's URLs
        self.timeout = timeout  # seconds, for a connection or a stall
        self.stopping = threading.Event()
        self.report_lock = threading.Lock()  # held while a message is printed
        self.http = HttpClient(environ, timeout=timeout, stopping=self.stopping)
        self.query_cache: dict[object, Any] = {}  # lets a download reuse its probe's queries
        self._downloads = downloads
        self._thread_locks: dict[str, threading.Lock] = {}

    def state(self, name: str) -> Path:
        """A folder that is kept between runs, for example for an index's lists."""
        folder = work_folder(self._downloads) / name
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def run(
        self,
        command: Sequence[str | Path],
        *,
        cwd: Path,
        env: Mapping[str, str] | None = None,
        stdin: IO[bytes] | None = None,
        stdout: IO[bytes] | None = None,
        timeout: float | None = None,
        until: Callable[[], bool] = lambda: False,
    ) -> str:
        """Run a program and return its output, or raise ``FetchError`` with its error message.

        It is killed with ``TimedOut`` after ``timeout`` seconds, or with no error once ``until()``.
        """
        name = os.path.basename(command[0])
        program = find_program(str(command[0]), self.environ)
        if program is None:
            raise FetchError(f"{name} is not installed")
        environ = {**self.environ, "LC_ALL": "C", **(env or {})}
        if sys.flags.isolated and command[0] == sys.executable:
            # This Python ignores them, and so must its copies and the ones that those start.
            environ = {k: v for k, v in environ.items() if k not in ("PYTHONHOME", "PYTHONPATH")}
        status, output, errors = run_program(
            [os.path.abspath(program), *command[1:]],
            environ,
            cwd=cwd,
            stdin=stdin,
            stdout=stdout,
            time_limit=timeout,
            until=lambda: self.stopping.is_set() or until(),
        )
        if status is None and self.stopping.is_set():
            raise KeyboardInterrupt
        if status is None and not until():
            raise TimedOut(f"{name}: timed out")
        if status:
            reason = _error_line(errors or output) or f"exit status {status}"
            raise client_failure(f"{name}: {reason}", errors)
        return output

    @contextmanager
    def lock(self, name: str, on_wait: Callable[[], None] = lambda: None) -> Iterator[None]:
        """Hold the lock ``name`` against other threads and processes.

        It only avoids duplicate work: downloads are private until they are verified and renamed.
        """
        waits = count()

        def pause() -> None:
            if not next(waits):
                on_wait()
            if self.stopping.wait(0.1):
                raise KeyboardInterrupt

        with self._thread_locks.setdefault(name, threading.Lock()), ExitStack() as stack:
            with suppress(OSError, LockTimeout):
                stack.enter_context(holding_lock_file(self.state("locks") / name, pause))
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

    def remove_abandoned_scratch(self) -> None:
        """Remove the scratch folders of runs that were killed."""
        for folder in self._downloads.glob(f"{WORK}/partial/*+*+*"):
            with suppress(OSError, ValueError):
                host, pid, _ = folder.name.rsplit("+", 2)
                is_old = time.time() - folder.stat().st_mtime > _ABANDONED_AFTER
                if is_old or (host == os.uname().nodename and not _is_alive(int(pid))):
                    ownership.remove_within(work_folder(self._downloads), folder)


def _is_alive(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True


def _error_line(output: str) -> str:
    """The line of a program's output that best says why it failed."""
    text = os.fsencode(output).decode(errors="replace")
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    for line in lines:
        label, _, rest = line.partition(" ")
        if label.lower() in ("e:", "error:", "error", "fatal:", "critical"):
            return rest.strip()[:300]
    return lines[-1][:300] if lines else ""
