"""The cache of what was read from one repository: a file for each recipe, and a few summaries.

Each file remembers the files that it was read from, and counts only while they are unchanged.
"""

from __future__ import annotations

import os
import pickle
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from hpcpkg.base.files import write_atomically
from hpcpkg.base.locations import PACKAGE_DIR

Stamp = tuple[int, ...]
Stamps = dict[str, Stamp]

# A change to any of these can change what a recipe reads as, or the classes that hold it.
_READER_FILES = (
    *(f"model/{name}.py" for name in ("origin", "parser", "policy", "source", "spec", "version")),
    *(f"recipe/{name}.py" for name in ("collector", "digest", "directives", "index", "info")),
    *(f"recipe/{name}.py" for name in ("native", "reader", "repository", "sources", "variants")),
    *(f"recipe/{name}.py" for name in ("build_code", "fabrics", "survey")),
)


def stamp(path: str | Path) -> Stamp:
    """What changes when a file does; empty if there is none."""
    try:
        status = os.stat(path)
    except OSError:
        return ()
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size


def stamps(paths: Iterable[str | Path]) -> Stamps:
    """The stamp of each of ``paths``."""
    return {str(path): stamp(path) for path in paths}


class Index:
    """Values by key, each valid while its files are unchanged."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._seen: Stamps = {}

    @cached_property
    def _reader(self) -> int:
        return hash(tuple(stamp(f"{PACKAGE_DIR}/{name}") for name in _READER_FILES))

    def get(self, key: str) -> Any:
        """The value under ``key``; None if it is missing, stale or damaged."""
        try:
            with open(f"{self._folder}/{key}", "rb") as file:
                reader, sources = pickle.load(file)
                if reader == self._reader and self.fresh(sources):
                    return pickle.load(file)
        except Exception:  # a damaged pickle can raise nearly anything
            pass
        return None

    def put(self, key: str, value: Any, sources: Stamps) -> None:
        """Keep ``value`` while ``sources`` are unchanged. A read-only cache keeps nothing."""
        data = pickle.dumps((self._reader, sources), 4) + pickle.dumps(value, 4)
        with suppress(OSError):
            write_atomically(self._folder / key, data, mode=0o600)

    def fresh(self, sources: Stamps) -> bool:
        """Whether every file still has its stamp. Each is looked at once in a run."""
        for path, then in sources.items():
            if path not in self._seen:
                self._seen[path] = stamp(path)
            if self._seen[path] != then:
                return False
        return True
