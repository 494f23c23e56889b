"""The interface through which long-running code reports progress and warnings."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from hpcpkg.base.transfers import TransferWatcher

MANY_STEPS = 8  # work of this many steps is announced


class Reporter:
    """Discards all messages. The command line has a subclass that prints them."""

    def note(self, message: str) -> None:
        """Report what is being done."""

    def note_once(self, message: str) -> None:
        """As ``note``, unless this reporter has said the same before."""
        said: set[str] = vars(self).setdefault("_said", set())
        if message not in said:
            said.add(message)
            self.note(message)

    def warn(self, message: str) -> None:
        """Report a problem that does not stop the work."""

    def ignore_key(self, key: str, file: str, line: int) -> None:
        """Remember a key of the configuration that has no effect, for ``warn_of_ignored_keys``."""
        vars(self).setdefault("_ignored", {}).setdefault(file, {}).setdefault(key, set()).add(line)

    def warn_of_ignored_keys(self) -> None:
        """Give one warning for all the keys that were ignored since the last call."""
        files = []
        for file, keys in vars(self).pop("_ignored", {}).items():
            ordered = sorted((sorted(lines), key) for key, lines in keys.items())
            names = (f"{key} ({','.join(map(str, at))})" if file else key for at, key in ordered)
            files.append(f"in {file or 'the command line'}, {', '.join(names)}")
        if files:
            self.warn(f"ignored keys, which cannot change a result: {'; '.join(files)}")

    @contextmanager
    def progress(self, label: str, total: int) -> Iterator[Callable[[int], None]]:
        """Yield a function to call with each number of steps finished, out of ``total``."""
        yield lambda steps: None

    @contextmanager
    def steps(self, verb: str, noun: str, total: int) -> Iterator[Callable[[str], None]]:
        """Yield a function to call with a line about each of ``total`` steps, as it finishes."""
        yield lambda line: None

    @contextmanager
    def downloads(self, sizes: Sequence[int | None]) -> Iterator[TransferWatcher]:
        """Yield the watcher of a batch of downloads, which are expected to have ``sizes``."""
        from hpcpkg.base.transfers import TransferWatcher

        yield TransferWatcher(self.note)
