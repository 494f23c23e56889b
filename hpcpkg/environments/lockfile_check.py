"""Checks a lockfile against the present settings and machine."""

from __future__ import annotations

from collections.abc import Iterator

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.concretize.options import SolveOptions
from hpcpkg.concretize.problem import problem_behind
from hpcpkg.config.machines import LOCAL
from hpcpkg.environment_files.speclists import Group
from hpcpkg.environments.group_solving import workspace_for
from hpcpkg.environments.pins import (
    judges_of,
    lost_external,
    machine_faults,
    needed_nodes,
    site_faults,
)
from hpcpkg.model.concrete import Concrete
from hpcpkg.model.graph import Graph
from hpcpkg.model.node import Node
from hpcpkg.model.spec import Spec
from hpcpkg.solver.pool import PackagePool
from hpcpkg.solver.requirements import site_flags
from hpcpkg.workspace import Workspace

_SHOWN = 10


def check_lockfile(workspace: Workspace) -> None:
    """Raise if a solve with the present settings would not keep the locked nodes."""
    environment = workspace.require_environment()
    locked, roots = environment.graph, environment.lockfile.roots if environment.lockfile else ()
    faults: dict[str, str] = {}
    for group in environment.groups:
        roots_here = [root for root in roots if root.group == group.name]
        graph = locked.below(*(locked.nodes[root.hash] for root in roots_here))
        for node, fault in _faults(workspace, group, [root.spec for root in roots_here], graph):
            faults.setdefault(node.label, fault)
    if faults:
        raise HpcpkgError(
            f"{environment.lockfile_path} does not meet the present settings",
            details=[f"{label}: {fault}" for label, fault in faults.items()][:_SHOWN],
            hint="go back to the settings that it was solved with, or solve again",
            command=environment.command("concretize"),
        )


def _faults(
    workspace: Workspace, group: Group, specs: list[Spec], graph: Graph
) -> Iterator[tuple[Node, str]]:
    scoped = workspace_for(workspace, group)
    if scoped.config.concretizer.unify == "together":
        linked: dict[str, Node] = {}
        for node in graph.unified():
            if (first := linked.setdefault(node.name, node)) is not node:
                yield node, f"{first.label} is locked too, against concretizer:unify:true"
    # Without a profile, the lockfile may be for other nodes than the one that builds it.
    has_machine = scoped.config.settings.machine != LOCAL or any(scoped.config.concretizer.targets)
    entries = scoped.config.packages.packages.values()
    has_rules = any(each.requirements or each.buildable is False for each in entries)
    nodes = needed_nodes(workspace, graph)
    digests = {n.inputs.environment for n in nodes if not (n.external or n.has_old_digest)}
    externals = [decl.external for each in entries for decl in each.externals]
    externals += [node.external for node in graph.nodes.values() if node.external]
    has_rules = has_rules or any(map(site_flags, externals))
    if not (has_machine or has_rules or digests - {workspace.environment_digest}):
        return
    problem = problem_behind(scoped, specs, SolveOptions(pinned=graph), graph)
    pool = PackagePool(problem)
    judges = judges_of(pool, graph)
    for node in nodes:
        spec = Concrete(graph, node)
        yield from ((node, fault) for fault in site_faults(judges[node.hash], spec))
        yield from ((node, fault) for fault in machine_faults(pool, spec) if has_machine)
        if pool[node.name].site_ban and (fault := lost_external(pool, spec)):
            yield node, fault
