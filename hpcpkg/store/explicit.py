"""Which installs count as asked for: those with the explicit mark, and environments' roots.

Only the mark keeps a package from gc. A root is kept by its environment, so it is freed, and stops
counting as explicit, when it leaves the environment or the environment is removed.
"""

from __future__ import annotations

import os
from collections.abc import Collection
from contextlib import suppress
from functools import cached_property
from typing import Literal

from hpcpkg.base.errors import FormatError
from hpcpkg.base.files import write_atomically
from hpcpkg.base.locations import METADATA_DIR
from hpcpkg.base.ownership import remove_record
from hpcpkg.base.records import read_record, texts
from hpcpkg.model.node import Node
from hpcpkg.store.home import EXPLICIT, IMPLICIT
from hpcpkg.store.store import Store

ENVIRONMENT_RECORDS = f"{METADATA_DIR}/environments"
ENVIRONMENT_RECORD_FORMAT = 1


class ExplicitInstalls:
    """Answers ``node in ...``. ``roots`` stands in for the roots of all recorded environments."""

    def __init__(self, store: Store, roots: Collection[str] | None = None) -> None:
        self._store, self._given = store, roots

    def __contains__(self, node: Node) -> bool:
        store = self._store
        if store.is_explicit(node):
            return True
        return node.hash in self._roots and not os.path.exists(store.folder_of(node) / IMPLICIT)

    @cached_property
    def _roots(self) -> set[str]:
        return recorded_hashes(self._store, "roots") if self._given is None else set(self._given)


def mark_implicit(store: Store, node: Node) -> None:
    """Make an install of the user's own store count as a dependency, even if it is a root."""
    from hpcpkg.store.sharing import creating_with

    with creating_with(store.permissions.of(node)):
        write_atomically(store.home(node) / IMPLICIT, "")
    remove_record(store.home(node) / EXPLICIT)


def clear_implicit_mark(store: Store, node: Node) -> None:
    """Let a root count as explicit again, if this user may change it."""
    with suppress(OSError):
        remove_record(store.home(node) / IMPLICIT)


def recorded_hashes(store: Store, field: Literal["roots", "locked"]) -> set[str]:
    """The roots or all nodes of the environments that the store and its upstreams know."""
    stores = [store.root, *(each.root for each in store.upstreams if not each.fault)]
    folders = (root / ENVIRONMENT_RECORDS for root in stores)
    hashes: set[str] = set()
    for path in (path for folder in folders for path in folder.glob("[!.]*.json")):
        # gc reports a record that cannot be read, since there it matters.
        with suppress(OSError, FormatError), read_record(path, ENVIRONMENT_RECORD_FORMAT) as data:
            hashes.update(texts(data.get(field, [])))
    return hashes
