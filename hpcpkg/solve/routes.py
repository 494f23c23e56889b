"""Which packages a root could link or run at all, under any versions, variants and providers."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from hpcpkg.model.graph import RUNTIME_TYPES
from hpcpkg.recipe.info import DependencyDecl
from hpcpkg.solve.universe import Universe


class Step(NamedTuple):
    """One way in which ``user`` may depend on something."""

    user: str
    decl: DependencyDecl | None  # None from a virtual to a provider, and from a reused node


def _steps(universe: Universe, name: str, is_root: bool) -> Iterator[tuple[str, Step, bool]]:
    """What ``name`` may depend on, and whether what lies below that is in sight too."""
    if universe.is_virtual(name):
        yield from ((each, Step(name, None), True) for each in universe.providers(name))
        return
    package = universe[name]
    for other, decls in ({} if package.site_ban else package.dependencies).items():
        running = [decl for decl in decls if not set(decl.types).isdisjoint(RUNTIME_TYPES)]
        if running or is_root:
            yield other, Step(name, (running or decls)[0]), bool(running)
    for candidate in package.candidates:
        for edge in candidate.node.dependencies:
            running_edge = not set(edge.types).isdisjoint(RUNTIME_TYPES)
            if running_edge or is_root:
                for other in (edge.name, *edge.virtuals):
                    yield other, Step(name, None), running_edge


def route(universe: Universe, root: str, goal: str) -> list[Step] | None:
    """A shortest way for ``goal`` to be what ``root ^goal`` names; None if there is none."""
    starts = universe.providers(root) if universe.is_virtual(root) else [root]
    ways: dict[str, list[Step]] = {start: [] for start in starts}
    waiting = deque(starts)
    while waiting:
        name = waiting.popleft()
        for other, step, see_through in _steps(universe, name, name in starts):
            way = [*ways[name], step]
            if other == goal:
                return way
            if universe.is_virtual(other) and goal in universe.providers(other):
                return [*way, Step(other, None)]
            if see_through and other not in ways:
                ways[other] = way
                waiting.append(other)
    return None
