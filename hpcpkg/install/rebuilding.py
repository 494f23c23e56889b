"""Sets an install aside while its hash is rebuilt, and restores it if the rebuild fails."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from hpcpkg.model.node import Node
from hpcpkg.store import Store, previous
from hpcpkg.workspace import Workspace


@contextmanager
def replaceable(workspace: Workspace, node: Node, *, is_outdated: bool = True) -> Iterator[None]:
    """Hide an outdated install during the block, and restore it unless the block replaces it.

    One that is not outdated is left alone, unless an earlier rebuild of it was killed.
    """
    store, reporter = workspace.store, workspace.reporter
    try:
        with _lock_if_free(store, node) as is_free:
            if is_free and is_outdated:
                previous.begin_rebuild(store.home(node), reporter.warn)
        yield
    finally:
        with _lock_if_free(store, node) as is_free:
            if is_free and previous.finish_rebuild(store.home(node), reporter.warn):
                reporter.note(f"kept the earlier build of {node.label}")


@contextmanager
def _lock_if_free(store: Store, node: Node) -> Iterator[bool]:
    """Hold the lock of ``node``, unless another installer holds it."""
    lock = store.lock(node)
    is_free = lock.try_acquire()
    try:
        yield is_free
    finally:
        if is_free:
            lock.release()
