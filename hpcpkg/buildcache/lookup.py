"""Looks packages up in the binary caches, for the solver and the install plan."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from hpcpkg.base.errors import Command, HpcpkgError
from hpcpkg.base.units import counted
from hpcpkg.model.concrete import Concrete
from hpcpkg.model.graph import Graph
from hpcpkg.model.node import Node
from hpcpkg.recipe.selection import sources_for_build
from hpcpkg.store.needs import needed_hashes
from hpcpkg.workspace import Workspace

if TYPE_CHECKING:
    from hpcpkg.buildcache.caches import Binary, Cache, Listing
    from hpcpkg.buildcache.stock import Stock


class BinaryCaches:
    """The usable packages of all configured caches. Nothing is read until it is needed."""

    def __init__(self, workspace: Workspace, *, enabled: bool = True) -> None:
        self._workspace, self._enabled = workspace, enabled
        self._named: dict[str, list[Concrete]] = {}

    def specs_named(self, name: str) -> list[Concrete]:
        """For the solver: the nodes of a package that can be pulled, or that pulled ones need."""
        if name not in self._named:
            self._named[name] = self._find_named(name)
        return list(self._named[name])

    def specs_with_hash(self, start: str) -> list[Concrete]:
        """The nodes that can be pulled, and whose hashes begin with ``start``."""
        return list(self._specs(self._listings(node_hash=start)))

    def find(self, node: Node) -> Binary | None:
        """The binary of ``node``, if a cache has a usable one."""
        return next(self._usable(self._listings(node_hash=node.hash)), None)

    def find_or_warn(self, node: Node) -> Binary | None:
        """As ``find``, and warn if a cache has the node but it cannot be used."""
        binary = self.find(node)
        for reason in [] if binary else self._refusals(self._listings(node_hash=node.hash)):
            self._workspace.reporter.warn(f"{node.label} will be built from source: {reason}")
        return binary

    def require_cached(self, graph: Graph, wanted: Iterable[Node]) -> None:
        """Raise an error that lists what would have to be built to install ``wanted``, if any."""
        needed = needed_hashes(graph.below(*wanted))
        nodes = (node for node in graph.in_order() if node.hash in needed)
        missing = [node for node in nodes if not self._needs_no_build(node)]
        details = []
        for node in missing:
            listings = self._listings(node_hash=node.hash) or self._listings(node.name)
            absent = "the caches have only other builds of it" if listings else "no cache has it"
            reasons = self._refusals(listings) or [absent]
            details += [f"{node.label}: {reason}" for reason in reasons]
        if missing:
            raise HpcpkgError(
                f"{counted(len(missing), 'package')} cannot be pulled from a cache",
                details=details,
                hint="without --cache-only, what is missing is built",
                command=Command("buildcache" if self._caches else "mirror", "list"),
            )

    @cached_property
    def _caches(self) -> list[Cache]:
        if not (self._enabled and any(each.binary for each in self._workspace.config.mirrors)):
            return []
        from hpcpkg.buildcache.opening import open_caches

        return open_caches(self._workspace)

    @cached_property
    def _stocks(self) -> list[Stock]:
        if not self._caches:
            return []
        from hpcpkg.buildcache.stock import Stock

        return [Stock(cache, self._workspace.store) for cache in self._caches]

    def _find_named(self, name: str) -> list[Concrete]:
        found: dict[str, Concrete] = {}
        for build in (build for stock in self._stocks for build in stock.builds(name)):
            found.setdefault(build.node.hash, Concrete(build.graph, build.node))
        for stock in self._stocks:
            for node_hash, graph in stock.users(name, found).items():
                if self._is_installable(graph, graph.nodes[node_hash]):
                    found[node_hash] = Concrete(graph, graph.nodes[node_hash])
        return list(found.values())

    def _listings(self, package: str = "", node_hash: str = "") -> list[Listing]:
        return [each for cache in self._caches for each in cache.listings(package, node_hash)]

    def _usable(self, listings: Iterable[Listing]) -> Iterator[Binary]:
        checked = (each.checked_for(self._workspace.store) for each in listings)
        return (each.binary for each in checked if not each.refusal)

    def _specs(self, listings: Iterable[Listing]) -> Iterator[Concrete]:
        entries = (binary.signed.entry for binary in self._usable(listings))
        return (Concrete(entry.graph, entry.node) for entry in entries)

    def _needs_no_build(self, node: Node) -> bool:
        if node.external or self.find(node):
            return True
        return self._workspace.store.receipt(node) is not None

    def _is_installable(self, graph: Graph, node: Node) -> bool:
        """Whether a node is available, or can be built to the same hash if it was not pushed."""
        try:
            if not self._needs_no_build(node):
                sources_for_build(self._workspace.catalog, graph, node)
        except HpcpkgError:
            return False
        return True

    def _refusals(self, listings: Iterable[Listing]) -> list[str]:
        checked = (each.checked_for(self._workspace.store) for each in listings)
        refused = (each for each in checked if each.refusal)
        texts = (f"the cache {each.mirror.name} has it, but {each.refusal}" for each in refused)
        return list(dict.fromkeys(texts))
