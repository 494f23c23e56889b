"""Splits roots into batches that are solved together, following ``concretizer:unify``."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress

from hpcpkg.concretize.options import SolveOptions
from hpcpkg.config.concretizer import Unify
from hpcpkg.model.graph import Graph
from hpcpkg.model.spec import Spec
from hpcpkg.solver.errors import Unsatisfiable
from hpcpkg.workspace import Workspace

Solver = Callable[[Workspace, Sequence[Spec], SolveOptions], Graph]  # such as `concretize`


def solve_in_batches(
    unify: Unify, specs: Sequence[Spec], solve: Callable[[Sequence[Spec]], Graph]
) -> list[tuple[Sequence[Spec], Graph]]:
    """Solve ``specs`` in batches. With "when_possible", each joins the first batch it can."""
    if unify == "together":
        return [(specs, solve(specs))]
    batches: list[tuple[Sequence[Spec], Graph]] = []
    for spec in specs:
        for position, (others, _) in enumerate(batches if unify == "when_possible" else ()):
            with suppress(Unsatisfiable):
                batches[position] = [*others, spec], solve([*others, spec])
                break
        else:
            batches.append(([spec], solve([spec])))
    return batches


def solve_request(
    workspace: Workspace, specs: Sequence[Spec], solver: Solver, options: SolveOptions
) -> Graph:
    """Solve the specs of one command line, in batches. The graph's roots are in their order."""
    batches = solve_in_batches(
        workspace.config.concretizer.unify, specs, lambda some: solver(workspace, some, options)
    )
    if len(batches) == 1:
        return batches[0][1]
    roots = {spec: root for some, graph in batches for spec, root in zip(some, graph.roots)}
    whole = Graph.union(graph for _, graph in batches)
    return whole._replace(roots=tuple(roots[spec] for spec in specs))
