"""Checks for a high-speed network that the machine has and its MPI would not use."""

from __future__ import annotations

from collections.abc import Iterator

from hpcpkg.advice.request import Advice, SolvedRequest
from hpcpkg.externals.site_stack import FABRIC_LIBRARIES
from hpcpkg.model.graph import RUNTIME_TYPES
from hpcpkg.model.node import Node
from hpcpkg.model.policy import Policy
from hpcpkg.model.spec import Spec
from hpcpkg.solver.site_libraries import missing_fabric
from hpcpkg.workspace import Workspace


def check(request: SolvedRequest) -> Iterator[Advice]:
    """Advice for each MPI in the graph that would fall back to TCP without being asked to."""
    for spec, _, mpi in request.mpis_in_use():
        host = request.pool.problem.host
        lacking = list(_missing_variants(request, mpi)) if host.fabrics else []
        if lacking:
            text = (
                f"{mpi.label} cannot use the machine's {host.fabrics[0]} fabric without "
                f"{' and '.join(map(str, lacking))}"
            )
            fix = request.how_to_ask(spec._replace(name=spec.name or mpi.name), *lacking)
            if not request.pool[_library_for(host.fabrics)].externals:
                fix = f"{_how_to_find_library(host.fabrics)}, and then {fix}"
            yield Advice(text, fix)


def check_libraries(workspace: Workspace, policy: Policy) -> Iterator[Advice]:
    """Advice for a machine with a fabric for which neither an MPI nor a library is known."""
    fabrics, mpis = workspace.host.fabrics, workspace.catalog.providers.get("mpi", ())
    if fabrics and not any(map(policy.externals_of, (*FABRIC_LIBRARIES, *mpis))):
        text = f"no library for the machine's {fabrics[0]} fabric is known"
        yield Advice(text, _how_to_find_library(fabrics))


def _missing_variants(request: SolvedRequest, mpi: Node) -> Iterator[Spec]:
    """The fabric variants that ``mpi`` or its dependencies lack, and have no substitute for."""
    for node in reversed(request.graph.closure([mpi], RUNTIME_TYPES)):
        package = request.pool[node.name]
        missing = missing_fabric(package, node)
        # An external's variant is known to be missing only if its declaration says so.
        stated = {each.name for decl in package.policy.externals for each in decl.spec.variants}
        unmet = {each.name for each in package.unmet_defaults(node)}
        if missing and missing.name in (stated & unmet if node.external else unmet):
            yield Spec(node.name, variants=(missing,))


def _library_for(fabrics: tuple[str, ...]) -> str:
    """The package that has to come from the site for MPI to use one of ``fabrics``."""
    return "libfabric" if "slingshot" in fabrics or "ofi" in fabrics else "rdma-core"


def _how_to_find_library(fabrics: tuple[str, ...]) -> str:
    return f"run `hpcpkg external find {_library_for(fabrics)}` where its headers are installed"
