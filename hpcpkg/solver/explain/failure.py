"""Makes the error of a request that has no graph."""

from __future__ import annotations

from collections.abc import Callable

from hpcpkg.model.graph import Graph
from hpcpkg.solver.engine import Clock
from hpcpkg.solver.errors import Unsatisfiable
from hpcpkg.solver.explain.chain import tell
from hpcpkg.solver.explain.core import Blame
from hpcpkg.solver.explain.suggestion import way_out
from hpcpkg.solver.frontier import Frontier
from hpcpkg.solver.problem import Problem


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
