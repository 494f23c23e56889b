"""Holds an answer to ``concretizer:duplicates`` and ``concretizer:compiler_mixing``.

The solver already prefers one node of each package and one compiler throughout. An answer that has
more, in spite of that, is refused.
"""

from __future__ import annotations

from collections.abc import Iterable

from hpcpkg.config.concretizer import CompilerMixing, SolveSettings
from hpcpkg.model.graph import RUNTIME_TYPES, Graph
from hpcpkg.model.node import Node
from hpcpkg.model.spec import LANGUAGES
from hpcpkg.solver.errors import SolveError


def check_graph_limits(settings: SolveSettings, graph: Graph) -> None:
    """Raise if the graph of a root has more duplicates or compilers than ``settings`` allow."""
    for root in graph.root_nodes:
        if settings.max_dupes:
            _check_duplicates(settings, graph, root)
        if settings.compiler_mixing:
            _check_compilers(settings.compiler_mixing, graph, root)


def _check_duplicates(settings: SolveSettings, graph: Graph, root: Node) -> None:
    nodes = graph.closure([root])
    groups: dict[str, set[str]] = {}
    for node in nodes:
        groups.setdefault(node.name, set()).add(node.hash)
        for edge in node.dependencies:
            for virtual in (each for each in edge.virtuals if each in settings.max_dupes):
                groups.setdefault(virtual, set()).add(edge.hash)
    for name, hashes in groups.items():
        limit = settings.max_dupes.get(name) or settings.max_dupes.get("default")
        if limit and len(hashes) > limit.most:
            raise SolveError(
                f"{limit.origin}: the best answer for {root.name} has {len(hashes)} of {name},"
                f" and this allows {limit.most}",
                details=_labels(graph.nodes[each] for each in hashes),
                hint=f"require one version of {name}, solve with --fresh, or relax this key",
            )


def _check_compilers(mixing: CompilerMixing, graph: Graph, root: Node) -> None:
    linked = graph.closure([root], RUNTIME_TYPES)
    bound = [node for node in linked if not node.external and node.name not in mixing.allowed]
    for language in LANGUAGES:
        users: dict[str, Node] = {}
        for node in bound:
            for edge in (each for each in node.dependencies if language in each.virtuals):
                compiler = graph.nodes[edge.hash]
                users[f"{compiler.name}@{compiler.version}"] = node
        if len(users) > 1:
            raise SolveError(
                f"{mixing.origin}: the best answer for {root.name} mixes compilers of {language}",
                details=[f"{node.name} is built by {compiler}" for compiler, node in users.items()],
                hint="name one compiler under packages:all:require, solve with --fresh,"
                " or list the packages that may differ under this key",
            )


def _labels(nodes: Iterable[Node]) -> list[str]:
    return sorted(node.label for node in nodes)
