"""Finds the packages that have newer versions or commits, or a faulty or deprecated version."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from packaging.version import Version

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.report import Reporter
from hpcpkg.concretize.faulty_versions import known_fault
from hpcpkg.concretize.git_refs import RefState, current_commits
from hpcpkg.concretize.moves import moves_between
from hpcpkg.concretize.options import SolveOptions
from hpcpkg.config.remotes import ref_as_written
from hpcpkg.environment_files.lockfile import Lockfile
from hpcpkg.environments.changes.holding_back import Obstacles
from hpcpkg.environments.changes.pip_releases import HELD_FOR_PIP, newer_releases, why_not
from hpcpkg.environments.changes.remote_pins import for_upgrading, pins_in_use, remote_moves
from hpcpkg.environments.changes.upgrading import (
    PIP_LEFT_OUT,
    UpgradePlan,
    has_moved,
    locked,
    plan_upgrade,
)
from hpcpkg.environments.group_solving import workspace_for
from hpcpkg.environments.pip_pins import locked_distributions
from hpcpkg.model.concrete import Concrete
from hpcpkg.model.graph import Graph
from hpcpkg.model.node import Node
from hpcpkg.model.pip import is_pip
from hpcpkg.model.spec import Spec
from hpcpkg.solver.encode.upgrade import versions_by_rank
from hpcpkg.workspace import Workspace

_DROPPED = "an upgrade no longer needs it"


class Finding(NamedTuple):
    """A package that is out of date. The fields are those of `outdated --json`."""

    name: str
    hash: str
    version: str
    upgrade: str  # the version that an upgrade gives
    newest: str
    held_back: str = ""  # why that is not the newest
    faulty: str = ""  # the fault
    deprecated: bool = False
    ref: str = ""  # its branch or tag
    commit: str = ""
    new_commit: str = ""  # what the ref names now, if it has moved
    pip: bool = False
    remote: bool = False  # it is a repository or an include, and no package


def outdated_in_environment(workspace: Workspace, *, externals: bool = False) -> list[Finding]:
    """The locked packages that are out of date. Sound externals count only with ``externals``."""
    old, workspace = locked(workspace), for_upgrading(workspace)
    refs = _refs(workspace, old.graph.in_order())
    plan, is_solved = UpgradePlan(frozenset(), old, old, refs), False
    try:
        quiet = workspace.replace(reporter=Reporter())
        plan, is_solved = plan_upgrade(quiet, frozenset(), SolveOptions(), refs=refs), True
    except HpcpkgError as error:
        workspace.reporter.warn(
            f"an upgrade would fail, so nothing shows as moving:\n  {error.cause}"
        )
    successors = {m.old.hash: m.new for m in moves_between(plan.old.graph, plan.new.graph) if m.old}
    obstacles = obstacles_by_hash(workspace, plan.new)
    fallback = Obstacles(workspace, (), Graph.union([plan.new.graph, old.graph]))
    findings = []
    for node in (node for node in old.graph.in_order() if not is_pip(node)):
        after = successors.get(node.hash) or node
        judge = obstacles.get(after.hash, fallback)
        finding = _finding(judge, Concrete(old.graph, node), after, refs.get(node.hash))
        if not _is_shown(node, finding, externals):
            continue
        if finding.newest == finding.upgrade:
            reason = ""
        elif node.hash in successors and not successors[node.hash]:
            reason = _DROPPED
        elif node.name in plan.held:
            reason = HELD_FOR_PIP
        elif after.hash not in judge.used:
            reason = judge.reason(after) or f"only `upgrade {node.name}` moves a build tool"
        else:
            reason = judge.explain(after) if is_solved and judge.specs else judge.reason(after)
        findings.append(finding._replace(held_back=reason))
    if plan.old != old:
        workspace.reporter.warn(PIP_LEFT_OUT)
    new = plan.new if is_solved and plan.old == old else None
    return [*sorted(findings), *_pip_findings(workspace, old, new), *_remote_findings(workspace)]


def _remote_findings(workspace: Workspace) -> Iterator[Finding]:
    """The repositories and includes that have other content than the lockfile pins."""
    for move in remote_moves(locked(workspace).remotes, pins_in_use(workspace)):
        if move.old and move.new and move.new.digest not in ("", move.old.digest):
            key, name = ref_as_written(move.new.ref)
            ref = (
                name if key != "commit" else "its branch" if move.new.kind == "git" else "the file"
            )
            finding = Finding(move.name, hash="", version="", upgrade="", newest="", remote=True)
            yield finding._replace(ref=ref, commit=move.old.digest, new_commit=move.new.digest)


def _pip_findings(workspace: Workspace, old: Lockfile, new: Lockfile | None) -> Iterator[Finding]:
    """The pip packages that are out of date. ``new`` is what an upgrade locks, if that is known."""
    newer = newer_releases(workspace, old) or {}
    before, after = locked_distributions(old), locked_distributions(new or old)
    for pin in (pin for pin in old.pip.packages if not pin.is_provided):
        now, then = before[pin.project], after.get(pin.project, before[pin.project])
        commit = now.digest if now.is_from_git else ""
        finding = Finding(
            pin.project,
            pin.hash,
            now.version,
            upgrade=then.version,
            newest=newer.get(pin.project) or max(now.version, then.version, key=Version),
            commit=commit,
            new_commit=then.digest if commit and not then.file and then.digest != commit else "",
            pip=True,
        )
        if pin.project not in after:
            finding = finding._replace(held_back=_DROPPED)
        elif new and finding.newest != finding.upgrade:
            reason = why_not(workspace, new, pin.project, finding.newest)
            finding = finding._replace(held_back=reason)
        if {finding.newest, finding.upgrade} != {now.version} or finding.new_commit:
            yield finding


def outdated_in_store(workspace: Workspace, *, externals: bool = False) -> list[Finding]:
    """The packages that were installed by name and are out of date, each taken by itself."""
    store = workspace.store
    receipts = [each for each in store.matching(Spec()) if store.is_explicit(each.node)]
    refs = _refs(workspace, [each.node for each in receipts])
    judge = Obstacles(workspace, (), Graph((), {}))
    findings = []
    for receipt in receipts:
        node, package = receipt.node, judge.pool[receipt.node.name]
        best = next(iter(versions_by_rank(package)), node.version)
        finding = _finding(judge, receipt.spec, node, refs.get(node.hash))
        moves = best > node.version or finding.faulty or finding.deprecated
        after = node._replace(version=best) if moves and not (node.git or node.external) else node
        finding = finding._replace(upgrade=after.version.text)
        if finding.newest != finding.upgrade:
            finding = finding._replace(held_back=judge.reason(after))
        if _is_shown(node, finding, externals):
            findings.append(finding)
    return sorted(findings)


def obstacles_by_hash(workspace: Workspace, lockfile: Lockfile) -> dict[str, Obstacles]:
    """For each node of ``specs``, the obstacles of the roots that it was solved for."""
    found: dict[str, Obstacles] = {}
    for group in workspace.require_environment().groups:
        scoped = workspace_for(workspace, group)
        roots = [root for root in lockfile.roots if root.group == group.name]
        is_together = scoped.config.concretizer.unify == "together"
        for batch in [roots] if is_together else ([root] for root in roots):
            graph = lockfile.below(batch)
            obstacles = Obstacles(scoped, [root.spec for root in batch], graph)
            found = {**dict.fromkeys(graph.nodes, obstacles), **found}
    return found


def _refs(workspace: Workspace, nodes: list[Node]) -> dict[str, RefState]:
    refs = current_commits(workspace, nodes)
    for message in _ref_problems(nodes, refs):
        workspace.reporter.warn(message)
    return refs


def _ref_problems(nodes: list[Node], refs: dict[str, RefState]) -> Iterator[str]:
    for node in nodes:
        if problem := refs.get(node.hash, RefState()).problem:
            yield f"cannot tell whether {node.name} has new commits: {problem}"


def _finding(judge: Obstacles, spec: Concrete, after: Node, ref: RefState | None) -> Finding:
    node = spec.node
    decl = judge.pool[node.name].info.declared(node.version)
    return Finding(
        node.name,
        node.hash,
        node.version.text,
        upgrade=after.version.text,
        newest=judge.newest(after).text,
        faulty=known_fault(judge.workspace.catalog, spec),
        deprecated=bool(decl and decl.deprecated and not node.external),
        ref=node.git.ref if node.git else "",
        commit=node.git.commit if node.git else "",
        new_commit=ref.commit if ref and has_moved(node, ref) else "",
    )


def _is_shown(node: Node, finding: Finding, externals: bool) -> bool:
    is_behind = finding.newest != finding.version and (externals or not node.external)
    moves = finding.upgrade != finding.version or finding.new_commit
    return bool(is_behind or moves or finding.faulty or finding.deprecated)
