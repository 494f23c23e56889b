"""Numbered conditions, and the facts that relate them.

Every statement about a graph is a number: that a node is in it, that a variant has a value, that
a ``when=`` holds. Conditions that Python can decide never reach the solver.
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import reduce
from typing import Any

from hpcpkg.solver.explain.reasons import BuiltinRule, Constraint, Reason

FALSE = 0
TRUE = 1


class Facts:
    """The text of a program's facts. With ``explaining``, each constraint can be switched off."""

    def __init__(self, explaining: bool) -> None:
        self.explaining = explaining
        self.lines: list[str] = []
        self.add = self.lines.append
        self.reasons: dict[int, Reason] = {}
        self._last = TRUE
        self._conjunctions: dict[tuple[int, int], int] = {}
        self._disjunctions: dict[tuple[int, ...], int] = {}
        self._negations = {TRUE: FALSE, FALSE: TRUE}

    def new(self) -> int:
        """A new condition, which holds only where a later fact implies it."""
        self._last += 1
        return self._last

    def both(self, first: int, second: int) -> int:
        """The condition that two others hold."""
        if first > second:
            first, second = second, first
        if first <= TRUE or first == second:
            return second if first else FALSE
        known = self._conjunctions.get((first, second))
        if known is None:
            known = self._conjunctions[first, second] = self.new()
            self.add(f"both({known},{first},{second}).")
        return known

    def all_of(self, conditions: Iterable[int]) -> int:
        """The condition that all hold. ``conditions`` is not read past the first ``FALSE``."""
        parts = []
        for condition in conditions:
            if not condition:
                return FALSE
            parts.append(condition)
        return reduce(self.both, parts, TRUE)

    def any_of(self, conditions: Iterable[int]) -> int:
        """The condition that at least one holds."""
        parts = tuple(sorted({condition for condition in conditions if condition}))
        if len(parts) < 2 or parts[0] == TRUE:
            return parts[0] if parts else FALSE
        known = self._disjunctions.get(parts)
        if known is None:
            known = self._disjunctions[parts] = self.new()
            for part in parts:
                self.follows(known, part)
        return known

    def follows(self, effect: int, cause: int) -> None:
        """Make ``effect``, which came from ``new``, hold wherever ``cause`` does."""
        if cause:
            self.add(f"follows({effect},{cause}).")

    def negation(self, condition: int) -> int:
        """The condition that another does not hold."""
        if condition not in self._negations:
            self._negations[condition] = self.new()
            self.add(f"negation({self._negations[condition]},{condition}).")
        return self._negations[condition]

    def unless(self, first: int, second: int) -> int:
        """The condition that ``first`` holds and ``second`` does not."""
        return self.both(first, self.negation(second))

    def maybe(self, premise: int) -> int:
        """A condition that the solver may take as true wherever ``premise`` is."""
        if not premise:
            return FALSE
        choice = self.new()
        self.add(f"maybe({choice},{premise}).")
        return choice

    def forbid(self, first: int, second: int = TRUE) -> None:
        """Rule out the graphs where both conditions hold."""
        if first and second:
            self.add(f"forbidden({first},{second}).")

    def demand(self, premise: int, conclusion: int) -> None:
        """Rule out the graphs where ``premise`` holds and ``conclusion`` does not."""
        if premise and conclusion not in (TRUE, premise):
            self.add(f"demanded({premise},{conclusion}).")

    def penalize(self, condition: int, criterion: str, weight: int = 1) -> None:
        """Add ``weight`` to ``criterion`` for the graphs where ``condition`` holds."""
        if condition and weight:
            self.add(f"penalty({len(self.lines)},{condition},{criterion},{weight}).")

    def enforced(self, package: str, constraint: Constraint, condition: int = TRUE) -> int:
        """The condition that ``condition`` holds and the constraint is switched on."""
        if not (self.explaining and condition):
            return condition
        switch = self.maybe(TRUE)
        self.reasons[switch] = Reason(package, constraint)
        return self.both(condition, switch)

    def builtin(self, package: str, kind: str, text: str = "", *more: Any, when: int = TRUE) -> int:
        """Like ``enforced``, for ``BuiltinRule(kind, text, *more)``."""
        return self.enforced(package, BuiltinRule(kind, text, *more), when)
