"""Shows downloads as they go: a live line for each on a terminal, and otherwise plain lines."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING

from hpcpkg.base.secrets import mask
from hpcpkg.base.transfers import RateMeter, Transfer, TransferWatcher
from hpcpkg.base.units import counted, format_duration, format_size

if TYPE_CHECKING:
    from rich.live import Live

_TICK_SECONDS = 0.2
_FIRST_PAUSE, _LONGEST_PAUSE = 5.0, 60.0  # seconds between the signs of life in a log
_QUIET_SEARCH = 15.0  # seconds more before the first, while sources are only looked for
# In a batch of more files than this, the small ones get no lines of their own.
_FEW_FILES, _SMALL_BYTES = 10, 5_000_000
_FIGURES_WIDTH = len("999.9 MB of 999.9 MB 999.9 MB/s 59m59s left")
_BAR_WIDTH = 10


@contextmanager
def download_progress(
    sizes: Sequence[int | None], say: Callable[[str], None], live: bool
) -> Iterator[TransferWatcher]:
    """A watcher that shows the download of files with ``sizes``, and at the end a summary."""
    progress = (LiveDownloads if live else PlainDownloads)(sizes, say)
    finished = threading.Event()

    def keep_ticking() -> None:
        while not finished.wait(_TICK_SECONDS):
            progress.tick()

    ticker = threading.Thread(target=keep_ticking, name="progress", daemon=True)
    ticker.start()
    try:
        yield progress
    finally:
        finished.set()
        ticker.join()
        progress.stop()
    progress.summarize()


def figures(received: int, size: int | None, rate: float) -> list[str]:
    """``1.2 MB of 4.0 MB``, ``300.0 kB/s`` and ``9s left``. What is not known is empty."""
    amount = format_size(received) + ("" if size is None else f" of {format_size(size)}")
    left = (size - received) / rate if size and rate else 0
    return [
        amount,
        f"{format_size(round(rate))}/s" if received and received != size else "",
        f"{format_duration(max(1, left))} left" if 0 < left < 100 * 3600 else "",
    ]


def state_of(transfer: Transfer) -> str:
    """``1.2 MB of 4.0 MB, 300.0 kB/s, 9s left``."""
    return ", ".join(filter(None, figures(transfer.received, transfer.size, transfer.rate)))


def outcome(size: int, seconds: float) -> str:
    """``4.0 MB in 13s, 307.7 kB/s``."""
    took = f"{seconds:.1f}s" if seconds < 10 else format_duration(seconds)
    return f"{format_size(size)} in {took}, {format_size(round(size / max(seconds, 0.001)))}/s"


class SignsOfLife:
    """Times the lines that show a log's reader that a long job goes on: often, then seldom."""

    def __init__(self) -> None:
        self._pause = self._next = _FIRST_PAUSE

    def is_due(self, seconds: float) -> bool:
        """Whether to print one, ``seconds`` after the job began."""
        if seconds < self._next:
            return False
        self._pause = min(2 * self._pause, _LONGEST_PAUSE)
        self._next = seconds + self._pause
        return True


class _Downloads(TransferWatcher):
    """Keeps count of a batch of downloads. Subclasses show it, with the lock held."""

    def __init__(self, sizes: Sequence[int | None], say: Callable[[str], None]) -> None:
        super().__init__(say)
        self.expected = sizes
        self.running: list[Transfer] = []
        self.files = self.received = 0  # of the finished transfers
        self.started: float | None = None
        self._meter, self._created = RateMeter(), time.monotonic()
        self._search = ""

    @contextmanager
    def watching(self, transfer: Transfer) -> Iterator[None]:
        with self.lock:
            self.started = self.started or time.monotonic()
            self.running.append(transfer)
            self.show_start(transfer)
        is_whole = False
        try:
            yield
            is_whole = True
        finally:
            with self.lock:
                self.running.remove(transfer)
                if is_whole:
                    transfer.measure()
                    self.files += transfer.files
                    self.received += transfer.received
                    self.show_end(transfer)

    def locating(self, done: int, total: int) -> None:
        self._search = f"looking for {counted(total, 'source')}: {done} done"

    def tick(self) -> None:
        """Measure what is in flight, and show it."""
        with self.lock:
            for transfer in self.running:
                transfer.measure()
            if self.started:
                seconds = time.monotonic() - self.started
                self._meter.add(seconds, self.total()[1])
                self.show_state(seconds)
            elif self._search:
                self.show_search(self._search, time.monotonic() - self._created)

    def total(self) -> tuple[str, int, int | None, float]:
        """The title, bytes received, size and rate of the whole batch."""
        count = max(len(self.expected), self.files + sum(each.files for each in self.running))
        received = self.received + sum(each.received for each in self.running)
        is_known = count == len(self.expected) and None not in self.expected
        size = max(received, sum(filter(None, self.expected))) if is_known else None
        return f"{self.files} of {counted(count, 'file')}", received, size, self._meter.rate

    def summarize(self) -> None:
        """Print what was downloaded, and how quickly."""
        if self.files and self.started:
            seconds = time.monotonic() - self.started
            self.note(f"fetched {counted(self.files, 'file')}: {outcome(self.received, seconds)}")

    def show_end(self, transfer: Transfer) -> None:
        """Show that a transfer is whole."""

    def show_state(self, seconds: float) -> None:
        """Show the transfers in flight, ``seconds`` after the first began."""

    def show_search(self, state: str, seconds: float) -> None:
        """Show that the files have been looked for during ``seconds``."""

    def stop(self) -> None:
        """Take down whatever is not meant to stay on the screen."""


