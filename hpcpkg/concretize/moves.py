"""Lists the packages that differ between two states of an environment."""

from __future__ import annotations

from typing import NamedTuple

from hpcpkg.concretize.differences import BUILD_DEPENDENCY, DEPENDENCY, node_differences
from hpcpkg.model.graph import Graph
from hpcpkg.model.node import Node
from hpcpkg.model.pip import distribution_of, is_pip


class Move(NamedTuple):
    """A package before and after. It is None on a side that lacks it."""

    old: Node | None
    new: Node | None

    @property
    def name(self) -> str:
        """The package's name."""
        node = self.new or self.old
        return node.name if node else ""

    @property
    def is_from_pip(self) -> bool:
        """Whether it is a package of the pip list."""
        return any(is_pip(node) for node in self if node)

    @property
    def is_same_version(self) -> bool:
        """Whether both sides have one version and commit."""
        return bool(self.old and self.new and version_of(self.old) == version_of(self.new))

    def other_changes(self) -> list[str]:
        """What changes besides the version: variants and the like, or else the dependencies."""
        if not (self.old and self.new):
            return []
        found = node_differences(self.old, self.new)
        edges = [each for each in found if each.attribute in (DEPENDENCY, BUILD_DEPENDENCY)]
        shown = ("variant", "flags", "target", "external", "working tree")
        listed = [each for each in found if each.attribute in shown and not is_pip(self.new)]
        own = [f"{each.old or 'none'} -> {each.new or 'none'}" for each in listed]
        if own or not self.is_same_version:
            return own
        if names := dict.fromkeys((each.new or each.old).partition("/")[0] for each in edges):
            return [f"for {', '.join(names)}"]
        return list(dict.fromkeys(f"new {each.attribute}" for each in found))


def version_of(node: Node) -> str:
    """A node's version, or its branch and commit."""
    if is_pip(node):
        return distribution_of(node).version_text
    return str(node.git) if node.git and node.git.ref else node.version_text


def moves_between(old: Graph, new: Graph) -> list[Move]:
    """The nodes that only one graph has, paired by name: new versions first, pip's last."""
    gone = [node for node in old.in_order() if node.hash not in new.nodes]
    come = [node for node in new.in_order() if node.hash not in old.nodes]
    moves = []
    for key in (lambda node: (node.name, node.version), lambda node: node.name):
        for node in list(come):
            if before := next((each for each in gone if key(each) == key(node)), None):
                moves.append(Move(before, node))
                gone.remove(before)
                come.remove(node)
    moves += [*(Move(None, node) for node in come), *(Move(node, None) for node in gone)]
    return sorted(moves, key=lambda move: (move.is_same_version, move.is_from_pip, move.name))
