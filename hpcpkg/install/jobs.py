"""Turns the steps of a plan into build jobs and pulls."""

from __future__ import annotations

import gzip  # noqa: F401  (preloaded for the forked builds)
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import hpcpkg.fetch.archive_formats
import hpcpkg.package
import hpcpkg.recipe.native  # noqa: F401  (all three are preloaded for the forked builds)
from hpcpkg.build.builder import build
from hpcpkg.build.job import BuildJob, BuildSlot, TestNeeds
from hpcpkg.build.source_tree import is_prebuilt
from hpcpkg.build.stage import stage_name
from hpcpkg.model.graph import RUNTIME_TYPES, Graph
from hpcpkg.model.node import Dependency, Node
from hpcpkg.model.source import Artifact, Fetched
from hpcpkg.recipe.package import Package
from hpcpkg.recipe.selection import sources_for_build
from hpcpkg.schedule.local import Worker
from hpcpkg.schedule.plan import Step
from hpcpkg.store.identical import equivalent_prefixes, link_identical_files
from hpcpkg.store.preparation import prepared_home
from hpcpkg.workspace import Workspace

if TYPE_CHECKING:
    from hpcpkg.buildcache.caches import Binary


def job_for(workspace: Workspace, graph: Graph, node: Node, stage_root: Path) -> BuildJob:
    """The job for ``node``, without its sources. Its dependencies' receipts are read now."""
    store, below = workspace.store, graph.below(node)
    receipts = (store.receipt(each) for each in below.nodes.values() if each is not node)
    used = below.closure(below.children(node), RUNTIME_TYPES)
    credentials = (op for each in used for op, _ in store.credentials_of(each))
    settings = workspace.config.settings.build
    private = {key: workspace.config.private_declaration(each) for key, each in below.nodes.items()}
    return BuildJob(
        graph=below,
        prefix=store.own.prefix_for(node),
        stage=stage_root / stage_name(node, store.root),
        receipts={receipt.node.hash: receipt for receipt in receipts if receipt},
        settings=settings._replace(environment=(*settings.environment, *credentials)),
        user_environ=workspace.environ,
        ccache_dir=workspace.ccache_dir,
        private_attributes={key: decl.private_attributes for key, decl in private.items() if decl},
    )


def recipe_of(workspace: Workspace, node: Node) -> Package:
    """The recipe of ``node``; an empty one for an external that no recipe knows."""
    if node.external and not node.namespace:
        return Package()
    return workspace.catalog.load(node.name, node.namespace)


def worker_for(
    workspace: Workspace,
    graph: Graph,
    fetched: Mapping[Artifact, Fetched],
    stage_root: Path,
    keep_stage: bool,
    explicit: Collection[str],
) -> Worker:
    """The function that an executor calls, in a child process, to install a step."""

    def work(step: Step, slot: BuildSlot) -> None:
        with prepared_home(workspace.store, step.node, slot.warn, graph):
            build_or_pull(step, slot)
        if receipt := workspace.store.own.receipt(step.node):
            link_identical_files(workspace.store.own, receipt)

    def build_or_pull(step: Step, slot: BuildSlot) -> None:
        is_explicit = step.node.hash in explicit
        if step.binary:
            _pull(workspace, step.binary, slot, is_explicit)
            return
        if step.node.relinked:
            from hpcpkg.relink.copying import relink

            relink(workspace, graph.below(step.node), slot, is_explicit)
            return
        job = job_for(workspace, graph, step.node, stage_root)
        package = recipe_of(workspace, step.node)
        # Hours may have passed since the plan. A recipe that no longer fits the hash is refused.
        sources_for_build(workspace.open_catalog(), graph, step.node)
        job = job._replace(sources=step.sources, fetched=fetched, explicit=is_explicit)
        if step.tests is not None:
            job = job._replace(tests=_test_needs(workspace, graph, step.tests))
        if not keep_stage and is_prebuilt(graph, step.node, step.sources):
            job = job._replace(unpack_in_prefix=True)
        workspace.store.make_home(step.node)
        job = job._replace(twins=tuple(equivalent_prefixes(workspace.store.own, graph, step.node)))
        build(job, package, workspace.store, slot, keep_stage)

    return work


def _test_needs(workspace: Workspace, graph: Graph, edges: tuple[Dependency, ...]) -> TestNeeds:
    nodes = graph.below(*(graph.nodes[edge.hash] for edge in edges)).nodes
    receipts = filter(None, map(workspace.store.receipt, nodes.values()))
    return TestNeeds(edges, nodes, {receipt.node.hash: receipt for receipt in receipts})


def _pull(workspace: Workspace, binary: Binary, slot: BuildSlot, explicit: bool) -> None:
    from hpcpkg.buildcache.backends import open_backend
    from hpcpkg.buildcache.pull import pull

    backend = open_backend(
        binary.mirror, workspace.environ, workspace.config.settings.connect_timeout
    )
    pull(binary, backend, workspace.store, slot, explicit)
