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
from hpcpkg.concretize.answers import Answer, Answers, Outcome
from hpcpkg.concretize.options import SolveOptions
from hpcpkg.concretize.problem import build_problem
from hpcpkg.concretize.shared import SharedWork
from hpcpkg.model.spec import Spec
from hpcpkg.solver.engine import import_clingo
from hpcpkg.solver.problem import Problem
from hpcpkg.workspace import Workspace

_ROOTS_FOR_EACH_WORKER = 2  # at the least: each worker has to decode its recipes


class _Result(NamedTuple):
    key: str
    outcome: Outcome
    seconds: float
    providers_changed: bool  # a recipe that was read contradicted the index


def solve_ahead(shared: SharedWork, roots: Sequence[tuple[Spec, SolveOptions]], jobs: int) -> None:
    """Give ``shared.answers`` the answer or the error for each of ``roots``, solved by itself."""
    workspace, answers = shared.workspace, shared.answers
    workspace.catalog.begin_quick_checks()
    problems = _unanswered(shared, roots)
    is_outdated, solved = False, 0
    try:
        with (
            _results(answers, problems, _worker_count(workspace, len(problems), jobs)) as results,
            workspace.reporter.steps("solving", "root", len(problems)) as report,
        ):
            for number, (key, outcome, seconds, providers_changed) in results:
                answers.ahead[key] = outcome
                is_outdated |= providers_changed
                is_solved = isinstance(outcome.found, Answer)
                solved += is_solved
                state = "solved" if is_solved else "failed"
                report(f"{state} {problems[number].specs[0]} in {seconds:.1f} s")
    except KeyboardInterrupt:
        if solved and answers.is_kept:
            workspace.reporter.note(f"{solved} of {len(problems)} roots are kept for the next run")
        raise
    workspace.catalog.end_quick_checks(thorough=is_outdated)


def _unanswered(shared: SharedWork, roots: Sequence[tuple[Spec, SolveOptions]]) -> list[Problem]:
    answers, problems = shared.answers, {}
    for spec, options in roots:
        with suppress(HpcpkgError):  # it is raised again in the root's turn
            problem = build_problem(shared.workspace, [spec], options)
            key = answers.inputs.key(problem)
            if known := answers.known(problem):
                answers.ahead[key] = known
            else:
                problems[key] = problem
    return list(problems.values())


def _worker_count(workspace: Workspace, problems: int, jobs: int) -> int:
    from hpcpkg.host.jobs import default_jobs

    # The job limit may be meant for a compute node, so this host's own limits count too.
    limits = [jobs or workspace.config.settings.build_jobs or problems, default_jobs()]
    return min(*limits, problems // _ROOTS_FOR_EACH_WORKER)


def _results(
    answers: Answers, problems: Sequence[Problem], workers: int
) -> AbstractContextManager[Iterator[tuple[int, _Result]]]:
    def work(number: int) -> _Result:
        problem, start = problems[number], time.monotonic()
        key, outcome = answers.inputs.key(problem), answers.solved(problem)
        gc.collect(1)  # the program's slots, which refer to each other
        has_changed = problem.catalog.end_quick_checks(thorough=False)
        problem.catalog.begin_quick_checks()
        return _Result(key, outcome, time.monotonic() - start, has_changed)

    if workers < 2:
        return nullcontext(enumerate(map(work, range(len(problems)))))
    from hpcpkg.base.workers import forked_workers

    import_clingo()
    return forked_workers(work, len(problems), workers)
