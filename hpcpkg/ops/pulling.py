"""Decides which nodes come from a binary cache."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.model.concrete import Concrete
from hpcpkg.model.graph import Graph
from hpcpkg.model.node import Node
from hpcpkg.ops.workspace import Workspace
from hpcpkg.recipe.selection import ingredients_of
from hpcpkg.store.needs import needed_hashes

if TYPE_CHECKING:
    from hpcpkg.bincache.caches import Binary, Listing


class NotCached(HpcpkgError):
    """Only pulls are allowed, and some packages would have to be built."""


class Pulls:
    """What the configured caches can give the store. They are read once, on first use."""

    def __init__(self, workspace: Workspace, *, enabled: bool = True) -> None:
        self._workspace, self._enabled = workspace, enabled

    def reusable(self) -> list[Concrete]:
        """For the solver: the nodes that can be pulled, and what those need to run."""
        found: dict[str, Concrete] = {}
        for binary in self._binaries.values():
            graph = binary.signed.entry.graph
            for node in (graph.nodes[each] for each in sorted(needed_hashes(graph))):
                if node.hash not in found and self._can_be_had(graph, node):
                    found[node.hash] = Concrete(graph, node)
        return list(found.values())

    def find(self, node: Node) -> Binary | None:
        """Where to pull ``node`` from."""
        return self._binaries.get(node.hash)

    def choose(self, node: Node) -> Binary | None:
        """As ``find``. If a cache has the node and it will be built even so, say why."""
        binary = self.find(node)
        refused = [] if binary else [each for each in self._listings if each.hash == node.hash]
        for reason in self._reasons(refused):
            self._workspace.reporter.warn(f"{node.label} will be built from source: {reason}")
        return binary

    def require(self, graph: Graph, wanted: Iterable[Node]) -> None:
        """Fail unless ``wanted`` can be installed without a build."""
        needed = needed_hashes(graph.below(*wanted))
        nodes = (node for node in graph.in_order() if node.hash in needed)
        lacking = [node for node in nodes if not self._needs_no_build(node)]
        details = []
        for node in lacking:
            same = [each for each in self._listings if each.hash == node.hash]
            namesakes = [each for each in self._listings if each.package == node.name]
            absent = "the caches have only other builds of it" if namesakes else "no cache has it"
            reasons = self._reasons(same or namesakes) or [absent]
            details += [f"{node.label}: {reason}" for reason in reasons]
        if lacking:
            raise NotCached(
                f"{len(lacking)} package{'s' * (len(lacking) != 1)} cannot be pulled from a cache",
                details=details,
                hint="without --cache-only, what is missing is built",
                command="hpcpkg buildcache list" if self._listings else "hpcpkg mirror list",
            )

    @cached_property
    def _listings(self) -> list[Listing]:
        if not (self._enabled and any(each.binary for each in self._workspace.config.mirrors)):
            return []
        from hpcpkg.ops.buildcache import judged, open_caches

        return [judged(self._workspace, each) for each in open_caches(self._workspace).listings]

    @cached_property
    def _binaries(self) -> dict[str, Binary]:
        usable = (each for each in reversed(self._listings) if not each.refusal)
        return {each.hash: each.binary for each in usable}

    def _needs_no_build(self, node: Node) -> bool:
        if node.external or node.hash in self._binaries:
            return True
        return self._workspace.store.receipt(node) is not None

    def _can_be_had(self, graph: Graph, node: Node) -> bool:
        """A node that was not pushed, for its licence say, may still be built to the same hash."""
        try:
            if not self._needs_no_build(node):
                ingredients_of(self._workspace.catalog, graph, node)
        except HpcpkgError:
            return False
        return True

    @staticmethod
    def _reasons(listings: Iterable[Listing]) -> list[str]:
        refused = (each for each in listings if each.refusal)
        texts = (f"the cache {each.mirror.name} has it, but {each.refusal}" for each in refused)
        return list(dict.fromkeys(texts))
