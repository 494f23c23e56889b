"""Lets a store know the environments that rely on it, so that gc and uninstall respect them."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from hpcpkg.base.errors import FormatError, check_format
from hpcpkg.base.files import write_atomically
from hpcpkg.model.receipt import METADATA_DIR
from hpcpkg.ops.environments.lockfile import LOCKFILE, read_lockfile
from hpcpkg.store import Store
from hpcpkg.store.coordination import Holder, is_read_only

RECORD_FORMAT = 1
HOLDER = "the environment"


class Record(NamedTuple):
    """What a store knows of one environment."""

    folder: str
    locked: list[str]  # stands in for the lockfile while that cannot be read
    viewed: list[str]  # what its views link to, which after a solve is not yet what is locked


def register(
    store: Store, folder: Path, locked: Iterable[str], viewed: Iterable[str] | None = None
) -> None:
    """Record the hashes of the environment in ``folder``, unless the store is read-only."""
    path = _path(store, folder)
    old = _read(path) if path.exists() else Record("", [], [])
    new = Record(str(folder), sorted(locked), old.viewed if viewed is None else sorted(viewed))
    try:
        if new != old:
            with store.sharing():
                write_atomically(path, json.dumps({"format": RECORD_FORMAT, **new._asdict()}))
    except OSError as error:
        if not is_read_only(error):
            raise


def forget(store: Store, folder: Path) -> None:
    """Drop the record of the environment in ``folder``."""
    _path(store, folder).unlink(missing_ok=True)


def holders(store: Store) -> list[Holder]:
    """Each environment that still has a lockfile, with the nodes that it keeps installed."""
    found = []
    for record in map(_read, sorted(_records(store).glob("[!.]*.json"))):
        try:
            locked = list(read_lockfile(Path(record.folder, LOCKFILE)).graph.nodes)
        except (FileNotFoundError, NotADirectoryError):
            continue
        except (OSError, FormatError):
            locked = record.locked  # another user's, or in the middle of a merge
        hashes = frozenset([*locked, *record.viewed])
        found.append(Holder(f"{HOLDER} {record.folder}", hashes))
    return found


def _records(store: Store) -> Path:
    return store.root / METADATA_DIR / "environments"


def _path(store: Store, folder: Path) -> Path:
    return _records(store) / f"{hashlib.sha256(os.fsencode(folder)).hexdigest()[:32]}.json"


def _read(path: Path) -> Record:
    try:
        data = json.loads(path.read_bytes())
        check_format(str(path), data["format"], RECORD_FORMAT)
        return Record(str(data["folder"]), list(data["locked"]), list(data["viewed"]))
    except (ValueError, KeyError, TypeError) as error:
        hint = "remove it, and run `hpcpkg install` in the environment that it recorded"
        raise FormatError(f"{path} is damaged", hint=hint) from error
