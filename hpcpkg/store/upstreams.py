"""A store with read-only upstream stores, whose packages count as installed."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from hpcpkg.base.errors import FormatError
from hpcpkg.model.node import Node
from hpcpkg.store.home import Home
from hpcpkg.store.store import Store, Upstream

T = TypeVar("T")


class ChainedStore(Store):
    """Reads from the user's own store and then from each upstream. It writes only to the first."""

    def __init__(self, own: Store, trees: Mapping[str, Path]) -> None:
        super().__init__(
            own.root, own.locks, lambda: own.permissions, own.declared_credentials, own.reader
        )
        self._own = own
        # A site's configuration also reaches those who install into the store that it names.
        others = {n: t for n, t in trees.items() if t.resolve() != own.root.resolve()}
        self.upstreams = tuple(
            Upstream(name, tree, _access_problem(tree)) for name, tree in others.items()
        )
        self._stores = {
            each: Store(each.root, reader=own.reader) for each in self.upstreams if not each.fault
        }

    @property
    def own(self) -> Store:
        return self._own

    def upstream_of(self, node: Node) -> Upstream | None:
        home = Home.of(node)
        return None if self._own.has_record(home) else self._from_upstream(home, _has_receipt)[0]

    def homes(self, name: str = "") -> list[Home]:
        homes = self._own.homes(name)
        for store in self._stores.values():
            with suppress(PermissionError):
                homes += store.homes(name)
        return list(dict.fromkeys(homes))

    def _has_key(self, home: Home, word: str) -> bool:
        return any(store._has_key(home, word) for store in (self._own, *self._stores.values()))

    def _read(self, home: Home, read: Callable[[str, str], T]) -> T | None:
        found = super()._read(home, read)
        # Dependents were built against the user's own copy, so no upstream replaces a damaged one.
        if found is not None or home in self.unreadable:
            return found
        return self._from_upstream(home, lambda store, home: store._read(home, read))[1]

    def _from_upstream(
        self, home: Home, read: Callable[[Store, Home], T | None]
    ) -> tuple[Upstream | None, T | None]:
        """The first upstream with a valid receipt, and what ``read`` returns for it."""
        for upstream, store in self._stores.items():
            try:
                if (found := read(store, home)) is not None:
                    self.unreadable.pop(home, None)
                    return upstream, found
            except FormatError as error:
                self.unreadable[home] = error
            if home in store.unreadable:
                self.unreadable[home] = store.unreadable[home]
        return None, None


def _has_receipt(store: Store, home: Home) -> bool | None:
    return bool(store.receipts_of([home])) or None


def _access_problem(tree: Path) -> str:
    try:
        with os.scandir(tree):
            return ""
    except FileNotFoundError:
        return "is not there"
    except OSError as error:
        return f"cannot be read: {error.strerror}"
