"""Decides which locked nodes a new solve keeps, and explains why the others changed."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.concretize.differences import BUILD_DEPENDENCY, DEPENDENCY, Difference, node_differences
from hpcpkg.concretize.options import SolveOptions
from hpcpkg.concretize.problem import problem_behind, shared_work
from hpcpkg.concretize.shared import SharedWork
from hpcpkg.concretize.solving import concretize
from hpcpkg.environment_files.manifest import Develop
from hpcpkg.model.concrete import Concrete
from hpcpkg.model.graph import RUNTIME_TYPES, Graph
from hpcpkg.model.node import Node
from hpcpkg.model.spec import Spec
from hpcpkg.solver.candidates import why_incompatible
from hpcpkg.solver.errors import SolveError
from hpcpkg.solver.pool import PackagePool
from hpcpkg.solver.requirements import build_violations, requirement_violations
from hpcpkg.workspace import Workspace


class Change(NamedTuple):
    """A pinned node that a solve replaced."""

    old: str  # labels
    new: str
    differences: tuple[Difference, ...]  # of the node itself, not of its dependencies
    reason: str


def stale_pins(
    workspace: Workspace,
    specs: Sequence[Spec],
    old: Graph,
    develop: Mapping[str, Develop],
    shared: SharedWork | None = None,
) -> dict[str, str]:
    """The nodes of ``old`` that no solve of ``specs`` may keep, by hash, with the reason."""
    if not old.nodes:
        return {}
    shared = shared_work(workspace, SolveOptions(shared=shared))
    options = SolveOptions(pinned=old, shared=shared)
    pool = PackagePool(problem_behind(workspace, specs, options, old))
    needed = {node.hash for node in needed_nodes(workspace, old)}
    judges, reasons = judges_of(pool, old), {}
    for node in old.nodes.values():
        spec = Concrete(old, node)
        faults = [develop_mismatch(spec, develop), lost_external(pool, spec)]
        faults += [unwanted_checkout(pool, spec), shared.recipe_change(spec)]
        faults += machine_faults(pool, spec)
        faults += site_faults(judges[node.hash], spec) if node.hash in needed else ()
        if reason := next(filter(None, faults), ""):
            reasons[node.hash] = reason
    return reasons


def needed_nodes(workspace: Workspace, graph: Graph) -> list[Node]:
    """The nodes that are needed at run time, or to build something that is not installed."""
    found: dict[str, Node] = {}
    pending = graph.root_nodes
    while pending:
        if (node := pending.pop()).hash not in found:
            found[node.hash] = node
            exists = node.external or workspace.store.receipt(node)
            pending += graph.children(node, RUNTIME_TYPES) if exists else graph.children(node)
    return list(found.values())


def judges_of(pool: PackagePool, graph: Graph) -> dict[str, PackagePool]:
    """By hash, the pool whose requirements apply to each node of ``graph``.

    What serves only to make a required compiler does not have to be built with it.
    """
    judges = {key: pool.judge_of(Concrete(graph, node)) for key, node in graph.nodes.items()}
    if lenient := next((each for each in judges.values() if each is not pool), None):
        held = set(graph.roots)
        for node in reversed(graph.in_order()):
            if node.hash not in held:
                judges[node.hash] = lenient
            if judges[node.hash] is pool:
                held.update(edge.hash for edge in node.dependencies)
    return judges


def site_faults(pool: PackagePool, spec: Concrete) -> Iterator[str]:
    """How a locked node breaks the site's requirements, or is for another build environment."""
    yield from requirement_violations(pool[spec.name], spec)
    if not spec.node.external:
        yield from build_violations(pool.problem, spec)


def machine_faults(pool: PackagePool, spec: Concrete) -> Iterator[str]:
    """How a locked node does not suit the machine that is built for."""
    if not spec.node.external:
        yield from filter(None, [why_incompatible(spec.node, pool.problem.host, pool.lineage)])
        yield from filter(None, [pool[spec.name].why_wrong_gpu(spec.node)])


def usable_pins(old: Graph, stale: Mapping[str, str]) -> Graph:
    """``old`` without the ``stale`` nodes and those above them."""
    nodes: dict[str, Node] = {}
    for node in old.in_order():
        if node.hash not in stale and all(edge.hash in nodes for edge in node.dependencies):
            nodes[node.hash] = node
    return Graph(tuple(nodes), nodes)


