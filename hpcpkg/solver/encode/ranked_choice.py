"""A choice of one among ranked options, such as the versions of a package."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterator, Sequence
from typing import Generic, TypeVar

from hpcpkg.solver.encode.facts import FALSE, Facts

Option = TypeVar("Option")


class RankedChoice(Generic[Option]):
    """Takes one of ``ranked``, each an option with its cost, wherever ``premise`` holds.

    The costs must not fall. Each option has the condition that it or a worse one is taken, so that
    a run of options is one rule, and the solver learns a bound where it would learn each option.
    """

    def __init__(
        self, facts: Facts, premise: int, ranked: Sequence[tuple[Option, int]], criterion: str
    ) -> None:
        self.facts = facts
        self.options = [option for option, _ in ranked]
        self._from: list[int] = []  # for each position, that no earlier option is taken
        paid = 0
        for _, cost in ranked:
            self._from.append(facts.maybe(self._from[-1]) if self._from else premise)
            facts.penalize(self._from[-1], criterion, cost - paid)
            paid = cost
        self._from.append(FALSE)

    def among(self, is_wanted: Callable[[Option], object]) -> int:
        """The condition that a wanted option is taken."""
        return self.facts.any_of(self.facts.unless(*run) for run in self._runs(is_wanted))

    def define(self, condition: int, is_wanted: Callable[[Option], object]) -> None:
        """Make ``condition``, which came from ``new``, hold where a wanted option is taken."""
        for run in self._runs(is_wanted):
            self.facts.follows(condition, *run)

    def each(self) -> Iterator[tuple[int, Option]]:
        """Each option, with the condition that it is taken."""
        return zip(map(self.facts.unless, self._from, self._from[1:]), self.options)

    def taken(self, true: Container[int]) -> Option:
        """The option of a model in which the premise holds."""
        return next(each for each, worse in zip(self.options, self._from[1:]) if worse not in true)

    def _runs(self, is_wanted: Callable[[Option], object]) -> Iterator[tuple[int, int]]:
        start = FALSE
        for option, condition in zip(self.options, self._from):
            if is_wanted(option):
                start = start or condition
            elif start:
                yield start, condition
                start = FALSE
        if start:
            yield start, FALSE
