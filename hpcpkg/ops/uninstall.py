"""`hpcpkg uninstall` and `gc`: removes the packages that are named, or that nothing needs.

Each removal is planned twice: once to be shown, and again under the store's lock, when no
installer can begin to rely on a package.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.ownership import remove_if_empty
from hpcpkg.base.units import format_size
from hpcpkg.environments.registry import holders, holders_for_rollback
from hpcpkg.model.graph import Graph
from hpcpkg.model.spec import Spec
from hpcpkg.modules.removal import ModuleRemover, compilers_in_hierarchy
from hpcpkg.slurm.runs import holders_among_runs
from hpcpkg.store import Home, Store
from hpcpkg.store.coordination import Holder
from hpcpkg.store.errors import AmbiguousSpec
from hpcpkg.store.needs import needed_hashes
from hpcpkg.store.previous import previous_receipt
from hpcpkg.store.removal import (
    StoreEntry,
    discard,
    empty_trash,
    has_lost_receipt,
    may_remove,
    scan_store,
)
from hpcpkg.workspace import Workspace


class InUse(HpcpkgError):
    """Packages cannot be uninstalled because something needs them."""

    def __init__(self, uses: Sequence[tuple[Home, str]], hint: str) -> None:
        labels = sorted({home.label for home, _ in uses})
        super().__init__(
            f"cannot uninstall {labels[0] if len(labels) == 1 else 'packages that are in use'}",
            details=[f"{home.label} is needed by {user}" for home, user in sorted(uses)],
            hint=hint,
        )


def plan_uninstall(
    workspace: Workspace,
    specs: Sequence[Spec],
    *,
    every_match: bool = False,
    dependents: bool = False,
    force: bool = False,
) -> list[Home]:
    """What uninstalling ``specs`` removes, dependents first. ``force`` ignores environments."""
    store = workspace.store.own
    hashes = {each for spec in specs for each in _hashes_matching(workspace, spec, every_match)}
    if not hashes:
        return []
    with _locked_store(workspace, force) as (held, entries):
        if dependents:
            hashes |= {each.home.hash for each in entries if hashes & (each.needs or set())}
        return _check_removable(store, hashes, held, entries)


def uninstall(workspace: Workspace, homes: Collection[Home], *, force: bool = False) -> None:
    """Remove ``homes``: all of them or, if one is in use, none."""
    store = workspace.store.own
    with _locked_store(workspace, force) as (held, entries):
        _remove(workspace, _check_removable(store, {home.hash for home in homes}, held, entries))
    empty_trash(store, workspace.reporter.warn)


def plan_gc(workspace: Workspace, *, keep_build_dependencies: bool = False) -> list[Home]:
    """The packages that nothing needs and the abandoned builds, dependents first."""
    store = workspace.store.own
    if not store.root.is_dir():
        return []
    with _locked_store(workspace) as (held, entries):
        store.coordination.clear_dead_locks()
        for error in store.unreadable.values():
            workspace.reporter.warn(f"{error.cause}; gc keeps this package")
        for each in entries:
            if each.state == "unreadable" and each.home not in store.unreadable:
                workspace.reporter.warn(f"{each.home.label} has no receipt; gc keeps this package")
        candidates = {each.home for each in entries}
        garbage = _garbage(store, candidates, held, entries)
    if keep_build_dependencies:
        kept = store.receipts_of(candidates.difference(garbage))
        tools = {node_hash for receipt in kept for node_hash in receipt.graph.nodes}
        return [home for home in garbage if home.hash not in tools]
    return garbage


def kept_for_rollback(workspace: Workspace) -> dict[str, list[Home]]:
    """By an environment's folder, the packages that only states for `rollback` keep."""
    store, states = workspace.store.own, holders_for_rollback(workspace.store)
    if not states:
        return {}
    with _locked_store(workspace) as (held, entries):
        names = {holder.name for holder in states.values()}
        others = [holder for holder in held if holder.name not in names]
        free = _garbage(store, {each.home for each in entries}, others, entries)
    found = {
        folder: [home for home in free if home.hash in holder.hashes]
        for folder, holder in states.items()
    }
    return {folder: homes for folder, homes in sorted(found.items()) if homes}


def collect(
    workspace: Workspace, homes: Collection[Home], sizes: Mapping[str, int] | None = None
) -> list[Home]:
    """Remove those of ``homes`` that are still unneeded, and finish interrupted removals.

    Returns what it removed. ``sizes``, by hash, are for the messages.
    """
    store, removed = workspace.store.own, []
    if homes:
        with _locked_store(workspace) as (held, entries):
            _remove(workspace, removed := _garbage(store, set(homes), held, entries), sizes)
    empty_trash(store, workspace.reporter.warn)
    return removed


