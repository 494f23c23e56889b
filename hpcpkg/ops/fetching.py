"""`hpcpkg fetch`: downloads the sources of packages, and builds nothing."""

from __future__ import annotations

from collections.abc import Sequence

from hpcpkg.concretize.git_refs import UnresolvedRefs
from hpcpkg.concretize.options import SolveOptions
from hpcpkg.concretize.solving import solve_request
from hpcpkg.environments.installing import part_of
from hpcpkg.environments.locking import current_graph
from hpcpkg.fetch import Unavailable
from hpcpkg.fetch.retriever import Retriever
from hpcpkg.install.installer import solver_for
from hpcpkg.install.options import InstallOptions
from hpcpkg.model.graph import Graph
from hpcpkg.model.node import Node
from hpcpkg.model.source import Artifact, Fetched
from hpcpkg.model.spec import Spec
from hpcpkg.recipe.selection import RecipeChanged, sources_of
from hpcpkg.schedule.plan import make_plan
from hpcpkg.workspace import Workspace


def graph_as_installed(
    workspace: Workspace, specs: Sequence[Spec], options: SolveOptions, retriever: Retriever
) -> tuple[Graph, list[Node]]:
    """The graph that `install` would take, and the nodes that ``specs`` name; with none, all.

    In an environment it is the whole locked graph, since any of its nodes may patch another.
    """
    if workspace.environment:
        graph = current_graph(workspace, options)
        named = part_of(workspace.environment, specs, graph)
        return graph, named.root_nodes if specs else graph.in_order()
    if all(spec.hash for spec in specs):
        graph = Graph.union(workspace.store.one_matching(spec).graph for spec in specs)
    else:
        graph = solve_request(workspace, specs, solver_for(InstallOptions(), retriever), options)
    return graph, graph.root_nodes


def nodes_to_build(workspace: Workspace, graph: Graph, wanted: Sequence[Node]) -> list[Node]:
    """What an install of ``wanted`` has to build if it uses no binary cache."""
    return [
        step.node for step in make_plan(graph, wanted, workspace.store, workspace.catalog).steps
    ]


def fetch_sources(
    workspace: Workspace, graph: Graph, nodes: Sequence[Node], retriever: Retriever
) -> tuple[dict[Artifact, Fetched], list[Unavailable]]:
    """Download and verify the code, resources and patches of ``nodes``, as far as they can be had.

    An install whose recipe has changed since is passed over, with a warning.
    """
    if unresolved := [node for node in nodes if node.is_unresolved]:
        raise UnresolvedRefs(unresolved)
    artifacts: list[Artifact] = []
    for node in nodes:
        try:
            artifacts += sources_of(workspace.catalog, graph, node).artifacts
        except RecipeChanged as error:
            if not workspace.store.receipt(node):
                raise
            workspace.reporter.warn(f"{error.cause}; --fresh fetches what a new build needs")
    return retriever.fetch_all(artifacts)
