"""Caches on disk what can be computed again. A damaged or read-only cache only costs time.

::

    entry = CacheEntry(workspace.cache_dir / "versions", key=[_CACHE_FORMAT, name, prefix])
    if (versions := entry.get()) is None:
        versions, files = ask(prefix)
        entry.put(versions, stamps(files))
"""

from __future__ import annotations

import json
import os
import zlib
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

from hpcpkg.base.files import write_atomically


def stamp(path: str | Path, *, exact: bool = False) -> str:
    """Text that changes when a file does; empty if the file is missing.

    The default is equal for copies of a file on different nodes, and is stored in the records of
    host tools, so its form is fixed. An ``exact`` stamp also shows two edits within one second.
    """
    try:
        status = os.stat(path)
    except OSError:
        return ""
    if exact:
        return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
    return f"{status.st_size} {int(status.st_mtime)}"


def stamps(paths: Iterable[str | Path], *, exact: bool = False) -> dict[str, str]:
    """The stamp of each of ``paths``."""
    return {str(path): stamp(path, exact=exact) for path in paths}


def digest_of(value: object, length: int = 32) -> str:
    """A short digest of plain data, for telling whether it has changed."""
    import hashlib

    return hashlib.sha256(ascii(value).encode()).hexdigest()[:length]


class Compressed:
    """A codec that puts zlib around another. Its checksum shows damage before a value is used."""

    def __init__(self, codec: Any) -> None:
        self._codec = codec

    def dumps(self, value: Any) -> bytes:
        """Encode and compress ``value``."""
        return zlib.compress(os.fsencode(self._codec.dumps(value)), 1)

    def loads(self, content: bytes) -> Any:
        """The inverse of ``dumps``."""
        return self._codec.loads(zlib.decompress(content))


class CacheEntry:
    """One cached value, in a private file in ``folder``. ``key`` is any JSON value.

    Each key has its own file, unless a file ``name`` is given: then a new key replaces the old.
    ``codec`` encodes the value with its ``dumps`` and ``loads``, as ``json`` and ``pickle`` do.
    """

    def __init__(self, folder: Path, key: Any, name: str = "", codec: Any = json) -> None:
        self._key = json.dumps(key).encode() + b"\n"
        self._path = f"{folder}/{name or format(zlib.crc32(self._key), '08x')}"
        self._codec = codec

    def get(
        self,
        convert: Callable[[Any], Any] = lambda value: value,
        stamp_of: Callable[[str], str] = stamp,
    ) -> Any:
        """The value; None if it is missing or damaged, or a file that it came from has changed.

        ``convert`` is applied to the value, and rejects it by raising or by returning None.
        ``stamp_of`` makes stamps of the kind that ``put`` was given.
        """
        # A damaged pickle can raise nearly anything.
        with suppress(Exception), open(self._path, "rb") as file:
            if self._fresh_sources(file, stamp_of) is not None:
                return convert(self._codec.loads(file.read()))
        return None

    def sources(self, stamp_of: Callable[[str], str] = stamp) -> dict[str, str] | None:
        """The stamps that ``put`` was given, without decoding the value; None if it is stale."""
        with suppress(Exception), open(self._path, "rb") as file:
            return self._fresh_sources(file, stamp_of)
        return None

    def put(self, value: Any, sources: Mapping[str, str] | None = None) -> None:
        """Store ``value``. It is valid while the files ``sources`` keep the stamps given there."""
        body = self._codec.dumps(value)
        head = self._key + json.dumps(sources or {}).encode() + b"\n"
        with suppress(OSError):
            write_atomically(Path(self._path), head + os.fsencode(body), mode=0o600)

    def _fresh_sources(
        self, file: BinaryIO, stamp_of: Callable[[str], str]
    ) -> dict[str, str] | None:
        if file.readline() != self._key:
            return None
        sources: dict[str, str] = json.loads(file.readline())
        return sources if all(stamp_of(path) == old for path, old in sources.items()) else None
