"""Checks for versions that are known to give wrong results."""

from __future__ import annotations

from collections.abc import Iterator

from hpcpkg.concretize.faulty_versions import fault_warnings, known_fault
from hpcpkg.doctor.findings import CheckContext, Finding, ok, problem, warning
from hpcpkg.model.graph import RUNTIME_TYPES


def check(ctx: CheckContext) -> Iterator[Finding]:
    """Check the plan, which has them only on request; without a plan, all installed packages."""
    if ctx.plan:
        fix = "ask for another version; for a lockfile, `concretize --force`"
        messages = fault_warnings(ctx.workspace.catalog, ctx.plan.graph)
        findings = [warning(message, fix) for message in messages]
    else:
        findings = list(_check_store(ctx))
    yield from findings or [ok("none is known to give wrong results")]


def _check_store(ctx: CheckContext) -> Iterator[Finding]:
    receipts = ctx.workspace.store.all()
    faults = ((each.node, known_fault(ctx.workspace.catalog, each.spec)) for each in receipts)
    for node, fault in (pair for pair in faults if pair[1]):
        dependents = [
            each.node
            for each in receipts
            if node.hash in each.graph.nodes and each.node.hash != node.hash
            if any(n.hash == node.hash for n in each.graph.closure([each.node], RUNTIME_TYPES))
        ]
        names = " ".join(dict.fromkeys(each.name for each in dependents or [node]))
        fix = f"run `hpcpkg install {names}`, then `hpcpkg uninstall --dependents {node.label}`"
        if node.external:
            fix = f"have the site upgrade it, or drop it from packages.yaml and {fix}"
        details = (f"used by {each.label}" for each in dependents)
        yield problem(f"{node.label} is faulty: {fault}", fix, details)
