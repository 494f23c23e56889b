"""Reads YAML files through a cache, so that a warm run does not import a YAML parser."""

from __future__ import annotations

import json
import os
import zlib
from contextlib import suppress
from pathlib import Path

from hpcpkg.base import limits
from hpcpkg.base.documents import Unreadable, read_bounded
from hpcpkg.base.files import write_atomically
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
    """What a YAML file holds."""
    data = read_bytes(path)
    if not data:
        return Entry()
    cached = cache_dir / "config" / f"{path.stem}-{zlib.crc32(os.fsencode(path)):08x}.json"
    # The whole text is the key: time stamps miss a quick second edit, and lag on NFS.
    key = [_CACHE_FORMAT, data.decode("latin-1")]
    with suppress(OSError, ValueError, TypeError, LookupError):
        stored = json.loads(cached.read_bytes())
        if stored["key"] == key:
            return entry_of(stored["tree"], str(path))

    from hpcpkg.config.reader import read_yaml

    tree = read_yaml(data, str(path))
    with suppress(OSError):
        write_atomically(cached, json.dumps({"key": key, "tree": tree}), mode=0o600)
    return entry_of(tree, str(path))
