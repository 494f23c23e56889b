"""How long-running code tells the user what it is doing, without knowing of terminals."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager


class Reporter:
    """Takes messages and drops them. The command line has a subclass that prints."""

    def note(self, message: str) -> None:
        """Say what is being done."""

    def warn(self, message: str) -> None:
        """Say that something is amiss, though work goes on."""

    @contextmanager
    def progress(self, label: str, total: int) -> Iterator[Callable[[int], None]]:
        """Yield a function to call with each number of steps finished, out of ``total``."""
        yield lambda steps: None


class Warnings(Reporter):
    """Keeps the warnings for the caller to read, and drops the rest."""

    def __init__(self) -> None:
        self.messages: list[str] = []

    def warn(self, message: str) -> None:
        self.messages.append(message)
