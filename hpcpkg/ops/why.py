"""`hpcpkg why`: says why a package is in a graph, at that version, or built again."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.suggest import did_you_mean
from hpcpkg.concretize.differences import BUILD_DEPENDENCY, DEPENDENCY, Difference, node_differences
from hpcpkg.concretize.options import SolveOptions
from hpcpkg.concretize.problem import problem_behind
from hpcpkg.concretize.solving import find_solution
from hpcpkg.environment_files.lockfile import Root
from hpcpkg.environments.develop import outdated
from hpcpkg.environments.group_solving import workspace_for
from hpcpkg.environments.locking import NO_LOCKFILE, current_graph
from hpcpkg.model.concrete import Concrete, matching_nodes
from hpcpkg.model.graph import Graph
from hpcpkg.model.node import Node
from hpcpkg.model.policy import SITE_STACK
from hpcpkg.model.spec import Spec
from hpcpkg.solver.explain.choices import why_present, why_this_version
from hpcpkg.solver.explain.unused_externals import why_externals_unused
from hpcpkg.solver.pool import PackagePool
from hpcpkg.solver.problem import Solution
from hpcpkg.workspace import Workspace


class Answer(NamedTuple):
    """A statement, and the lines that back it up."""

    claim: str
    evidence: Sequence[str] = ()


def why(
    workspace: Workspace, specs: Sequence[Spec], name: str, options: SolveOptions
) -> list[Answer]:
    """What pulls ``name``, or its provider, into the graph of ``specs``, at that version.

    In an environment, the answer is about a locked root that matches ``specs``: the first that is
    that package, or else the first that has it.
    """
    root = _locked_root(workspace, specs, name)
    request = " ".join(map(str, specs))
    if root:
        workspace, specs, locked = _original_request(workspace, root)
        trees = {node.name: node.dev_path for node in locked.in_order() if node.dev_path}
        options = options._replace(pinned=locked, develop=trees)
    solution = find_solution(workspace, specs, options)
    graph = solution.graph
    pool = PackagePool(problem_behind(workspace, specs, options, graph))
    graph = graph.below(graph.root_nodes[0]) if root else graph
    edges = [edge for node in graph.nodes.values() for edge in node.dependencies]
    providers = {edge.hash for edge in edges if name in edge.virtuals}
    nodes = [node for node in graph.in_order() if node.name == name or node.hash in providers]
    if not nodes:
        hint = did_you_mean(name, {node.name for node in graph.nodes.values()})
        raise HpcpkgError(f"{name} is not in the graph of {request}", hint=hint)
    answers = []
    for node in nodes:
        answers.append(Answer(*why_present(pool, solution._replace(graph=graph), node)))
        answers.append(Answer(*why_this_version(pool, solution, node)))
        answers += (Answer(*each) for each in why_externals_unused(pool, solution, node))
        if node.relinked:
            former = [f"it was built against {each}" for each in node.former_dependencies]
            answers.append(Answer(f"{node.label} was relinked by `replace`", former))
    return answers


def _locked_root(workspace: Workspace, specs: Sequence[Spec], name: str) -> Root | None:
    """The locked root to ask about; None if ``specs`` are not roots of an environment."""
    if specs and not (workspace.environment and workspace.environment.lockfile):
        return None
    environment = workspace.require_environment()
    graph = environment.graph
    roots = environment.lockfile.roots if environment.lockfile else ()
    for root in sorted(roots, key=lambda each: graph.nodes[each.hash].name != name):
        node = graph.nodes[root.hash]
        has_it = any(name == each.name or name in each.provides for each in graph.closure([node]))
        if has_it and all(map(Concrete(graph, node).matches, specs)):
            return root
    if specs:
        return None
    hint = did_you_mean(name, {node.name for node in graph.nodes.values()})
    raise HpcpkgError(f"{name} is not in the environment", hint=hint)


def _original_request(workspace: Workspace, root: Root) -> tuple[Workspace, list[Spec], Graph]:
    """The workspace and the specs that ``root`` was solved with, and their locked graph."""
    environment, roots = workspace.require_environment(), [root]
    lockfile = environment.lockfile or NO_LOCKFILE
    group = next((each for each in environment.groups if each.name == root.group), None)
    own = workspace_for(workspace, group) if group else workspace
    if group and own.config.concretizer.unify == "together":
        roots += [r for r in lockfile.roots if r.group == root.group and r != root]
    return own, [r.spec for r in roots], lockfile.below(roots)


def why_rebuild(workspace: Workspace, specs: Sequence[Spec], options: SolveOptions) -> list[Answer]:
    """For each installed package that would be built again, how the nearest install differs.

    Dependencies come first, so the first answer is a cause and the later ones may be its effects.
    """
    graph, solution = _graph_to_install(workspace, specs, options)
    store = workspace.store
    pool = PackagePool(problem_behind(workspace, specs, options, graph))
    missing = [node for node in graph.in_order() if not (node.external or store.receipt(node))]
    stale = outdated(store, graph) if workspace.environment else []
    answers = [Answer(f"{node.label} is built again:", [reason]) for node, reason in stale]
    for node in missing:
        installs = [each.spec for each in store.named(node.name) if not each.node.external]
        if installs:
            nearest = min(installs, key=lambda each: _distance(each.node, node))
            evidence = list(_reasons_not_reused(pool, nearest, Concrete(graph, node)))
            if record := store.replacements.of(nearest.node):
                evidence = [f"`replace` put {record.label} in its place"]
            answers.append(Answer(f"{nearest.node.label} is not reused:", evidence))
    new = sorted(node.name for node in missing if not store.named(node.name))
    if new:
        answers.append(Answer(f"not installed in any form: {', '.join(new)}"))
    answers = answers or [Answer("nothing would be built")]
    if solution and not workspace.environment:
        answers += _unused_externals(pool, solution)
    return answers


def _unused_externals(pool: PackagePool, solution: Solution) -> Iterator[Answer]:
    """Why the graph has an MPI or a GPU library of hpcpkg's, where the site has one too."""
    for node in solution.graph.in_order():
        if not node.external and not set(SITE_STACK).isdisjoint([node.name, *node.provides]):
            yield from (Answer(*each) for each in why_externals_unused(pool, solution, node))


