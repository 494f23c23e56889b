"""The files in Debian's lists of source packages, by sha256, kept in the user's cache.

A solve asks about every version of every package, so the starts of the digests are an entry of
their own, which is searched without being decoded. Nothing here uses the network.
"""

from __future__ import annotations

import marshal
import time
import zlib
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from hpcpkg.base.disk_cache import CacheEntry, Compressed

_CACHE_FORMAT = 1
_SHARD_CODEC = Compressed(marshal)


class Listed(NamedTuple):
    """One file of a source package."""

    sha256: str
    size: int
    package: str
    url: str


class _Summary(NamedTuple):
    starts: Sequence[int] = ()  # the first 64 bits of each digest, sorted
    origin: str = ""  # a digest of the apt sources that the lists came from
    expires: float = 0.0


def _intact_summary(kept: tuple[bytes, int, str, float]) -> _Summary | None:
    starts, checksum, origin, expires = kept
    is_intact = zlib.crc32(starts) == checksum
    return _Summary(memoryview(starts).cast("Q"), origin, expires) if is_intact else None


class DebianLists:
    """What the lists of ``suites`` held when they were last fetched; at first, nothing."""

    def __init__(self, folder: Path, suites: Sequence[str]) -> None:
        self.suites = suites
        key = [_CACHE_FORMAT, *suites]
        self._summary_entry = CacheEntry(folder, key, "digests", marshal)
        self._shards_entry = CacheEntry(folder, key, "files", marshal)
        self._summary: _Summary | None = None
        self._shards: dict[str, bytes] | None = None  # by the first two digits of a digest
        self._is_damaged = False

    def has(self, sha256: str) -> bool:
        """Whether a file with this digest is listed."""
        starts = self._read_summary().starts
        try:
            start = int(sha256[:16], 16)
        except ValueError:
            return False
        index = bisect_left(starts, start)
        return index < len(starts) and starts[index] == start

    def find(self, sha256: str) -> list[Listed]:
        """The files with this digest, in the order of the suites."""
        if self.has(sha256):
            with suppress(Exception):  # a damaged cache; `is_current` has it made again
                shard = _SHARD_CODEC.loads(self._read_shards()[sha256[:2]])
                return [Listed(*row) for row in shard if row[0] == sha256]
            self._is_damaged = True
        return []

    def files(self) -> list[Listed]:
        """All that is listed."""
        with suppress(Exception):
            shards = map(_SHARD_CODEC.loads, self._read_shards().values())
            return [Listed(*row) for shard in shards for row in shard]
        return []

    def is_current(self, origin: str) -> bool:
        """Whether the lists came from ``origin``, and have not expired."""
        summary = self._read_summary()
        return summary.origin == origin and time.time() < summary.expires and not self._is_damaged

    def reload(self) -> None:
        """See what another run has stored."""
        self._summary = self._shards = None

    def store(self, files: Iterable[Listed], origin: str, lifetime: float) -> None:
        """Replace the content by ``files``, which count as current for ``lifetime`` seconds."""
        from array import array

        shards: defaultdict[str, dict[tuple[object, ...], None]] = defaultdict(dict)
        starts = set()
        for file in files:
            shards[file.sha256[:2]][tuple(file)] = None
            starts.add(int(file.sha256[:16], 16))
        table, expires = array("Q", sorted(starts)), time.time() + lifetime
        self._shards = {name: _SHARD_CODEC.dumps(list(rows)) for name, rows in shards.items()}
        self._summary = _Summary(table, origin, expires)
        self._is_damaged = False
        self._shards_entry.put(self._shards)
        self._summary_entry.put((table.tobytes(), zlib.crc32(table), origin, expires))

    def _read_summary(self) -> _Summary:
        if self._summary is None:
            self._summary = self._summary_entry.get(_intact_summary) or _Summary()
        return self._summary

    def _read_shards(self) -> dict[str, bytes]:
        if self._shards is None:
            self._shards = self._shards_entry.get() or {}
        return self._shards
