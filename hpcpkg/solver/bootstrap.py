"""Solves for the compilers that a problem needs and that do not exist yet, each by itself.

The problem then takes each as if it were installed. So a compiler can build the packages that it is
made from, and is the same build whatever it is asked to compile.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cache
from itertools import islice

from hpcpkg.model.concrete import Concrete
from hpcpkg.model.spec import LANGUAGES, MachineRequest, Spec
from hpcpkg.model.version import ANY_VERSION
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
    """The compilers that the request names, the site requires, or it prefers among the roots."""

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
    if not all(pool.is_compiler(root.name) for root in pool.problem.specs):
        roots = (*pool.problem.specs, *pool.problem.other_roots)
        for choices in _preferred_compilers(pool):
            at_hand = (s for s in choices if _exists(pool, s) or any(_may_be(r, s) for r in roots))
            yield from islice(at_hand, 1)


def _preferred_compilers(pool: PackagePool) -> Iterator[list[Spec]]:
    """For each preference in packages.yaml, the compilers that it names, the best first."""
    policy = pool.problem.policy
    for key, entry in policy.packages.items():
        for rule in (each for each in entry.preferences if each.policy != "none_of"):
            if key in LANGUAGES:
                yield [spec for spec in rule.specs if pool.is_compiler(spec.name)]
            else:
                yield [e.spec for spec in rule.specs for e in spec.edges if names_compiler(pool, e)]
    for language in LANGUAGES:
        names = filter(pool.is_compiler, policy.of("all").providers.get(language, ()))
        yield [Spec(name, next(iter(policy.of(name).versions), ANY_VERSION)) for name in names]


def _may_be(root: Spec, wanted: Spec) -> bool:
    """Whether solving for ``root`` may give the compiler ``wanted``."""
    return root.name == wanted.name and bool(root.versions & wanted.versions) and not root.hash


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
    roots = (root for root in (*problem.specs, *problem.other_roots) if _may_be(root, wanted))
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
