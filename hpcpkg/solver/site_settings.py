"""Rejects a solution that depends on a setting in packages.yaml that hpcpkg cannot follow."""

from __future__ import annotations

from hpcpkg.model.graph import Graph
from hpcpkg.model.policy import UnusableExternal
from hpcpkg.solver.errors import SolveError
from hpcpkg.solver.problem import Problem
from hpcpkg.solver.solve import solve


def check_site_settings(problem: Problem, graph: Graph) -> None:
    """Raise if ``graph`` builds a package that has an unsupported setting or a broken external.

    Settings for packages outside the graph are ignored.
    """
    built = sorted({node.name for node in graph.nodes.values() if not node.external})
    for name in built and ("all", *built):
        for origin in problem.policy.of(name).changed_attributes:
            raise SolveError(
                f"{origin}: hpcpkg cannot change the attributes of a recipe",
                hint="make the change in a copy of the recipe, in a repository of your own",
            )
    if lost := _replaced_external(problem, graph):
        raise SolveError(
            f"{lost.decl.origin}: the external {lost.decl.spec} cannot be used: {lost.cause}",
            details=lost.details,
            hint=f"{lost.hint}; to do without it, remove the entry",
        )


def _replaced_external(problem: Problem, graph: Graph) -> UnusableExternal | None:
    """An unusable external that the solver would have taken, unless another of its name is used."""
    policy, providers = problem.policy, problem.catalog.providers
    wanted = {name for node in graph.nodes.values() for name in (node.name, *node.provides)}
    wanted |= {name for virtual in wanted for name in providers.get(virtual, ())}
    for node in graph.nodes.values():
        own = {decl.external.prefix for decl in policy.of(node.name).externals if not decl.found}
        if node.external and node.external.prefix in own:
            wanted.discard(node.name)
    # A made-up prefix identifies each of them in the solution.
    suspects = {
        f"/unusable/{number}": each
        for number, each in enumerate(policy.unusable)
        if each.decl.spec.name in wanted
    }
    if not suspects:
        return None
    packages, declared = dict(policy.packages), dict(policy.declared_providers)
    for prefix, each in suspects.items():
        name, external = each.decl.spec.name, each.decl.external._replace(prefix=prefix)
        decl = each.decl._replace(external=external, id="", dependencies=())
        entry = packages.get(name, policy.of(name))
        packages[name] = entry._replace(externals=(decl, *entry.externals))
        for virtual in (virtual for virtual, names in providers.items() if name in names):
            declared[virtual] = (*declared.get(virtual, ()), name)
    policy = policy._replace(packages=packages, declared_providers=declared)
    nodes = solve(problem._replace(policy=policy)).graph.nodes.values()
    taken = {node.external.prefix for node in nodes if node.external}
    return next((each for prefix, each in suspects.items() if prefix in taken), None)
