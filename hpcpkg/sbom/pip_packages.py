"""Adds to a bill of materials what only the lockfile and the installs say of pip packages."""

from __future__ import annotations

from collections import defaultdict
from importlib.metadata import distributions

from hpcpkg.environment_files.lockfile import PipLock
from hpcpkg.model.graph import Graph
from hpcpkg.model.licenses import spdx_expression
from hpcpkg.model.node import Dependency, Node
from hpcpkg.model.pip import distribution_of
from hpcpkg.model.receipt import Receipt
from hpcpkg.model.version import Version
from hpcpkg.recipe.info import LicenseDecl, RecipeInfo, VersionDecl


def pip_info(node: Node, receipt: Receipt | None) -> RecipeInfo:
    """What a recipe would say of a pip package: its source and, once installed, its metadata."""
    sources = distribution_of(node).sources[-1:]
    info = RecipeInfo(node.name, versions=(VersionDecl(Version("0"), sources),))
    folders = receipt.prefix.glob("lib/python3*/site-packages") if receipt else ()
    for installed in distributions(path=list(map(str, folders))):
        fields = installed.metadata
        summary, homepage, *stated = (
            (fields.get_all(key) or [""])[0]
            for key in ("Summary", "Home-page", "License-Expression", "License")
        )
        # The older field may hold a licence's whole text.
        licenses = tuple(LicenseDecl(text) for text in stated if spdx_expression(text))[:1]
        return info._replace(description=summary, homepage=homepage, licenses=licenses)
    return info


def with_requirements(graph: Graph, pip: PipLock) -> Graph:
    """``graph`` with a run edge for each requirement of a pip package. No hash changes."""
    pins = {pin.project: pin for pin in pip.packages if pin.hash in graph.nodes}
    needs: dict[str, set[str]] = defaultdict(set)
    for pin in pins.values():
        for needer in (pins[name] for name in pin.via if name in pins):
            if not needer.is_provided:
                needs[needer.hash].add(pin.hash)
    nodes = dict(graph.nodes)
    for key, needed in needs.items():
        edges = nodes[key].dependencies
        new = sorted(needed - {key, *(edge.hash for edge in edges)})
        added = (Dependency(nodes[each].name, each, ("run",)) for each in new)
        nodes[key] = nodes[key]._replace(dependencies=(*edges, *added))
    return graph._replace(nodes=nodes)
