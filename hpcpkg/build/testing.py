"""Runs a recipe's tests: those of its build, and the smoke test of its prefix."""

from __future__ import annotations

from pathlib import Path

from hpcpkg.build.environment import prepare_environment
from hpcpkg.build.job import BuildJob
from hpcpkg.model.graph import Graph
from hpcpkg.model.receipt import Receipt
from hpcpkg.recipe.context import Context
from hpcpkg.recipe.package import Package

CHECKS = ("check", "installcheck")


def phases_of(job: BuildJob, package: Package) -> list[str]:
    """The recipe's phases; in a tested build, with ``check`` and ``installcheck`` among them."""
    phases = list(package.phases)
    if job.tests is None:
        return phases
    before_install = phases.index("install") if "install" in phases else len(phases)
    after_build = phases.index("build") + 1 if "build" in phases else before_install
    for name, place in (("check", after_build), ("installcheck", len(phases) + 1)):
        if name not in phases and getattr(type(package), name) is not getattr(Package, name):
            phases.insert(place, name)
    return phases


def with_test_dependencies(job: BuildJob) -> BuildJob:
    """``job`` as its phases see it: each dependency of its tests is a build dependency too.

    The node keeps its hash. This graph is never stored.
    """
    if not job.tests:
        return job
    node = job.node._replace(dependencies=(*job.tests.edges, *job.node.dependencies))
    nodes = {**job.tests.nodes, **job.graph.nodes, node.hash: node}
    receipts = {**job.tests.receipts, **job.receipts}
    return job._replace(graph=Graph(job.graph.roots, nodes), receipts=receipts)


def smoke_test_context(job: BuildJob, receipt: Receipt, folder: Path) -> Context:
    """The context of the smoke test of ``receipt``, which runs in a new folder below ``folder``."""
    job = job._replace(stage=folder)
    env = prepare_environment(job, receipt)
    ctx = Context(job.spec, receipt.prefix, folder, folder / "test", job.receipts, env)
    ctx.source.mkdir()
    return ctx
