"""Solves for the compilers that a problem needs and that do not exist yet, each by itself.

The problem then takes each as if it were installed. So a compiler can build the packages that it is
made from, and is the same build whatever it is asked to compile.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cache

from hpcpkg.model.concrete import Concrete
from hpcpkg.model.spec import LANGUAGES, MachineRequest, Spec
from hpcpkg.recipe.catalog import UnknownPackage
from hpcpkg.recipe.formats import BrokenRecipe
from hpcpkg.solver.errors import InvalidRequest, Unsatisfiable
from hpcpkg.solver.pool import PackagePool
from hpcpkg.solver.prediction import Prediction
from hpcpkg.solver.problem import Problem, Solution
from hpcpkg.solver.required_compilers import names_compiler, without_compilers, without_rules

Solver = Callable[[Problem], "Solution | None"]


def with_planned_compilers(pool: PackagePool, solver: Solver) -> PackagePool:
    """``pool``, whose problem has gained a solution in ``planned`` for each compiler to be built.

    ``solver`` solves for one. If that fails, the problem's own solve is left to say why.
    """
    for wanted in dict.fromkeys(_needed_compilers(pool)):
        if not _exists(pool, wanted) and (found := _plan(pool, wanted, solver)):
            pool = PackagePool(pool.problem._replace(planned=(*pool.problem.planned, found)))
    return pool


def _needed_compilers(pool: PackagePool) -> Iterator[Spec]:
    """The compilers that the request names, and those that the site requires of its packages."""

    @cache
    def reached() -> set[str]:
        prediction = Prediction(pool)
        prediction.follow(pool.problem.specs)
        return prediction.reached

    edges = (edge for root in pool.problem.specs for part in root.walk() for edge in part.edges)
    yield from (edge.spec for edge in edges if names_compiler(pool, edge) and not edge.spec.hash)
    for each in pool.compiler_rules:
        if any(all(_exists(pool, spec) for spec in specs) for specs in each.alternatives):
            continue
        if each.is_own and pool.providers("c")[:1] != [each.key]:
            continue  # it may be wanted only as a library
        if not reached().isdisjoint(LANGUAGES if each.key == "all" else [each.key]):
            yield from each.alternatives[0]


def _exists(pool: PackagePool, wanted: Spec) -> bool:
    """Whether a candidate is the compiler ``wanted``, and is not about to be upgraded."""
    upgrade, package = pool.problem.upgrade, pool[wanted.name]
    fitting = [
        each.node
        for each in package.candidates
        if each.matches(wanted) and (each.node.external or pool.is_usable_compiler(each))
    ]
    if upgrade and upgrade.moves(wanted.name):
        return any(node.external or node.hash in pool.planned for node in fitting)
    return bool(fitting)


def _plan(pool: PackagePool, wanted: Spec, solver: Solver) -> Solution | None:
    """The solution for a root that is the compiler ``wanted``, or else for ``wanted`` itself."""
    problem = pool.problem
    roots = (
        root
        for root in (*problem.specs, *problem.other_roots)
        if root.name == wanted.name and root.versions & wanted.versions and not root.hash
    )
    for spec in dict.fromkeys([*roots, wanted]):
        try:
            found = solver(_problem_of(pool, spec, wanted))
        except (BrokenRecipe, InvalidRequest, UnknownPackage, Unsatisfiable):
            continue
        if found and Concrete(found.graph, found.graph.root_nodes[0]).matches(wanted):
            return found
    return None


def _problem_of(pool: PackagePool, spec: Spec, wanted: Spec) -> Problem:
    """The problem of building the compiler ``spec``, to serve as ``wanted``."""
    problem, rules = pool.problem, pool.compiler_rules
    # A root such as `gcc@14 %gcc@14` asks for a second build, and cannot be the first.
    name, specs = spec.name, [without_compilers(spec, [wanted])]
    is_required = any(
        each.name == name and each.versions & wanted.versions
        for rule in rules
        for each in rule.compilers
    )
    if is_required:
        specs += (rule.compilers[0] for rule in rules if rule.is_own and rule.key == name)
    has_target = any(each.key == "target" for each in spec.machine)
    # Programs load its libraries, so it must run where they do.
    if pool.lineage[0] != problem.host.platform.target and not has_target:
        specs.append(Spec(name, machine=(MachineRequest("target", f":{pool.lineage[0]}"),)))
    upgrade = problem.upgrade
    return problem._replace(
        specs=tuple(specs),
        other_roots=tuple(root for root in (*problem.specs, *problem.other_roots) if root != spec),
        policy=without_rules(problem.policy, rules) if is_required else problem.policy,
        develop={key: path for key, path in problem.develop.items() if key == name},
        upgrade=upgrade.of_only(name) if upgrade and upgrade.moves(name) else None,
        explain=False,
    )
