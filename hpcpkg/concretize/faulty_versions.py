"""Finds the nodes that are known to give wrong results."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from hpcpkg.model.concrete import Concrete
from hpcpkg.model.graph import Graph
from hpcpkg.recipe.catalog import Catalog, UnknownPackage
from hpcpkg.recipe.formats import BrokenRecipe
from hpcpkg.workspace import Workspace


def known_fault(catalog: Catalog, spec: Concrete) -> str:
    """The wrong result that a node gives, by its version or as it was built; empty if none."""
    with suppress(UnknownPackage, BrokenRecipe):  # an install may outlive its recipe
        info = catalog.info(spec.name)
        fault = info.fault_of(spec.version)
        return fault.message if fault else info.missing_fix(spec)
    return ""


def fault_warning(catalog: Catalog, spec: Concrete) -> str:
    """The sentence that tells of a node's known fault; empty if it has none."""
    fault = known_fault(catalog, spec)
    return fault and f"{spec.name}@{spec.version} is faulty: {fault}"


def fault_warnings(catalog: Catalog, graph: Graph) -> Iterator[str]:
    """A sentence for each node of ``graph`` that has a known fault."""
    return filter(None, (fault_warning(catalog, Concrete(graph, n)) for n in graph.in_order()))


def warn_of_faulty_versions(workspace: Workspace, graph: Graph) -> None:
    """Warn of each node of ``graph`` that has a known fault."""
    for message in fault_warnings(workspace.catalog, graph):
        workspace.reporter.warn(message)
