"""Develop mode: creates working trees, and rebuilds packages when their trees change."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.modes import max_copy_mode
from hpcpkg.build.develop.changes import affected_by_develop, why_outdated
from hpcpkg.concretize.solving import concretize
from hpcpkg.environments.editing import check_known, set_develop
from hpcpkg.fetch import MissingSources
from hpcpkg.install.rebuilding import replaceable
from hpcpkg.model.graph import Graph
from hpcpkg.model.node import Node
from hpcpkg.model.spec import Spec
from hpcpkg.model.version import Version, VersionSet
from hpcpkg.recipe.selection import sources_of
from hpcpkg.store import Store
from hpcpkg.workspace import Workspace


def develop(workspace: Workspace, spec: Spec, path: Path | None = None) -> Path:
    """Build ``spec`` from ``path``, which gets the released source if it does not exist.

    The tree counts as the version that was put there, or else as the locked one. Otherwise the
    next solve could take it for a newer release.
    """
    environment = workspace.require_environment()
    check_known(workspace, spec)
    workspace.catalog.info(spec.name)  # a virtual has no source
    tree = (path or environment.folder / spec.name).expanduser().resolve()
    locked = workspace.locked_subgraph(spec)
    version = locked.root_nodes[0].version if locked else None
    if not tree.exists():
        version = _check_out(workspace, locked or concretize(workspace, [spec]), tree)
        workspace.reporter.note(f"put the source of {spec.name}@{version} in {tree}")
    if not tree.is_dir():
        raise HpcpkgError(f"{tree} is not a folder")
    if version:
        spec = spec._replace(versions=VersionSet.exactly(version))
    set_develop(environment, spec, tree)
    return tree


def outdated(store: Store, graph: Graph) -> list[tuple[Node, str]]:
    """The installs that are older than a working tree, with the reason, dependencies first."""
    reasons: dict[str, str] = {}
    for node in affected_by_develop(graph):
        if node.dev_path and not Path(node.dev_path).is_dir():
            raise HpcpkgError(
                f"{node.name} is developed in {node.dev_path}, and there is no such folder",
                hint=f"`hpcpkg undevelop {node.name}` goes back to the released source",
            )
        changed = [edge.name for edge in node.dependencies if edge.hash in reasons]
        if store.receipt(node) is None:
            continue
        reason = (
            f"it depends on {', '.join(changed)}" if changed else why_outdated(store, graph, node)
        )
        if reason:
            reasons[node.hash] = reason
    return [(graph.nodes[node_hash], reason) for node_hash, reason in reasons.items()]


@contextmanager
def rebuilding(workspace: Workspace, graph: Graph) -> Iterator[None]:
    """Hide outdated installs during the block, and restore those that it does not rebuild."""
    reasons = {node.hash: reason for node, reason in outdated(workspace.store, graph)}
    with ExitStack() as stack:
        for node in affected_by_develop(graph):
            if node.hash in reasons:
                workspace.reporter.note(f"rebuilding {node.label}: {reasons[node.hash]}")
            stack.enter_context(replaceable(workspace, node, is_outdated=node.hash in reasons))
        yield


def _check_out(workspace: Workspace, graph: Graph, tree: Path) -> Version:
    """Unpack the source of the root of ``graph``, and return its version."""
    node = graph.root_nodes[0]
    code = sources_of(workspace.catalog, graph, node._replace(dev_path="")).code
    if code is None:
        hint = "name a folder that exists, with --path"
        raise HpcpkgError(f"there is no source of {node.label} to put in {tree}", hint=hint)
    from hpcpkg.fetch.retriever import Retriever
    from hpcpkg.fetch.unpacking import unpack

    fetched, missing = Retriever(workspace.sources).fetch_all([code])
    if missing:
        raise MissingSources(missing)
    tree.parent.mkdir(parents=True, exist_ok=True)
    unpack(fetched[code], tree)
    if not os.stat(fetched[code].path).st_mode & stat.S_IROTH:
        tree.chmod(tree.stat().st_mode & max_copy_mode(Path(fetched[code].path), tree))
    return node.version