def develop_mismatch(spec: Concrete, develop: Mapping[str, Develop]) -> str:
    """How a node departs from the manifest's ``develop``; empty if it does not."""
    wanted = develop.get(spec.name)
    if wanted is None:
        return "it is no longer in develop mode" if spec.node.dev_path else ""
    if spec.node.dev_path != str(wanted.path) or not spec.matches(wanted.spec):
        return f"{wanted.spec} is developed in {wanted.path}"
    return ""


def unwanted_checkout(pool: PackagePool, spec: Concrete) -> str:
    """Why a locked node's git ref has to go; empty if a spec or a dependent still asks for it."""
    if not pool[spec.name].is_unwanted_checkout(spec.node):
        return ""
    for user in spec.graph.nodes.values():
        if any(edge.hash == spec.node.hash for edge in user.dependencies):
            for decl in pool[user.name].dependencies.get(spec.name, ()):
                if decl.spec.has_git and spec.satisfies(decl.spec):
                    return ""
    return f"nothing asks for {spec.name}@{spec.node.version_text} any more"


def _moved_ref(old: Node, new: Node) -> str:
    if not (old.git and new.git and old.git.ref == new.git.ref != "") or old.git == new.git:
        return ""
    return f"its git ref {old.git.ref} " + ("is resolved" if old.is_unresolved else "has moved")


def lost_external(pool: PackagePool, spec: Concrete) -> str:
    """Why a locked external is not available at this site; empty if it is, or is a build."""
    node = spec.node
    if node.external is None:
        return ""
    for decl in pool.problem.policy.externals_of(node.name):
        is_there = (
            decl.external.prefix == node.external.prefix and node.version in decl.spec.versions
        )
        if is_there and node.inputs.source in ("", decl.real_version):
            return ""
    version = node.inputs.source or node.version
    return f"this site lists no {node.name}@{version} in {node.external.prefix}"


def changes(
    workspace: Workspace, specs: Sequence[Spec], old: Graph, new: Graph, stale: Mapping[str, str]
) -> Iterator[Change]:
    """The nodes of ``old`` that have a successor in ``new``, dependencies first."""
    successors = {node.name: node for node in new.in_order() if node.hash not in old.nodes}
    for node in old.in_order():
        if node.hash in new.nodes or node.name not in successors:
            continue
        found = node_differences(node, successors[node.name])
        own = tuple(each for each in found if each.attribute not in (DEPENDENCY, BUILD_DEPENDENCY))
        lost = [edge.name for edge in node.dependencies if edge.hash not in new.nodes]
        pin = Concrete(old, node)
        reason = stale.get(node.hash) or next(_conflicts(workspace, specs, pin, new), "")
        reason = reason or _moved_ref(node, successors[node.name])
        if lost and not reason:
            reason = f"it depends on {', '.join(lost)}"
        reason = reason or _error_if_kept(workspace, specs, pin)
        yield Change(node.label, successors[node.name].label, own, reason)


def _conflicts(
    workspace: Workspace, specs: Sequence[Spec], pin: Concrete, new: Graph
) -> Iterator[str]:
    """The requests and the directives that rule ``pin`` out by themselves."""

    def rules_out(spec: Spec) -> bool:
        return spec.name == pin.name and not pin.matches(spec._replace(edges=()))

    yield from (f"you asked for {spec}" for spec in specs if any(map(rules_out, spec.walk())))
    for node in new.in_order():
        with suppress(HpcpkgError):  # a reused node may have outlived its recipe
            for decl in workspace.catalog.info(node.name, node.namespace).dependencies:
                if rules_out(decl.spec) and Concrete(new, node).holds(decl.when):
                    yield f"{node.name} needs {decl.spec} ({decl.origin})"


def _error_if_kept(workspace: Workspace, specs: Sequence[Spec], pin: Concrete) -> str:
    """The solver's explanation of why ``pin`` cannot be kept."""
    try:
        by_hash = Spec(pin.name, hash=pin.node.hash)
        concretize(workspace, [*specs, by_hash], SolveOptions(pinned=pin.graph))
    except SolveError as error:
        return "\n".join(["keeping it fails:", *(error.details or [error.cause])])
    return "keeping it would change more of the other pinned nodes"
