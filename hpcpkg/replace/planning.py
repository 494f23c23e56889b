"""Works out the successor of each package above OLD: a relinked copy, or a real build."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from hpcpkg.base.errors import Command, HpcpkgError
from hpcpkg.build.receipts import describe_external
from hpcpkg.install.jobs import job_for, recipe_of
from hpcpkg.model.graph import Graph
from hpcpkg.model.node import Dependency, Node
from hpcpkg.model.pip import is_pip_wheel
from hpcpkg.model.receipt import Receipt
from hpcpkg.model.spec import LANGUAGES, Spec
from hpcpkg.relink.checks import Survey
from hpcpkg.relink.libraries import Binaries
from hpcpkg.relink.lineage import Relinking, needed_nodes, relinked_node
from hpcpkg.replace.consistency import check_consistent
from hpcpkg.replace.stack import stack_of
from hpcpkg.store.needs import is_needed, needed_hashes
from hpcpkg.workspace import Workspace


class Successor(NamedTuple):
    """A package, and what takes its place."""

    old: Node
    new: Node
    obstacles: Sequence[str] = ()  # why it cannot be relinked, and is to be built


class ReplacePlan(NamedTuple):
    """All that one `replace` changes."""

    library: Successor | None  # OLD and NEW; None if relinked installs are only being rebuilt
    users: Sequence[Successor]  # dependencies first
    before: Graph
    after: Graph  # with NEW and the users' successors as its roots

    @property
    def successors(self) -> list[Successor]:
        """``library`` and ``users``."""
        return [*filter(None, [self.library]), *self.users]

    @property
    def cause(self) -> str:
        """What the records of the replaced installs say that they were replaced for."""
        return _cause(self.library)


def plan_replace(
    workspace: Workspace, old: Node, new: Graph, unused_by: Collection[str] = ()
) -> ReplacePlan:
    """The plan that puts the root of ``new`` in the place of ``old``. It reads the files.

    What is not built yet is taken to have the symbols that its predecessor has. The packages named
    in ``unused_by`` are taken not to use what they link and load no library of.
    """
    library = Successor(old, new.root_nodes[0])
    stack = stack_of(workspace, _cause(library))
    if workspace.environment and needed_hashes(stack).isdisjoint([old.hash, library.new.hash]):
        raise HpcpkgError(
            f"nothing in the environment {workspace.environment.name} links or runs {old.label}",
            hint="put -E before the command to reach what is installed outside the environment",
        )
    planner = _Planner(workspace, stack, new, unused_by)
    planner.successors[old.hash] = library.new
    own = needed_hashes(new)
    for node in reversed(needed_nodes(stack)):
        if node.hash not in own and node.hash != old.hash and not node.external:
            planner.relink_or_rebuild(node)
    plan = planner.plan(library)
    is_replaced = workspace.store.replacements.of
    if not workspace.environment and all(is_replaced(each.old) for each in plan.users):
        _refuse_if_replaced(workspace, library)
    check_consistent(workspace, plan.before, plan.after, library[:2], [u[:2] for u in plan.users])
    return plan


def plan_rebuild(workspace: Workspace) -> ReplacePlan:
    """The plan that builds each relinked package, and all that needs one, from its source."""
    stack = stack_of(workspace, _cause(None))
    planner, needed = _Planner(workspace, stack, Graph((), {})), needed_hashes(stack)
    for node in (each for each in stack.in_order() if not each.external):
        moved = planner.moved_edges(node)
        is_tied = planner.has_needed(moved) or (moved and not workspace.store.receipt(node))
        if node.relinked or is_tied:
            planner.add(node, planner.rebuilt(node), is_listed=node.hash in needed)
    return planner.plan(None)


def _refuse_if_replaced(workspace: Workspace, library: Successor) -> None:
    """Raise if the stack has moved from OLD to another library than NEW."""
    record, new = workspace.store.replacements.latest(library.old), library.new
    if record and record.hash != new.hash:
        raise HpcpkgError(
            f"{library.old.label} has been replaced already, and {record.label} has its users",
            hint="name that one as OLD",
            command=Command("find", record.name),
        )


def _cause(library: Successor | None) -> str:
    return f"{library.old.hash} {library.new.hash}" if library else "rebuild"


class _Planner:
    def __init__(
        self, workspace: Workspace, stack: Graph, new: Graph, unused_by: Collection[str] = ()
    ) -> None:
        self._unused_by = unused_by
        self._workspace, self._store, self._stack = workspace, workspace.store, stack
        self._nodes = {**stack.nodes, **new.nodes}
        self._graph, self._binaries = Graph((), self._nodes), Binaries()
        self._unrecorded = _unrecorded_externals(workspace, new)
        self._developed: set[str] = set()  # the hashes of working trees' builds, and those above
        self._tools: dict[str, Node] = {}  # by hash, what rebuilds use in place of a tool
        self.successors: dict[str, Node] = {}
        self._users: list[Successor] = []

    def plan(self, library: Successor | None) -> ReplacePlan:
        roots = [each.new for each in filter(None, [library, *self._users])]
        return ReplacePlan(library, self._users, self._stack, self._graph.below(*roots))

    def add(self, old: Node, new: Node, why: Sequence[str] = (), is_listed: bool = True) -> None:
        self._nodes[new.hash] = self.successors[old.hash] = new
        self._users += [Successor(old, new, why)] if is_listed else []

    def moved_edges(self, node: Node) -> list[Dependency]:
        return [edge for edge in node.dependencies if edge.hash in self.successors]

    def has_needed(self, edges: Sequence[Dependency]) -> bool:
        return any(is_needed(edge, self._nodes[edge.hash]) for edge in edges)

    def rebuilt(self, node: Node) -> Node:
        """A real build like ``node``, on the successors of its dependencies and of its tools."""
        edges = (
            self._redirected(edge) if self.has_needed([edge]) else self._edge_to_tool(edge)
            for edge in node.dependencies
        )
        return self._as_build(node, edges)

    def _as_build(self, node: Node, edges: Iterable[Dependency]) -> Node:
        digest = "" if is_pip_wheel(node) else self._workspace.environment_digest
        inputs = node.inputs._replace(environment=digest)
        return node._replace(dependencies=tuple(edges), inputs=inputs, relinked=None).with_hash()

    def _edge_to_tool(self, edge: Dependency) -> Dependency:
        """``edge``, so that no replaced library is built again for a tool that gc has removed."""
        if edge.hash in self.successors or self._workspace.environment:
            return self._redirected(edge)
        if edge.hash not in self._tools:
            tool = self._nodes[edge.hash]
            if record := self._store.replacements.latest(tool):
                graph = self._store.one_matching(Spec(record.name, hash=record.hash)).graph
                self._nodes.update(graph.nodes)
                tool = graph.root_nodes[0]
            elif not (tool.external or self._store.receipt(tool)):
                tool = self._as_build(tool, map(self._edge_to_tool, tool.dependencies))
            self._nodes[tool.hash] = self._tools[edge.hash] = tool
        return self._edge_to(edge, self._tools[edge.hash])

    def relink_or_rebuild(self, node: Node) -> None:
        if node.dev_path or any(edge.hash in self._developed for edge in node.dependencies):
            self._developed.add(node.hash)
        moved = self.moved_edges(node)
        obstacles = list(self._build_time_uses(moved))
        if not (obstacles or self.has_needed(moved)):
            return
        # Its build tools stay as they were: they say what made it.
        edges = [self._redirected(e) if self.has_needed([e]) else e for e in node.dependencies]
        rebuilt = self.rebuilt(node)
        with_old_tools = node._replace(dependencies=tuple(edges), relinked=None).with_hash()
        for real in (rebuilt, with_old_tools):
            if (real is rebuilt or not obstacles) and self._store.receipt(real):
                self.add(node, real)
                return
        copy = relinked_node(self._graph, node, edges)
        obstacles = obstacles or self._obstacles(node, copy)
        self.add(node, rebuilt if obstacles else copy, obstacles)

    def _obstacles(self, node: Node, copy: Node) -> list[str]:
        source = self._store.receipt(node)
        if node.hash in self._developed:
            return ["it is built again whenever a working tree changes"]
        if self._store.receipt(copy):
            return []
        if source is None:
            return ["it is not installed"]
        self._nodes[copy.hash] = copy
        relinking = Relinking(self._store, source, self._graph.below(copy), self._unrecorded)
        survey = Survey(self._workspace, relinking, self._binaries)
        return survey.obstacles(allow_unused=node.name in self._unused_by)

    def _build_time_uses(self, edges: Sequence[Dependency]) -> Iterator[str]:
        """How replaced code went into a build other than by a link."""
        for edge in edges:
            old = self._nodes[edge.hash]
            if self.successors[edge.hash].build_hash == old.build_hash:
                continue
            if set(edge.virtuals).intersection(LANGUAGES):
                yield f"{old.label} compiled it"
            elif not self.has_needed([edge]) and _is_plain_library(self._store.receipt(old)):
                yield (
                    f"it needs {old.label} only to build: "
                    "it has its headers, or a static library, compiled in"
                )

    def _redirected(self, edge: Dependency) -> Dependency:
        return self._edge_to(edge, self.successors.get(edge.hash) or self._nodes[edge.hash])

    def _edge_to(self, edge: Dependency, new: Node) -> Dependency:
        virtuals = edge.virtuals
        if new.name != edge.name:
            shared = new.provides.keys() & (virtuals or self._nodes[edge.hash].provides)
            virtuals = tuple(sorted(shared))
        return Dependency(new.name, new.hash, edge.types, virtuals)


def _is_plain_library(receipt: Receipt | None) -> bool:
    """Whether a package has headers, and no program that a build could have run."""
    if receipt is None or not receipt.offer.include_dirs:
        return False
    return not (receipt.node.external or (receipt.prefix / "bin").exists())


def _unrecorded_externals(workspace: Workspace, graph: Graph) -> dict[str, Receipt]:
    """Receipts for the externals that the store has not recorded, so that nothing is written."""
    receipts: dict[str, Receipt] = {}
    for node in reversed(needed_nodes(graph)):
        if node.external and not workspace.store.receipt(node):
            job = job_for(workspace, graph, node, Path("/"))
            job = job._replace(receipts={**job.receipts, **receipts})
            recipe = recipe_of(workspace, node)
            receipts[node.hash] = describe_external(job, recipe, node.external, ())
    return receipts
