"""The loop of a solve: encode, search, and expand the leaves that the best model builds."""

from __future__ import annotations

import gc
from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import count
from typing import TYPE_CHECKING

from hpcpkg.model.graph import Graph
from hpcpkg.solver.bootstrap import with_planned_compilers
from hpcpkg.solver.decode import read_graph
from hpcpkg.solver.encode.cpu_targets import has_unsupported_target
from hpcpkg.solver.encode.graph_limits import limited_duplicates
from hpcpkg.solver.encode.program import encode
from hpcpkg.solver.encode.runtimes import mixes_runtimes
from hpcpkg.solver.encode.slots import Slots
from hpcpkg.solver.engine import Deadline, Engine
from hpcpkg.solver.errors import SolveError, UnreachableDependency, Unsatisfiable
from hpcpkg.solver.expansion import Expansion
from hpcpkg.solver.pool import PackagePool
from hpcpkg.solver.problem import Problem, Solution
from hpcpkg.solver.request_checks import check_propagated, check_request

if TYPE_CHECKING:
    from hpcpkg.solver.explain.minimal_conflict import ConflictFinder
    from hpcpkg.solver.explain.reasons import Reason

# After this many rounds the solver is trying one leaf after another, so all are read at once.
_LAZY_ROUNDS = 12


def solve(problem: Problem) -> Solution:
    """The best graph for ``problem``. Raises a ``SolveError`` that says why if there is none."""
    deadline = Deadline(problem.time_limit)

    def attempt(other: Problem) -> Graph | None:
        with suppress(SolveError):
            if found := best_solution(other, deadline):
                return found.graph
        return None

    with gc_paused():
        pool = PackagePool(problem)
        check_request(pool)
        pool = with_compilers(pool, deadline)
        try:
            expansion = Expansion(pool)
        except UnreachableDependency as error:
            raise unreachable(error, problem, attempt) from None
        solution = search(expansion, deadline)
        if solution is None and not problem.explain:
            raise clashing(expansion, deadline)
        if solution is None:
            from hpcpkg.solver.explain.minimal_conflict import ConflictFinder

            finder = ConflictFinder(expansion, deadline)
            raise unsatisfiable(finder, finder.minimal_conflict(), attempt)
    check_propagated(problem.specs, solution.graph)
    return solution


def best_solution(problem: Problem, deadline: Deadline) -> Solution | None:
    """What ``solve`` gives, or None without the cost of saying why there is no graph."""
    return search(Expansion(with_compilers(PackagePool(problem), deadline)), deadline)


def with_compilers(pool: PackagePool, deadline: Deadline) -> PackagePool:
    """``pool`` with the compilers that it needs built, each solved for by itself."""
    return with_planned_compilers(pool, partial(best_solution, deadline=deadline))


def search(expansion: Expansion, deadline: Deadline) -> Solution | None:
    """The best graph, or None if there is none.

    A leaf allows all that its recipe would, at no greater cost. So a best model without leaves is
    optimal among all graphs, and if there is no model even with leaves, no graph exists.
    """
    expansion.expand((name, False) for name in sorted(expansion.prediction.likely_detours()))
    for rounds in count(1):
        program = encode(expansion, deadline)
        model = Engine(program.facts, deadline).search()
        if model is None:
            break
        leaves = program.leaves(model.true)
        if not leaves:
            if not _add_missing_rules(expansion, program.slots, model.true):
                graph, built = read_graph(program, model)
                return Solution(graph, model.cost, built)
        elif names := sorted({name for guess, name in program.leaf_guesses if guess in model.true}):
            expansion.search_for(names)
        else:
            expansion.expand(leaves)
            expansion.reads_all |= rounds >= _LAZY_ROUNDS
    return None


def _add_missing_rules(expansion: Expansion, slots: Slots, true: Container[int]) -> bool:
    """Add the rules that were left out and that a model may break. False if there are none."""
    runtimes = not expansion.limits_runtimes and mixes_runtimes(slots, true)
    targets = not expansion.limits_built_compilers and has_unsupported_target(slots, true)
    doubled = limited_duplicates(slots, true) - expansion.single
    expansion.single |= doubled
    expansion.limits_runtimes |= runtimes
    expansion.limits_built_compilers |= targets
    return runtimes or targets or bool(doubled)


def unreachable(
    error: UnreachableDependency, problem: Problem, attempt: Callable[[Problem], Graph | None]
) -> UnreachableDependency:
    """``error``, suggesting the request without that dependency if that solves."""
    if not problem.explain:
        error.clashes = [(problem.specs.index(error.root),)]
        return error
    specs = tuple(error.rest if spec == error.root else spec for spec in problem.specs)
    rest = problem._replace(specs=specs)
    return error.replace(command=rest.as_command()) if attempt(rest) else error


def clashing(expansion: Expansion, deadline: Deadline) -> Unsatisfiable:
    """The error for a failed search, with no explanation but the roots that clash."""
    from hpcpkg.solver.explain.clashes import find_clashes

    error = Unsatisfiable(f"{' '.join(map(str, expansion.pool.problem.specs))} cannot be satisfied")
    error.clashes = find_clashes(expansion, deadline)
    return error


def unsatisfiable(
    finder: ConflictFinder, conflict: list[Reason], attempt: Callable[[Problem], Graph | None]
) -> Unsatisfiable:
    """The error for a failed search: a minimal conflict, and a similar request that solves."""
    from hpcpkg.solver.explain.chain import describe_conflict
    from hpcpkg.solver.explain.suggestion import suggest_request

    pool, specs = finder.pool, finder.pool.problem.specs
    return Unsatisfiable(
        f"{' '.join(map(str, specs))} cannot be satisfied",
        details=describe_conflict(pool, conflict),
        hint="specs that are given together share their libraries" if specs[1:] else "",
        command=suggest_request(finder, conflict, attempt),
    )


@contextmanager
def gc_paused() -> Iterator[None]:
    """Pause the garbage collector: recipes are many small, long-lived tuples, slow to scan."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
