"""Lists what a store holds, and removes packages so that a kill leaves none half removed."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from hpcpkg.base import ownership
from hpcpkg.base.errors import FormatError, HpcpkgError
from hpcpkg.base.locations import METADATA_DIR
from hpcpkg.model.graph import Graph
from hpcpkg.model.node import Node
from hpcpkg.store import previous
from hpcpkg.store.home import ATTEMPT, CLAIM, EXPLICIT, MANIFEST, RECEIPT, Home, is_made_by_hpcpkg
from hpcpkg.store.manifest import Manifest
from hpcpkg.store.needs import hashes_used_as_externals, needed_hashes
from hpcpkg.store.receipts import DamagedReceipt, decode_receipt
from hpcpkg.store.sharing import share_folders
from hpcpkg.store.short_links import remove_short_link
from hpcpkg.store.store import Store

_TRASH = f"{METADATA_DIR}/trash"


class StoreEntry(NamedTuple):
    """The state of one package's folder."""

    home: Home
    state: str  # "installed", "unreadable" (a bad receipt), "in repair" or "unfinished"
    explicit: bool = False
    needs: frozenset[str] | None = frozenset()  # as `needed_hashes`; None if unknown


def scan_store(
    store: Store, needs: Callable[[Graph], set[str]] = needed_hashes
) -> list[StoreEntry]:
    """The state of each package in the user's own store, dependents before their dependencies."""
    intact: dict[str, Node] = {}  # most nodes are in many receipts, and hashing is slow

    def is_intact(node: Node) -> bool:
        if node.hash not in intact and node.with_hash().hash == node.hash:
            intact[node.hash] = node
        return intact.get(node.hash) == node or node.with_hash().hash == node.hash

    used_as_externals: set[str] = set()

    def with_external_installs(graph: Graph) -> set[str]:
        """``needs``, and the installs of this store in which those have their externals."""
        needed = needs(graph)
        external_installs = hashes_used_as_externals(graph.nodes[node_hash] for node_hash in needed)
        used_as_externals.update(external_installs)
        return needed | external_installs

    homes = (home for home in store.own.homes() if is_made_by_hpcpkg(home.under(store.root)))
    entries = [
        _inspect_home(store.own, home, with_external_installs, is_intact) for home in sorted(homes)
    ]
    needs_of = {each.home.hash: each.needs or () for each in entries}
    for position, each in enumerate(entries):
        if external_installs := used_as_externals.intersection(each.needs or ()):
            more = (needs_of.get(node_hash, ()) for node_hash in external_installs)
            entries[position] = each._replace(needs=frozenset(each.needs or ()).union(*more))
    # A package needs more packages than any of its dependencies does.
    return sorted(entries, key=lambda each: -len(each.needs or ()))


def _inspect_home(
    store: Store,
    home: Home,
    needs_of: Callable[[Graph], set[str]],
    is_intact: Callable[[Node], bool],
) -> StoreEntry:
    folder = home.under(store.root)
    explicit = os.path.exists(folder / EXPLICIT)
    for receipt in store.receipts_of([home]):
        if not all(map(is_intact, receipt.graph.nodes.values())):
            store.unreadable[home] = DamagedReceipt(
                folder / RECEIPT, "a hash does not match its node"
            )
            break
        return StoreEntry(home, "installed", explicit, frozenset(needs_of(receipt.graph)))
    if graph := graph_in_repair(store, home):
        return StoreEntry(home, "in repair", explicit, frozenset(needs_of(graph)))
    if (
        home not in store.unreadable
        and not previous.previous_receipt(folder)
        and not has_lost_receipt(folder)
    ):
        return StoreEntry(home, "unfinished")
    try:
        needs = frozenset(Manifest.read(folder / MANIFEST).needs)
    except FormatError:
        return StoreEntry(home, "unreadable", explicit, None)
    return StoreEntry(home, "unreadable", explicit, needs)


def has_lost_receipt(folder: Path) -> bool:
    """Whether a prefix without a receipt was once finished, and no new build has begun in it."""
    was_finished = any(os.path.exists(folder / record) for record in (MANIFEST, EXPLICIT))
    return was_finished and not any(os.path.exists(folder / each) for each in (CLAIM, ATTEMPT))


def graph_in_repair(store: Store, home: Home) -> Graph | None:
    """The graph of a package whose receipt was set aside by a repair that has not finished."""
    path = previous.previous_receipt(home.under(store.root))
    if path is None or store.has_record(home):
        return None
    try:
        return decode_receipt(path.read_bytes(), path, home.hash).graph
    except (HpcpkgError, OSError):
        return None


def may_remove(store: Store, home: Home) -> bool:
    """Whether a package's folder belongs to this user, or is writable by them."""
    folder = home.under(store.root)
    try:
        return folder.stat().st_uid == os.geteuid() or os.access(folder, os.W_OK | os.X_OK)
    except FileNotFoundError:
        return True


def discard(store: Store, home: Home, warn: previous.Warn) -> None:
    """Move a package to the trash, in one step. The caller holds the node's lock."""
    folder, trash = home.under(store.root), store.root / _TRASH
    previous.finish_rebuild(folder, warn)
    remove_short_link(store.root, home.hash)
    try:
        share_folders(store.root, trash, store.permissions.common)
        trash.mkdir(exist_ok=True)
        ownership.move(folder, trash / f"{home.marker}@{os.urandom(4).hex()}")
    except OSError:
        # A full disk, a read-only prefix, or a store that spans file systems.
        is_owned = previous.ownership_test(folder)
        ownership.remove_record(folder / RECEIPT)
        _delete(folder, is_owned, folder, warn)
    _remove_link(store, home, folder)


def _remove_link(store: Store, home: Home, folder: Path) -> None:
    """Remove the link to a projected ``folder`` that is gone, and the parents left empty."""
    if ownership.remove_if(link := Path(home.link_in(store.root)), Path.is_symlink):
        ownership.remove_if_empty(link.parent)
        for parent in takewhile(lambda path: store.root in path.parents, folder.parents):
            ownership.remove_if_empty(parent)


def empty_trash(store: Store, warn: previous.Warn) -> None:
    """Delete what was discarded. This is the slow part of a removal, and needs no lock."""
    for path in filter(is_made_by_hpcpkg, list((store.root / _TRASH).glob("*"))):
        home = store.root.joinpath(*path.name.split("@")[:2])
        # Another process may be deleting the same tree; the next run deletes what is left.
        with suppress(OSError):
            _delete(path, previous.ownership_test(path), home, warn)


def _delete(
    folder: Path, is_owned: ownership.OwnershipTest, home: Path, warn: previous.Warn
) -> None:
    """Remove the files that pass ``is_owned``, set the others aside, then remove the records."""
    if ownership.remove_if(folder, Path.is_symlink):
        return
    previous.remove_files(folder, is_owned, home, warn)
    ownership.remove_record(folder / METADATA_DIR)
    ownership.remove_if_empty(folder)
