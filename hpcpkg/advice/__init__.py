"""Tells the user when a graph leaves the site's MPI, GPUs or fabric unused, and what to type."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from hpcpkg.advice import fabric, gpus, mpi, site_libraries
from hpcpkg.advice.request import Advice, Request
from hpcpkg.model.graph import Graph
from hpcpkg.model.spec import Spec
from hpcpkg.workspace import Workspace


def advice_for(workspace: Workspace, graph: Graph, specs: Sequence[Spec]) -> Iterator[Advice]:
    """What ``graph``, the answer to ``specs``, leaves unused."""
    request = Request(workspace, graph, specs)
    for check in (gpus.check, mpi.check, site_libraries.check, fabric.check):
        yield from dict.fromkeys(check(request))


def report(workspace: Workspace, graph: Graph, specs: Sequence[Spec]) -> None:
    """Warn of what ``graph`` leaves unused."""
    for advice in advice_for(workspace, graph, specs):
        workspace.reporter.warn(f"{advice.text}\n  {advice.fix}")
