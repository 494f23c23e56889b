"""Follows downloads by watching their files grow, which works whatever program writes them."""

from __future__ import annotations

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path

from hpcpkg.base.files import entries_below
from hpcpkg.base.units import format_size

_RATE_SECONDS = 5.0  # the rate is the mean over this long
_NOTE_BYTES = 8000  # beside the download, a client keeps files of its own up to this size
_MOST_ENTRIES = 1000  # a folder with more is being unpacked into, and is not worth walking


class RateMeter:
    """The recent rate of a count of bytes that starts at nothing."""

    def __init__(self) -> None:
        self._samples = deque([(0.0, 0)])

    def add(self, seconds: float, received: int) -> None:
        """Record the count, ``seconds`` after the start."""
        self._samples.append((seconds, received))
        while self._samples[1][0] <= seconds - _RATE_SECONDS:
            self._samples.popleft()

    @property
    def rate(self) -> float:
        """Bytes a second."""
        (then, before), (now, received) = self._samples[0], self._samples[-1]
        return max(0, received - before) / (now - then) if now > then else 0.0


class Transfer:
    """A download into ``folder``: of one file, or of ``files`` in one call."""

    def __init__(self, title: str, size: int | None, folder: Path, files: int = 1) -> None:
        self.title, self.size, self.files = title, size, files
        self.received = 0  # bytes, as of the last ``measure``
        self._folder, self._meter, self._started = folder, RateMeter(), time.monotonic()

    @property
    def seconds(self) -> float:
        """The time since the start."""
        return time.monotonic() - self._started

    @property
    def rate(self) -> float:
        """Bytes a second, of late."""
        return self._meter.rate

    def finish(self, file: Path) -> None:
        """Take the size from the whole ``file``, whatever was announced."""
        self.size = self.received = file.stat().st_size

    def measure(self) -> None:
        """Update ``received`` and ``rate``."""
        sizes = []
        with suppress(OSError):  # the client renames and removes files meanwhile
            for _, entry in islice(entries_below(self._folder), _MOST_ENTRIES):
                if entry.is_file(follow_symlinks=False):
                    sizes.append(entry.stat(follow_symlinks=False).st_size)
        largest = sorted(size for size in sizes if size > _NOTE_BYTES)[-self.files :]
        found = max(self.received, sum(largest))
        self.received = found if self.size is None else min(found, self.size)
        self._meter.add(self.seconds, self.received)


class TransferWatcher:
    """Is told of a batch of downloads, from any thread. It passes a note of each to ``note``."""

    def __init__(self, note: Callable[[str], None]) -> None:
        self.lock = threading.Lock()
        self.announced: set[str] = set()  # titles; a file may be tried in several places
        self.note = note

    @contextmanager
    def watching(self, transfer: Transfer) -> Iterator[None]:
        """The block downloads ``transfer``, and raises if that fails."""
        with self.lock:
            self.show_start(transfer)
        yield

    def locating(self, done: int, total: int) -> None:
        """``done`` of ``total`` files have been looked for, before any is downloaded."""

    def show_start(self, transfer: Transfer) -> None:
        """Show that a transfer begins."""
        if transfer.title not in self.announced:
            self.announced.add(transfer.title)
            size = "" if transfer.size is None else f": {format_size(transfer.size)}"
            self.note(f"fetching {transfer.title}{size}")
