"""Compares installed packages with their records, and installs the damaged ones again."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from hpcpkg.base.errors import FormatError, HpcpkgError
from hpcpkg.build.inspection import inspect_prefix
from hpcpkg.fetch import MissingSources
from hpcpkg.model.graph import RUNTIME_TYPES, Graph
from hpcpkg.model.receipt import Receipt
from hpcpkg.model.spec import Spec
from hpcpkg.ops.install import InstallOptions, install_graph, plan_install
from hpcpkg.ops.workspace import Workspace
from hpcpkg.recipe.selection import RecipeChanged
from hpcpkg.schedule.events import Observer
from hpcpkg.store import Store
from hpcpkg.store.home import MANIFEST, RECEIPT, SET_ASIDE
from hpcpkg.store.manifest import Manifest, describe_files
from hpcpkg.store.removal import graph_in_repair

_OPTIONS = InstallOptions(explicit=False)


class Damage(NamedTuple):
    """What is wrong with one package."""

    label: str
    faults: list[str]
    graph: Graph | None = None  # what to install again; None if that would not mend it
    files_are_sound: bool = False  # then only what it needs has to be installed
    upstream: bool = False  # then it is not this user's to mend


def verify(workspace: Workspace, specs: Sequence[Spec] = ()) -> list[Damage]:
    """The damage in what ``specs`` match and all that it links or runs; with none, in the store.

    Of an upstream store, only what is named or needed is looked at.
    """
    store = workspace.store
    chosen = store.all_matching(specs) if specs else store.own.all()
    graph = Graph.union(receipt.graph for receipt in chosen)
    receipts = {n.hash: r for n in graph.nodes.values() if (r := store.receipt(n))}
    damage = []
    for node in graph.closure(graph.root_nodes, RUNTIME_TYPES):
        found = node.hash in receipts and _examine(workspace, receipts[node.hash], receipts)
        # An uninstall beside this run is no damage.
        if found and found.faults and store.receipt(node):
            if upstream := store.upstream_of(node):
                found = Damage(node.label, [f"is in {upstream}", *found.faults], upstream=True)
            damage.append(found)
    if not specs:
        damage += _without_receipt(store.own, graph)
    return damage


def repair(
    workspace: Workspace, damage: Sequence[Damage], observer: Observer | None = None
) -> list[HpcpkgError]:
    """Install again what can be mended so, and return why any repair could not begin.

    Such a package stays as it was, and so do the damaged ones that would be built on it.
    """
    store = workspace.store
    wanted = [(each.graph, each.files_are_sound) for each in damage if each.graph]
    wanted.sort(key=lambda pair: len(pair[0].nodes))  # dependencies first
    ready: list[Graph] = []
    obstacles: dict[str, HpcpkgError] = {}
    with store.pin(Graph.union(graph for graph, _ in wanted)):
        with ExitStack() as undo:
            for graph, files_are_sound in wanted:
                if obstacles.keys().isdisjoint(graph.nodes):
                    try:
                        undo.push(_prepare(workspace, graph, files_are_sound))
                        ready.append(graph)
                    except HpcpkgError as error:
                        obstacles[graph.roots[0]] = error
            undo.pop_all()
        install_graph(workspace, Graph.union(ready), _OPTIONS, observer)
        for graph in ready:
            (store.home(graph.root_nodes[0]) / SET_ASIDE).unlink(missing_ok=True)
    return list(obstacles.values())


def _prepare(workspace: Workspace, graph: Graph, files_are_sound: bool) -> ExitStack:
    """Get the recipes and sources of one repair in hand. The result puts the receipt back."""
    home = workspace.store.home(graph.root_nodes[0])
    with ExitStack() as undo:
        if not files_are_sound and _set_aside(home):
            undo.callback(os.replace, home / SET_ASIDE, home / RECEIPT)
        try:
            steps = plan_install(workspace, graph, _OPTIONS).steps
        except RecipeChanged as error:
            error.hint = "a repair keeps the hash, and so needs the recipe as it was"
            raise
        artifacts = [artifact for step in steps for artifact in step.ingredients.artifacts]
        if missing := workspace.fetcher.fetch_all(artifacts)[1]:
            raise MissingSources(missing)
        return undo.pop_all()


def _set_aside(home: Path) -> bool:
    if not (home / RECEIPT).exists():
        return False
    os.replace(home / RECEIPT, home / SET_ASIDE)
    return True


def _examine(workspace: Workspace, receipt: Receipt, receipts: dict[str, Receipt]) -> Damage:
    node, graph = receipt.node, receipt.graph
    if node.external:
        gone = (
            [] if receipt.prefix.is_dir() else [f"the external's folder {receipt.prefix} is gone"]
        )
        return Damage(node.label, gone)
    changes = list(_changes(receipt))
    absent = [each for each in graph.children(node, RUNTIME_TYPES) if each.hash not in receipts]
    faults = changes + [f"needs {each.label}, which is not installed" for each in absent]
    if receipt.strict_inspection and not absent:
        host_libraries = workspace.config.settings.build.host_libraries
        faults += inspect_prefix(receipt, receipts, host_libraries)
    return Damage(node.label, faults, graph, files_are_sound=not changes)


def _changes(receipt: Receipt) -> Iterator[str]:
    """What is wrong with a prefix that only building it again can mend."""
    try:
        manifest, actual = Manifest.read(receipt.prefix / MANIFEST), describe_files(receipt.prefix)
    except (FormatError, OSError) as error:
        yield str(error)
        return
    for prefix in manifest.lost_upstream():
        yield f"was built against {prefix}, of an upstream store, which is gone"
    recorded = manifest.files
    for name in sorted(recorded.keys() | actual.keys()):
        then, now = recorded.get(name), actual.get(name)
        # Python writes these whenever it can.
        if then == now or "__pycache__" in name.split("/"):
            continue
        if then is None or now is None:
            yield f"{name} {'was added' if then is None else 'is missing'}"
        elif {**then, "mode": 0} == {**now, "mode": 0}:
            yield f"{name} has the mode {now['mode']:o}, and had {then['mode']:o}"
        else:
            yield f"{name} has changed"


def _without_receipt(store: Store, known: Graph) -> Iterator[Damage]:
    """The packages whose receipt is damaged, or was set aside by a repair that did not finish."""
    for home in store.homes():
        if home in store.unreadable:
            node = known.nodes.get(home.hash)
            yield Damage(home.label, [store.unreadable[home].cause], node and known.below(node))
        elif graph := graph_in_repair(store, home):
            yield Damage(home.label, ["its repair has not finished"], graph)
