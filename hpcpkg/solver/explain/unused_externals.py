"""Gives the reason for each external of the site's that a graph does without."""

from __future__ import annotations

from collections.abc import Iterator

from hpcpkg.model.concrete import Concrete, holds_on
from hpcpkg.model.graph import Graph
from hpcpkg.model.node import Node
from hpcpkg.model.policy import ExternalDecl
from hpcpkg.model.spec import LANGUAGES, Spec
from hpcpkg.solver.explain.choices import Statement, price_of, solve_with
from hpcpkg.solver.explain.wording import Line, aligned, describe
from hpcpkg.solver.problem import Solution
from hpcpkg.solver.reasons import Reason
from hpcpkg.solver.universe import Universe


def why_not_the_sites(universe: Universe, solution: Solution, node: Node) -> Iterator[Statement]:
    """For each external that could stand in the place of ``node``, why it does not."""
    graph = solution.graph
    edges = (edge for user in graph.nodes.values() for edge in user.dependencies)
    served = {name for edge in edges if edge.hash == node.hash for name in edge.virtuals}
    virtuals = sorted(served.difference(LANGUAGES))
    rivals = (name for virtual in virtuals for name in universe.providers(virtual))
    used = {(each.version, each.external.prefix) for each in graph.in_order() if each.external}
    for name in dict.fromkeys([node.name, *rivals]):
        package = universe[name]
        for decl, external, reason in package.site_installs if package.policy.externals else ():
            if (external.version, decl.external.prefix) not in used:
                theirs = f"{name}@{external.version} in {decl.external.prefix}"
                claim = f"the site's {theirs} is passed over"
                if reason:
                    yield f"{claim}: {reason}", []
                elif objection := _objection(universe, graph, decl, external):
                    yield f"{claim}:", aligned([objection])
                else:
                    yield _by_solving(universe, solution, node, external, claim)


def _objection(
    universe: Universe, graph: Graph, decl: ExternalDecl, external: Concrete
) -> Line | None:
    """What in ``graph`` rules an external out by itself: its CUDA, or a dependent's directive."""
    major = decl.facts.cuda
    for node in reversed(graph.in_order()):
        if major and node.name == "cuda" and node.version.up_to(1).text != major:
            text = f"is built for CUDA {major}, and the graph has {node.version}"
            return Line(external.name, text)
        user = Concrete(graph, node)
        declared = {} if node.external else universe[node.name].dependencies
        for needed in declared.get(external.name, ()):
            applies = all(holds_on(universe.problem.host, user, each) for each in needed.when)
            if applies and not external.satisfies(needed.spec):
                return describe(universe, Reason(node.name, needed))
    return None


def _by_solving(
    universe: Universe, solution: Solution, node: Node, external: Concrete, claim: str
) -> Statement:
    wanted = Spec(external.name, hash=external.node.hash)
    rival, conflict = solve_with(universe, solution.graph, node, wanted)
    if rival is None:
        return f"{claim}: it does not fit", conflict
    if node.hash in universe.below_existing_roots:
        return f"{claim}: what you asked for is installed already, on {node.label}", []
    if universe[node.name].is_installed_by_name(node):
        return f"{claim}: you installed {node.label} by name", []
    return f"{claim}: to use it would {price_of(rival, solution)}", []
