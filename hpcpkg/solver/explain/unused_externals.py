"""Explains why a graph does not use each of the site's externals."""

from __future__ import annotations

from collections.abc import Iterator

from hpcpkg.model.concrete import Concrete, satisfies_on_host
from hpcpkg.model.graph import Graph
from hpcpkg.model.node import Node
from hpcpkg.model.policy import ExternalDecl
from hpcpkg.model.spec import LANGUAGES, Spec
from hpcpkg.solver.explain.choices import Statement, describe_cost, solve_with
from hpcpkg.solver.explain.reasons import Reason
from hpcpkg.solver.explain.wording import Line, describe, format_lines
from hpcpkg.solver.pool import PackagePool
from hpcpkg.solver.problem import Solution


def why_externals_unused(pool: PackagePool, solution: Solution, node: Node) -> Iterator[Statement]:
    """For each external that could replace ``node``, why it does not."""
    graph = solution.graph
    edges = (edge for user in graph.nodes.values() for edge in user.dependencies)
    served = {name for edge in edges if edge.hash == node.hash for name in edge.virtuals}
    virtuals = sorted(served.difference(LANGUAGES))
    providers = (name for virtual in virtuals for name in pool.providers(virtual))
    used = {(each.version, each.external.prefix) for each in graph.in_order() if each.external}
    for name in dict.fromkeys([node.name, *providers]):
        package = pool[name]
        for decl, external, reason in package.site_installs if package.policy.externals else ():
            if (external.version, decl.external.prefix) not in used:
                theirs = f"{name}@{external.version} in {decl.external.prefix}"
                claim = f"the site's {theirs} is passed over"
                if reason:
                    yield f"{claim}: {reason}", []
                elif line := _direct_conflict(pool, graph, decl, external):
                    yield f"{claim}:", format_lines([line])
                else:
                    yield _explain_by_solving(pool, solution, node, external, claim)


def _direct_conflict(
    pool: PackagePool, graph: Graph, decl: ExternalDecl, external: Concrete
) -> Line | None:
    """The CUDA version or the directive in ``graph`` that rules an external out, if any."""
    major = decl.facts.cuda
    for node in reversed(graph.in_order()):
        if major and node.name == "cuda" and node.version.up_to(1).text != major:
            text = f"is built for CUDA {major}, and the graph has {node.version}"
            return Line(external.name, text)
        user = Concrete(graph, node)
        declared = {} if node.external else pool[node.name].dependencies
        for needed in declared.get(external.name, ()):
            applies = all(satisfies_on_host(pool.problem.host, user, each) for each in needed.when)
            if applies and not external.satisfies(needed.spec):
                return describe(pool, Reason(node.name, needed))
    return None


def _explain_by_solving(
    pool: PackagePool, solution: Solution, node: Node, external: Concrete, claim: str
) -> Statement:
    wanted = Spec(external.name, hash=external.node.hash)
    alternative, conflict = solve_with(pool, solution.graph, node, wanted)
    if alternative is None:
        return f"{claim}: it does not fit", conflict
    if node.hash in pool.below_existing_roots:
        return f"{claim}: what you asked for is installed already, on {node.label}", []
    if pool[node.name].is_installed_by_name(node):
        return f"{claim}: you installed {node.label} by name", []
    return f"{claim}: to use it would {describe_cost(alternative, solution)}", []
