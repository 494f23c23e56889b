"""Numbered conditions, and the facts and rules that relate them.

Every statement about a graph is a number: that a node is in it, that a variant has a value, that
a ``when=`` holds. Conditions that Python can decide never reach the solver.

A condition is an atom of clingo's. Plain logic between conditions is written as ground rules, in
clingo's intermediate format (aspif), which it reads several times faster than it grounds. All else
is a fact for the files in ``rules/``, where ``holds(C)`` says that the condition C is true.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from typing import Any

from hpcpkg.solver.criteria import PRIORITIES
from hpcpkg.solver.explain.reasons import BuiltinRule, Constraint, Reason

FALSE = 0
TRUE = 1


class Facts:
    """The text of a program. With ``explaining``, each constraint can be switched off."""

    def __init__(self, explaining: bool) -> None:
        self.explaining = explaining
        self.lines: list[str] = []  # the facts for the files in rules/
        self.add = self.lines.append
        self.reasons: dict[int, Reason] = {}
        self.last = TRUE  # the highest condition
        self._rules = [f"1 0 1 {TRUE} 0 0"]
        self._rule = self._rules.append
        self._costs: dict[str, list[str]] = {}
        self._conjunctions: dict[tuple[int, int], int] = {}
        self._disjunctions: dict[tuple[int, ...], int] = {}
        self._negations = {TRUE: FALSE, FALSE: TRUE}

    def ground_text(self, with_costs: bool) -> str:
        """The ground rules in aspif, with a name for each condition that a fact may mention."""
        costs = (
            f"2 {PRIORITIES[criterion]} {len(terms)} {' '.join(terms)}"
            for criterion, terms in self._costs.items()
            if with_costs
        )
        numbers = {self.last, *map(int, re.findall(r"\d+", "".join(self.lines)))}
        named = (str(number) for number in sorted(numbers) if FALSE < number <= self.last)
        names = [f"4 {len(number) + 7} holds({number}) 1 {number}" for number in named]
        return "\n".join(["asp 1 0 0", *self._rules, *costs, *names, "0\n"])

    def new(self) -> int:
        """A new condition, which holds only where a later fact implies it."""
        self.last += 1
        return self.last

    def both(self, first: int, second: int) -> int:
        """The condition that two others hold."""
        if first > second:
            first, second = second, first
        if first <= TRUE or first == second:
            return second if first else FALSE
        known = self._conjunctions.get((first, second))
        if known is None:
            known = self.last = self._conjunctions[first, second] = self.last + 1
            self._rule(f"1 0 1 {known} 0 2 {first} {second}")
        return known

    def all_of(self, conditions: Iterable[int]) -> int:
        """The condition that all hold. ``conditions`` is not read past the first ``FALSE``."""
        parts = []
        for condition in conditions:
            if not condition:
                return FALSE
            parts.append(condition)
        found = TRUE
        for part in parts:
            found = self.both(found, part)
        return found

    def any_of(self, conditions: Iterable[int]) -> int:
        """The condition that at least one holds."""
        distinct = set(conditions)
        distinct.discard(FALSE)
        if len(distinct) < 2 or TRUE in distinct:
            return min(distinct, default=FALSE)
        parts = tuple(sorted(distinct))
        known = self._disjunctions.get(parts)
        if known is None:
            known = self._disjunctions[parts] = self.new()
            for part in parts:
                self._rule(f"1 0 1 {known} 0 1 {part}")
        return known

    def follows(self, effect: int, cause: int, unless: int = FALSE) -> None:
        """Make ``effect``, from ``new``, hold where ``cause`` does and ``unless`` does not."""
        if cause:
            body = f"2 {cause} -{unless}" if unless else f"1 {cause}"
            self._rule(f"1 0 1 {effect} 0 {body}")

    def negation(self, condition: int) -> int:
        """The condition that another does not hold."""
        if condition not in self._negations:
            self._negations[condition] = self.new()
            self._rule(f"1 0 1 {self.last} 0 1 -{condition}")
        return self._negations[condition]

    def unless(self, first: int, second: int) -> int:
        """The condition that ``first`` holds and ``second`` does not."""
        if first <= TRUE or second <= TRUE:
            return first and self.both(first, self.negation(second))
        known = self._conjunctions.get((first, -second))
        if known is None:
            known = self._conjunctions[first, -second] = self.new()
            self.follows(known, first, second)
        return known

    def maybe(self, premise: int) -> int:
        """A condition that the solver may take as true wherever ``premise`` is."""
        if not premise:
            return FALSE
        self.last += 1
        self._rule(f"1 1 1 {self.last} 0 1 {premise}")
        return self.last

    def choose_one(self, premise: int, options: Collection[int]) -> None:
        """Make exactly one of ``options``, which came from ``new``, hold where ``premise`` does."""
        count = len(options)
        self._rule(f"1 1 {count} {' '.join(map(str, options))} 0 1 {premise}")
        self._rule(f"1 0 0 0 {count + 1} {premise}{''.join(f' -{each}' for each in options)}")
        if count == 2:
            self.forbid(*options)
        elif count > 2:
            self._rule(f"1 0 0 1 2 {count}{''.join(f' {each} 1' for each in options)}")

    def forbid(self, *conditions: int) -> None:
        """Rule out the graphs where all of ``conditions`` hold."""
        if all(conditions):
            self._rule(f"1 0 0 0 {len(conditions)} {' '.join(map(str, conditions))}")

    def demand(self, premise: int, conclusion: int) -> None:
        """Rule out the graphs where ``premise`` holds and ``conclusion`` does not."""
        if not conclusion:
            self.forbid(premise)
        elif premise and conclusion not in (TRUE, premise):
            self._rule(f"1 0 0 0 2 {premise} -{conclusion}")

    def penalize(self, condition: int, criterion: str, weight: int = 1) -> None:
        """Add ``weight`` to ``criterion`` for the graphs where ``condition`` holds."""
        if condition and weight:
            self._costs.setdefault(criterion, []).append(f"{condition} {weight}")

    def enforced(self, package: str, constraint: Constraint, condition: int = TRUE) -> int:
        """The condition that ``condition`` holds and the constraint is switched on."""
        if not (self.explaining and condition):
            return condition
        switch = self.maybe(TRUE)
        self.reasons[switch] = Reason(package, constraint)
        return self.both(condition, switch)

    def builtin(self, package: str, kind: str, text: str = "", *more: Any, when: int = TRUE) -> int:
        """Like ``enforced``, for ``BuiltinRule(kind, text, *more)``."""
        if not self.explaining:
            return when
        return self.enforced(package, BuiltinRule(kind, text, *more), when)
