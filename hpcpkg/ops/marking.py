"""`hpcpkg mark`: changes whether installs count as explicit, and their modules with it."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.environments.registry import record_roots
from hpcpkg.environments.spec_lookup import installed_matching
from hpcpkg.environments.views import prefixes_in_view
from hpcpkg.model.graph import Graph
from hpcpkg.model.receipt import Receipt
from hpcpkg.model.spec import Spec
from hpcpkg.modules.refresh import enabled_trees, warn_of_failures
from hpcpkg.modules.writing import ModuleWriter
from hpcpkg.store import Home
from hpcpkg.store.errors import AmbiguousSpec
from hpcpkg.store.explicit import ExplicitInstalls, mark_implicit
from hpcpkg.store.removal import may_remove
from hpcpkg.workspace import Workspace


def installs_to_mark(
    workspace: Workspace, specs: Sequence[Spec], every_match: bool
) -> list[Receipt]:
    """The installs that ``specs`` name, which this user must be able to change; with none, all."""
    store, chosen = workspace.store, {}
    for spec in specs or [Spec()]:
        found = installed_matching(workspace, [spec] if specs else [])
        own = [each for each in found if not store.upstream_of(each.node)]
        if specs and not own:
            node = found[0].node
            raise HpcpkgError(f"{node.label} is in {store.upstream_of(node)}, which is read-only")
        if len(own) > 1 and not every_match:
            raise AmbiguousSpec(spec, own, ", or pass --all")
        chosen.update({each.node.hash: each for each in own})
    for node in (each.node for each in chosen.values()):
        if not may_remove(store, Home.of(node)):
            raise HpcpkgError(f"cannot mark {node.label}: only the owner may change it")
    return list(chosen.values())


def mark(workspace: Workspace, receipts: Sequence[Receipt], explicit: bool) -> list[Receipt]:
    """Mark ``receipts`` as explicit or implicit, and return those for which that is a change."""
    store = workspace.store
    if workspace.environment:
        record_roots(workspace)
    views = partial(prefixes_in_view, workspace) if workspace.environment else None
    # Opening the trees reads the settings, so a fault in those changes nothing.
    trees = [tree for tree in enabled_trees(workspace, views) if tree.depends_on_use]
    with store.pin(Graph.union(each.graph for each in receipts)):
        present = [each for each in receipts if store.receipt(each.node)]
        before = ExplicitInstalls(store)
        changed = [each for each in present if (each.node in before) != explicit]
        for receipt in present if explicit else changed:
            if explicit:
                store.mark_explicit(receipt.node)
            else:
                mark_implicit(store, receipt.node)
        for tree in trees:
            writer = ModuleWriter(tree)
            for receipt in changed:
                if explicit or tree.has_file(receipt.spec):
                    warn_of_failures(workspace, receipt, [writer.write(receipt)])
            if tree.scheme.exclude_implicits:  # a new module can now be loaded by its dependents
                writer.update_dependents(each.node.hash for each in changed)
    return changed
