"""Finds the answers for many roots side by side, before each is asked for in its turn.

The workers only solve. Warnings, git look-ups and errors come later, from the one process and in
the order of the roots, so nothing depends on how many workers there were.
"""

from __future__ import annotations

import gc
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import NamedTuple

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.concretize.answers import Answer, Answers
from hpcpkg.concretize.options import SolveOptions
from hpcpkg.concretize.problem import build_problem
from hpcpkg.concretize.shared import SharedWork
from hpcpkg.model.spec import Spec
from hpcpkg.solver.problem import Problem
from hpcpkg.workspace import Workspace

_ROOTS_FOR_EACH_WORKER = 2  # at the least: a worker has to import clingo and decode its recipes


class _Outcome(NamedTuple):
    key: str
    found: Answer | HpcpkgError
    seconds: float
    providers_changed: bool  # a recipe that was read contradicted the index


def solve_ahead(shared: SharedWork, roots: Sequence[tuple[Spec, SolveOptions]], jobs: int) -> None:
    """Give ``shared.answers`` the answer or the error for each of ``roots``, solved by itself."""
    workspace, answers = shared.workspace, shared.answers
    workspace.catalog.begin_quick_checks()
    problems = _unanswered(shared, roots)
    is_outdated = False
    with (
        _outcomes(answers, problems, _worker_count(workspace, problems, jobs)) as outcomes,
        workspace.reporter.steps("solving", "root", len(problems)) as report,
    ):
        for number, outcome in outcomes:
            answers.ahead[outcome.key] = outcome.found
            is_outdated |= outcome.providers_changed
            state = "failed" if isinstance(outcome.found, HpcpkgError) else "solved"
            report(f"{state} {problems[number].specs[0]} in {outcome.seconds:.1f} s")
    workspace.catalog.end_quick_checks(thorough=is_outdated)


def _unanswered(shared: SharedWork, roots: Sequence[tuple[Spec, SolveOptions]]) -> list[Problem]:
    answers, problems = shared.answers, {}
    for spec, options in roots:
        with suppress(HpcpkgError):  # it is raised again in the root's turn
            problem = build_problem(shared.workspace, [spec], options)
            key = answers.inputs.key(problem)
            if found := answers.ahead.get(key) or answers.kept(problem):
                answers.ahead[key] = found
            else:
                problems[key] = problem
    return list(problems.values())


def _worker_count(workspace: Workspace, problems: Sequence[Problem], jobs: int) -> int:
    from hpcpkg.host.jobs import default_jobs

    most = min(default_jobs(), len(problems) // _ROOTS_FOR_EACH_WORKER)
    return min(most, jobs or workspace.config.settings.build_jobs or most)


def _outcomes(
    answers: Answers, problems: Sequence[Problem], workers: int
) -> AbstractContextManager[Iterator[tuple[int, _Outcome]]]:
    def work(number: int) -> _Outcome:
        problem, start = problems[number], time.monotonic()
        key = answers.inputs.key(problem)
        found: Answer | HpcpkgError
        try:
            found = answers.solved(problem)
        except HpcpkgError as error:
            found = error.replace().with_traceback(None)  # whose frames hold the whole program
        gc.collect(1)  # the program's slots, which refer to each other
        has_changed = problem.catalog.end_quick_checks(thorough=False)
        problem.catalog.begin_quick_checks()
        return _Outcome(key, found, time.monotonic() - start, has_changed)

    if workers < 2:
        return nullcontext(enumerate(map(work, range(len(problems)))))
    from hpcpkg.base.workers import forked_workers

    return forked_workers(work, len(problems), workers)
