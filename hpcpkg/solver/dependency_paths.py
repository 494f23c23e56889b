"""Paths of possible dependencies between packages, under any versions, variants and providers."""

from __future__ import annotations

from collections import deque
from collections.abc import Collection, Iterator
from typing import NamedTuple

from hpcpkg.model.graph import is_runtime
from hpcpkg.recipe.info import DependencyDecl
from hpcpkg.solver.pool import PackagePool

# Among thousands of recipes, nearly any package leads to any other by some unwanted path.
_MAX_DETOURS = 64


class Step(NamedTuple):
    """One possible dependency of ``user``."""

    user: str
    decl: DependencyDecl | None  # None from a virtual to a provider, and from a reused node


def _steps(pool: PackagePool, name: str, with_tools: bool) -> Iterator[tuple[str, Step, bool]]:
    """The possible dependencies of ``name``, each with whether it is linked or run."""
    if pool.is_virtual(name):
        yield from ((each, Step(name, None), True) for each in pool.providers(name))
        return
    package = pool[name]
    for other, decls in ({} if package.site_ban else package.dependencies).items():
        running = [decl for decl in decls if is_runtime(decl.types)]
        if running or with_tools:
            yield other, Step(name, (running or decls)[0]), bool(running)
    for candidate in package.candidates:
        for edge in candidate.node.dependencies:
            is_linked = is_runtime(edge.types)
            if is_linked or with_tools:
                for other in (edge.name, *edge.virtuals):
                    yield other, Step(name, None), is_linked


def shortest_path(pool: PackagePool, root: str, goal: str) -> list[Step] | None:
    """A shortest path by which ``root ^goal`` could be met; None if there is none."""
    starts = pool.providers(root) if pool.is_virtual(root) else [root]
    paths: dict[str, list[Step]] = {start: [] for start in starts}
    waiting = deque(starts)
    while waiting:
        name = waiting.popleft()
        for other, step, is_linked in _steps(pool, name, name in starts):
            path = [*paths[name], step]
            if other == goal:
                return path
            if pool.is_virtual(other) and goal in pool.providers(other):
                return [*path, Step(other, None)]
            if is_linked and other not in paths:
                paths[other] = path
                waiting.append(other)
    return None


def packages_between(
    pool: PackagePool, root: str, goal: str, with_tools: bool, usual: Collection[str]
) -> set[str]:
    """The packages on the possible paths from ``root`` to ``goal``.

    Besides a shortest path, only the ``usual`` packages and the nearest others are considered.
    """
    starts = pool.providers(root) if pool.is_virtual(root) else [root]
    users: dict[str, set[str]] = {start: set() for start in starts}
    waiting, detours = deque(starts), 0
    while waiting:
        name = waiting.popleft()
        detours += name not in usual and not pool.is_virtual(name)
        if name in usual or pool.is_virtual(name) or detours <= _MAX_DETOURS:
            for other, _, is_linked in _steps(pool, name, with_tools or name in starts):
                if is_linked or with_tools:
                    if other not in users:
                        waiting.append(other)
                    users.setdefault(other, set()).add(name)
    found, waiting = {goal}, deque([goal])
    while waiting:
        nearer = users.get(waiting.popleft(), set()) - found
        found |= nearer
        waiting.extend(nearer)
    shortest = [] if goal in users or with_tools else shortest_path(pool, root, goal) or []
    return found.union(step.user for step in shortest)
