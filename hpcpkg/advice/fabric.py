"""Looks for a high-speed network that the machine has, and that MPI would not use."""

from __future__ import annotations

from collections.abc import Iterator

from hpcpkg.advice.request import Advice, Request
from hpcpkg.externals.fabrics import FABRIC_LIBRARIES
from hpcpkg.model.graph import RUNTIME_TYPES
from hpcpkg.model.node import Node
from hpcpkg.model.policy import Policy
from hpcpkg.model.spec import Spec
from hpcpkg.solver.site_stack import missing_fabric
from hpcpkg.workspace import Workspace


def check(request: Request) -> Iterator[Advice]:
    """Advice for each MPI in the graph that would talk over TCP, though nobody asked for that."""
    for spec, _, mpi in request.mpis():
        host = request.universe.problem.host
        lacking = list(_lacking(request, mpi)) if host.fabrics else []
        if lacking:
            text = (
                f"{mpi.label} cannot use the machine's {host.fabrics[0]} fabric without "
                f"{' and '.join(map(str, lacking))}"
            )
            fix = request.how_to_ask(spec._replace(name=spec.name or mpi.name), *lacking)
            if not request.universe[_library_for(host.fabrics)].externals:
                fix = f"{_find_libraries(host.fabrics)}, and then {fix}"
            yield Advice(text, fix)


def check_libraries(workspace: Workspace, policy: Policy) -> Iterator[Advice]:
    """Advice for a machine with a fabric for which neither an MPI nor a library is known."""
    fabrics, mpis = workspace.host.fabrics, workspace.catalog.providers.get("mpi", ())
    if fabrics and not any(map(policy.externals_of, (*FABRIC_LIBRARIES, *mpis))):
        text = f"no library for the machine's {fabrics[0]} fabric is known"
        yield Advice(text, _find_libraries(fabrics))


def _lacking(request: Request, mpi: Node) -> Iterator[Spec]:
    """The defaults for the fabric that ``mpi``, or a library below it, has nothing in place of."""
    for node in reversed(request.graph.closure([mpi], RUNTIME_TYPES)):
        package = request.universe[node.name]
        missing = missing_fabric(package, node)
        # What a declaration leaves open is not known to be missing.
        stated = {each.name for decl in package.policy.externals for each in decl.spec.variants}
        left_open = {each.name for each in package.unmet_defaults(node)}
        if missing and missing.name in (stated & left_open if node.external else left_open):
            yield Spec(node.name, variants=(missing,))


def _library_for(fabrics: tuple[str, ...]) -> str:
    """The package that has to come from the site for MPI to use one of ``fabrics``."""
    return "libfabric" if "slingshot" in fabrics or "ofi" in fabrics else "rdma-core"


def _find_libraries(fabrics: tuple[str, ...]) -> str:
    return f"run `hpcpkg external find {_library_for(fabrics)}` where its headers are installed"
