"""Which packages a root could link or run at all, under any versions, variants and providers."""

from __future__ import annotations

from collections import deque
from collections.abc import Collection, Iterator
from typing import NamedTuple

from hpcpkg.model.graph import is_runtime
from hpcpkg.recipe.info import DependencyDecl
from hpcpkg.solver.universe import Universe

# Among thousands of recipes nearly anything leads to anything, by ways that nobody wants.
MOST_DETOURS = 64


class Step(NamedTuple):
    """One way in which ``user`` may depend on something."""

    user: str
    decl: DependencyDecl | None  # None from a virtual to a provider, and from a reused node


def _steps(universe: Universe, name: str, with_tools: bool) -> Iterator[tuple[str, Step, bool]]:
    """What ``name`` may depend on, and whether what lies below that is in sight too."""
    if universe.is_virtual(name):
        yield from ((each, Step(name, None), True) for each in universe.providers(name))
        return
    package = universe[name]
    for other, decls in ({} if package.site_ban else package.dependencies).items():
        running = [decl for decl in decls if is_runtime(decl.types)]
        if running or with_tools:
            yield other, Step(name, (running or decls)[0]), bool(running)
    for candidate in package.candidates:
        for edge in candidate.node.dependencies:
            running_edge = is_runtime(edge.types)
            if running_edge or with_tools:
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


def on_routes(
    universe: Universe, root: str, goal: str, with_tools: bool, usual: Collection[str]
) -> set[str]:
    """The packages that may lie between ``root`` and ``goal``.

    Besides a shortest route, only the ``usual`` packages and the nearest others are considered.
    """
    starts = universe.providers(root) if universe.is_virtual(root) else [root]
    users: dict[str, set[str]] = {start: set() for start in starts}
    waiting, detours = deque(starts), 0
    while waiting:
        name = waiting.popleft()
        detours += name not in usual and not universe.is_virtual(name)
        if name in usual or universe.is_virtual(name) or detours <= MOST_DETOURS:
            for other, _, see_through in _steps(universe, name, with_tools or name in starts):
                if other not in users and (see_through or with_tools):
                    waiting.append(other)
                if see_through or with_tools:
                    users.setdefault(other, set()).add(name)
    found, waiting = {goal}, deque([goal])
    while waiting:
        nearer = users.get(waiting.popleft(), set()) - found
        found |= nearer
        waiting.extend(nearer)
    shortest = [] if goal in users or with_tools else route(universe, root, goal) or []
    return found.union(step.user for step in shortest)
