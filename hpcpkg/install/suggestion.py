"""Suggests a similar request whose sources are available, when the user's are not."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from hpcpkg.base.errors import Command, HpcpkgError
from hpcpkg.base.report import Reporter
from hpcpkg.buildcache.lookup import BinaryCaches
from hpcpkg.concretize.options import SolveOptions
from hpcpkg.concretize.solving import concretize
from hpcpkg.fetch.retriever import Retriever
from hpcpkg.model.graph import Graph
from hpcpkg.model.spec import Edge, Spec
from hpcpkg.model.version import ANY_VERSION, VersionSet
from hpcpkg.schedule.plan import make_plan
from hpcpkg.workspace import Workspace


def suggest_available_request(
    workspace: Workspace,
    specs: Sequence[Spec],
    graph: Graph,
    retriever: Retriever,
    options: SolveOptions,
) -> Command | None:
    """A command for a graph like ``graph`` whose sources are available; None if there is none.

    Unlike the fallback, it may replace a version that was named, or one on a busy server.
    """
    unavailable = {artifact.package for artifact in retriever.unavailable}
    asked, specs = specs, [_without_versions(spec, unavailable) for spec in specs]
    if not specs or (workspace.sources.offline and specs == list(asked)):
        return None  # an offline solve already prefers the available versions
    places = [place for place in workspace.config.settings.sources if place != "upstream"]
    environ = {**workspace.environ, "HPCPKG_SOURCES": ",".join(places or ["cache"])}
    offline = workspace.replace(environ=environ, reporter=Reporter())
    caches = options.caches or BinaryCaches(workspace)
    try:
        other = concretize(offline, specs, options)
        plan = make_plan(other, other.root_nodes, workspace.store, workspace.catalog, caches.find)
    except HpcpkgError:
        return None
    if (
        not all(map(retriever.may_be_available, plan.artifacts))
        or retriever.locate_all(plan.artifacts)[1]
    ):
        return None

    original = {(node.name, node.version) for node in graph.nodes.values()}
    requests = []
    for spec, root in zip(specs, other.root_nodes):
        changed = (
            node for node in other.closure([root]) if (node.name, node.version) not in original
        )
        for node in changed:
            version = VersionSet.parse(node.version.text)
            if node is root and spec.name == root.name:
                spec = spec._replace(versions=version)
            else:
                named = next((e for e in spec.edges if e.spec.name == node.name), None)
                edge = named or Edge(Spec(node.name))
                edge = edge._replace(spec=edge.spec._replace(versions=version))
                spec = spec._replace(edges=(*(e for e in spec.edges if e is not named), edge))
        requests.append(str(spec))
    flags = ["--deprecated"] if options.deprecated else []
    return Command(*options.command, *flags, *requests)


def _without_versions(spec: Spec, names: Collection[str]) -> Spec:
    """``spec`` with any version allowed of the packages ``names``."""
    edges = tuple(edge._replace(spec=_without_versions(edge.spec, names)) for edge in spec.edges)
    return spec._replace(versions=ANY_VERSION if spec.name in names else spec.versions, edges=edges)
