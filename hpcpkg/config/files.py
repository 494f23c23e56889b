"""Reads YAML files through a cache, so that a warm run does not import a YAML parser."""

from __future__ import annotations

import os
from pathlib import Path
from zlib import crc32

from hpcpkg.base import limits
from hpcpkg.base.disk_cache import CacheEntry
from hpcpkg.base.records import Unreadable, read_bounded
from hpcpkg.config.entry import ConfigError, Entry, entry_of
from hpcpkg.model.origin import Origin

_CACHE_FORMAT = 1


def read_bytes(path: Path) -> bytes:
    """The content of a configuration file; empty if there is none."""
    if not os.path.lexists(path):
        return b""
    try:
        return read_bounded(path, limits.YAML_BYTES)
    except Unreadable as error:
        raise ConfigError(Origin(str(path)), error.problem) from None
    except OSError as error:
        raise ConfigError(Origin(str(path)), f"cannot be read: {error.strerror}") from None


def read_file(path: Path, cache_dir: Path) -> Entry:
    """The entry of a whole YAML file; an empty one if the file is missing."""
    data = read_bytes(path)
    if not data:
        return Entry()
    # The whole text is the key: time stamps miss a quick second edit, and lag on NFS.
    key = [_CACHE_FORMAT, data.decode("latin-1")]
    cached = CacheEntry(cache_dir / "config", key, f"{path.stem}-{crc32(os.fsencode(path)):08x}")
    entry: Entry | None = cached.get(lambda tree: entry_of(tree, str(path)))
    if entry is None:
        from hpcpkg.config.reader import read_yaml

        cached.put(tree := read_yaml(data, str(path)))
        entry = entry_of(tree, str(path))
    return entry
