"""Looks for the site's MPI, GPUs and fabric where they are within reach and unused."""

from __future__ import annotations

from collections.abc import Iterator

from hpcpkg.advice import advice_for, fabric, gpus, mpi
from hpcpkg.doctor.findings import Case, Finding, ok, warning
from hpcpkg.externals.policy import site_policy
from hpcpkg.model.graph import Graph


def check(case: Case) -> Iterator[Finding]:
    """Check the plan; without one, this shell and the packages that were installed by name."""
    workspace, store = case.workspace, case.workspace.store
    if case.plan:
        found = list(advice_for(workspace, case.plan.graph, case.specs))
    else:
        policy = site_policy(workspace)
        graphs = (each.graph for each in store.own.all() if store.is_explicit(each.node))
        found = [
            *gpus.check_cluster(workspace),
            *mpi.check_shell(workspace, policy),
            *fabric.check_libraries(workspace, policy),
            *advice_for(workspace, Graph.union(graphs), ()),
        ]
    yield from (warning(advice.text, advice.fix) for advice in found)
    if not found:
        yield ok("no MPI, GPU or fabric of the site's is known to be left unused")
