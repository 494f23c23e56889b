"""Looks for a request that is similar to a failed one and that solves."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import NamedTuple

from hpcpkg.base.errors import Command
from hpcpkg.model.concrete import Concrete
from hpcpkg.model.graph import Graph
from hpcpkg.model.spec import Edge, Spec, VariantRequest, value_words
from hpcpkg.model.version import VersionSet
from hpcpkg.recipe.gpus import GPU_KINDS
from hpcpkg.solver.explain.minimal_conflict import ConflictFinder
from hpcpkg.solver.explain.reasons import BuiltinRule, Reason, RequestPart
from hpcpkg.solver.explain.request_parts import edge_at, edit_node, parts_of, without_part
from hpcpkg.solver.pool import PackagePool
from hpcpkg.solver.problem import Problem
from hpcpkg.solver.recipe import NO_VALUE

_MAX_ATTEMPTS = 4


class Attempt(NamedTuple):
    """A changed problem, and the dropped attribute to fill in from its solution."""

    problem: Problem
    changed: RequestPart | None = None


def suggest_request(
    finder: ConflictFinder, conflict: list[Reason], solve: Callable[[Problem], Graph | None]
) -> Command | None:
    """A command line for a similar request that ``solve`` solves; None if none was found."""
    for problem, changed in islice(_attempts(finder, conflict), _MAX_ATTEMPTS):
        if graph := solve(problem):
            specs = _filled_in(problem.specs, changed, graph) if changed else problem.specs
            return problem._replace(specs=specs).as_command()
    return None


def _attempts(finder: ConflictFinder, conflict: list[Reason]) -> Iterator[Attempt]:
    """The problems to try, smallest change first. ``finder`` rules out certain failures."""
    pool, problem = finder.pool, finder.pool.problem
    for name, what in conflict:
        if isinstance(what, BuiltinRule) and what.kind == "sticky":
            yield from _with_sticky_set(pool, name, what.about)
    parts = [(r, r.constraint) for r in reversed(conflict) if isinstance(r.constraint, RequestPart)]
    parts.sort(key=lambda pair: (pair[1].is_edge, pair[1].part.versions.is_any))
    if any(reason.kind == "deprecated" for reason in conflict):
        yield Attempt(problem._replace(deprecated=True))
    for reason, part in parts:
        if finder.may_solve_without([reason]):
            less = _edit(problem, part.root, part.path, partial(without_part, part=part.part))
            yield Attempt(less, None if part.is_edge else part)
    if language := next((r.package for r in conflict if r.kind == "compilers"), ""):
        yield from _with_a_built_compiler(pool, language)
    if len(problem.specs) > 1:
        yield Attempt(problem._replace(specs=problem.specs[:1]))
    elif any(parts_of(0, problem.specs[0])) and parts:
        yield Attempt(problem._replace(specs=(Spec(problem.specs[0].name),)))


def _edit(
    problem: Problem, root: int, path: tuple[int, ...], edit: Callable[[Spec], Spec | None]
) -> Problem:
    specs = list(problem.specs)
    specs[root] = edit_node(specs[root], path, edit)
    return problem._replace(specs=tuple(specs))


def _with_sticky_set(pool: PackagePool, name: str, variant: str) -> Iterator[Attempt]:
    """Set a sticky variant that is ``none``. A sticky boolean is left alone: it waives a check."""
    package, problem = pool[name], pool.problem
    decl = package.variants[variant][-1]
    values = [each.value for each in decl.values or () if each.value != NO_VALUE]
    if package.default(decl) != (NO_VALUE,) or not values:
        return
    suggested = GPU_KINDS[decl.gpu].suggested if decl.gpu else values[0]
    request = VariantRequest(variant, (suggested if suggested in values else values[0],))

    def with_value(spec: Spec) -> Spec:
        if spec.name == name or variant in pool[spec.name].variants:
            others = (each for each in spec.variants if each.name != variant)
            return spec._replace(variants=tuple(sorted([*others, request])))
        return spec._replace(edges=(*spec.edges, Edge(Spec(name, variants=(request,)))))

    root = next((n for n, spec in enumerate(problem.specs) if spec.name == name), 0)
    yield Attempt(_edit(problem, root, (), with_value))


def _with_a_built_compiler(pool: PackagePool, language: str) -> Iterator[Attempt]:
    problem = pool.problem
    known = problem.catalog.providers.get(language, ())
    order = dict.fromkeys([*problem.policy.default_providers.get(language, ()), *known])
    for name in [name for name in order if name in known][:2]:
        if name not in pool.buildable_compilers and not pool[name].build_blocker():
            root = problem.specs[0]
            direct = bool(pool[root.name].dependency_names.keys() & {language})
            edge = Edge(Spec(name), direct)
            edges = (edge, *root.edges) if direct else (*root.edges, edge)
            specs = (root._replace(edges=edges), *problem.specs[1:])
            changed = RequestPart(0, (edges.index(edge),), Spec(versions=VersionSet(())))
            yield Attempt(problem._replace(specs=specs), changed)


def _filled_in(specs: tuple[Spec, ...], changed: RequestPart, graph: Graph) -> tuple[Spec, ...]:
    """``specs`` with the value from ``graph`` in place of the attribute that was dropped."""
    root, spec = Concrete(graph, graph.root_nodes[changed.root]), specs[changed.root]
    name = edge_at(spec, changed.path).spec.name
    for node in reversed(graph.closure([root.node])):
        if node.name == name:
            edit = partial(_with_actual, node=Concrete(graph, node), part=changed.part)
            precise = edit_node(spec, changed.path, edit)
            if root.matches(precise):
                return (*specs[: changed.root], precise, *specs[changed.root + 1 :])
    return specs


def _with_actual(spec: Spec, node: Concrete, part: Spec) -> Spec:
    if not part.versions.is_any:
        prefixes = (VersionSet.parse(node.version.up_to(count).text) for count in range(1, 5))
        apart = (versions for versions in prefixes if not versions & part.versions)
        return spec._replace(versions=next(apart, VersionSet.exactly(node.version)))
    held = [
        VariantRequest(request.name, value_words(node.variants[request.name]))
        for request in part.variants
        if request.name in node.variants and not request.propagate
    ]
    return spec._replace(variants=tuple(sorted([*spec.variants, *held])))
