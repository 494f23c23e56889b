"""Makes the error of a request that has no graph."""

from __future__ import annotations

from collections.abc import Callable

from hpcpkg.model.graph import Graph
from hpcpkg.solve.core import Blame
from hpcpkg.solve.engine import Clock
from hpcpkg.solve.errors import Unsatisfiable
from hpcpkg.solve.frontier import Frontier
from hpcpkg.solve.problem import Problem
from hpcpkg.solve.story import tell
from hpcpkg.solve.way_out import way_out


def explain(
    frontier: Frontier, clock: Clock, solve: Callable[[Problem], Graph | None]
) -> Unsatisfiable:
    """A minimal conflict as a chain from the request, and a nearby request that ``solve`` meets."""
    universe = frontier.universe
    specs = universe.problem.specs
    blame = Blame(frontier, clock)
    conflict = blame.minimal_conflict()
    return Unsatisfiable(
        f"{' '.join(map(str, specs))} cannot be satisfied",
        details=tell(universe, conflict),
        hint="specs that are given together share their libraries" if specs[1:] else "",
        command=way_out(universe, blame, conflict, solve),
    )
