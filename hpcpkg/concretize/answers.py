"""Solves problems, and keeps their answers for this run and for later ones."""

from __future__ import annotations

import os
import pickle
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from hpcpkg.base.disk_cache import CacheEntry, Compressed
from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.ownership import remove_within
from hpcpkg.solver.problem import Problem, Solution
from hpcpkg.solver.solve import solve
from hpcpkg.workspace import Workspace

if TYPE_CHECKING:
    from hpcpkg.concretize.answer_keys import Inputs, Observations

MAX_BYTES = 128 << 20  # of kept answers; those that were used longest ago go first


class Answer(NamedTuple):
    """A solution, and the hidden recipes that it was found with."""

    solution: Solution
    revealed: frozenset[str]
    reasons: Mapping[str, str]  # why it takes a package from a hidden recipe


class Outcome(NamedTuple):
    """What a solve gave, and what it looked at beyond its key."""

    found: Answer | HpcpkgError
    observed: Observations


class Answers:
    """The answers to the problems of one workspace, while its store does not change."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.is_kept = workspace.config.settings.solve_cache
        self._folder = workspace.cache_dir / "solves"
        self._is_pruned = False
        self.ahead: dict[str, Outcome] = {}  # found before its turn, by key

    @cached_property
    def inputs(self) -> Inputs:
        """What tells one problem from another."""
        from hpcpkg.concretize.answer_keys import Inputs

        return Inputs(self._workspace.catalog)

    def to(self, problem: Problem) -> Answer:
        """The answer that was found ahead, one that was kept, or a new one."""
        if not (self.is_kept or self.ahead):
            return _solve(problem)
        found = (self.known(problem) or self.solved(problem)).found
        if isinstance(found, HpcpkgError):
            raise found
        return found

    def known(self, problem: Problem) -> Outcome | None:
        """The outcome of this run or an earlier one, if nothing that it depends on has changed."""
        key = self.inputs.key(problem)
        known: Outcome | None = self.ahead.get(key) or (self.read(key) if self.is_kept else None)
        return known if known and self.inputs.are_unchanged(problem, known.observed) else None

    def solved(self, problem: Problem) -> Outcome:
        """Solve ``problem``, and keep the answer if there is one."""
        observed: Observations = {}
        key = self.inputs.key(problem)
        try:
            outcome = Outcome(_solve(self.inputs.recording(problem, observed)), observed)
        except HpcpkgError as error:
            # Without its traceback, whose frames hold the whole program.
            return Outcome(error.replace().with_traceback(None), observed)
        if self.is_kept:
            self.write(key, outcome)
        return outcome

    def read(self, key: str) -> Any:
        """What was written under ``key``; None if it is gone or damaged."""
        value = CacheEntry(self._folder, key, key, Compressed(pickle)).get()
        if value is not None:
            with suppress(OSError):
                os.utime(self._folder / key)
        return value

    def write(self, key: str, value: object) -> None:
        """Keep ``value`` for later runs, under a key that is fit for a file's name."""
        if not self._is_pruned:
            self._is_pruned = True
            self._prune()
        CacheEntry(self._folder, key, key, Compressed(pickle)).put(value)

    def _prune(self) -> None:
        with suppress(OSError, HpcpkgError):  # another process may be pruning too
            files = {entry.path: entry.stat() for entry in os.scandir(self._folder)}
            room = MAX_BYTES
            for path in sorted(files, key=lambda path: -files[path].st_mtime):
                room -= files[path].st_size
                if room < 0:
                    remove_within(self._workspace.cache_dir, Path(path))


def _solve(problem: Problem) -> Answer:
    if not problem.catalog.hidden:
        return Answer(solve(problem), problem.catalog.revealed, {})
    from hpcpkg.solver.hidden.choice import solve_revealing

    used, solution, reasons = solve_revealing(problem)
    return Answer(solution, used.catalog.revealed, reasons)
