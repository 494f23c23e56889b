"""Prepares a package's folder for a build or a binary install, and cleans up afterwards."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from hpcpkg.base import ownership
from hpcpkg.model.graph import Graph
from hpcpkg.model.node import Node
from hpcpkg.store import previous
from hpcpkg.store.home import EXPLICIT, Home, is_made_by_hpcpkg
from hpcpkg.store.placement import place
from hpcpkg.store.removal import discard
from hpcpkg.store.sharing import check_membership, share_tree
from hpcpkg.store.store import Store


@contextmanager
def prepared_home(
    store: Store, node: Node, warn: previous.Warn, graph: Graph | None = None
) -> Iterator[None]:
    """Prepare the home of ``node`` for the block to fill. The caller holds its lock.

    With the node's ``graph``, a new home goes where the store's projections say.
    """

    def placed_home() -> Path:
        if graph:
            place(store.own, graph, node, warn)
        return store.home(node)

    if access := store.permissions.of(node):
        check_membership(access)
    folder = placed_home()
    if os.path.lexists(folder) and not is_made_by_hpcpkg(folder):
        ownership.move(folder, kept := ownership.backup_name(folder))
        warn(f"{folder} held files that hpcpkg has no record of, and is kept as {kept}")
    was_installed = previous.begin_rebuild(folder, warn)
    if access:
        # Only its owner could change the modes of an unfinished build.
        is_theirs = folder.exists() and folder.stat().st_uid != os.geteuid()
        if is_theirs and not previous.previous_receipt(folder):
            was_explicit = (folder / EXPLICIT).exists()
            discard(store, Home.of(node), warn)
            folder = placed_home()
            if was_explicit:
                store.mark_explicit(node)
        store.make_home(node)
    try:
        yield
    except Exception:
        with suppress(OSError):
            if was_installed:
                previous.finish_rebuild(folder, warn)
            share_tree(folder, access)
        raise
    previous.finish_rebuild(folder, warn)
