"""Records in the store the environments that use it, so that gc keeps their packages."""

from __future__ import annotations

import hashlib
import json
import os
import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path
from typing import NamedTuple

from hpcpkg.base.errors import FormatError
from hpcpkg.base.files import write_atomically
from hpcpkg.base.ownership import remove_record
from hpcpkg.base.records import read_record, texts
from hpcpkg.environment_files.environment import STATE_FOLDER
from hpcpkg.environment_files.lockfile import LOCKFILE, read_lockfile
from hpcpkg.environments.changes.history import History
from hpcpkg.environments.git_ignore import hide_from_git
from hpcpkg.model.graph import Graph
from hpcpkg.store import Store
from hpcpkg.store.coordination import Holder, is_read_only
from hpcpkg.store.explicit import ENVIRONMENT_RECORD_FORMAT, ENVIRONMENT_RECORDS
from hpcpkg.store.needs import hashes_used_as_externals
from hpcpkg.workspace import Workspace

HOLDER = "the environment"
ROLLBACK_HOLDER = "a state for rollback of"
TOKEN = f"{STATE_FOLDER}/token"


class Record(NamedTuple):
    """A store's record of one environment."""

    folder: str
    locked: list[str]  # hashes; used while the lockfile cannot be read
    viewed: list[str]  # what its views link to, which after a solve is not yet what is locked
    identity: str = ""  # distinguishes the folder from a later one at the same path
    views: Mapping[str, list[str]] = {}  # ``viewed``, by the root of each view
    earlier: Sequence[str] = ()  # what its states for rollback need; used while they cannot be read
    roots: Sequence[str] = ()  # they count as explicit; former ones too, until the views follow

    @property
    def is_in_place(self) -> bool:
        """Whether the folder that was recorded, or a copy as from a backup, is at its path."""
        folder = Path(self.folder)
        if not os.path.exists(folder / LOCKFILE):
            return False
        return self.identity in ("", identity_of(folder)) or _locked_hashes(folder) == self.locked


def identity_of(folder: Path) -> str:
    """An id that differs for a copy of ``folder``, and for a later folder with its inode."""
    token = b""
    with suppress(OSError):
        token = (folder / TOKEN).read_bytes()
    return f"{folder.stat().st_ino}-{hashlib.sha256(token).hexdigest()[:16]}"


def renew_token(folder: Path) -> None:
    """Give ``folder`` a new identity, so that it is not taken for an earlier environment."""
    with suppress(OSError):
        write_atomically(folder / TOKEN, os.urandom(8).hex())


def register(
    store: Store,
    folder: Path,
    locked: Graph,
    views: Mapping[str, list[str]] | None = None,
    roots: Collection[str] = (),
) -> list[str]:
    """Record what the environment in ``folder`` needs, unless the store is read-only.

    ``views`` has the hashes in each view, by its root. Views that the environment had earlier
    keep their packages for as long as they exist, and their roots are returned. ``roots`` count as
    explicit from now on: with ``views`` in place of the earlier ones, and else beside them.
    """
    path, held = _path(store, folder), _needed_hashes(locked)
    old = _read(path) if path.exists() else Record("", [], [])
    if not os.path.lexists(folder / TOKEN):
        renew_token(folder)
    hide_from_git(folder)
    identity, former = identity_of(folder), {}
    # With the same inode and the same lockfile, it has only lost its token, as by `git clean`.
    if (old.identity.partition("-")[0], old.locked) == (identity.partition("-")[0], held):
        old = old._replace(identity="")
    try:
        if old.identity not in ("", identity):  # that one was moved away, and may still exist
            _write(store, path.with_suffix(f".{old.identity}.json"), old)
            old = Record("", [], [])
        earlier = sorted(_earlier_hashes(folder, old.earlier))
        new = old._replace(folder=str(folder), locked=held, identity=identity, earlier=earlier)
        new = new._replace(roots=sorted({*roots, *(old.roots if views is None else ())}))
        if views is not None:
            former = {k: v for k, v in old.views.items() if k not in views and os.path.islink(k)}
            shown = {**former, **views}
            new = new._replace(viewed=sorted(set[str]().union(*shown.values())), views=shown)
        if new != old:
            _write(store, path, new)
            remove_record(path.with_suffix(f".{identity}.json"))  # it has been moved back
    except OSError as error:
        if not is_read_only(error):
            raise
    return list(former)


def ensure_registered(workspace: Workspace) -> None:
    """Record the active environment if the store does not know it, as after a copy."""
    environment, store = workspace.environment, workspace.store
    if environment and environment.lockfile and not is_registered(store, environment.folder):
        _register_as_found(store, environment.folder, environment.graph)


def record_roots(workspace: Workspace) -> None:
    """Make sure that the roots of the active environment count as explicit."""
    environment, store = workspace.require_environment(), workspace.store
    ensure_registered(workspace)
    if environment.lockfile:
        register(store, environment.folder, environment.graph, roots=environment.explicit_roots)


