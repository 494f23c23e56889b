"""What an install will do, worked out before anything changes."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from typing import NamedTuple

from hpcpkg.model.graph import RUNTIME_TYPES, Graph
from hpcpkg.model.node import Node
from hpcpkg.recipe.catalog import Catalog
from hpcpkg.recipe.selection import Ingredients, ingredients_of
from hpcpkg.store import Store


class Step(NamedTuple):
    """One node to install."""

    node: Node
    after: frozenset[str]  # the hashes of the steps that have to finish first
    ingredients: Ingredients = Ingredients()


class Plan(NamedTuple):
    """The steps, each behind those that it waits for, and the nodes that are there already."""

    graph: Graph
    steps: tuple[Step, ...]
    present: tuple[Node, ...]

    def behind(self, hashes: Collection[str]) -> list[Step]:
        """The steps that wait, however indirectly, for any of ``hashes``."""
        blocked, steps = set(hashes), []
        for step in self.steps:
            if step.node.hash not in blocked and step.after & blocked:
                blocked.add(step.node.hash)
                steps.append(step)
        return steps

    def without(self, hashes: Collection[str]) -> Plan:
        """This plan less the steps ``hashes`` and those behind them."""
        dropped = {*hashes, *(step.node.hash for step in self.behind(hashes))}
        return self._replace(steps=tuple(s for s in self.steps if s.node.hash not in dropped))


def make_plan(graph: Graph, wanted: Iterable[Node], store: Store, catalog: Catalog) -> Plan:
    """The plan that installs ``wanted``. The tools of an installed node are not needed again."""
    installed: dict[str, bool] = {}
    pending = list(wanted)
    while pending:
        node = pending.pop()
        if node.hash not in installed:
            installed[node.hash] = store.receipt(node) is not None
            pending += _needs(graph, node, installed[node.hash])

    steps: list[Step] = []
    present: list[Node] = []
    gates: dict[str, frozenset[str]] = {}  # the steps after which a node can be used
    for node in (node for node in graph.in_order() if node.hash in installed):
        needs = _needs(graph, node, installed[node.hash])
        after = frozenset().union(*(gates[child.hash] for child in needs))
        if installed[node.hash]:
            present.append(node)
            gates[node.hash] = after
        else:
            steps.append(Step(node, after, ingredients_of(catalog, graph, node)))
            gates[node.hash] = frozenset([node.hash])
    return Plan(graph, tuple(steps), tuple(present))


def _needs(graph: Graph, node: Node, is_installed: bool) -> list[Node]:
    return graph.children(node, RUNTIME_TYPES) if is_installed else graph.children(node)
