"""Writes the module files of installed packages again, removes them, and finds them."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

from hpcpkg.base.errors import Command, HpcpkgError
from hpcpkg.base.suggest import NEAR_MISS, did_you_mean, nearest
from hpcpkg.config.modules.sets import DEFAULT_SET
from hpcpkg.model.receipt import Receipt
from hpcpkg.modules.files import remove_file
from hpcpkg.modules.names import module_name
from hpcpkg.modules.removal import site_sets
from hpcpkg.modules.templates import BrokenTemplate
from hpcpkg.modules.tree import ModuleLocation, ModuleTree, ViewPrefixes, owner_id
from hpcpkg.modules.tree_records import recorded_trees
from hpcpkg.modules.writing import ModuleWriter, NameClash
from hpcpkg.store import Home
from hpcpkg.workspace import Workspace


def enabled_trees(workspace: Workspace, views: ViewPrefixes | None = None) -> list[ModuleTree]:
    """The trees that installs write. Those that use an environment's view need ``views``."""
    sets = workspace.config.modules.sets.values()
    ready = (each for each in sets if views or not (each.use_view and workspace.environment))
    return [ModuleTree(workspace, kind, each, views) for each in ready for kind in each.enable]


def check_modules(workspace: Workspace, views: ViewPrefixes | None = None) -> None:
    """Raise if the settings or the templates of the trees that installs write are faulty."""
    for tree in enabled_trees(workspace, views):
        tree.templates.check(tree.scheme.rules)


def find_module(tree: ModuleTree, receipt: Receipt) -> ModuleLocation:
    """Where the module of an installed package is."""
    node, location, own_set = receipt.node, tree.location(receipt), tree.module_set.name
    cause = f"{node.label} has no {tree.kind} module file"
    if location is None:
        raise HpcpkgError(f"{cause}: it is excluded", command=Command("config", "blame", "modules"))
    if tree.owner_of(location.path) not in ("", owner_id(node)):
        words = ("module", tree.kind, *(() if own_set == DEFAULT_SET else ("-n", own_set)))
        refresh = Command(*words, "refresh", specs=[f"{node.name}/{node.short_hash}"])
        raise HpcpkgError(cause, command=refresh)
    return location


def write_modules(workspace: Workspace, receipt: Receipt) -> bool:
    """Write or update a package's module files, in every tree that is enabled.

    If one cannot be written, warn and return False, since the package is still installed.
    """
    with workspace.store.snapshot():
        failures = [ModuleWriter(tree).write(receipt) for tree in enabled_trees(workspace)]
    return warn_of_failures(workspace, receipt, failures)


def warn_of_failures(
    workspace: Workspace, receipt: Receipt, failures: Iterable[HpcpkgError | None]
) -> bool:
    """Warn once of each reason why a package's modules were not written; True if there is none."""
    errors = list(filter(None, failures))
    hinted = (NameClash, BrokenTemplate)
    reasons = (
        f"{e.cause}; {e.hint}" if isinstance(e, hinted) and e.hint else e.cause for e in errors
    )
    for reason in dict.fromkeys(reasons):
        workspace.reporter.warn(f"{receipt.node.label} gets no module file: {reason}")
    return not errors


def refresh_modules(
    tree: ModuleTree, chosen: Sequence[Receipt] | None = None, *, delete_tree: bool = False
) -> list[bool]:
    """Write the modules of the ``chosen`` packages, and return whether each succeeded.

    With none chosen, write those of all packages, and remove stale files. ``delete_tree`` also
    removes the files of the packages that are not chosen, and decides anew who gets each name. In
    an environment, only its own packages and files count.
    """
    workspace, store, writer = tree.workspace, tree.store, ModuleWriter(tree)
    tree.templates.check(tree.scheme.rules)
    # Files are listed before packages, so that one written meanwhile is not taken for stale.
    present = tree.owners() if chosen is None or delete_tree else {}
    installed = _installed(workspace)
    if workspace.environment and not (delete_tree and _is_environments_own(tree)):
        owners = {owner_id(receipt.node) for receipt in installed}
        present = {path: owner for path, owner in present.items() if owner in owners}
    receipts = sorted(installed if chosen is None else chosen, key=lambda each: _rank(tree, each))
    # The packages of an unavailable upstream store may return.
    is_complete = not any(upstream.fault for upstream in store.upstreams)
    stale = _stale_files(tree, receipts, present, delete_tree) if is_complete else []
    for path in stale:
        remove_file(tree, path)
    wanted = [
        receipt for receipt in receipts if tree.location(receipt) or tree.has_file(receipt.spec)
    ]
    with store.snapshot():
        failures = [(receipt, writer.write(receipt)) for receipt in wanted]
        # Files of other packages may have named those that are gone.
        if stale and (workspace.environment or chosen is not None):
            writer.update_dependents(present[path].partition("/")[2] for path in stale)
    _warn_of_misspelt_names(tree, installed)
    return [
        warn_of_failures(workspace, receipt, [failure])
        for receipt, failure in failures
        if tree.location(receipt)
    ]


