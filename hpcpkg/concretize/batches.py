"""Solves several roots as ``concretizer:unify`` says: apart, or in as few batches as fit."""

from __future__ import annotations

from collections.abc import Sequence

from hpcpkg.base.report import MANY_STEPS
from hpcpkg.concretize.ahead import solve_ahead
from hpcpkg.concretize.failures import ROOT_ERRORS, Failure
from hpcpkg.concretize.options import SolveOptions, Solver
from hpcpkg.concretize.problem import shared_work
from hpcpkg.model.graph import Graph
from hpcpkg.model.spec import Spec
from hpcpkg.solver.errors import Unsatisfiable
from hpcpkg.solver.explain.clashes import Clash, first_fit
from hpcpkg.workspace import Workspace

Batch = tuple[Sequence[Spec], Graph]  # roots that were solved together, and their graph


class BatchSolver:
    """Solves batches of roots with ``solver``, sharing the work that they have in common."""

    def __init__(self, workspace: Workspace, solver: Solver, options: SolveOptions) -> None:
        self.workspace, self.solver = workspace, solver
        self.shared = shared_work(workspace, options)
        self.options = options._replace(shared=self.shared)
        self.failures: list[Failure] = []  # the roots that cannot be solved, with their errors

    def options_for(self, specs: Sequence[Spec]) -> SolveOptions:
        """The options with which ``specs`` are solved together."""
        return self.options

    def together(self, specs: Sequence[Spec], explain: bool = True) -> Graph:
        """One graph for ``specs``. Without ``explain``, a failure says only which of them clash."""
        if len(specs) >= MANY_STEPS:
            self.workspace.reporter.note(f"solving {len(specs)} roots together")
        return self.solver(self.workspace, specs, self.options_for(specs)._replace(explain=explain))

    def alone(self, spec: Spec) -> Graph:
        """The graph of one root."""
        return self.together([spec])

    def apart(self, specs: Sequence[Spec]) -> list[Batch]:
        """A batch for each root, but for those that fail: they are added to ``failures``."""
        if specs[1:]:
            roots = [(spec, self.options_for([spec])) for spec in specs]
            solve_ahead(self.shared, roots, self.options.jobs)
        batches: list[Batch] = []
        for spec in specs:
            try:
                batches.append(([spec], self.alone(spec)))
            except ROOT_ERRORS as error:
                self.failures.append((spec, error))
        return batches

    def when_possible(self, specs: Sequence[Spec]) -> list[Batch]:
        """The batches in which each root has joined the first that it can.

        All that may fit are tried at once, and each failure tells which of them clash.
        """
        batches: list[Batch] = []
        clashes: set[Clash] = set()
        waiting = list(range(len(specs)))
        while waiting:
            taken = [position for position in waiting if (position,) in clashes]
            batch = [] if taken else first_fit(waiting, clashes)
            if not batch[1:]:
                batches += self.apart([specs[position] for position in taken or batch])
            else:
                some = [specs[position] for position in batch]
                try:
                    batches.append((some, self.together(some, explain=False)))
                except Unsatisfiable as error:
                    found = clashes_of(error, len(batch)) or [(0, len(batch) - 1)]
                    clashes.update(tuple(batch[each] for each in clash) for clash in found)
                    continue
            waiting = sorted(set(waiting).difference(taken, batch))
        return batches


def clashes_of(error: Unsatisfiable, roots: int) -> list[Clash]:
    """The clashes of ``error`` among the first ``roots`` specs, which the others follow from."""
    clashes = (tuple(each for each in clash if each < roots) for clash in error.clashes)
    return list(dict.fromkeys(filter(None, clashes)))
