"""Shrinks the constraints of a failed solve to a few that cannot hold together."""

from __future__ import annotations

from collections.abc import Collection

from hpcpkg.solver.encode.program import encode
from hpcpkg.solver.engine import Clock, Engine
from hpcpkg.solver.frontier import Frontier
from hpcpkg.solver.reasons import Asked, Limit, Reason


class Blame:
    """The program of a failed round once more, with a switch on every constraint."""

    def __init__(self, frontier: Frontier, clock: Clock) -> None:
        facts = encode(frontier, clock, explaining=True).facts
        self._engine = Engine(facts.lines, clock, optimize=False)
        self._roots = frontier.universe.roots
        self._reasons = {self._engine.literal(c): reason for c, reason in facts.reasons.items()}

    def minimal_conflict(self) -> list[Reason]:
        """Constraints that rule out every graph, of which none can be spared."""
        # The nearer to the request a conflict is, the shorter it is to tell.
        near = [literal for literal, reason in self._reasons.items() if self._is_near(reason)]
        suspects = self._conflict_in(near)
        if suspects is None:
            suspects = self._conflict_in(list(self._reasons)) or []
        needed: list[int] = []
        while suspects:
            last = suspects.pop()
            smaller = self._conflict_in([*needed, *suspects])
            if smaller is None:
                needed.append(last)
            else:
                suspects = [literal for literal in smaller if literal not in needed]
        return [reason for literal, reason in self._reasons.items() if literal in needed]

    def may_solve_without(self, dropped: Collection[Reason]) -> bool:
        """Whether there is hope for the request if ``dropped`` are switched off."""
        kept = [literal for literal, reason in self._reasons.items() if not _among(reason, dropped)]
        return self._conflict_in(kept) is None

    def _is_near(self, reason: Reason) -> bool:
        return reason.package in self._roots or isinstance(reason.constraint, (Asked, Limit))

    def _conflict_in(self, literals: list[int]) -> list[int] | None:
        if self._engine.search(literals, read=False):
            return None
        core = set(self._engine.core)
        return [literal for literal in literals if literal in core]


def _among(reason: Reason, others: Collection[Reason]) -> bool:
    """Also true of what is asked of an edge that is dropped as a whole."""
    mine = reason.constraint
    for other in others:
        theirs = other.constraint
        if isinstance(mine, Asked) and isinstance(theirs, Asked) and theirs.is_edge:
            if mine.root == theirs.root and mine.path[: len(theirs.path)] == theirs.path:
                return True
        elif type(mine) is type(theirs) and reason == other:
            return True
    return False
