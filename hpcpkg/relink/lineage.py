"""Relates a relinked node to the build that it is a copy of, and their dependencies in pairs."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path

from hpcpkg.base.errors import Command, HpcpkgError
from hpcpkg.model.graph import Graph
from hpcpkg.model.node import SHORT_HASH_LENGTH, Dependency, Node, Relinked
from hpcpkg.model.receipt import Receipt
from hpcpkg.store import Store
from hpcpkg.store.needs import is_needed, needed_hashes
from hpcpkg.store.placement import planned_prefix


class NothingToRelink(HpcpkgError):
    """A relinked node is wanted, and neither the store nor a binary cache has its code."""

    def __init__(self, node: Node) -> None:
        build = f"{node.name}/{node.build_hash[:SHORT_HASH_LENGTH]}"
        super().__init__(
            f"{node.label} cannot be built: `replace` made it from {build}, which is not installed",
            hint="pull it from a binary cache, after `buildcache push` in a store that has it; or "
            "put real builds, of the same versions and variants, in place of all that is relinked",
            command=Command("replace", "--rebuild"),
        )


def relinked_node(graph: Graph, node: Node, edges: Iterable[Dependency]) -> Node:
    """The node for a copy of the files of ``node``, which has the dependencies ``edges``."""
    children = ((edge, graph.nodes[edge.hash]) for edge in node.dependencies)
    needed = (f"{n.name}@{n.version}/{n.hash}" for edge, n in children if is_needed(edge, n))
    relinked = node.relinked or Relinked(node.hash, tuple(needed))
    return node._replace(dependencies=tuple(edges), relinked=relinked).with_hash()


def source_of(store: Store, node: Node) -> Receipt:
    """The install to copy for a relinked node: the one of its build that differs the least."""
    found = [
        each
        for each in store.named(node.name)
        if each.node.build_hash == node.build_hash and each.node.hash != node.hash
    ]
    if not found:
        raise NothingToRelink(node)
    edges = set(node.dependencies)
    return min(found, key=lambda r: (len(edges - set(r.node.dependencies)), r.node.hash))


def needed_nodes(graph: Graph) -> list[Node]:
    """The roots of ``graph`` and all that they need at run time, dependents first."""
    hashes = needed_hashes(graph)
    return [node for node in reversed(graph.in_order()) if node.hash in hashes]


class Relinking:
    """The move of the install ``source`` onto ``graph``, whose one root is to have its files.

    ``unrecorded`` has, by hash, receipts that the store does not have yet.
    """

    def __init__(
        self, store: Store, source: Receipt, graph: Graph, unrecorded: Mapping[str, Receipt] = {}
    ) -> None:
        self.store, self.source, self.graph = store, source, graph
        self.node, self._unrecorded = graph.root_nodes[0], unrecorded
        self.before, self.after = needed_nodes(source.graph), needed_nodes(graph)

    @cached_property
    def successors(self) -> dict[str, Node | None]:
        """By hash, what takes the place of each node that the graph lacks, if anything does."""
        old, new = ({node.hash for node in nodes} for nodes in (self.before, self.after))
        added = [node for node in self.after if node.hash not in old]
        names = {node.name for node in self.before}

        def successor(node: Node) -> Node | None:
            found = [each for each in added if each.build_hash == node.build_hash]
            found += (each for each in (*added, *self.after) if each.name == node.name)
            others = (each for each in (*added, *self.after) if each.name not in names)
            found += (each for each in others if each.provides.keys() & node.provides.keys())
            return next(iter(found), None)

        found = {node.hash: successor(node) for node in self.before if node.hash not in new}
        return {**found, self.source.node.hash: self.node}

    @cached_property
    def old_receipts(self) -> list[Receipt]:
        """The receipts of the source and of what it needs."""
        return list(filter(None, map(self.store.receipt, self.before)))

    @cached_property
    def swapped(self) -> list[Receipt]:
        """The source's dependencies whose code is replaced by other code, or dropped."""
        return [
            each
            for each in self.old_receipts
            if (new := self.successors.get(each.node.hash, each.node)) is None
            or new.build_hash != each.node.build_hash
        ]

    @cached_property
    def new_receipts(self) -> dict[str, Receipt]:
        """By hash, the receipts in the graph. One that is to come is its predecessor's for now."""
        pairs = ((self.successors.get(each.node.hash), each) for each in self.old_receipts)
        stand_ins = {new.hash: old for new, old in pairs if new}
        others = {**stand_ins, **self._unrecorded}
        found = ((n.hash, self.store.receipt(n) or others.get(n.hash)) for n in self.after)
        return {key: receipt for key, receipt in found if receipt}

    def prefix_for(self, node: Node) -> Path:
        """Where a node of the graph is, or will be."""
        return planned_prefix(self.store, self.graph, node)

    def successor_of(self, old: Receipt) -> Receipt | None:
        """The receipt that takes the place of ``old``."""
        new = self.successors.get(old.node.hash, old.node)
        return new and self.new_receipts.get(new.hash)
