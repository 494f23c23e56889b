"""Runs the checks for an unused MPI, GPU or fabric on a solved graph."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from hpcpkg.advice import fabric, gpus, mpi, site_libraries
from hpcpkg.advice.request import Advice, SolvedRequest
from hpcpkg.model.graph import Graph
from hpcpkg.model.spec import Spec
from hpcpkg.workspace import Workspace


def advice_for(workspace: Workspace, graph: Graph, specs: Sequence[Spec]) -> Iterator[Advice]:
    """Advice on what ``graph``, the solution for ``specs``, leaves unused."""
    request = SolvedRequest(workspace, graph, specs)
    for check in (gpus.check, mpi.check, site_libraries.check, fabric.check):
        yield from dict.fromkeys(check(request))


def warn_of_unused(workspace: Workspace, graph: Graph, specs: Sequence[Spec]) -> None:
    """Warn of what ``graph`` leaves unused."""
    for advice in advice_for(workspace, graph, specs):
        workspace.reporter.warn(f"{advice.text}\n  {advice.fix}")
