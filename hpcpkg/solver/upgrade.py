"""What an upgrade asks of a solve. Its costs are in ``encode/upgrade.py``."""

from __future__ import annotations

from typing import NamedTuple

from hpcpkg.model.graph import Graph


class Upgrade(NamedTuple):
    """A request to move packages to their best versions, and to keep all else as it was."""

    names: frozenset[str] = frozenset()  # none: all that the roots link or run, but no external
    old: Graph = Graph((), {})
    held: frozenset[str] = frozenset()  # packages that keep their versions, though all others move
