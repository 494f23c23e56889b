"""Turns a resolved pip list into nodes on top of the graph."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property

from hpcpkg.model.graph import RUNTIME_TYPES, Graph
from hpcpkg.model.node import Dependency, Node
from hpcpkg.model.pip import Distribution, distribution_of, is_pip
from hpcpkg.model.spec import LANGUAGES
from hpcpkg.pip.build_tools import MPI_BINDINGS, Tools
from hpcpkg.pip.provided import Provided, runtime_nodes

Solve = Callable[[Sequence[str]], Graph]  # for more roots, reusing the environment's nodes

_PYTHON = ("python", "python-venv")


class NodeMaker:
    """Makes the nodes of distributions, and collects all that they depend on in ``nodes``.

    A wheel depends on little more than Python, so that environments share its install. A source
    is built against every root of ``graph``, since nothing says which of them it uses.
    """

    def __init__(
        self, graph: Graph, python: Graph, tools: Tools, solve: Solve, digest: str
    ) -> None:
        """``python`` has python-venv as its root. ``digest`` is that of the build environment."""
        self.graph, self.tools, self.solve, self.digest = graph, tools, solve, digest
        self.venv = python.root_nodes[0]
        self.nodes = {**graph.nodes, **python.nodes}
        self.python = [n for n in runtime_nodes(python) if n.name in _PYTHON]

    def make(self, distribution: Distribution, uses: Iterable[Provided] = ()) -> Node:
        """The node of ``distribution``, which needs the provided projects ``uses``."""
        edges = [_edge(node, "build", "run") for node in self.python]
        # The wheel's run paths are completed with the graph's NCCL or MPI.
        edges += [_edge(each.node, "link") for each in uses if _is_native(each.node)]
        platform, digest = self.venv.platform, ""
        if not distribution.is_wheel:
            edges += [_edge(self.make(tool), "build") for tool in self.tools[distribution]]
            stack = self._stack_for(distribution)
            edges += [*self._compilers, *(_edge(node, "build", "link", "run") for node in stack)]
            platform = next((n.platform for n in self.graph.root_nodes if not n.external), platform)
            digest = self.digest
        node = distribution.node(platform, _merged(edges), digest)
        self.nodes[node.hash] = node
        return node

    def _stack_for(self, distribution: Distribution) -> list[Node]:
        """The packages to build against: the roots that agree with earlier ones, MPI and CUDA."""
        chosen: dict[str, Node] = {node.name: node for node in self.python}
        roots = []
        for root in self.graph.root_nodes:
            below = self.graph.closure([root], RUNTIME_TYPES)
            named = {"mpi" if "mpi" in node.provides else node.name: node for node in below}
            if all(chosen.get(name, node) == node for name, node in named.items()):
                chosen |= named
                roots.append(root)
        if distribution.project in MPI_BINDINGS:
            return [chosen[name] for name in ("mpi",) if name in chosen]
        stack = [*roots, *(chosen[name] for name in ("mpi", "cuda", "nccl") if name in chosen)]
        return [node for node in stack if not {"c", "cxx"} & node.provides.keys()]

    @cached_property
    def _compilers(self) -> list[Dependency]:
        """The compilers of the graph, the first root's first, or else the default ones."""
        nodes = [*self.graph.root_nodes, *reversed(runtime_nodes(self.graph))]
        edges = (edge for node in nodes for edge in node.dependencies)
        used = [self.nodes[edge.hash] for edge in edges if set(edge.virtuals) & set(LANGUAGES)]
        for language in ("c", "cxx"):
            if not any(language in node.provides for node in used):
                self.nodes |= (solved := self.solve([language])).nodes
                used += solved.root_nodes
        firsts = ((each, next((n for n in used if each in n.provides), None)) for each in LANGUAGES)
        return [Dependency(n.name, n.hash, ("build",), (each,)) for each, n in firsts if n]


def tools_in(graph: Graph) -> Tools:
    """The tools of each distribution that ``graph`` builds from source."""
    return {
        distribution_of(node): [
            distribution_of(each) for each in graph.children(node) if is_pip(each)
        ]
        for node in graph.nodes.values()
        if is_pip(node) and not distribution_of(node).is_wheel
    }


def _is_native(node: Node) -> bool:
    return node.name == "nccl" or "mpi" in node.provides


def _edge(node: Node, *types: str) -> Dependency:
    return Dependency(node.name, node.hash, types, ("mpi",) if "mpi" in node.provides else ())


def _merged(edges: Iterable[Dependency]) -> list[Dependency]:
    """One edge to each node, with the types and virtuals of all."""
    merged: dict[str, Dependency] = {}
    for edge in edges:
        other = merged.get(edge.hash, edge)
        types, virtuals = {*edge.types, *other.types}, {*edge.virtuals, *other.virtuals}
        merged[edge.hash] = edge._replace(
            types=tuple(sorted(types)), virtuals=tuple(sorted(virtuals))
        )
    return list(merged.values())


def uses_of(
    project: str, via: Mapping[str, Sequence[str]], provided: Mapping[str, Provided]
) -> list[Provided]:
    """The provided projects that ``project`` needs directly."""
    return [provided[name] for name in via if name in provided and project in via[name]]
