"""Checks for externals that have vanished or changed, or whose records hold a credential."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from hpcpkg.advice.site_libraries import unavailable_advice
from hpcpkg.base.secrets import credentials_in
from hpcpkg.doctor.findings import CheckContext, Finding, ok, problem, warning
from hpcpkg.externals.dependencies import resolve_dependencies
from hpcpkg.externals.from_modules import with_paths
from hpcpkg.externals.host_tools import host_tools
from hpcpkg.externals.site_policy import declared_externals
from hpcpkg.externals.site_stack import found_stack, unavailable_stack
from hpcpkg.externals.version_checks import change_since_record
from hpcpkg.host.site_modules import SiteModuleError, module_environment
from hpcpkg.model.graph import Graph
from hpcpkg.model.node import External, Node
from hpcpkg.model.version import Version
from hpcpkg.store.needs import needed_hashes
from hpcpkg.workspace import Workspace

_MAX_LISTED_DEPENDENTS = 5

# Says how the external with that name and version has changed; empty if it has not.
_ChangeOf = Callable[[str, "Version | None", External], str]


def check(ctx: CheckContext) -> Iterator[Finding]:
    """Check the plan's externals; without a plan, those declared, found or used by installs."""
    workspace = ctx.workspace
    changes: dict[tuple[str, str, str], str] = {}  # several records may name one install

    def change_of(name: str, version: Version | None, external: External) -> str:
        key = (name, str(version), external.prefix)
        if key not in changes:
            changes[key] = change_since_record(workspace, name, str(version), external)
        return changes[key] and f"{name}@{version} {changes[key]}"

    if ctx.plan:
        fix = "correct its entry (`hpcpkg config blame packages`), and install with --fresh"
        found = (n.external and change_of(n.name, n.version, n.external) for n in ctx.nodes)
        findings = [problem(change, fix) for change in found if change]
    else:
        findings = [
            *_check_declared(workspace, change_of),
            *_check_installs(workspace, change_of),
            *_check_dependencies(workspace),
            *_check_found_stack(workspace, change_of),
        ]
    yield from findings or [ok(f"{len(changes)} checked, and none has vanished or changed")]


def check_credentials(ctx: CheckContext) -> Iterator[Finding]:
    """Check receipts and the lockfile for credentials, which the first release wrote there."""
    graphs = [receipt.graph for receipt in ctx.workspace.store.own.all()]
    environment = ctx.workspace.environment
    graphs += [environment.graph] if environment and environment.lockfile else []
    for node in Graph.union(graphs).in_order():
        if node.external and credentials_in(dict(node.external.attributes)):
            yield problem(
                f"the record of {node.label} holds a credential, as do those of all that use it",
                "change the credential, and run `hpcpkg concretize --force` in each environment",
            )


def _check_declared(workspace: Workspace, change_of: _ChangeOf) -> Iterator[Finding]:
    for name, decls in declared_externals(workspace).items():
        for decl in decls:
            fix = f"correct or remove {decl.origin}; `hpcpkg external find {name}` searches again"
            try:
                external = with_paths(workspace, decl).external
            except SiteModuleError as error:
                yield problem(f"{decl.spec}: {error.cause}", fix, error.details)
                continue
            if change := change_of(name, decl.spec.versions.single, external):
                yield problem(change, fix)


def _check_found_stack(workspace: Workspace, change_of: _ChangeOf) -> Iterator[Finding]:
    for decls in found_stack(workspace, declared_externals(workspace)).values():
        for decl in decls:
            fix = f"remove {decl.origin.file}, and the site's stack is looked for again"
            try:
                module_environment(decl.external.modules, workspace.environ)
            except SiteModuleError as error:
                yield problem(f"{decl.spec}: {error.cause}", fix, error.details)
            if change := change_of(decl.spec.name, decl.spec.versions.single, decl.external):
                yield problem(change, fix)
    yield from (warning(*unavailable_advice(decl)) for decl in unavailable_stack(workspace))


def _check_dependencies(workspace: Workspace) -> list[Finding]:
    """Report the externals that solves leave out because a dependency is not declared."""
    declared = declared_externals(workspace)
    externals = {**host_tools(workspace, declared), **declared}
    _, unusable = resolve_dependencies(externals, workspace.catalog)
    return [problem(str(each), each.hint) for each in unusable]


def _check_installs(workspace: Workspace, change_of: _ChangeOf) -> Iterator[Finding]:
    dependents: dict[str, list[str]] = {}
    nodes: dict[str, Node] = {}
    for graph in (receipt.graph for receipt in workspace.store.own.all()):
        root = graph.root_nodes[0]
        for node in (graph.nodes[each] for each in sorted(needed_hashes(graph))):
            nodes[node.hash] = node
            if node is not root:
                dependents.setdefault(node.hash, []).append(f"needed by {root.label}")
    for node in nodes.values():
        change = node.external and change_of(node.name, node.version, node.external)
        if change and node.hash in dependents:
            fix = f"run `hpcpkg uninstall --dependents {node.label}`, and install those again"
            yield problem(change, fix, dependents[node.hash][:_MAX_LISTED_DEPENDENTS])
        elif change:
            yield warning(change, f"drop the store's record of it: `hpcpkg uninstall {node.label}`")