def _graph_to_install(
    workspace: Workspace, specs: Sequence[Spec], options: SolveOptions
) -> tuple[Graph, Solution | None]:
    """The graph that ``install`` would use, and its solution if it had to be solved.

    In an environment, that is the part that ``specs`` name, or with none all of it.
    """
    if workspace.environment or not specs:
        graph = current_graph(workspace, options)
        parts = [matching_nodes(graph, spec) for spec in specs]
        if all(parts):
            nodes = [node for part in parts for node in part]
            return graph.below(*nodes) if specs else graph, None
    solution = find_solution(workspace, specs, options)
    return solution.graph, solution


def _distance(installed: Node, wanted: Node) -> tuple[int, int]:
    found = node_differences(installed, wanted)
    return sum(each.attribute != BUILD_DEPENDENCY for each in found), len(found)


def _reasons_not_reused(pool: PackagePool, installed: Concrete, wanted: Concrete) -> Iterator[str]:
    if unfit := pool[installed.name].why_not_reusable(installed):
        yield unfit
        return
    found = node_differences(installed.node, wanted.node)
    # A reused node is taken with whatever built it, so that counts only if nothing else does.
    found = [each for each in found if each.attribute != BUILD_DEPENDENCY] or found
    own = [each for each in found if each.attribute != DEPENDENCY]
    for each in own or found:
        old, new = (
            _describe_side(*pair, each) for pair in ((installed, each.old), (wanted, each.new))
        )
        yield f"{each.attribute}: it has {old}, and the graph needs {new}"


def _describe_side(spec: Concrete, text: str, difference: Difference) -> str:
    """One side of a difference, with a dependency's version in it."""
    if difference.attribute in (DEPENDENCY, BUILD_DEPENDENCY):
        for node in spec.graph.children(spec.node):
            if text == f"{node.name}/{node.short_hash}":
                return node.label
    return text or "none"
