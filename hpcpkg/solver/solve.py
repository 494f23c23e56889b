"""The loop of a solve: encode, search, and expand the leaves that the best model builds."""

from __future__ import annotations

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import count

from hpcpkg.model.graph import Graph
from hpcpkg.solver.answer import read_graph
from hpcpkg.solver.encode.program import encode
from hpcpkg.solver.engine import Clock, Engine
from hpcpkg.solver.errors import NoRoute, SolveError, Unsatisfiable
from hpcpkg.solver.frontier import Frontier
from hpcpkg.solver.problem import Problem, Solution
from hpcpkg.solver.typos import check_propagated, check_request
from hpcpkg.solver.universe import Universe

# After this many rounds the solver is trying one leaf after another, so all are opened at once.
_PATIENT_ROUNDS = 12


def solve(problem: Problem) -> Solution:
    """The best graph for ``problem``. Raises a ``SolveError`` that says why if there is none."""
    clock, universe = Clock(problem.time_limit), Universe(problem)

    def attempt(other: Problem) -> Graph | None:
        with suppress(SolveError):
            if found := search(Frontier(Universe(other)), clock):
                return found.graph
        return None

    with _without_collection():
        check_request(universe)
        try:
            frontier = Frontier(universe)
        except NoRoute as error:
            rest = tuple(error.rest if spec == error.root else spec for spec in problem.specs)
            if attempt(problem._replace(specs=rest)):
                raise error.replace(command=problem._replace(specs=rest).as_command()) from None
            raise
        solution = search(frontier, clock)
        if solution is None:
            raise _unsatisfiable(frontier, clock, attempt)
    check_propagated(problem.specs, solution.graph)
    return solution


def search(frontier: Frontier, clock: Clock) -> Solution | None:
    """The best graph, or None if there is none.

    A leaf can do all that its recipe could, at no greater cost. So a best model without leaves is
    best among all graphs, and where even leaves give no model, no graph exists.
    """
    for rounds in count(1):
        program = encode(frontier, clock)
        model = Engine(program.facts.lines, clock).search()
        if model is None:
            break
        leaves = program.leaves(model.true)
        if not leaves:
            graph, built = read_graph(program, model)
            return Solution(graph, model.cost, built, rounds)
        if names := sorted({name for guess, name in program.hopes if guess in model.true}):
            frontier.search_for(names)
        else:
            frontier.expand(leaves if rounds < _PATIENT_ROUNDS else list(program.slots.nodes))
    return None


def _unsatisfiable(
    frontier: Frontier, clock: Clock, attempt: Callable[[Problem], Graph | None]
) -> Unsatisfiable:
    """The error for a failed search: a minimal conflict, and a similar request that solves."""
    from hpcpkg.solver.explain.chain import tell
    from hpcpkg.solver.explain.core import Blame
    from hpcpkg.solver.explain.suggestion import way_out

    universe, blame = frontier.universe, Blame(frontier, clock)
    specs, conflict = universe.problem.specs, blame.minimal_conflict()
    return Unsatisfiable(
        f"{' '.join(map(str, specs))} cannot be satisfied",
        details=tell(universe, conflict),
        hint="specs that are given together share their libraries" if specs[1:] else "",
        command=way_out(universe, blame, conflict, attempt),
    )


@contextmanager
def _without_collection() -> Iterator[None]:
    """Recipes are a great many small tuples that all live on: scanning them only costs time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.collect(1)  # one scan, where the collector would make one for each generation
            gc.enable()
