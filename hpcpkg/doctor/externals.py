"""Looks for externals that have vanished, or are no longer the version on record."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from hpcpkg.advice.site_libraries import gone
from hpcpkg.doctor.findings import Case, Finding, ok, problem, warning
from hpcpkg.externals.finding import Finder
from hpcpkg.externals.from_modules import located
from hpcpkg.externals.host_tools import host_tools
from hpcpkg.externals.links import linked
from hpcpkg.externals.policy import declared_externals
from hpcpkg.externals.site_stack import absent_stack, found_stack
from hpcpkg.host.site_modules import SiteModuleError, module_environment
from hpcpkg.model.graph import Graph
from hpcpkg.model.node import External, Node
from hpcpkg.model.version import Version, VersionSet
from hpcpkg.store.needs import needed_hashes

_MOST_USERS = 5


def check(case: Case) -> Iterator[Finding]:
    """Check the plan's externals; without one, those declared and those that installs need."""
    inspector = _Inspector(Finder(case.workspace))
    if case.plan:
        nodes = (*case.plan.present, *(step.node for step in case.plan.steps))
        findings = list(_of_plan(inspector, nodes))
    else:
        graphs = (receipt.graph for receipt in case.workspace.store.own.all())
        findings = [*_of_declarations(case, inspector), *_of_installs(inspector, graphs)]
        findings += [*_of_links(case), *_of_found(case, inspector)]
    yield from findings
    if not findings:
        yield ok(f"{len(inspector.faults)} checked, and none has vanished or changed")


class _Inspector:
    """Looks at each install once, however many records name it."""

    def __init__(self, finder: Finder) -> None:
        self.finder = finder
        self.faults: dict[tuple[str, str, str], str] = {}

    def fault(self, name: str, version: Version | None, external: External) -> str:
        """How an external differs from its record; empty if it does not."""
        key = (name, str(version), external.prefix)
        if key not in self.faults:
            self.faults[key] = self._look(name, str(version), external)
        return self.faults[key] and f"{name}@{version} {self.faults[key]}"

    def _look(self, name: str, version: str, external: External) -> str:
        for path in (external.prefix, *external.attributes.get("compilers", {}).values()):
            if not os.path.exists(path):
                return f"has vanished: there is no {path}"
        if name not in self.finder.workspace.catalog.detectable():
            return ""
        installs = self.finder.in_folders(name, [Path(external.prefix)])
        found = sorted(filter(None, (install.spec.versions.single for install in installs)))
        # A recipe does not recognise every layout, so finding nothing proves nothing.
        if not found or any(each in VersionSet.parse(version) for each in found):
            return ""
        return f"has changed: {external.prefix} now has {', '.join(map(str, found))}"


def _of_plan(inspector: _Inspector, nodes: Iterable[Node]) -> Iterator[Finding]:
    for node in nodes:
        if node.external and (fault := inspector.fault(node.name, node.version, node.external)):
            fix = "correct its entry (`hpcpkg config blame packages`), and install with --fresh"
            yield problem(fault, fix)


def _of_declarations(case: Case, inspector: _Inspector) -> Iterator[Finding]:
    for name, decls in declared_externals(case.workspace).items():
        for decl in decls:
            fix = f"correct or remove {decl.origin}; `hpcpkg external find {name}` looks anew"
            try:
                external = located(case.workspace, decl).external
            except SiteModuleError as error:
                yield problem(f"{decl.spec}: {error.cause}", fix, error.details)
                continue
            if fault := inspector.fault(name, decl.spec.versions.single, external):
                yield problem(fault, fix)


def _of_found(case: Case, inspector: _Inspector) -> Iterator[Finding]:
    """The site's stack, as it was found on first use."""
    workspace = case.workspace
    for decls in found_stack(workspace, declared_externals(workspace)).values():
        for decl in decls:
            fix = f"remove {decl.origin.file}, and the site's stack is looked for again"
            try:
                module_environment(decl.external.modules, workspace.environ)
            except SiteModuleError as error:
                yield problem(f"{decl.spec}: {error.cause}", fix, error.details)
            if fault := inspector.fault(decl.spec.name, decl.spec.versions.single, decl.external):
                yield problem(fault, fix)
    yield from (warning(*gone(decl)) for decl in absent_stack(workspace))


def _of_links(case: Case) -> list[Finding]:
    """The externals that solves leave out, since what they depend on is not declared."""
    workspace = case.workspace
    declared = declared_externals(workspace)
    _, unusable = linked({**host_tools(workspace, declared), **declared}, workspace.catalog)
    return [problem(str(each), each.hint) for each in unusable]


def _of_installs(inspector: _Inspector, graphs: Iterable[Graph]) -> Iterator[Finding]:
    users: dict[str, list[str]] = {}
    nodes: dict[str, Node] = {}
    for graph in graphs:
        root = graph.root_nodes[0]
        for node in (graph.nodes[each] for each in sorted(needed_hashes(graph))):
            nodes[node.hash] = node
            users.setdefault(node.hash, []).extend([root.label] * (node is not root))
    for node in nodes.values():
        fault = node.external and inspector.fault(node.name, node.version, node.external)
        if fault and (labels := users[node.hash]):
            fix = f"run `hpcpkg uninstall --dependents {node.label}`, and install those again"
            yield problem(fault, fix, (f"needed by {label}" for label in labels[:_MOST_USERS]))
        elif fault:
            yield warning(fault, f"drop the store's record of it: `hpcpkg uninstall {node.label}`")
