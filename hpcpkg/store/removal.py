"""Takes packages out of a store so that a kill at any moment leaves none half there."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from hpcpkg.base.errors import FormatError, HpcpkgError
from hpcpkg.base.files import remove_tree
from hpcpkg.model.graph import Graph
from hpcpkg.model.receipt import METADATA_DIR
from hpcpkg.store.home import EXPLICIT, MANIFEST, RECEIPT, SET_ASIDE, Home
from hpcpkg.store.manifest import Manifest
from hpcpkg.store.needs import needed_hashes
from hpcpkg.store.receipts import decode_receipt
from hpcpkg.store.sharing import share_folders
from hpcpkg.store.store import Store

_TRASH = f"{METADATA_DIR}/trash"


class Occupant(NamedTuple):
    """What is in a home."""

    home: Home
    state: str  # "installed"; "unreadable", of its receipt; "in repair"; "unfinished"
    explicit: bool = False
    needs: frozenset[str] | None = frozenset()  # as `needed_hashes`; None if nothing tells


def survey(store: Store, needs: Callable[[Graph], set[str]] = needed_hashes) -> list[Occupant]:
    """What is in each home of the user's own store, dependents before their dependencies."""
    occupants = [_occupant(store.own, home, needs) for home in sorted(store.own.homes())]
    # A package needs all that its dependency needs, and itself besides.
    return sorted(occupants, key=lambda each: -len(each.needs or ()))


def _occupant(store: Store, home: Home, needs_of: Callable[[Graph], set[str]]) -> Occupant:
    folder = home.under(store.root)
    explicit = os.path.exists(folder / EXPLICIT)
    for receipt in store.receipts_of([home]):
        return Occupant(home, "installed", explicit, frozenset(needs_of(receipt.graph)))
    if graph := graph_in_repair(store, home):
        return Occupant(home, "in repair", explicit, frozenset(needs_of(graph)))
    if home not in store.unreadable:
        return Occupant(home, "unfinished")
    try:
        needs = frozenset(Manifest.read(folder / MANIFEST).needs)
    except FormatError:
        return Occupant(home, "unreadable", explicit, None)
    return Occupant(home, "unreadable", explicit, needs)


def graph_in_repair(store: Store, home: Home) -> Graph | None:
    """The graph of a package whose receipt was set aside by a repair that has not finished."""
    path = home.under(store.root) / SET_ASIDE
    if not path.exists() or store.has_record(home):
        return None
    try:
        return decode_receipt(path.read_bytes(), path, home.hash).graph
    except (HpcpkgError, OSError):
        return None


def may_remove(store: Store, home: Home) -> bool:
    """Whether a package is this user's, or its owner lets them change it."""
    folder = home.under(store.root)
    try:
        return folder.stat().st_uid == os.geteuid() or os.access(folder, os.W_OK | os.X_OK)
    except FileNotFoundError:
        return True


def discard(store: Store, home: Home) -> None:
    """Remove the receipt, and move the rest to the trash. The caller holds the node's lock."""
    folder, trash = home.under(store.root), store.root / _TRASH
    for record in (SET_ASIDE, RECEIPT):
        (folder / record).unlink(missing_ok=True)
    try:
        share_folders(store.root, trash, store.permissions.common)
        trash.mkdir(exist_ok=True)
        folder.rename(trash / f"{home.hash}-{os.urandom(4).hex()}")
    except OSError:
        # A full disk, a read-only prefix, or a store that spans file systems.
        remove_tree(folder)


def empty_trash(store: Store) -> None:
    """Delete what was discarded. This is the slow part of a removal, and needs no lock."""
    for path in (store.root / _TRASH).glob("*"):
        # Another process may be deleting the same tree; what is left goes the next time.
        with suppress(OSError):
            remove_tree(path)
