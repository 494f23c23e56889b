"""Explains one node of a solved graph: why it is there, and why it has its version."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator

from hpcpkg.model.concrete import Concrete
from hpcpkg.model.graph import Graph
from hpcpkg.model.node import Dependency, Node
from hpcpkg.model.spec import Edge, Spec
from hpcpkg.model.version import VersionSet
from hpcpkg.recipe.info import VersionDecl
from hpcpkg.solver.criteria import CRITERIA, TIE_BREAKER
from hpcpkg.solver.engine import Deadline
from hpcpkg.solver.errors import UnreachableDependency
from hpcpkg.solver.expansion import Expansion
from hpcpkg.solver.explain.chain import describe_conflict
from hpcpkg.solver.explain.minimal_conflict import ConflictFinder
from hpcpkg.solver.explain.reasons import Reason
from hpcpkg.solver.explain.request_parts import parts_of
from hpcpkg.solver.explain.wording import Line, describe, format_lines, join_words
from hpcpkg.solver.pool import Package, PackagePool
from hpcpkg.solver.problem import Solution
from hpcpkg.solver.solve import search, with_compilers

Statement = tuple[str, list[str]]  # a claim, and its evidence

_MAX_CHANGES = 8


def why_present(pool: PackagePool, solution: Solution, node: Node) -> Statement:
    """The shortest chain of directives from a root to ``node``, and who else needs it."""
    graph = solution.graph
    if node.hash in graph.roots:
        return f"{node.name} is in the graph because you asked for it", []
    chain = _shortest_chain(graph, node)
    lines = [_step(pool, Concrete(graph, user), edge) for user, edge in chain]
    others = sorted({n.name for n in graph.nodes.values() if node in graph.children(n)})
    others.remove(chain[-1][0].name)
    if others:
        lines.append(Line("also", f"needed by {join_words(others)}"))
    return f"{node.name} is in the graph because:", format_lines(lines)


def _shortest_chain(graph: Graph, goal: Node) -> list[tuple[Node, Dependency]]:
    chains: dict[str, list[tuple[Node, Dependency]]] = {root: [] for root in graph.roots}
    waiting = deque(graph.root_nodes)
    while goal.hash not in chains:
        node = waiting.popleft()
        for edge in node.dependencies:
            if edge.hash not in chains:
                chains[edge.hash] = [*chains[node.hash], (node, edge)]
                waiting.append(graph.nodes[edge.hash])
    return chains[goal.hash]


def _step(pool: PackagePool, user: Concrete, edge: Dependency) -> Line:
    declared = pool[user.name].dependencies
    names = (*edge.virtuals, edge.name)
    for decl in (decl for name in names for decl in declared.get(name, ())):
        if user.holds(decl.when):
            line = describe(pool, Reason(user.name, decl))
            provided = "" if decl.spec.name == edge.name else f", which {edge.name} provides"
            return line._replace(text=line.text + provided)
    return Line(user.name, f"was built with {edge.name}")


def why_this_version(pool: PackagePool, solution: Solution, node: Node) -> Statement:
    """Why ``node`` does not have the newest version, found by solving for that version."""
    package, mine = pool[node.name], f"{node.name}@{node.version_text}"
    if node.requested_git:
        return f"{mine} is built from git ({node.git}), as was asked for", []
    releases = [d for d in package.versions if not (d.is_unreleased or d.version.is_prerelease)]
    if not releases or releases[-1].version <= node.version:
        return f"{mine} is the newest version", []
    newest = releases[-1]
    claim = f"{mine} is chosen over the newest, {newest.version}, because"
    wanted = Spec(node.name, VersionSet.exactly(newest.version))
    alternative, conflict = solve_with(pool, solution.graph, node, wanted)
    if alternative is None and not conflict:
        return f"{claim} it is another dependency's build tool, which no request can name", []
    if alternative is None:
        return f"{claim} that one is ruled out:", conflict
    if node.hash in pool.problem.pinned.nodes and not node.external:
        return f"{claim} the lockfile pins it", []
    if node.hash not in solution.built:
        kind = (
            f"the site has it in {node.external.prefix}" if node.external else "it is built already"
        )
        return f"{claim} {kind}, and what exists is reused", []
    if preference := _preference(package, node, newest):
        return f"{claim} {preference}", []
    changes = list(_changes(solution.graph, alternative.graph, node.name))
    return f"{claim} that would {describe_cost(alternative, solution)}:", changes


def solve_with(
    pool: PackagePool, graph: Graph, node: Node, wanted: Spec
) -> tuple[Solution | None, list[str]]:
    """Solve again with ``wanted`` in place of ``node``: the solution, or the lines of a conflict.

    Both are empty if no request can name that node.
    """
    root = next(root for root in graph.root_nodes if node in graph.closure([root]))
    added = wanted if root == node else Spec(root.name, edges=(Edge(wanted),))
    other = PackagePool(pool.problem._replace(specs=(*pool.problem.specs, added)))
    deadline = Deadline(pool.problem.time_limit)
    other = with_compilers(other, deadline)
    try:
        expansion = Expansion(other)
    except UnreachableDependency:
        return None, []
    if alternative := search(expansion, deadline):
        return alternative, []
    conflict = ConflictFinder(expansion, deadline).minimal_conflict()
    added_parts = list(parts_of(len(pool.problem.specs), added))
    own = [reason for reason in conflict if reason.constraint not in added_parts]
    return None, describe_conflict(other, own, asked_only=True)


def describe_cost(alternative: Solution, best: Solution) -> str:
    """What makes ``alternative`` worse than ``best``, in words that follow "it would"."""
    worse = next((name for name, cost in alternative.cost.items() if cost != best.cost[name]), "")
    return CRITERIA.get(worse, TIE_BREAKER)


def _preference(package: Package, node: Node, newest: VersionDecl) -> str:
    """The preference that ranks the node's version above the newest; empty if there is none."""
    decl = package.info.declared(node.version) or VersionDecl(node.version)
    reasons = (
        "that one is faulty",
        f"that one is deprecated ({newest.origin})",
        "no place in config:sources holds that one's source",
        f"packages.yaml prefers it (packages:{node.name}:version)",
        f"its recipe prefers it ({decl.origin})",
    )
    for reason, mine, theirs in zip(reasons, *map(package.version_rank, (decl, newest))):
        if mine != theirs:
            return reason if mine < theirs else ""
    return ""


def _changes(graph: Graph, alternative: Graph, name: str) -> Iterator[str]:
    before = {node.name: node for node in graph.nodes.values()}
    changed = [
        f"{node.name} would be added"
        if node.name not in before
        else _change(before[node.name], node)
        for node in reversed(alternative.in_order())
        if node.name != name and str(node) != str(before.get(node.name))
    ]
    yield from changed[:_MAX_CHANGES]
    if changed[_MAX_CHANGES:]:
        yield f"and {len(changed) - _MAX_CHANGES} more"


def _change(old: Node, new: Node) -> str:
    names = [name for name in new.variants if new.variants[name] != old.variants.get(name)]
    was, now = (
        n._replace(variants={k: v for k, v in n.variants.items() if k in names}) for n in (old, new)
    )
    return f"{was} would become {now}"
