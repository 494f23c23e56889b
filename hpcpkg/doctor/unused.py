"""Checks whether the site's MPI, GPUs or fabric are available and left unused."""

from __future__ import annotations

from collections.abc import Iterator

from hpcpkg.advice import fabric, gpus, mpi
from hpcpkg.advice.checks import advice_for
from hpcpkg.doctor.findings import CheckContext, Finding, ok, warning
from hpcpkg.externals.site_policy import site_policy
from hpcpkg.model.graph import Graph


def check(ctx: CheckContext) -> Iterator[Finding]:
    """Check the plan; without a plan, this shell and the explicitly installed packages."""
    workspace, store = ctx.workspace, ctx.workspace.store
    if ctx.plan:
        found = list(advice_for(workspace, ctx.plan.graph, ctx.specs))
    else:
        policy = site_policy(workspace)
        graphs = (each.graph for each in store.own.all() if store.is_explicit(each.node))
        found = [
            *gpus.check_cluster(workspace),
            *mpi.check_shell(workspace, policy),
            *fabric.check_libraries(workspace, policy),
            *advice_for(workspace, Graph.union(graphs), ()),
        ]
    findings = [warning(advice.text, advice.fix) for advice in found]
    yield from findings or [ok("no MPI, GPU or fabric of the site's is known to be left unused")]
