"""Resolves a spec to the active environment's build of a package, among all in the store."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.model.concrete import matching_nodes
from hpcpkg.model.receipt import Receipt
from hpcpkg.model.spec import Spec
from hpcpkg.workspace import ENVIRONMENT_VARIABLE, Workspace


def installed_in(workspace: Workspace, specs: Sequence[Spec] = ()) -> list[Receipt]:
    """The environment's installed nodes that match any of ``specs``; with none, all."""
    lockfile = workspace.environment and workspace.environment.lockfile
    if not lockfile:
        return []
    nodes = {
        node.hash: node
        for spec in specs or [Spec()]
        for node in matching_nodes(lockfile.graph, spec)
    }
    ordered = sorted(nodes.values(), key=lambda node: (node.name, node.version.key, node.hash))
    return [receipt for receipt in map(workspace.store.receipt, ordered) if receipt]


def installed_matching(workspace: Workspace, specs: Sequence[Spec]) -> list[Receipt]:
    """The installs that match any of ``specs``, each of which must match; with none, all.

    In an environment, they are those that it locks.
    """
    if not workspace.environment:
        return workspace.store.all_matching(specs)
    for spec in (spec for spec in specs if not _locked_and_installed(workspace, spec)):
        raise HpcpkgError(
            f"nothing in the environment {workspace.environment.name} matches {spec}",
            hint="put -E before the command to reach what is installed outside the environment",
        )
    return installed_in(workspace, specs)


def resolve_in_environment(workspace: Workspace, spec: Spec, *, strict: bool = False) -> Spec:
    """The hash of the environment's one match for ``spec``; if it locks none, ``spec`` as it is.

    Unless ``strict``, what the roots link or run comes before a build tool or a compiler's library.
    """
    found = _locked_and_installed(workspace, spec)
    if len(found) > 1 and not strict:
        used = {node.hash for node in workspace.require_environment().graph.unified()}
        found = [receipt for receipt in found if receipt.node.hash in used] or found
    if len(found) > 1:
        from hpcpkg.store.errors import AmbiguousSpec

        raise AmbiguousSpec(spec, found)
    return by_hash(found[0]) if found else spec


def _locked_and_installed(workspace: Workspace, spec: Spec) -> list[Receipt]:
    found = installed_in(workspace, [spec])
    if not found and workspace.environment and (locked := workspace.locked_subgraph(spec)):
        raise HpcpkgError(
            f"{locked.root_nodes[0].label} is locked, but not installed",
            hint="put -E before the command to reach what is installed outside the environment",
            command=workspace.environment.command("install"),
        )
    return found


def by_hash(receipt: Receipt) -> Spec:
    """The spec that matches one install alone."""
    return Spec(receipt.node.name, hash=receipt.node.hash)


def receipts_to_load(
    workspace: Workspace, specs: Sequence[Spec], environ: Mapping[str, str]
) -> list[Receipt]:
    """The one or default install of each spec. They must agree with the active environment."""
    receipts = [_receipt_to_load(workspace, spec, environ) for spec in specs]
    if workspace.environment:
        from hpcpkg.environments.registry import ensure_registered

        ensure_registered(workspace)
    if environ.get(ENVIRONMENT_VARIABLE):
        from hpcpkg.environments.activation import check_beside_view

        check_beside_view(workspace, receipts, environ)
    return receipts


def _receipt_to_load(workspace: Workspace, spec: Spec, environ: Mapping[str, str]) -> Receipt:
    store = workspace.store
    found = _locked_and_installed(workspace, spec) or store.unreplaced(store.matching(spec))
    if not found:
        raise store.not_installed(spec)
    if len(found) == 1:
        return found[0]
    from hpcpkg.environments.defaults import default_among

    return default_among(workspace, spec, found, environ)
