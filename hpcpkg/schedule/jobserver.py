"""One pool of job tokens for all builds, in the form that GNU Make and Ninja share."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path

_TOKEN = b"+"


class Jobserver:
    """A FIFO with one token for each job. A build starts with one, and takes more if free."""

    def __init__(self, path: Path, size: int) -> None:
        self.path, self.size = path, size
        os.mkfifo(path, 0o600)
        self._fd = os.open(path, os.O_RDWR | os.O_NONBLOCK)
        self.refill(running=0)

    def fileno(self) -> int:
        """Readable when a token is free."""
        return self._fd

    def take(self) -> bool:
        """Take a token, if one is free."""
        with suppress(BlockingIOError):
            return bool(os.read(self._fd, 1))
        return False

    def give(self, count: int) -> None:
        """Put tokens back."""
        os.write(self._fd, _TOKEN * count)

    def refill(self, running: int) -> None:
        """Replace the tokens that were lost with a killed build.

        How many the ``running`` builds hold is unknown, so this assumes one each. The pool is exact
        again when none is running.
        """
        while self.take():
            pass
        self.give(max(0, self.size - running))

    def close(self) -> None:
        """Close the FIFO."""
        os.close(self._fd)
