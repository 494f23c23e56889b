"""Checks for CUDA libraries in the user's shell, and for found installs that have gone missing."""

from __future__ import annotations

from collections.abc import Iterator

from hpcpkg.advice.request import Advice, SolvedRequest
from hpcpkg.externals.finder import Finder
from hpcpkg.externals.site_stack import unavailable_stack
from hpcpkg.model.policy import ExternalDecl

_GPU_LIBRARIES = ("cuda", "nccl", "cudnn")


def check(request: SolvedRequest) -> Iterator[Advice]:
    """Advice for each MPI or GPU library that is built as the site's is undeclared or missing."""
    workspace, graph = request.workspace, request.graph
    wanted = (n for n in graph.in_order() if n.name in _GPU_LIBRARIES or "mpi" in n.provides)
    built = [node for node in wanted if not node.external and node.hash not in graph.roots]
    new = [node for node in built if not workspace.store.receipt(node)]
    if not new or not workspace.config.settings.finds_stack:
        return
    mpis, unavailable = workspace.catalog.providers.get("mpi", ()), unavailable_stack(workspace)
    for node in new:
        names = mpis if node.name in mpis else [node.name]
        yield from (unavailable_advice(decl) for decl in unavailable if decl.spec.name in names)
        if node.name in _GPU_LIBRARIES and node.name in workspace.catalog.detectable():
            known = {decl.external.prefix for decl in request.pool[node.name].policy.externals}
            for spec, external, _ in Finder(workspace).on_host(node.name)[:1]:
                if external.prefix not in known:
                    in_shell = f"{node.name}@{spec.versions} in {external.prefix}"
                    yield Advice(
                        f"hpcpkg installs a {node.name} of its own, and the shell has {in_shell}",
                        f"to use that where it fits, run `hpcpkg external find {node.name}`",
                    )


def unavailable_advice(decl: ExternalDecl) -> Advice:
    """The advice for an install that was found on first use, and is not there now."""
    name, place = decl.spec.name, decl.external.prefix
    return Advice(
        f"the site's {name}@{decl.spec.versions} was found in {place}, and is not there now",
        f"it is used again once it is back; for another, run `hpcpkg external find {name}`, "
        f"or remove {decl.origin.file} to have the whole stack looked for again",
    )
