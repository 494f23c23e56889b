"""Runs clingo on the rules and one round's facts."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from hpcpkg.solver.criteria import CRITERIA
from hpcpkg.solver.errors import SolveTimeout

if TYPE_CHECKING:
    import clingo

RULES = os.path.join(os.path.dirname(__file__), "rules")

_OPTIONS = ("--warn=none", "--configuration=tweety", "--opt-strategy=usc,one", "--eq=1")
_POLL_SECONDS = 0.05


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
    targets: dict[int, int]  # the target's rank, by the condition that a node is built
    cost: dict[str, int]


class Engine:
    """A grounded program, which can be searched several times."""

    def __init__(self, facts: Sequence[str], deadline: Deadline, optimize: bool = True) -> None:
        import clingo

        self.deadline = deadline
        deadline.check()
        self.control = clingo.Control(_OPTIONS)
        self.control.add("base", [], "\n".join(facts))
        for name in sorted(os.listdir(RULES)):
            if optimize or name != "criteria.lp":
                self.control.load(os.path.join(RULES, name))
        ranked = enumerate(reversed(CRITERIA), 1)
        self.control.add("base", [], "".join(f"priority({c},{n})." for n, c in ranked))
        self.control.ground([("base", [])])
        self.core: list[int] = []  # the assumptions that made the last failed search fail

    def literal(self, condition: int) -> int:
        """clingo's literal for a condition, for use as an assumption."""
        import clingo

        atom = self.control.symbolic_atoms[clingo.Function("holds", [clingo.Number(condition)])]
        assert atom is not None
        return atom.literal

    def search(self, assumed: Sequence[int] = (), read: bool = True) -> Model | None:
        """The best model in which the literals ``assumed`` hold. It is empty unless ``read``."""
        found: list[tuple[str, list[int]]] = []

        def keep(model: clingo.Model) -> None:
            found[:] = [(str(model), model.cost) if read else ("", [])]

        self.deadline.check()
        # In the background, so that this thread stays free to take Ctrl-C and to watch the clock.
        with self.control.solve(assumed, on_model=keep, async_=True) as search:
            while not search.wait(_POLL_SECONDS):
                self.deadline.check()
            if search.get().unsatisfiable:
                self.core = search.core()
        return _model(*found[0]) if found else None


def _model(text: str, cost: list[int]) -> Model:
    true = frozenset(map(int, re.findall(r"holds\((\d+)\)", text)))
    targets = {
        int(node): int(rank) for node, rank in re.findall(r"has_target\((\d+),(\d+)\)", text)
    }
    return Model(true, targets, dict(zip(CRITERIA, cost)))
