"""Chooses among conflicting builds in a view, so that no program runs with a wrong one."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from hpcpkg.environments.trees.merging import Member
from hpcpkg.model.graph import Graph
from hpcpkg.model.node import Node
from hpcpkg.shell.clashes import identity_of, shared_dependencies

_ADVICE = "give each its own place with `select`, `group` or `projections`"


def compatible_members(
    selected: Mapping[str, Member], graph: Graph, link: Sequence[str]
) -> tuple[list[Member], list[str]]:
    """Those of ``selected`` that can share a view, in their order, and why the others cannot.

    A slot goes to a root, then to what a root runs, then to what is reached through ``link``.
    A root that would run another build than its own is left out, with all that only it needs.
    """
    slots, left_out = _Slots(selected), []
    roots = graph.root_nodes
    wanted = [key for node_hash in selected for key in slots.keys(node_hash)]
    if len(set(wanted)) == len(wanted):
        return list(selected.values()), []
    for root in roots:
        slots.take(root, selected[root.hash].folder if root.hash in selected else "")
    staying = []
    for root in roots:
        member = selected.get(root.hash)
        needs = [root, *(node for _, node in shared_dependencies(member.receipt))] if member else []
        folder = member.folder if member else ""
        if lost := next((node for node in needs if slots.conflict(node, folder)), None):
            needed = f", without which {root.label} is left out" if lost is not root else ""
            left_out.append(f"{slots.conflict(lost, folder)} hides {lost.label}{needed}; {_ADVICE}")
            slots.release(root)
            continue
        staying.append(root)
        for node in needs:
            slots.take(node, folder)
    shown, unified = set(), {node.hash for node in graph.unified()}
    for node in sorted(graph.closure(staying, link), key=lambda node: node.hash not in unified):
        if node.external and slots.holds(node):
            shown.add(node.hash)
            continue
        slots.take(node)
        if not (conflict := slots.conflict(node)):
            shown.add(node.hash)
        elif node.hash in unified:  # a compiler finds its own libraries by RPATH
            left_out.append(f"{conflict} hides {node.label}; {_ADVICE}")
    return [member for key, member in selected.items() if key in shown], left_out


class _Slots:
    """Which node has each name in each folder of a view. Every MPI also takes the name mpi.

    An external has no files in a view, so its slot is in the folder of the root that needs it.
    """

    def __init__(self, selected: Mapping[str, Member]) -> None:
        self._selected = selected
        self._holders: dict[tuple[str, str], Node] = {}

    def keys(self, node_hash: str, root_folder: str = "") -> list[tuple[str, str]]:
        if (member := self._selected.get(node_hash)) is None:
            return []
        node = member.receipt.node
        names = [node.name, "mpi"] if "mpi" in node.provides else [node.name]
        return [(root_folder if node.external else member.folder, name) for name in names]

    def holds(self, node: Node) -> bool:
        return node.hash in (each.hash for each in self._holders.values())

    def conflict(self, node: Node, root_folder: str = "") -> str:
        """The label of another build that has a slot of ``node``; empty if none has."""
        holders = (self._holders.get(key, node) for key in self.keys(node.hash, root_folder))
        return next((each.label for each in holders if identity_of(each) != identity_of(node)), "")

    def take(self, node: Node, root_folder: str = "") -> None:
        if not self.conflict(node, root_folder):
            self._holders.update(dict.fromkeys(self.keys(node.hash, root_folder), node))

    def release(self, node: Node) -> None:
        self._holders = {key: each for key, each in self._holders.items() if each != node}
