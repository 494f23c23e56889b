"""Works out which installed packages a package needs at run time."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from pathlib import Path

from hpcpkg.model.graph import Graph, is_runtime
from hpcpkg.model.node import HASH_LENGTH, Dependency, Node
from hpcpkg.model.spec import LANGUAGES
from hpcpkg.store.home import occupant_of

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
            if edge.hash not in needed and is_needed(edge, child):
                needed.add(edge.hash)
                unvisited.append(child)
    return needed


def is_needed(edge: Dependency, child: Node) -> bool:
    """Whether a package needs the ``child`` at the end of one of its edges at run time."""
    is_own_compiler = not child.external and any(v in LANGUAGES for v in edge.virtuals)
    return is_runtime(edge.types) or is_own_compiler


def hashes_used_as_externals(nodes: Iterable[Node]) -> set[str]:
    """The hashes of the installs in whose prefixes the externals among ``nodes`` are declared."""
    prefixes = {node.external.prefix for node in nodes if node.external}
    paths = prefixes.union(map(os.path.realpath, prefixes))
    usual = {found for path in paths for found in re.findall(_HASH_IN_PATH, path)}
    folders = {folder for path in map(Path, paths) for folder in (path, *path.parents)}
    return usual | {home.hash for home in map(occupant_of, folders) if home}
