"""The loop of a solve: encode, search, and expand the leaves that the best model builds."""

from __future__ import annotations

from itertools import count

from hpcpkg.solve.answer import read_graph
from hpcpkg.solve.encode.program import encode
from hpcpkg.solve.engine import Clock, Engine
from hpcpkg.solve.errors import Unsatisfiable
from hpcpkg.solve.frontier import Frontier
from hpcpkg.solve.problem import Problem, Solution
from hpcpkg.solve.universe import Universe


def solve(problem: Problem) -> Solution:
    """The best graph for ``problem``. Raises a ``SolveError`` that says why if there is none."""
    clock, universe = Clock(problem.time_limit), Universe(problem)
    frontier = Frontier(universe)
    solution = search(frontier, clock)
    if solution is None:
        raise Unsatisfiable(f"{' '.join(map(str, problem.specs))} cannot be satisfied")
    return solution


def search(frontier: Frontier, clock: Clock) -> Solution | None:
    """The best graph, or None if there is none.

    A leaf can do all that its recipe could, at no greater cost. So a best model without leaves is
    best among all graphs, and where no model has leaves to lean on, no graph exists.
    """
    for rounds in count(1):
        program = encode(frontier)
        model = Engine(program.facts.lines, clock).search()
        if model is None:
            break
        leaves = program.leaves(model.true)
        if not leaves:
            graph, built = read_graph(program, model)
            return Solution(graph, model.cost, built, rounds)
        frontier.expand(leaves)
    return None
