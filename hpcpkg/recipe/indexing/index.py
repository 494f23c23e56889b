"""The on-disk cache of one repository: a file for each recipe, and a few summaries.

An entry is valid while the files that it was read from, and the code that read them, are unchanged.
"""

from __future__ import annotations

import io
import os
import pickle
import zlib
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from hpcpkg import model, recipe
from hpcpkg.base import disk_cache

Stamps = dict[str, str]  # by path


def stamp(path: str | Path) -> str:
    """Text that changes with every edit of a file; empty if the file is missing."""
    return disk_cache.stamp(path, exact=True)


def stamps(paths: Iterable[str | Path]) -> Stamps:
    """The stamp of each of ``paths``."""
    return disk_cache.stamps(paths, exact=True)


def module_files(package_folder: str) -> Iterator[str]:
    """The source files of a Python package and its subpackages."""
    for name in sorted(os.listdir(package_folder)):
        path = f"{package_folder}/{name}"
        if name.endswith(".py"):
            yield path
        elif os.path.isfile(f"{path}/__init__.py"):
            yield from module_files(path)


def checksum(files: Stamps) -> int:
    """A number that changes when one of ``files`` is edited, added, renamed or removed."""
    return zlib.crc32(ascii(files).encode())


@cache
def _core_checksum() -> int:
    """The checksum of the code that reads recipes, and of the classes that the index pickles."""
    folders = (*model.__path__, *recipe.__path__)
    return checksum(stamps(file for folder in folders for file in module_files(folder)))


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        # A named tuple's own constructor is Python code, which makes loading a third slower.
        is_record = isinstance(value, tuple) and hasattr(value, "_fields")
        return (tuple.__new__, (type(value), tuple(value))) if is_record else NotImplemented


class _Codec:
    loads = staticmethod(pickle.loads)

    @staticmethod
    def dumps(value: Any) -> bytes:
        _Pickler(stream := io.BytesIO()).dump(value)
        return stream.getvalue()


class Index:
    """Cached values by name. ``format_checksum`` identifies the code of a format's plugin."""

    def __init__(self, folder: Path, format_checksum: int = 0) -> None:
        self._folder, self.key = folder, (_core_checksum(), format_checksum)
        self._stamp = cache(stamp)  # each file is checked once in a run

    def get(self, name: str) -> Any:
        """The value of ``name``; None if it is missing, stale or damaged."""
        return self._entry(name).get(stamp_of=self._stamp)

    def put(self, name: str, value: Any, sources: Stamps) -> None:
        """Store ``value``, to be valid while ``sources`` are unchanged."""
        self._entry(name).put(value, sources)

    def sources(self, name: str) -> Stamps | None:
        """What ``name`` was stored with, without decoding it; None if it is missing or stale."""
        return self._entry(name).sources(self._stamp)

    def names(self, folder: str) -> list[str]:
        """The sorted names of the values that were stored as ``folder/NAME``."""
        try:
            return sorted(name for name in os.listdir(self._folder / folder) if name[0] != ".")
        except OSError:
            return []

    def is_fresh(self, sources: Mapping[str, str]) -> bool:
        """Whether every file still has its stamp."""
        return all(self._stamp(path) == old for path, old in sources.items())

    def _entry(self, name: str) -> disk_cache.CacheEntry:
        return disk_cache.CacheEntry(self._folder, self.key, name, _Codec)