def _register_as_found(store: Store, folder: Path, locked: Graph) -> None:
    register(store, folder, locked, {"": sorted(locked.nodes)})  # its views may show any of them


def forget(store: Store, folder: Path) -> bool:
    """Drop the record of an environment that was in ``folder``, and say whether there was one.

    Where another has taken its place, that one's stays.
    """
    path = _path(store, folder)
    with suppress(OSError, FormatError):
        if not _read(path).is_in_place:
            _register_as_found(store, folder, read_lockfile(folder / LOCKFILE).graph)
    earlier = list(path.parent.glob(f"{path.stem}.*.json"))
    was_known = is_registered(store, folder) or bool(earlier)
    for record in earlier if earlier and (folder / LOCKFILE).exists() else [*earlier, path]:
        remove_record(record)
    return was_known


def unregister(store: Store, folder: Path, identity: str) -> None:
    """Drop the record of the deleted ``folder``. Those of others that once had its path stay."""
    with suppress(FileNotFoundError, FormatError):
        if _read(path := _path(store, folder)).identity in ("", identity):
            remove_record(path)


def is_registered(store: Store, folder: Path) -> bool:
    """Whether the store has a record of an environment in ``folder``."""
    return os.path.lexists(_path(store, folder))


def holders(store: Store) -> list[Holder]:
    """Each environment that the store knows, with the nodes that it keeps installed."""
    found = []
    for record in _all_records(store):
        locked = _locked_hashes(Path(record.folder))
        if locked is None or not record.is_in_place:
            locked = [*record.locked, *(locked or ())]
        hashes = frozenset([*locked, *record.viewed])
        found.append(Holder(f"{HOLDER} {record.folder}", hashes))
    return found


def known_folders(store: Store) -> list[Path]:
    """The folder of each environment that the store knows, whether or not it is still there."""
    return [Path(record.folder) for record in _all_records(store)]


def holders_for_rollback(store: Store) -> dict[str, Holder]:
    """By an environment's folder, the nodes that its recorded states keep installed."""
    found: dict[str, Holder] = {}
    for record in _all_records(store):
        hashes = _earlier_hashes(Path(record.folder), record.earlier)
        hashes.update(() if record.is_in_place else record.earlier)
        hashes.update(found[record.folder].hashes if record.folder in found else ())
        if hashes:
            found[record.folder] = Holder(f"{ROLLBACK_HOLDER} {record.folder}", frozenset(hashes))
    return found


def _earlier_hashes(folder: Path, recorded: Sequence[str]) -> set[str]:
    hashes, is_whole = History(folder).held_hashes()
    return hashes if is_whole else hashes.union(recorded)


def missing_environments(store: Store) -> list[str]:
    """The recorded folders of moved or missing environments that keep packages installed."""
    holding = (
        record for record in _all_records(store) if record.locked or record.viewed or record.earlier
    )
    return sorted({record.folder for record in holding if not record.is_in_place})


def _locked_hashes(folder: Path) -> list[str] | None:
    """The hashes in a lockfile; None if it is moved, not mounted, another user's, or in a merge."""
    try:
        return _needed_hashes(read_lockfile(folder / LOCKFILE).graph)
    except (OSError, FormatError):
        return None


def _needed_hashes(locked: Graph) -> list[str]:
    return sorted({*locked.nodes, *hashes_used_as_externals(locked.nodes.values())})


def _all_records(store: Store) -> list[Record]:
    # Not by glob, which takes a folder that cannot be read for an empty one.
    names = os.listdir(_records(store)) if _records(store).exists() else []
    own = (name for name in sorted(names) if fnmatch(name, "[!.]*.json"))
    return [_read(_records(store) / name) for name in own]


def _records(store: Store) -> Path:
    return store.root / ENVIRONMENT_RECORDS


def _path(store: Store, folder: Path) -> Path:
    return _records(store) / f"{hashlib.sha256(os.fsencode(folder)).hexdigest()[:32]}.json"


def _write(store: Store, path: Path, record: Record) -> None:
    with store.sharing():
        write_atomically(
            path, json.dumps({"format": ENVIRONMENT_RECORD_FORMAT, **record._asdict()})
        )


def _read(path: Path) -> Record:
    hint = "remove it, and run `hpcpkg install` in the environment that it recorded"
    with read_record(path, ENVIRONMENT_RECORD_FORMAT, hint=hint) as data:
        if not os.path.isabs(data["folder"]):
            raise ValueError("it names no folder")
        locked, viewed = texts(data["locked"]), texts(data["viewed"])
        views = {root: texts(hashes) for root, hashes in dict(data.get("views", {})).items()}
        if not re.fullmatch("[-0-9a-f]*", identity := data.get("identity", "")):
            raise ValueError("it has no identity")
        earlier, roots = texts(data.get("earlier", [])), texts(data.get("roots", []))
        return Record(data["folder"], locked, viewed, identity, views, earlier, roots)