@contextmanager
def _locked_store(
    workspace: Workspace, force: bool = False
) -> Iterator[tuple[list[Holder], list[StoreEntry]]]:
    store = workspace.store.own

    def needs(graph: Graph) -> set[str]:
        return needed_hashes(graph) | compilers_in_hierarchy(workspace, graph)

    with store.coordination.store_lock():
        # Read pins first: an installer that ends meanwhile has written its receipts by then.
        held = [*store.coordination.live_pins(), *holders_among_runs(store, workspace.environ)]
        if not force:
            held += holders(workspace.store)
            present = {node_hash for holder in held for node_hash in holder.hashes}
            for holder in holders_for_rollback(workspace.store).values():
                held.append(holder._replace(hashes=holder.hashes - present))
        yield held, scan_store(store, needs)


def _hashes_matching(workspace: Workspace, spec: Spec, every_match: bool) -> list[str]:
    store = workspace.store.own
    found = store.matching(spec)
    if len(found) > 1 and not every_match:
        raise AmbiguousSpec(spec, found, ", or pass --all")
    hashes = [receipt.node.hash for receipt in found]
    # Without its receipt, a package is known only by its name, version and hash.
    if spec == Spec(spec.name, spec.versions, hash=spec.hash):
        unrecorded = (home for home in store.homes(spec.name) if not store.has_record(home))
        folders = {home: home.under(store.root) for home in unrecorded}
        in_repair = [
            h for h, path in folders.items() if previous_receipt(path) or has_lost_receipt(path)
        ]
        damaged = [home.hash for home in (*store.unreadable, *in_repair) if home.may_match(spec)]
        if every_match or (not hashes and len(damaged) == 1):
            hashes += damaged
    if not hashes and spec != Spec():
        _report_no_match(workspace, spec, every_match)
    return hashes


def _report_no_match(workspace: Workspace, spec: Spec, every_match: bool) -> None:
    """Raise: ``spec`` matches nothing removable. With --all, an upstream match is noted."""
    store = workspace.store
    nodes = [receipt.node for receipt in store.matching(spec)]
    if not nodes:
        raise store.not_installed(spec)
    cause = f"{nodes[0].label} is in {store.upstream_of(nodes[0])}, which is read-only"
    if not every_match:
        raise HpcpkgError(cause, hint="only those who install into that store can remove it")
    workspace.reporter.note(cause)


def _check_removable(
    store: Store, hashes: set[str], held: Sequence[Holder], entries: Sequence[StoreEntry]
) -> list[Home]:
    selected = {each.home.hash: each.home for each in entries if each.home.hash in hashes}
    uses = [
        (selected[each], holder.name) for holder in held for each in holder.hashes & set(selected)
    ]
    uses = uses or [
        (home, user) for home in selected.values() if (user := _running_build(store, home))
    ]
    if uses:
        raise InUse(uses, "try again when it is no longer needed there")
    uses = [
        (selected[needed], each.home.label)
        for each in entries
        if each.home.hash not in selected
        for needed in each.needs or ()
        if needed in selected
    ]
    if uses:
        raise InUse(uses, "pass --dependents to uninstall those too")
    if forbidden := [home.label for home in selected.values() if not may_remove(store, home)]:
        raise HpcpkgError(
            f"cannot uninstall {', '.join(forbidden)}: only the owner may change it",
            hint="ask its owner; packages:all:permissions:write lets a group share a store",
        )
    return list(selected.values())


def _garbage(
    store: Store, candidates: set[Home], held: Sequence[Holder], entries: Sequence[StoreEntry]
) -> list[Home]:
    kept = {node_hash for holder in held for node_hash in holder.hashes}
    for each in entries:
        if each.needs is None:
            raise HpcpkgError(
                f"gc cannot tell what {each.home.label} needs: its records are damaged or closed",
                hint="install it again, uninstall it, or leave gc to a user who can read them",
            )
        stays = each.explicit or each.state == "unreadable" or each.home not in candidates
        stays = stays or not may_remove(store, each.home)
        if stays or each.home.hash in kept or _running_build(store, each.home):
            kept |= {each.home.hash, *each.needs}
    return [each.home for each in entries if each.home.hash not in kept]


def _running_build(store: Store, home: Home) -> str:
    """Who holds the lock of ``home``; empty if no one does."""
    lock = store.coordination.lock(home.hash)
    if lock.try_acquire():
        lock.release()
        return ""
    return f"a running build, {lock.holder()}"


def _remove(
    workspace: Workspace, homes: Sequence[Home], sizes: Mapping[str, int] | None = None
) -> None:
    store, modules = workspace.store.own, ModuleRemover(workspace)
    for home in homes:
        lock = store.coordination.lock(home.hash)
        if not lock.try_acquire():
            raise InUse([(home, lock.holder())], "try again when that has ended")
        try:
            modules.remove(home)
            discard(store, home, workspace.reporter.warn)
        finally:
            lock.release()
        size = f" ({format_size(sizes[home.hash])})" if sizes else ""
        workspace.reporter.note(f"removed {home.label}{size}")
    # An installer may be about to make a home in a folder that is empty now.
    if not store.coordination.live_pins():
        for name in {home.name for home in homes}:
            remove_if_empty(store.root / name)