def files_of(tree: ModuleTree, receipts: Iterable[Receipt]) -> dict[Path, str]:
    """The files that packages have in ``tree``, under any name, each with its owner."""
    owners = {owner_id(receipt.node) for receipt in receipts}
    return {path: owner for path, owner in tree.owners().items() if owner in owners}


def remove_modules(tree: ModuleTree, files: Mapping[Path, str]) -> None:
    """Remove ``files``. The modules that loaded them then set up their packages themselves."""
    for path in files:
        remove_file(tree, path)
    with tree.store.snapshot():
        ModuleWriter(tree).update_dependents(owner.partition("/")[2] for owner in files.values())


def _installed(workspace: Workspace) -> list[Receipt]:
    """All installed packages; in an environment, those that it locks."""
    if not workspace.environment:
        return workspace.store.all()
    lockfile = workspace.environment.lockfile
    nodes = lockfile.graph.nodes.values() if lockfile else ()
    return workspace.store.receipts_of(map(Home.of, nodes))


def _rank(tree: ModuleTree, receipt: Receipt) -> tuple[bool, bool]:
    """Of two packages that want the same name, a default gets it first, then an explicit one."""
    return tree.default_rank(receipt.spec) is None, receipt.node not in tree.explicit


def _is_environments_own(tree: ModuleTree) -> bool:
    """Whether only the active environment writes its set's files into the folder of ``tree``."""
    workspace, name = tree.workspace, tree.module_set.name
    folder = str(workspace.require_environment().folder)
    roots = [each.roots[tree.kind] for each in site_sets(workspace) if each.name == name]
    for record in recorded_trees(tree.store):
        if (record.module_set, record.kind) == (name, tree.kind) and record.environment != folder:
            roots.append(Path(record.root))
    return not any(root.resolve().is_relative_to(tree.root.resolve()) for root in roots)


def _stale_files(
    tree: ModuleTree, receipts: Sequence[Receipt], present: dict[Path, str], delete_tree: bool
) -> list[Path]:
    """Those of the ``present`` files that none of ``receipts`` should have."""
    if not present:
        return []
    wanted: set[tuple[Path | None, str]] = set()
    for receipt in receipts:
        location = tree.location(receipt)
        if location and not (delete_tree and (location.path, "") in wanted):
            wanted |= {(location.path, owner_id(receipt.node)), (location.path, "")}
            if tree.default_rank(receipt.spec) is not None:
                wanted.add((location.default_file, owner_id(receipt.node)))
    # A package that is being repaired, or whose receipt is damaged, keeps its files.
    unknown = set(tree.store.homes()) - {Home.of(receipt.node) for receipt in tree.store.all()}
    wanted |= {(tree.file(module_name(home)), "") for home in unknown}
    kept = set(map(owner_id, unknown))
    return [p for p, owner in present.items() if (p, owner) not in wanted and owner not in kept]


def _warn_of_misspelt_names(tree: ModuleTree, installed: Collection[Receipt]) -> None:
    """Warn of each layer that has no provider, and each rule for a near miss of a package."""
    hierarchy = tree.scheme.hierarchy
    known = {name for each in installed for name in (each.node.name, *each.node.provides)}
    for name in set(hierarchy.virtuals if hierarchy else ()) - known - {"mpi"}:
        hint = did_you_mean(name, known)
        cause = f"the hierarchy has the layer {name}, which nothing installed provides"
        tree.warn(f"{cause}; {hint}" if hint else cause)
    for rule in (rule for rule in tree.scheme.rules if rule.when.name not in {"", *known}):
        name = rule.when.name
        meant = nearest(name, {"all", *known}, limit=1, cutoff=NEAR_MISS)
        if (
            meant
            and name not in (catalog := tree.workspace.catalog)
            and name not in catalog.providers
        ):
            tree.warn(f"{rule.origin}: there is no package {name}; did you mean {meant[0]}?")
