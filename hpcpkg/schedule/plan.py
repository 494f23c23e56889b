"""Works out the steps of an install before anything is changed."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from typing import TYPE_CHECKING, NamedTuple

from hpcpkg.model.graph import RUNTIME_TYPES, Graph
from hpcpkg.model.node import Dependency, Node
from hpcpkg.model.source import Artifact
from hpcpkg.recipe.catalog import Catalog
from hpcpkg.recipe.selection import BuildSources, sources_for_build
from hpcpkg.relink.lineage import source_of
from hpcpkg.store import Store
from hpcpkg.store.needs import needed_hashes

if TYPE_CHECKING:
    from hpcpkg.buildcache.caches import Binary


class Step(NamedTuple):
    """One node to install."""

    node: Node
    after: frozenset[str]  # the hashes of the steps that have to finish first
    sources: BuildSources = BuildSources()
    binary: Binary | None = None  # if it is pulled from a cache, and needs no recipe or source
    tests: tuple[Dependency, ...] | None = None  # what only its tests need; None if it runs none

    @property
    def action(self) -> str:
        """How the node's files are had, if it has any: pull, relink or build."""
        return "pull" if self.binary else "relink" if self.node.relinked else "build"

    @property
    def is_build(self) -> bool:
        """Whether the node is made from its source."""
        return self.action == "build" and not self.node.external


class Plan(NamedTuple):
    """The steps of an install in dependency order, and the nodes that are already installed."""

    graph: Graph
    steps: tuple[Step, ...]
    present: tuple[Node, ...]
    tested: tuple[Node, ...] = ()  # those that are to be tested, whether they are built or not

    @property
    def artifacts(self) -> list[Artifact]:
        """Everything that must be fetched for the steps."""
        return [artifact for step in self.steps for artifact in step.sources.artifacts]

    def dependents_of(self, hashes: Collection[str]) -> list[Step]:
        """The steps that depend, directly or not, on any of ``hashes``."""
        blocked, steps = set(hashes), []
        for step in self.steps:
            if step.node.hash not in blocked and step.after & blocked:
                blocked.add(step.node.hash)
                steps.append(step)
        return steps

    def without(self, hashes: Collection[str]) -> Plan:
        """This plan without the steps ``hashes`` and their dependents."""
        dropped = {*hashes, *(step.node.hash for step in self.dependents_of(hashes))}
        return self._replace(steps=tuple(s for s in self.steps if s.node.hash not in dropped))


def make_plan(
    graph: Graph,
    wanted: Iterable[Node],
    store: Store,
    catalog: Catalog,
    binary_of: Callable[[Node], Binary | None] = lambda node: None,
) -> Plan:
    """The plan that installs ``wanted``. Only a node that gets built needs its build tools."""
    needs: dict[str, list[Node]] = {}
    binaries: dict[str, Binary | None] = {}  # of the nodes that are not installed
    pending = list(wanted)
    while pending:
        node = pending.pop()
        if node.hash in needs:
            continue
        if store.receipt(node):
            needs[node.hash] = graph.children(node, RUNTIME_TYPES)
        else:
            binaries[node.hash] = binary = None if node.external else binary_of(node)
            if node.relinked and not binary:
                source_of(store, node)
            is_copied = binary or node.relinked
            needed = needed_hashes(Graph((node.hash,), graph.nodes)) if is_copied else graph.nodes
            needs[node.hash] = [child for child in graph.children(node) if child.hash in needed]
        pending += needs[node.hash]

    steps: list[Step] = []
    present: list[Node] = []
    ready_after: dict[str, frozenset[str]] = {}  # the steps after which a node can be used
    for node in (node for node in graph.in_order() if node.hash in needs):
        after = frozenset().union(*(ready_after[child.hash] for child in needs[node.hash]))
        if node.hash not in binaries:
            present.append(node)
            ready_after[node.hash] = after
        else:
            binary = binaries[node.hash]
            is_copied = binary or node.relinked
            sources = BuildSources() if is_copied else sources_for_build(catalog, graph, node)
            steps.append(Step(node, after, sources, binary))
            ready_after[node.hash] = frozenset([node.hash])
    return Plan(graph, tuple(steps), tuple(present))
