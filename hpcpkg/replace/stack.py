"""Selects the packages that `replace` works on, and OLD among them."""

from __future__ import annotations

from hpcpkg.build.develop.changes import affected_by_develop
from hpcpkg.model.concrete import Concrete, matching_nodes
from hpcpkg.model.graph import Graph
from hpcpkg.model.node import Node
from hpcpkg.model.pip import is_pip
from hpcpkg.model.spec import Spec
from hpcpkg.relink.lineage import needed_nodes
from hpcpkg.store.errors import AmbiguousSpec
from hpcpkg.store.needs import is_needed
from hpcpkg.workspace import Workspace


def stack_of(workspace: Workspace, cause: str) -> Graph:
    """What the environment locks; without one, a graph with each install as a root.

    Pip packages and builds from working trees are left to their environments. What is replaced
    already is left out, unless for the same ``cause``: that run may have been killed.
    """
    if workspace.environment:
        return workspace.environment.graph
    store = workspace.store
    whole = Graph.union(receipt.graph for receipt in store.all())
    developed = {node.hash for node in affected_by_develop(whole)}

    def is_current(node: Node) -> bool:
        record = store.replacements.of(node)
        return record is None or record.cause == cause

    nodes = (n for n in whole.root_nodes if not (n.hash in developed or is_pip(n)))
    return whole.below(*filter(is_current, nodes))


def find_old(workspace: Workspace, old: Spec, new: Spec) -> Concrete:
    """The one package that ``old`` names, in the environment or else in the store.

    Of several, those that ``new`` names too are passed over, and then those already replaced.
    """
    store, found = workspace.store, []
    if workspace.environment:
        graph = workspace.environment.graph
        used = {node.hash for node in needed_nodes(graph)}
        found = [Concrete(graph, node) for node in matching_nodes(graph, old) if node.hash in used]
    installed = [receipt.spec for receipt in store.matching(old)]
    for choices in (found, installed):
        if others := [each for each in choices if not each.matches(new)]:
            found = others
            break
    found = found or installed
    found = [each for each in found if not store.replacements.of(each.node)] or found
    if len(found) > 1:
        raise AmbiguousSpec(old, [r for each in found if (r := store.receipt(each.node))])
    if not found:
        raise store.not_installed(old)
    return found[0]


def users_of(stack: Graph, old: Node) -> list[Node]:
    """The nodes that ``stack`` needs and that need ``old`` at run time, dependencies first."""
    reached, users = {old.hash}, []
    for node in reversed(needed_nodes(stack)):
        edges = (edge for edge in node.dependencies if edge.hash in reached)
        if any(is_needed(edge, stack.nodes[edge.hash]) for edge in edges):
            reached.add(node.hash)
            users.append(node)
    return users
