"""What an upgrade asks of a solve. Its costs are in ``encode/upgrade.py``."""

from __future__ import annotations

from typing import NamedTuple

from hpcpkg.model.graph import Graph


class Upgrade(NamedTuple):
    """A request to move packages to their best versions, and to keep all else as it was."""

    names: frozenset[str] = frozenset()  # none: all that the roots link or run, but no external
    old: Graph = Graph((), {})
    held: frozenset[str] = frozenset()  # packages that keep their versions, though all others move

    def moves(self, name: str) -> bool:
        """Whether the package ``name`` is to move, as a named package or as a root."""
        is_root = any(node.name == name for node in self.old.root_nodes)
        return name in self.names if self.names else is_root and name not in self.held

    def of_only(self, name: str) -> Upgrade:
        """This upgrade for a graph whose only root is the package ``name``."""
        return self._replace(
            old=self.old.below(*(node for node in self.old.nodes.values() if node.name == name))
        )
