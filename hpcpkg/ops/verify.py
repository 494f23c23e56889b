"""`hpcpkg verify`: compares installed packages with their manifests, and repairs them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from typing import NamedTuple

from hpcpkg.base.errors import FormatError, HpcpkgError
from hpcpkg.base.ownership import is_bytecode, kept_message
from hpcpkg.build.inspection.prefix import fatal_findings, inspect_prefix
from hpcpkg.fetch import MissingSources
from hpcpkg.fetch.retriever import Retriever
from hpcpkg.install.installer import install_graph, plan_install
from hpcpkg.install.options import InstallOptions
from hpcpkg.install.rebuilding import replaceable
from hpcpkg.model.graph import RUNTIME_TYPES, Graph
from hpcpkg.model.receipt import Receipt
from hpcpkg.model.spec import Spec
from hpcpkg.recipe.selection import OldHash, RecipeChanged
from hpcpkg.schedule.events import Observer
from hpcpkg.store import Store
from hpcpkg.store.home import MANIFEST
from hpcpkg.store.manifest import Manifest, describe_files, record_added
from hpcpkg.store.removal import graph_in_repair
from hpcpkg.workspace import Workspace

_OPTIONS = InstallOptions(explicit=False)


class Damage(NamedTuple):
    """What is wrong with one package."""

    label: str
    faults: list[str]
    graph: Graph | None = None  # what to install again; None if that would not repair it
    files_are_intact: bool = False  # then only what it needs has to be installed
    upstream: bool = False  # then it is not this user's to repair
    added: Sequence[str] = ()  # files that are not in the manifest


def verify(workspace: Workspace, specs: Sequence[Spec] = ()) -> list[Damage]:
    """The damage in what ``specs`` match and all that it links or runs; with none, in the store.

    Of an upstream store, only what is named or needed is looked at.
    """
    store = workspace.store
    store.reader.drop_index()
    chosen = store.all_matching(specs) if specs else store.own.all()
    graph = Graph.union(receipt.graph for receipt in chosen)
    receipts = {n.hash: r for n in graph.nodes.values() if (r := store.receipt(n))}
    damage = []
    for node in graph.closure(graph.root_nodes, RUNTIME_TYPES):
        found = node.hash in receipts and _examine(workspace, receipts[node.hash], receipts)
        # A package that was uninstalled meanwhile is not damaged.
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
    """Reinstall the damaged packages, and return the errors of repairs that could not begin.

    Such a package stays as it was, and so do the damaged ones that would be built on it. So does
    one whose build fails. Files that users added stay in any case.
    """
    wanted = [(each.graph, each) for each in damage if each.graph]
    wanted.sort(key=lambda pair: len(pair[0].nodes))  # dependencies first
    ready: list[Graph] = []
    obstacles: dict[str, HpcpkgError] = {}
    with workspace.store.pin(Graph.union(graph for graph, _ in wanted)), ExitStack() as stack:
        for graph, each in wanted:
            if obstacles.keys().isdisjoint(graph.nodes):
                try:
                    stack.push(_prepare_repair(workspace, graph, each))
                    ready.append(graph)
                except HpcpkgError as error:
                    obstacles[graph.roots[0]] = error
        install_graph(workspace, Graph.union(ready), _OPTIONS, observer)
    return list(obstacles.values())


def _prepare_repair(workspace: Workspace, graph: Graph, damage: Damage) -> ExitStack:
    """Set the package aside and fetch its sources. Closing the result ends the repair."""
    node = graph.root_nodes[0]
    with ExitStack() as stack:
        if not damage.files_are_intact:
            stack.enter_context(replaceable(workspace, node))
        elif damage.added:
            record_added(workspace.store.home(node), damage.added)
            workspace.reporter.warn(kept_message([*damage.added], workspace.store.home(node)))
        try:
            steps = plan_install(workspace, graph, _OPTIONS).steps
        except RecipeChanged as error:
            if isinstance(error, OldHash):
                raise
            hint = "a repair keeps the hash, and so needs the recipe as it was"
            raise error.replace(hint=hint) from None
        artifacts = [artifact for step in steps for artifact in step.sources.artifacts]
        if missing := Retriever(workspace.sources).fetch_all(artifacts)[1]:
            raise MissingSources(missing)
        return stack.pop_all()


def _examine(workspace: Workspace, receipt: Receipt, receipts: dict[str, Receipt]) -> Damage:
    node, graph = receipt.node, receipt.graph
    if node.external:
        fault = f"the external's folder {receipt.prefix} is gone"
        return Damage(node.label, [] if receipt.prefix.is_dir() else [fault])
    if workspace.store.is_moved(receipt):
        return Damage(node.label, [f"was installed in {receipt.prefix}, and is moved"], graph)
    changes, added = _changes(receipt)
    missing = [each for each in graph.children(node, RUNTIME_TYPES) if each.hash not in receipts]
    faults = [*changes, *(f"{name} was added" for name in added)]
    faults += [f"needs {each.label}, which is not installed" for each in missing]
    if not missing:
        host_libraries = workspace.config.settings.build.host_libraries
        faults += fatal_findings(inspect_prefix(receipt, receipts, host_libraries), receipt)
    return Damage(node.label, faults, graph, files_are_intact=not changes, added=added)


def _changes(receipt: Receipt) -> tuple[list[str], list[str]]:
    """The differences from a prefix's manifest that need a rebuild, and the added files."""
    try:
        manifest, actual = Manifest.read(receipt.prefix / MANIFEST), describe_files(receipt.prefix)
    except (FormatError, OSError) as error:
        return [str(error)], []
    lost = manifest.lost_upstream()
    changes = [
        f"was built against {prefix}, of an upstream store, which is gone" for prefix in lost
    ]
    for name, then in sorted(manifest.files.items()):
        now = actual.get(name)
        if then == now or is_bytecode(name):
            continue
        if now is None:
            changes.append(f"{name} is missing")
        elif {**then, "mode": 0} == {**now, "mode": 0}:
            changes.append(f"{name} has the mode {now['mode']:o}, and had {then['mode']:o}")
        else:
            changes.append(f"{name} has changed")
    kept = tuple(f"{name}/" for name in manifest.added)
    new = (name for name in actual if name not in manifest.files and not is_bytecode(name))
    return changes, [name for name in new if not f"{name}/".startswith(kept)]


def _without_receipt(store: Store, known: Graph) -> Iterator[Damage]:
    """The packages whose receipt is damaged, or was set aside by a repair that did not finish."""
    for home in store.homes():
        if home in store.unreadable:
            node = known.nodes.get(home.hash)
            yield Damage(home.label, [store.unreadable[home].cause], node and known.below(node))
        elif graph := graph_in_repair(store, home):
            yield Damage(home.label, ["its repair has not finished"], graph)
