"""Prepares a package's folder for a build or a binary install, and cleans up afterwards."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from hpcpkg.base import ownership
from hpcpkg.model.node import Node
from hpcpkg.store import previous
from hpcpkg.store.home import EXPLICIT, Home, is_made_by_hpcpkg
from hpcpkg.store.removal import discard
from hpcpkg.store.sharing import check_membership, share_tree
from hpcpkg.store.store import Store


@contextmanager
def prepared_home(store: Store, node: Node, warn: previous.Warn) -> Iterator[None]:
    """Prepare the home of ``node`` for the block to fill. The caller holds its lock."""
    access, folder = store.permissions.of(node), store.home(node)
    if os.path.lexists(folder) and not is_made_by_hpcpkg(folder):
        ownership.move(folder, kept := ownership.backup_name(folder))
        warn(f"{folder} held files that hpcpkg has no record of, and is kept as {kept}")
    was_installed = previous.begin_rebuild(folder, warn)
    if access:
        check_membership(access)
        _discard_others_build(store, node, folder, warn)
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


def _discard_others_build(store: Store, node: Node, folder: Path, warn: previous.Warn) -> None:
    """Discard another user's unfinished build, since only they could change its modes."""
    is_theirs = folder.exists() and folder.stat().st_uid != os.geteuid()
    if is_theirs and not previous.previous_receipt(folder):
        was_explicit = (folder / EXPLICIT).exists()
        discard(store, Home.of(node), warn)
        if was_explicit:
            store.mark_explicit(node)
