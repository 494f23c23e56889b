"""Updates module files when an environment's roots or views have changed."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from hpcpkg.modules.ledger import ModuleLedger
from hpcpkg.modules.refresh import enabled_trees, warn_of_failures
from hpcpkg.modules.tree import ViewPrefixes
from hpcpkg.modules.writing import ModuleWriter
from hpcpkg.store.explicit import recorded_hashes
from hpcpkg.workspace import Workspace


@contextmanager
def updating_modules(workspace: Workspace, views: ViewPrefixes) -> Iterator[None]:
    """Update the active environment's modules, after a block that records its present roots.

    An install has written them already. This is for what it could not yet know: which packages
    are explicit, who gets a name that two builds want, and where the views show each package.
    """
    with releasing_roots(workspace, views):
        yield
    graph, store = workspace.require_environment().graph, workspace.store
    trees = enabled_trees(workspace, views)
    if any(tree.depends_on_use for tree in trees):
        ledger = ModuleLedger(workspace, trees)
        with _warning_of_errors(workspace), store.snapshot():
            for receipt in filter(None, map(store.receipt, graph.in_order())):
                ledger.update(receipt)
        ledger.save()


@contextmanager
def releasing_roots(workspace: Workspace, views: ViewPrefixes | None = None) -> Iterator[None]:
    """Hide or remove the modules of the packages that stop being roots during the block."""
    store = workspace.store
    before = recorded_hashes(store, "roots")
    yield
    released = before - recorded_hashes(store, "roots")
    trees = [t for t in enabled_trees(workspace, views) if t.minds_implicits] if released else []
    if trees:
        receipts = store.receipts_of(home for home in store.homes() if home.hash in released)
        with _warning_of_errors(workspace):
            for writer in map(ModuleWriter, trees):
                for receipt in (each for each in receipts if writer.tree.has_file(each.spec)):
                    warn_of_failures(workspace, receipt, [writer.write(receipt)])


@contextmanager
def _warning_of_errors(workspace: Workspace) -> Iterator[None]:
    """The environment has changed by now, and works without its modules."""
    try:
        yield
    except OSError as error:
        workspace.reporter.warn(f"cannot update the module file {error.filename}: {error.strerror}")
