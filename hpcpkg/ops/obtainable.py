"""Looks for a nearby request whose sources can be had, when those of the first cannot."""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from typing import Any

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.fetch import Unavailable
from hpcpkg.model.graph import Graph
from hpcpkg.model.spec import Edge, Spec
from hpcpkg.model.version import VersionSet
from hpcpkg.ops.pulling import Pulls
from hpcpkg.ops.solving import concretize
from hpcpkg.ops.workspace import Workspace
from hpcpkg.schedule.plan import make_plan


def obtainable_request(
    workspace: Workspace,
    specs: Sequence[Spec],
    graph: Graph,
    missing: Sequence[Unavailable],
    pulls: Pulls,
    command: str = "install",
    **solve_options: Any,
) -> str:
    """A command for a graph like ``graph`` whose sources can be had; empty if there is none."""
    if workspace.fetcher.offline or not specs:
        return ""  # the solve has put such versions first already
    places = [place for place in workspace.config.settings.sources if place != "upstream"]
    environ = {**workspace.environ, "HPCPKG_SOURCES": ",".join(places or ["cache"])}
    offline = Workspace(workspace.root, overrides=workspace.overrides, environ=environ)
    try:
        other = concretize(offline, specs, pulls=pulls, **solve_options)
        plan = make_plan(other, other.root_nodes, workspace.store, workspace.catalog, pulls.find)
    except HpcpkgError:
        return ""
    lacking = {each.artifact for each in missing}
    needed = [artifact for step in plan.steps for artifact in step.ingredients.artifacts]
    if any(artifact in lacking or not offline.fetcher.might_hold(artifact) for artifact in needed):
        return ""

    usual = {(node.name, node.version) for node in graph.nodes.values()}
    requests = []
    for spec, root in zip(specs, other.root_nodes):
        changed = (node for node in other.closure([root]) if (node.name, node.version) not in usual)
        for node in changed:
            version = VersionSet.parse(node.version.text)
            if node is root and spec.name == root.name:
                spec = spec._replace(versions=version)
            else:
                spec = spec._replace(edges=(*spec.edges, Edge(Spec(node.name, version))))
        requests.append(str(spec))
    flags = ["--deprecated"] if solve_options.get("deprecated") else []
    return f"hpcpkg {command} {shlex.join([*flags, *requests])}"
