"""Chooses the graph to describe, and makes its bill of materials in either format."""

from __future__ import annotations

import re
import time
import uuid
from collections.abc import Mapping, Sequence
from typing import Any

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.concretize.options import DEFAULT_OPTIONS, SolveOptions
from hpcpkg.concretize.solving import concretize, solve_request
from hpcpkg.environments.installing import part_of
from hpcpkg.environments.locking import current_graph
from hpcpkg.model.graph import Graph
from hpcpkg.model.spec import Spec
from hpcpkg.sbom import cyclonedx, spdx
from hpcpkg.sbom.inventory import Inventory, component_of
from hpcpkg.sbom.pip_packages import with_requirements
from hpcpkg.workspace import Workspace

FORMATS = {"spdx": spdx.document, "cyclonedx": cyclonedx.document}


def graph_to_describe(
    workspace: Workspace, specs: Sequence[Spec], options: SolveOptions = DEFAULT_OPTIONS
) -> Graph:
    """The graph of the install that each spec matches; specs that match none are solved.

    In an environment, the specs select parts of its graph; without specs, all of it is used.
    """
    if environment := workspace.environment:
        graph = part_of(environment, specs, current_graph(workspace, options))
        if not graph.roots:
            raise HpcpkgError(f"the environment {environment.name} has no packages")
        return graph
    store = workspace.store
    installed = [spec for spec in specs if not options.fresh and store.matching(spec)]
    graphs = [store.one_matching(spec).graph for spec in installed]
    if others := [spec for spec in specs if spec not in installed]:
        graphs.append(solve_request(workspace, others, concretize, options))
    return Graph.union(graphs)


def bill_of_materials(
    workspace: Workspace, graph: Graph, format: str, name: str = ""
) -> dict[str, Any]:
    """The document for ``graph``, as plain data. ``name`` is that of an environment."""
    if lockfile := workspace.environment and workspace.environment.lockfile:
        graph = with_requirements(graph, lockfile.pip)
    components = [component_of(workspace, graph, node) for node in reversed(graph.in_order())]
    title = name or " ".join(f"{node.name}@{node.version}" for node in graph.root_nodes)
    created = _timestamp(workspace.environ)
    # Both formats want one identifier for each distinct document.
    serial = uuid.uuid5(uuid.NAMESPACE_URL, repr((format, title, created, components)))
    if absent := ", ".join(each.node.name for each in components if each.status == "not installed"):
        workspace.reporter.note(f"not installed, so described by their recipes' sources: {absent}")
    return FORMATS[format](Inventory(title, created, serial.urn, graph.roots, components))


def _timestamp(environ: Mapping[str, str]) -> str:
    fixed = environ.get("SOURCE_DATE_EPOCH", "")
    if fixed and not (fixed.isdecimal() and len(fixed) <= 11):
        raise HpcpkgError(f"SOURCE_DATE_EPOCH is {fixed!r}, not a number of seconds since 1970")
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(int(fixed) if fixed else None))


def is_replaceable(content: bytes) -> bool:
    """Whether a file may be overwritten: its ``content`` is empty, or a document by hpcpkg."""
    return not content or re.search(rb'"Tool: hpcpkg-|"name": "hpcpkg"', content) is not None
