"""Installs the successors of a plan, and moves the marks, modules and lockfile over to them.

Nothing moves until all are installed, and each step can be repeated: a second run finishes the
work of one that was killed.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping

from hpcpkg.base.errors import Command
from hpcpkg.base.ownership import remove_record
from hpcpkg.environment_files.lockfile import Lockfile
from hpcpkg.environments.changes.upgrading import switch_lockfile
from hpcpkg.environments.registry import HOLDER, holders
from hpcpkg.environments.views import check_views
from hpcpkg.fetch.retriever import Retriever
from hpcpkg.install.installer import install_graph
from hpcpkg.install.options import InstallOptions
from hpcpkg.model.concrete import Concrete
from hpcpkg.model.graph import Graph
from hpcpkg.model.node import Node
from hpcpkg.modules.refresh import write_modules
from hpcpkg.relink.lineage import needed_nodes
from hpcpkg.replace.planning import ReplacePlan
from hpcpkg.schedule.events import Observer
from hpcpkg.store.explicit import ExplicitInstalls, mark_implicit
from hpcpkg.store.home import EXPLICIT, IMPLICIT
from hpcpkg.store.needs import needed_hashes
from hpcpkg.store.replacements import Replacement
from hpcpkg.workspace import Workspace


def install_quietly(
    workspace: Workspace,
    graph: Graph,
    options: InstallOptions,
    observer: Observer,
    retriever: Retriever,
) -> None:
    """Install ``graph`` with no mark and no module, whose names the old installs may still have."""
    options = options._replace(explicit=False, modules=False)
    install_graph(workspace, graph, options, observer, retriever=retriever)


def carry_out(
    workspace: Workspace,
    plan: ReplacePlan,
    options: InstallOptions,
    observer: Observer,
    retriever: Retriever,
    again: Command,
) -> None:
    """Install the successors, and switch to them. ``again`` is the command that asked for it."""
    environment = workspace.environment
    old = environment.lockfile if environment else None
    new = old and _with_successors(old, plan)
    if environment:
        check_views(workspace)
    with workspace.store.pin(plan.after):
        install_quietly(workspace, plan.after, options, observer, retriever)
        _move_marks(workspace, plan)
        if old and new:
            switch_lockfile(workspace, old, new, again)
        _move_modules(workspace, plan)


def other_environments(workspace: Workspace, plan: ReplacePlan) -> dict[str, frozenset[str]]:
    """By folder, the hashes that each environment but the active one keeps of the replaced."""
    replaced = {each.old.hash for each in plan.successors if not each.old.external}
    own = str(workspace.environment.folder) if workspace.environment else ""
    held = {
        h.name.removeprefix(f"{HOLDER} "): h.hashes & replaced for h in holders(workspace.store)
    }
    return {folder: hashes for folder, hashes in sorted(held.items()) if hashes and folder != own}


def unmet_roots(lockfile: Lockfile) -> list[str]:
    """The specs of the manifest that their locked roots do not match."""
    nodes = (Concrete(lockfile.graph, lockfile.graph.nodes[root.hash]) for root in lockfile.roots)
    return [
        str(root.spec) for root, node in zip(lockfile.roots, nodes) if not node.matches(root.spec)
    ]


def _with_successors(lockfile: Lockfile, plan: ReplacePlan) -> Lockfile:
    moved: Mapping[str, str] = {each.old.hash: each.new.hash for each in plan.successors}
    roots = tuple(root._replace(hash=moved.get(root.hash, root.hash)) for root in lockfile.roots)
    pins = tuple(pin._replace(hash=moved.get(pin.hash, pin.hash)) for pin in lockfile.pip.packages)
    graph = Graph.union([lockfile.graph, plan.after])
    pip = lockfile.pip._replace(packages=pins)
    return lockfile._replace(roots=roots, graph=graph, pip=pip).trimmed()


def _move_marks(workspace: Workspace, plan: ReplacePlan) -> None:
    store, kept = workspace.store, _used_elsewhere(workspace, plan)
    for node in needed_nodes(plan.after):
        store.replacements.forget(node)
    # Outside an environment, the copy of another one's root has no lockfile to keep it from gc.
    explicit = ExplicitInstalls(store, set() if workspace.environment else None)
    for old, new, _ in plan.successors:
        if old in explicit:
            store.mark_explicit(new)
        elif (store.folder_of(old) / IMPLICIT).exists() and not (
            store.is_explicit(new) or store.upstream_of(new)
        ):
            mark_implicit(store, new)
        # The site's configuration, and no record, says whether an external is in use.
        if not (old.external or old.hash in kept):
            with store.sharing():
                store.replacements.add(old, Replacement(new.name, new.hash, plan.cause))
            _unmark(workspace, old)


def _unmark(workspace: Workspace, node: Node) -> None:
    try:
        remove_record(workspace.store.home(node) / EXPLICIT)
    except PermissionError:
        workspace.reporter.warn(f"{node.label} stays explicit: only its owner may change that")


def _used_elsewhere(workspace: Workspace, plan: ReplacePlan) -> Collection[str]:
    """With an environment, the hashes that other environments and explicit installs still need."""
    if not workspace.environment:
        return ()
    store, moved = workspace.store, {each.old.hash for each in plan.successors}
    others = (r for r in store.all() if r.node.hash not in moved and store.is_explicit(r.node))
    graph = Graph.union(each.graph for each in others if not store.replacements.of(each.node))
    return needed_hashes(graph).union(*other_environments(workspace, plan).values())


def _move_modules(workspace: Workspace, plan: ReplacePlan) -> None:
    store = workspace.store
    records = ((each.node, store.replacements.of(each.node)) for each in store.all())
    # A replaced install gets no module, so writing its modules removes them.
    replaced = [node for node, record in records if record and record.cause == plan.cause]
    # A run that was killed may have changed the lockfile already, so that the plan lacks some.
    graph = workspace.environment.graph if workspace.environment else plan.after
    for node in (*replaced, *reversed(needed_nodes(graph))):
        if receipt := store.receipt(node):
            write_modules(workspace, receipt)
