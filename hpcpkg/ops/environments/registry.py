"""Lets a store know the environments that rely on it, so that gc and uninstall respect them."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Iterable
from fnmatch import fnmatch
from pathlib import Path
from typing import NamedTuple

from hpcpkg.base.documents import texts
from hpcpkg.base.errors import FormatError, check_format
from hpcpkg.base.files import write_atomically
from hpcpkg.base.ownership import remove_record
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


def forget(store: Store, folder: Path) -> bool:
    """Drop the record of the environment in ``folder``, and say whether there was one."""
    was_known = is_registered(store, folder)
    remove_record(_path(store, folder))
    return was_known


def is_registered(store: Store, folder: Path) -> bool:
    """Whether the store has a record of an environment in ``folder``."""
    return os.path.lexists(_path(store, folder))


def holders(store: Store) -> list[Holder]:
    """Each environment that the store knows, with the nodes that it keeps installed."""
    found = []
    for record in _all_records(store):
        try:
            locked = list(read_lockfile(Path(record.folder, LOCKFILE)).graph.nodes)
        except (OSError, FormatError):
            locked = record.locked  # moved, not mounted, another user's, or in a merge
        hashes = frozenset([*locked, *record.viewed])
        found.append(Holder(f"{HOLDER} {record.folder}", hashes))
    return found


def missing_environments(store: Store) -> list[str]:
    """The folders of the environments that keep packages installed, and have no lockfile now."""
    folders = (record.folder for record in _all_records(store) if record.locked or record.viewed)
    return sorted(folder for folder in folders if not os.path.exists(f"{folder}/{LOCKFILE}"))


def _all_records(store: Store) -> list[Record]:
    # Not by glob, which takes a folder that cannot be read for an empty one.
    names = os.listdir(_records(store)) if _records(store).exists() else []
    own = (name for name in sorted(names) if fnmatch(name, "[!.]*.json"))
    return [_read(_records(store) / name) for name in own]


def _records(store: Store) -> Path:
    return store.root / METADATA_DIR / "environments"


def _path(store: Store, folder: Path) -> Path:
    return _records(store) / f"{hashlib.sha256(os.fsencode(folder)).hexdigest()[:32]}.json"


def _read(path: Path) -> Record:
    try:
        data = json.loads(path.read_bytes())
        check_format(str(path), data["format"], RECORD_FORMAT)
        if not os.path.isabs(data["folder"]):
            raise ValueError("it names no folder")
        return Record(data["folder"], texts(data["locked"]), texts(data["viewed"]))
    except (ValueError, KeyError, TypeError) as error:
        hint = "remove it, and run `hpcpkg install` in the environment that it recorded"
        raise FormatError(f"{path} is damaged", hint=hint) from error
