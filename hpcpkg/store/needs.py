"""Works out which installed packages a package needs at run time."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable

from hpcpkg.model.graph import Graph, is_runtime
from hpcpkg.model.node import HASH_LENGTH, Node
from hpcpkg.model.spec import LANGUAGES

_HASH_IN_PATH = rf"-([a-z2-7]{{{HASH_LENGTH}}})(?:/|$)"


def needed_hashes(graph: Graph) -> set[str]:
    """The roots of ``graph``, and what they link or run at any depth.

    A compiler that hpcpkg built counts too, since programs find its run-time libraries by RPATH.
    """
    needed = set(graph.roots)
    unvisited = graph.root_nodes
    while unvisited:
        for edge in unvisited.pop().dependencies:
            child = graph.nodes[edge.hash]
            is_own_compiler = not child.external and any(v in LANGUAGES for v in edge.virtuals)
            if (is_runtime(edge.types) or is_own_compiler) and edge.hash not in needed:
                needed.add(edge.hash)
                unvisited.append(child)
    return needed


def hashes_used_as_externals(nodes: Iterable[Node]) -> set[str]:
    """The hashes of the installs in whose prefixes the externals among ``nodes`` are declared."""
    prefixes = {node.external.prefix for node in nodes if node.external}
    paths = prefixes.union(map(os.path.realpath, prefixes))
    return {found for path in paths for found in re.findall(_HASH_IN_PATH, path)}
