"""One pool of job tokens for all builds, in the form that GNU Make and Ninja share."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path

_TOKEN = b"+"


class Jobserver:
    """A FIFO with a token for each job. A build is started with one, and takes more as it can."""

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

    def give(self) -> None:
        """Put a token back."""
        os.write(self._fd, _TOKEN)

    def refill(self, running: int) -> None:
        """Make up for the tokens that died with a killed build.

        Nobody knows how many the ``running`` builds hold, so this counts one each. The pool is
        exact again when none is running.
        """
        while self.take():
            pass
        os.write(self._fd, _TOKEN * max(0, self.size - running))

    def close(self) -> None:
        """Let go of the FIFO."""
        os.close(self._fd)
