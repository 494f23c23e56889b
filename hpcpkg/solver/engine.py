"""Runs clingo on the rules and one round's facts."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

from hpcpkg.solver.criteria import CRITERIA, PRIORITIES
from hpcpkg.solver.encode.facts import Facts
from hpcpkg.solver.errors import SolveTimeout

if TYPE_CHECKING:
    import clingo

RULES = os.path.join(os.path.dirname(__file__), "rules")

_OPTIONS = (
    "--warn=none",
    "--configuration=tweety",
    "--eq=1",
    # Without "disjoint", a graph that builds its compiler can take minutes to prove the best.
    "--opt-strategy=usc,one,disjoint",
    "--opt-heuristic=sign,model",
)
_POLL_SECONDS = 0.05


def import_clingo() -> None:
    """Import clingo ahead of the first solve, so that forked processes need not each do so."""
    import clingo  # noqa: F401


class Deadline:
    """The time limit of a solve, shared by all its rounds."""

    def __init__(self, limit: float) -> None:
        self.limit = limit
        self._start = time.monotonic()

    def check(self) -> None:
        """Raise ``SolveTimeout`` if the limit has passed."""
        if self.limit and time.monotonic() - self._start > self.limit:
            raise SolveTimeout(self.limit)


class Model(NamedTuple):
    """An answer set of clingo's, with its cost by criterion."""

    true: frozenset[int]  # the conditions that hold
    cost: dict[str, int]


class Engine:
    """A grounded program, which can be searched several times."""

    def __init__(self, facts: Facts, deadline: Deadline, optimize: bool = True) -> None:
        import clingo

        self.deadline = deadline
        deadline.check()
        self._conditions = range(1, facts.last + 1)
        self._control = clingo.Control(_OPTIONS)
        self._control.add("base", [], facts.ground_text(with_costs=optimize))
        priorities = (f"priority({name},{number})." for name, number in PRIORITIES.items())
        self._control.add("base", [], "\n".join([*facts.lines, *priorities]))
        for name in sorted(os.listdir(RULES)):
            if optimize or name != "criteria.lp":
                self._control.load(os.path.join(RULES, name))
        self._control.ground([("base", [])])

    def search(self) -> Model | None:
        """The best model; None if there is none."""
        with self._finished_search(()) as search:
            if model := search.last():
                true = frozenset(filter(model.is_true, self._conditions))
                return Model(true, dict(zip(CRITERIA, model.cost)))
        return None

    def conflict_in(self, conditions: Sequence[int]) -> list[int] | None:
        """Some of ``conditions`` that no model has all of; None if a model has all of them."""
        with self._finished_search(conditions) as search:
            if search.get().satisfiable:
                return None
            core = set(search.core())
        return [condition for condition in conditions if condition in core]

    def minimal_conflict_in(self, conditions: Sequence[int]) -> list[int] | None:
        """As ``conflict_in``, but a model has all of the others if any one is left out."""
        untested = self.conflict_in(conditions)
        if untested is None:
            return None
        needed: list[int] = []
        while untested:
            last = untested.pop()
            smaller = self.conflict_in([*needed, *untested])
            if smaller is None:
                needed.append(last)
            else:
                untested = [condition for condition in smaller if condition not in needed]
        return needed

    @contextmanager
    def _finished_search(self, assumed: Sequence[int]) -> Iterator[clingo.SolveHandle]:
        self.deadline.check()
        # In the background, so that this thread stays free to take Ctrl-C and to watch the clock.
        with self._control.solve(assumed, async_=True) as search:
            while not search.wait(_POLL_SECONDS):
                self.deadline.check()
            yield search
