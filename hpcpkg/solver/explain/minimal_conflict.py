"""Shrinks the constraints of a failed solve to a minimal set that cannot hold together."""

from __future__ import annotations

from collections.abc import Collection

from hpcpkg.solver.encode.program import encode
from hpcpkg.solver.engine import Deadline, Engine
from hpcpkg.solver.expansion import Expansion
from hpcpkg.solver.explain.reasons import BuiltinRule, Reason, RequestPart


class ConflictFinder:
    """The program of a failed round, encoded again with a switch on every constraint."""

    def __init__(self, expansion: Expansion, deadline: Deadline) -> None:
        facts = encode(expansion, deadline, explaining=True).facts
        self._engine = Engine(facts, deadline, optimize=False)
        self.pool = expansion.pool
        self._reasons = facts.reasons

    def minimal_conflict(self) -> list[Reason]:
        """Constraints that together rule out every graph, none of which can be left out."""
        # A conflict that is near the request has a shorter explanation.
        near = [literal for literal, reason in self._reasons.items() if self._is_near(reason)]
        needed = self._engine.minimal_conflict_in(near)
        if needed is None:
            needed = self._engine.minimal_conflict_in(list(self._reasons)) or []
        return [reason for literal, reason in self._reasons.items() if literal in needed]

    def may_solve_without(self, dropped: Collection[Reason]) -> bool:
        """Whether the program has a model with the constraints ``dropped`` switched off."""
        kept = [literal for literal, reason in self._reasons.items() if not _among(reason, dropped)]
        return self._engine.conflict_in(kept) is None

    def _is_near(self, reason: Reason) -> bool:
        package, constraint = reason
        return package in self.pool.roots or isinstance(constraint, (RequestPart, BuiltinRule))


def _among(reason: Reason, others: Collection[Reason]) -> bool:
    """Whether ``reason`` is one of ``others``, or is part of a requested edge among them."""
    mine = reason.constraint
    for other in others:
        theirs = other.constraint
        if isinstance(mine, RequestPart) and isinstance(theirs, RequestPart) and theirs.is_edge:
            if mine.root == theirs.root and mine.path[: len(theirs.path)] == theirs.path:
                return True
        elif type(mine) is type(theirs) and reason == other:
            return True
    return False
