"""Finds which roots of a failed solve cannot be in one graph."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from hpcpkg.solver.encode.program import encode
from hpcpkg.solver.engine import Deadline, Engine
from hpcpkg.solver.expansion import Expansion

Clash = tuple[int, ...]  # the positions, in order, of roots that no graph has all of


def find_clashes(expansion: Expansion, deadline: Deadline) -> list[Clash]:
    """Minimal clashes, enough to account for each root that ``first_fit`` then leaves out.

    Only the expanded recipes count, so the roots that are left may still fail together.
    """
    program = encode(expansion, deadline, optional_roots=True)
    engine, switches = Engine(program.facts, deadline, optimize=False), program.root_switches
    position_of = {switch: position for position, switch in enumerate(switches)}
    clashes: list[Clash] = []
    while True:
        kept = [switches[position] for position in first_fit(range(len(switches)), clashes)]
        conflict = engine.minimal_conflict_in(kept)
        if not conflict:
            return sorted(clashes, key=lambda clash: clash[::-1])
        clashes.append(tuple(sorted(position_of[switch] for switch in conflict)))


def first_fit(positions: Sequence[int], clashes: Iterable[Clash]) -> list[int]:
    """``positions``, without each that would complete a clash with those taken before it."""
    ending_in: dict[int, list[Clash]] = {}
    for clash in clashes:
        ending_in.setdefault(clash[-1], []).append(clash[:-1])
    taken: set[int] = set()
    for position in positions:
        if not any(map(taken.issuperset, ending_in.get(position, ()))):
            taken.add(position)
    return sorted(taken)
