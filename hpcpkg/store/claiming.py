"""Readies a package's home for a build, in a store that several users install into."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from hpcpkg.base.files import write_atomically
from hpcpkg.model.node import Node
from hpcpkg.store.home import EXPLICIT, SET_ASIDE, Home
from hpcpkg.store.removal import discard
from hpcpkg.store.sharing import check_membership, share_tree
from hpcpkg.store.store import Store


@contextmanager
def claimed(store: Store, node: Node) -> Iterator[None]:
    """Let the block fill the home of ``node``. The caller holds its lock."""
    access, folder = store.permissions.of(node), store.home(node)
    if access is None:
        yield
        return
    check_membership(access)
    # Only their owner can change the modes of what a killed build has left, or always remove it.
    if folder.exists() and folder.stat().st_uid != os.geteuid():
        kept = {p: p.read_bytes() for p in (folder / EXPLICIT, folder / SET_ASIDE) if p.exists()}
        discard(store, Home.of(node))
        store.make_home(node)
        for path, content in kept.items():
            write_atomically(path, content)
    store.make_home(node)
    try:
        yield
    except Exception:
        with suppress(OSError):
            share_tree(folder, access)
        raise
