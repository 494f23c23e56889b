"""Gives the reasons for one node of a solved graph."""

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
from hpcpkg.solver.engine import Clock
from hpcpkg.solver.errors import NoRoute
from hpcpkg.solver.explain.chain import tell
from hpcpkg.solver.explain.core import Blame
from hpcpkg.solver.explain.request_parts import parts_of
from hpcpkg.solver.explain.wording import Line, aligned, describe, joined
from hpcpkg.solver.frontier import Frontier
from hpcpkg.solver.problem import Solution
from hpcpkg.solver.reasons import Reason
from hpcpkg.solver.solve import search
from hpcpkg.solver.universe import Package, Universe

Statement = tuple[str, list[str]]  # a claim, and its evidence

_MOST_CHANGES = 8


def why_present(universe: Universe, solution: Solution, node: Node) -> Statement:
    """The shortest chain of directives from a root to ``node``, and who else needs it."""
    graph = solution.graph
    if node.hash in graph.roots:
        return f"{node.name} is in the graph because you asked for it", []
    chain = _shortest_chain(graph, node)
    lines = [_step(universe, Concrete(graph, user), edge) for user, edge in chain]
    others = sorted({n.name for n in graph.nodes.values() if node in graph.children(n)})
    others.remove(chain[-1][0].name)
    if others:
        lines.append(Line("also", f"needed by {joined(others)}"))
    return f"{node.name} is in the graph because:", aligned(lines)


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


def _step(universe: Universe, user: Concrete, edge: Dependency) -> Line:
    declared = universe[user.name].dependencies
    names = (*edge.virtuals, edge.name)
    for decl in (decl for name in names for decl in declared.get(name, ())):
        if user.holds(decl.when):
            line = describe(universe, Reason(user.name, decl))
            provided = "" if decl.spec.name == edge.name else f", which {edge.name} provides"
            return line._replace(text=line.text + provided)
    return Line(user.name, f"was built with {edge.name}")


def why_this_version(universe: Universe, solution: Solution, node: Node) -> Statement:
    """Why ``node`` does not have the newest version. That is found out by solving for it."""
    package, mine = universe[node.name], f"{node.name}@{node.version}"
    releases = [d for d in package.versions if not (d.version.is_branch or d.version.is_prerelease)]
    if not releases or releases[-1].version <= node.version:
        return f"{mine} is the newest version", []
    newest = releases[-1]
    claim = f"{mine} is chosen over the newest, {newest.version}, because"
    wanted = Spec(node.name, VersionSet.exactly(newest.version))
    rival, conflict = solve_with(universe, solution.graph, node, wanted)
    if rival is None and not conflict:
        return f"{claim} it is a tool of another dependency, beyond what a request can name", []
    if rival is None:
        return f"{claim} that cannot be had:", conflict
    if node.hash in universe.problem.pinned.nodes and not node.external:
        return f"{claim} the lockfile pins it", []
    if node.hash not in solution.built:
        kind = (
            f"the site has it in {node.external.prefix}" if node.external else "it is built already"
        )
        return f"{claim} {kind}, and what exists is reused", []
    if preference := _preference(package, node, newest):
        return f"{claim} {preference}", []
    changes = list(_changes(solution.graph, rival.graph, node.name))
    return f"{claim} that would {price_of(rival, solution)}:", changes


def solve_with(
    universe: Universe, graph: Graph, node: Node, wanted: Spec
) -> tuple[Solution | None, list[str]]:
    """Solve again, with ``wanted`` in the place of ``node``. If that fails, the lines say why.

    There is neither a solution nor a line if no request can name that place.
    """
    root = next(root for root in graph.root_nodes if node in graph.closure([root]))
    added = wanted if root == node else Spec(root.name, edges=(Edge(wanted),))
    other = Universe(universe.problem._replace(specs=(*universe.problem.specs, added)))
    clock = Clock(universe.problem.time_limit)
    try:
        frontier = Frontier(other)
    except NoRoute:
        return None, []
    if rival := search(frontier, clock):
        return rival, []
    conflict = Blame(frontier, clock).minimal_conflict()
    added_parts = list(parts_of(len(universe.problem.specs), added))
    own = [reason for reason in conflict if reason.constraint not in added_parts]
    return None, tell(other, own, asked_only=True)


def price_of(rival: Solution, best: Solution) -> str:
    """What makes ``rival`` worse than ``best``, in words that follow "it would"."""
    worse = next((name for name, cost in rival.cost.items() if cost != best.cost[name]), "")
    return CRITERIA.get(worse, TIE_BREAKER)


def _preference(package: Package, node: Node, newest: VersionDecl) -> str:
    """What ranks the node's version above the newest, if anything does."""
    decl = package.info.declared(node.version) or VersionDecl(node.version)
    reasons = (
        "that one is faulty",
        f"that one is deprecated ({newest.origin})",
        "no place in config:sources holds that one's source",
        f"packages.yaml prefers it (packages:{node.name}:version)",
        f"its recipe prefers it ({decl.origin})",
    )
    for reason, mine, theirs in zip(reasons, package.badness(decl), package.badness(newest)):
        if mine != theirs:
            return reason if mine < theirs else ""
    return ""


def _changes(graph: Graph, rival: Graph, name: str) -> Iterator[str]:
    before = {node.name: node for node in graph.nodes.values()}
    changed = [
        f"{node.name} would be added"
        if node.name not in before
        else _change(before[node.name], node)
        for node in reversed(rival.in_order())
        if node.name != name and str(node) != str(before.get(node.name))
    ]
    yield from changed[:_MOST_CHANGES]
    if changed[_MOST_CHANGES:]:
        yield f"and {len(changed) - _MOST_CHANGES} more"


def _change(old: Node, new: Node) -> str:
    names = [name for name in new.variants if new.variants[name] != old.variants.get(name)]
    was, now = (
        n._replace(variants={k: v for k, v in n.variants.items() if k in names}) for n in (old, new)
    )
    return f"{was} would become {now}"
