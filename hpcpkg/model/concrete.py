"""Matching specs against a concrete node and the graph below it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

from hpcpkg.model.graph import RUNTIME_TYPES, Graph, is_runtime
from hpcpkg.model.host import Host
from hpcpkg.model.node import Dependency, Node
from hpcpkg.model.parser import parse_spec
from hpcpkg.model.spec import HARDWARE_KEYS, Edge, Spec, VariantValue, When
from hpcpkg.model.version import Version, VersionSet


class Concrete:
    """A node in its graph. Recipes know it as ``ctx.spec``."""

    def __init__(self, graph: Graph, node: Node) -> None:
        self.graph = graph
        self.node = node

    @property
    def name(self) -> str:
        """The package's name."""
        return self.node.name

    @property
    def version(self) -> Version:
        """The package's version."""
        return self.node.version

    @property
    def variants(self) -> Mapping[str, VariantValue]:
        """Each variant's value: a bool, a string, or a sorted tuple of strings."""
        return self.node.variants

    @property
    def target(self) -> str:
        """The archspec name of the CPU that the package is built for."""
        return self.node.platform.target

    def satisfies(self, spec: Spec | str) -> bool:
        """Whether the node meets ``spec``, read as a condition in a recipe.

        There ``^x`` is a direct dependency, or one linked or run at any depth: the tools that
        built a dependency do not count.
        """
        return self._meets(parse_spec(spec) if isinstance(spec, str) else spec, anywhere=False)

    def matches(self, request: Spec) -> bool:
        """Whether the node meets a user's request, where ``^x`` may also be a build tool."""
        return self._meets(request, anywhere=True)

    def holds(self, when: When) -> bool:
        """Whether every condition of a directive is satisfied."""
        return all(map(self.satisfies, when))

    def find(self, name: str) -> Concrete | None:
        """The nearest dependency that is, or provides, ``name``."""
        found = next((edge for edge in self._visible_edges() if _leads_to(edge, name)), None)
        return None if found is None else self.across(found)

    def __contains__(self, text: str) -> bool:
        """Whether a dependency has this name or, as in Spack, whether this spec is satisfied."""
        if re.fullmatch(r"[\w.-]*", text):
            return self.find(text) is not None
        spec = parse_spec(text)
        return self.satisfies(spec if spec.name in ("", self.name) else f"^{text}")

    def __str__(self) -> str:
        return str(self.node)

    def across(self, edge: Dependency) -> Concrete:
        """The dependency that ``edge`` leads to."""
        return Concrete(self.graph, self.graph.nodes[edge.hash])

    def _visible_edges(self) -> Iterator[Dependency]:
        yield from self.node.dependencies
        for node in reversed(self.graph.closure([self.node], RUNTIME_TYPES)[:-1]):
            yield from (e for e in node.dependencies if is_runtime(e.types))

    def _meets(self, spec: Spec, anywhere: bool) -> bool:
        node, host = self.node, Host(self.node.platform)
        return (
            self._matches_name(spec)
            and node.hash.startswith(spec.hash)
            and (not (spec.ref or spec.commit) or self._has_git(spec))
            and spec.namespace in ("", node.namespace)
            and self._has_variants(spec)
            and all(set(f.words).issubset(node.flags.get(f.name, ())) for f in spec.flags)
            and all(map(host.meets, spec.machine))
            and all(self._has_edge(edge, anywhere) for edge in spec.edges)
        )

    def _matches_name(self, spec: Spec) -> bool:
        if spec.name in ("", self.name):
            return self.version in spec.versions
        provided = self.node.provides.get(spec.name)
        return provided is not None and bool(VersionSet.parse(provided) & spec.versions)

    def _has_git(self, spec: Spec) -> bool:
        return spec.accepts_git(self.node.git.ref if self.node.git else "", self.node.commit)

    def _has_variants(self, spec: Spec) -> bool:
        for request in spec.variants:
            if request.propagate:
                nodes = self.graph.closure([self.node], RUNTIME_TYPES)
                built = [node for node in nodes if node is self.node or not node.external]
                held = [n.variants[request.name] for n in built if request.name in n.variants]
            elif request.name in self.variants:
                held = [self.variants[request.name]]
            else:
                return False
            if not all(map(request.accepts, held)):
                return False
        return True

    def _has_edge(self, wanted: Edge, anywhere: bool) -> bool:
        if wanted.when is not None and not self.satisfies(wanted.when):
            return True
        name = wanted.spec.name
        if wanted.direct and self.node.compiler:
            compiler = parse_spec(self.node.compiler)
            if compiler.name == name and compiler.versions & wanted.spec.versions:
                return True
        edges = [edge for edge in self.node.dependencies if _leads_to(edge, name)]
        direct_only = anywhere and name and edges and not (wanted.virtuals or wanted.types)
        if not (wanted.direct or direct_only):
            edges = [edge for edge in self._visible_edges() if _leads_to(edge, name)]
        if anywhere and not wanted.direct and not (name and edges):
            nodes = self.graph.closure([self.node])
            edges = [edge for node in nodes for edge in node.dependencies if _leads_to(edge, name)]
        return any(
            set(wanted.virtuals).issubset(edge.virtuals)
            and set(wanted.types).issubset(edge.types)
            and self.across(edge)._meets(wanted.spec, anywhere)
            for edge in edges
        )


def satisfies_on_host(host: Host, node: Concrete, condition: Spec) -> bool:
    """Like ``node.satisfies``, with the GPUs and fabric of ``host``, which nodes do not record."""
    hardware = [wanted for wanted in condition.machine if wanted.key in HARDWARE_KEYS]
    if hardware:
        rest = tuple(wanted for wanted in condition.machine if wanted not in hardware)
        condition = condition._replace(machine=rest)
    return all(map(host.meets, hardware)) and node.satisfies(condition)


def _leads_to(edge: Dependency, name: str) -> bool:
    return name in ("", edge.name) or name in edge.virtuals


def matching_nodes(graph: Graph, spec: Spec) -> list[Node]:
    """The nodes of ``graph`` that match ``spec``, dependencies first."""
    return [node for node in graph.in_order() if Concrete(graph, node).matches(spec)]
