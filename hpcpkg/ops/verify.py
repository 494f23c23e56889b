"""Compares installed packages with their records, and installs the damaged ones again."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from hpcpkg.base.errors import FormatError
from hpcpkg.build.inspection import inspect_prefix
from hpcpkg.fetch import MissingSources
from hpcpkg.model.graph import RUNTIME_TYPES, Graph
from hpcpkg.model.receipt import Receipt
from hpcpkg.model.spec import Spec
from hpcpkg.ops.install import InstallOptions, install_graph, plan_install
from hpcpkg.ops.workspace import Workspace
from hpcpkg.schedule.events import Observer
from hpcpkg.store import Store
from hpcpkg.store.home import MANIFEST, RECEIPT, SET_ASIDE
from hpcpkg.store.manifest import Manifest, describe_files
from hpcpkg.store.removal import graph_in_repair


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
) -> None:
    """Install again what can be mended so. If that cannot begin, everything stays as it was."""
    store, options = workspace.store, InstallOptions(explicit=False)
    graph = Graph.union(each.graph for each in damage if each.graph)
    spoilt = [
        each.graph.root_nodes[0] for each in damage if each.graph and not each.files_are_sound
    ]
    with store.pin(graph):
        moved = [store.home(node) for node in spoilt if _set_aside(store.home(node))]
        try:
            steps = plan_install(workspace, graph, options).steps
            artifacts = [artifact for step in steps for artifact in step.ingredients.artifacts]
            if missing := workspace.fetcher.fetch_all(artifacts)[1]:
                raise MissingSources(missing)
        except BaseException:
            for home in moved:
                os.replace(home / SET_ASIDE, home / RECEIPT)
            raise
        install_graph(workspace, graph, options, observer)
        for node in spoilt:
            (store.home(node) / SET_ASIDE).unlink(missing_ok=True)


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
