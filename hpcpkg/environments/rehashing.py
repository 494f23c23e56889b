"""Gives new hashes to the nodes of a first-release lockfile that have to be built.

That release's digests of recipes left code out, so no recipe can be shown to fit them. What a
store or a cache holds keeps its hash. All else keeps its version, variants and dependencies.
"""

from __future__ import annotations

from collections.abc import Mapping

from hpcpkg.base.locks.exclusive import exclusive
from hpcpkg.environment_files.lockfile import Lockfile, write_lockfile
from hpcpkg.install.installer import caches_for, plan_install
from hpcpkg.install.options import InstallOptions
from hpcpkg.model.graph import RUNTIME_TYPES, Graph
from hpcpkg.model.node import Node
from hpcpkg.recipe.selection import OldHash, RecipeChanged, node_inputs
from hpcpkg.workspace import Workspace


def buildable_graph(workspace: Workspace, graph: Graph, options: InstallOptions) -> Graph:
    """``graph``, with new hashes if it needs them. Its roots stay in their order."""
    try:
        if any(node.has_old_digest for node in graph.nodes.values()) and options.cache != "only":
            plan_install(workspace, graph, options)
    except OldHash:
        return _rehashed(workspace, graph, options)
    return graph


def rehash_lockfile(workspace: Workspace, options: InstallOptions) -> None:
    """Rewrite the environment's lockfile if it needs new hashes, and say so."""
    environment = workspace.require_environment()
    old = environment.graph
    if (new := buildable_graph(workspace, old, options)) is old:
        return
    hashes = dict(zip(old.roots, new.roots))
    with exclusive(environment.state_folder / "solve"):
        environment.reload()
        if environment.lockfile and environment.graph == old:
            write_lockfile(
                environment.lockfile_path, _with_hashes(environment.lockfile, new, hashes)
            )
            environment.reload()
    names = sorted({node.name for node in new.nodes.values() if node.hash not in old.nodes})
    workspace.reporter.warn(
        f"{environment.lockfile_path} is of an earlier release; {', '.join(names)} will be built"
        " under new hashes, with the same versions, variants and providers"
    )


def _with_hashes(lockfile: Lockfile, graph: Graph, roots: Mapping[str, str]) -> Lockfile:
    """``lockfile`` with ``graph``, given the new hash of each of its roots."""
    by_name = {node.name: node.hash for node in graph.closure(graph.root_nodes, RUNTIME_TYPES)}
    pins = tuple(
        pin._replace(hash=roots.get(pin.hash) or by_name[lockfile.graph.nodes[pin.hash].name])
        for pin in lockfile.pip.packages
    )
    requests = tuple(root._replace(hash=roots[root.hash]) for root in lockfile.roots)
    return lockfile._replace(roots=requests, graph=graph, pip=lockfile.pip._replace(packages=pins))


def _rehashed(workspace: Workspace, graph: Graph, options: InstallOptions) -> Graph:
    caches, dependents = caches_for(workspace, options), graph.dependents()
    successors: dict[str, Node] = {}
    for node in graph.in_order():
        needs = graph.children(node, RUNTIME_TYPES)
        is_unchanged = all(successors[each.hash] == each for each in needs)
        if node.external or (is_unchanged and (workspace.store.receipt(node) or caches.find(node))):
            successors[node.hash] = node
            continue
        edges = tuple(each._replace(hash=successors[each.hash].hash) for each in node.dependencies)
        successor = node._replace(dependencies=edges)
        if node.has_old_digest:
            users, environment = dependents[node.hash], workspace.environment_digest
            inputs = node_inputs(workspace.catalog, graph, node, users, environment)
            if inputs.source.partition(":")[0] != node.inputs.source:
                raise RecipeChanged(f"the source of {node.label} has changed since it was locked")
            successor = successor._replace(inputs=inputs)
        successors[node.hash] = successor.with_hash()
    nodes = {**graph.nodes, **{node.hash: node for node in successors.values()}}
    return Graph((), nodes).below(*(successors[root] for root in graph.roots))
