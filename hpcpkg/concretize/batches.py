"""Solves several roots as ``concretizer:unify`` says: apart, or in as few batches as fit."""

from __future__ import annotations

from collections.abc import Sequence

from hpcpkg.base.report import MANY_STEPS
from hpcpkg.concretize.ahead import solve_ahead
from hpcpkg.concretize.failures import ROOT_ERRORS, Failure
from hpcpkg.concretize.options import SolveOptions, Solver
from hpcpkg.concretize.problem import build_problem, shared_work
from hpcpkg.model.graph import Graph
from hpcpkg.model.spec import Spec
from hpcpkg.solver.errors import Unsatisfiable
from hpcpkg.solver.explain.clashes import Clash, first_fit
from hpcpkg.solver.hidden.choice import check_request_revealing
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
            foresee = self.options.foresee
            roots = [(spec, foresee([spec], self.options_for([spec]))) for spec in specs]
            solve_ahead(self.shared, roots, self.options.jobs)
        batches: list[Batch] = []
        for spec in specs:
            try:
                batches.append(([spec], self.alone(spec)))
            except ROOT_ERRORS as error:
                self.failures.append(Failure(str(spec), error))
        return batches

    def when_possible(self, specs: Sequence[Spec]) -> list[Batch]:
        """The batches in which each root has joined the first that it can.

        All that may fit are tried at once, and each failure tells which of them clash.
        """
        batches: list[Batch] = []
        clashes: set[Clash] = set()
        waiting = list(range(len(specs)))
        while waiting:
            hopeless = [position for position in waiting if (position,) in clashes]
            batch = hopeless or first_fit(waiting, clashes)
            some = [specs[position] for position in batch]
            if hopeless or not some[1:]:
                batches += self.apart(some)
            else:
                graph, found = self.graph_or_clashes(some)
                clashes.update(tuple(batch[each] for each in clash) for clash in found)
                if found:
                    continue
                batches += [(some, graph)] if graph else []
            waiting = sorted(set(waiting).difference(batch))
        return batches

    def graph_or_clashes(self, specs: Sequence[Spec]) -> tuple[Graph | None, list[Clash]]:
        """One graph for ``specs``, or which of them clash. With neither, ``failures`` tells why."""
        try:
            return self.together(specs, explain=False), []
        except ROOT_ERRORS as error:
            clashes = error.clashes if isinstance(error, Unsatisfiable) else self._invalid(specs)
            # A solver may add specs of its own after these, which follow from them.
            own = (tuple(each for each in clash if each < len(specs)) for clash in clashes)
            if found := list(dict.fromkeys(filter(None, own))):
                return None, found
            self.failures.append(Failure(f"{len(specs)} roots together", error))
            return None, []

    def _invalid(self, specs: Sequence[Spec]) -> Sequence[Clash]:
        """Each root that names a package, version or variant that does not exist."""
        found = []
        for position, spec in enumerate(specs):
            try:
                check_request_revealing(build_problem(self.workspace, [spec], self.options))
            except ROOT_ERRORS:
                found.append((position,))
        return found
