"""Looks for credentials that the first release wrote into receipts and lockfiles."""

from __future__ import annotations

from collections.abc import Iterator

from hpcpkg.base.secrets import credentials_in
from hpcpkg.doctor.findings import Case, Finding, problem
from hpcpkg.model.graph import Graph


def check(case: Case) -> Iterator[Finding]:
    """Name each external whose record, in the store or the lockfile, holds a credential."""
    graphs = [receipt.graph for receipt in case.workspace.store.own.all()]
    environment = case.workspace.environment
    graphs += [environment.graph] if environment and environment.lockfile else []
    for node in Graph.union(graphs).in_order():
        if node.external and credentials_in(dict(node.external.attributes)):
            yield problem(
                f"the record of {node.label} holds a credential, as do those of all that use it",
                "change the credential, and run `hpcpkg concretize --force` in each environment",
            )
