"""A graph of concrete nodes, as in a solution, a lockfile or a receipt."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from hpcpkg.base.errors import FormatError, HpcpkgError
from hpcpkg.base.records import check_format
from hpcpkg.model.node import Node
from hpcpkg.model.spec import DEPENDENCY_TYPES

GRAPH_FORMAT = 2  # which adds relinked nodes. A graph without one has format 1
RUNTIME_TYPES = ("link", "run")


class Graph(NamedTuple):
    """Roots, and every node that they depend on, by hash."""

    roots: tuple[str, ...]
    nodes: Mapping[str, Node]

    @classmethod
    def union(cls, graphs: Iterable[Graph]) -> Graph:
        """One graph with the roots of all."""
        roots: dict[str, None] = {}
        nodes: dict[str, Node] = {}
        for graph in graphs:
            roots.update(dict.fromkeys(graph.roots))
            nodes.update(graph.nodes)
        return cls(tuple(roots), nodes)

    @property
    def root_nodes(self) -> list[Node]:
        """The nodes that were asked for."""
        return [self.nodes[root] for root in self.roots]

    def children(self, node: Node, types: Collection[str] = DEPENDENCY_TYPES) -> list[Node]:
        """The direct dependencies of ``node`` that have one of ``types``."""
        wanted = frozenset(types)
        return [self.nodes[e.hash] for e in node.dependencies if not wanted.isdisjoint(e.types)]

    def dependents(self) -> dict[str, list[Node]]:
        """For the hash of each node, the nodes that depend on it directly."""
        found: dict[str, list[Node]] = {key: [] for key in self.nodes}
        for node in self.nodes.values():
            for edge in node.dependencies:
                found[edge.hash].append(node)
        return found

    def closure(
        self, starts: Iterable[Node], types: Collection[str] = DEPENDENCY_TYPES
    ) -> list[Node]:
        """``starts`` and the nodes that they reach through ``types``, dependencies first."""
        return list(self._walk(starts, frozenset(types), set()))

    @staticmethod
    def joint_closure(graphs: Iterable[Graph], types: Collection[str]) -> list[Node]:
        """The ``closure`` of the roots of all ``graphs``. What they share is visited once."""
        wanted, seen = frozenset(types), set[str]()
        return [node for graph in graphs for node in graph._walk(graph.root_nodes, wanted, seen)]

    def _walk(
        self, starts: Iterable[Node], types: frozenset[str], seen: set[str]
    ) -> Iterator[Node]:
        """The nodes reached from ``starts`` that are not yet ``seen``, dependencies first."""
        nodes = self.nodes
        for start in starts:
            stack = [] if start.hash in seen else [(start, iter(start.dependencies))]
            seen.add(start.hash)
            while stack:
                for edge in stack[-1][1]:
                    if edge.hash not in seen and not types.isdisjoint(edge.types):
                        seen.add(edge.hash)
                        child = nodes[edge.hash]
                        stack.append((child, iter(child.dependencies)))
                        break
                else:
                    yield stack.pop()[0]

    def unified(self) -> list[Node]:
        """The nodes of which roots that are solved together have one for each package.

        Those are the roots and what they link or run, but for the libraries of a root that is a
        compiler: it may have compiled other builds of them.
        """
        others = (root for root in self.root_nodes if not root.is_compiler)
        nodes = (*self.closure(others, RUNTIME_TYPES), *self.root_nodes)
        return list({node.hash: node for node in nodes}.values())

    def in_order(self) -> list[Node]:
        """Every node, dependencies before dependents."""
        return self.closure(self.root_nodes)

    def below(self, *roots: Node) -> Graph:
        """The part of this graph that ``roots`` reach."""
        nodes = {node.hash: node for node in self.closure(roots)}
        return Graph(tuple(root.hash for root in roots), nodes)

    def to_json(self) -> dict[str, Any]:
        """This graph as plain data, dependents first."""
        nodes = [node.to_json() for node in reversed(self.in_order())]
        version = GRAPH_FORMAT if any("relinked" in node for node in nodes) else 1
        return {"format": version, "roots": list(self.roots), "nodes": nodes}

    @classmethod
    def from_json(
        cls, data: Any, what: str = "the graph", decode_node: Callable[[Any], Node] = Node.from_json
    ) -> Graph:
        """The inverse of ``to_json``. ``what`` names the data in errors."""
        check_format(what, data.get("format") if isinstance(data, dict) else None, GRAPH_FORMAT)
        try:
            nodes = {node.hash: node for node in map(decode_node, data["nodes"])}
            edges = {edge.hash for node in nodes.values() for edge in node.dependencies}
            missing = edges.union(data["roots"]).difference(nodes)
        except KeyError as error:
            raise FormatError(f"{what} is damaged: the key {error} is missing") from error
        except (TypeError, AttributeError, ValueError, HpcpkgError) as error:
            raise FormatError(f"{what} is damaged: {error}") from error
        if missing:
            raise FormatError(f"{what} is damaged: it lacks the node {min(map(str, missing))}")
        return cls(tuple(data["roots"]), nodes)


def is_runtime(types: Collection[str]) -> bool:
    """Whether a dependency of these ``types`` is linked or run."""
    return "link" in types or "run" in types