class PlainDownloads(_Downloads):
    """Prints a line when a download starts and ends, and now and then while it lasts."""

    def __init__(self, sizes: Sequence[int | None], say: Callable[[str], None]) -> None:
        super().__init__(sizes, say)
        self._signs = SignsOfLife()
        self._ends = 0

    def show_start(self, transfer: Transfer) -> None:
        is_small = transfer.size is not None and transfer.size < _SMALL_BYTES
        if not (is_small and len(self.expected) > _FEW_FILES):
            super().show_start(transfer)

    def show_end(self, transfer: Transfer) -> None:
        if transfer.title in self.announced:
            self._ends += 1
            self.note(f"fetched {transfer.title}: {outcome(transfer.received, transfer.seconds)}")

    def show_state(self, seconds: float) -> None:
        if self.running and self._signs.is_due(seconds):
            lasting = [each for each in self.running if each.seconds > _FIRST_PAUSE / 2]
            for transfer in lasting:
                self.note(f"fetching {transfer.title}: {state_of(transfer)}")
            if len(self.expected) > 1 or not lasting:
                title, received, size, rate = self.total()
                self.note(
                    f"so far {title}: {', '.join(filter(None, figures(received, size, rate)))}"
                )

    def show_search(self, state: str, seconds: float) -> None:
        if self._signs.is_due(seconds - _QUIET_SEARCH):
            self.note(state)

    def summarize(self) -> None:
        if not self.files == self._ends == 1:
            super().summarize()


class LiveDownloads(_Downloads):
    """Keeps a row for each download, and one for the total, at the bottom of the terminal."""

    def __init__(self, sizes: Sequence[int | None], say: Callable[[str], None]) -> None:
        super().__init__(sizes, say)
        self._live: Live | None = None

    def show_start(self, transfer: Transfer) -> None:
        """Its row appears at the next tick."""

    def show_state(self, seconds: float) -> None:
        row = partial(_row, self._started_display().console.width)
        rows = [row(each.title, each.received, each.size, each.rate, "") for each in self.running]
        if len(self.expected) > 1 or not rows:
            rows.append(row(*self.total(), "bold"))
        self._draw(rows)

    def show_search(self, state: str, seconds: float) -> None:
        if seconds > 1:
            self._draw([[(state, ""), (f"  {format_duration(seconds)}", "dim")]])

    def _draw(self, rows: Sequence[Sequence[tuple[str, str]]]) -> None:
        from rich.text import Text

        text = Text("\n", no_wrap=True, overflow="crop").join(Text.assemble(*row) for row in rows)
        self._started_display().update(text, refresh=True)

    def _started_display(self) -> Live:
        from rich.console import Console
        from rich.live import Live

        if not self._live:
            self._live = Live(console=Console(stderr=True), auto_refresh=False, transient=True)
            self._live.start()
        return self._live

    def stop(self) -> None:
        if self._live:
            self._live.stop()


def _row(
    width: int, title: str, received: int, size: int | None, rate: float, style: str
) -> list[tuple[str, str]]:
    """A title, a bar and the figures, in columns that do not move: texts, each with its style."""
    room = max(8, min(width, 110) - _FIGURES_WIDTH - _BAR_WIDTH - 2)
    title = mask(title)
    if len(title) > room and title.endswith(")"):
        title = title[:-1].partition("(")[2]  # the part, which tells a package's files apart
    title = title if len(title) <= room else title[: room - 3] + "..."
    filled = _BAR_WIDTH * received // size if size else 0
    amount, speed, left = figures(received, size, rate)
    return [
        (f"{title:<{room}} ", style),
        ("=" * filled, "green"),
        (("-" if size else " ") * (_BAR_WIDTH - filled), "dim"),
        (f" {amount:>20} {speed:>10} {left:>11}", style),
    ]
