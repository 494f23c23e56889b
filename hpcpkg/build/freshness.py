"""Tells whether a build still stands for the working trees that went into it.

A hash covers a working tree's path and not its content, so each such build records the rest.
"""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from hpcpkg.base.files import write_atomically
from hpcpkg.build.job import BuildJob
from hpcpkg.model.graph import Graph
from hpcpkg.model.node import Node
from hpcpkg.model.receipt import Receipt
from hpcpkg.store import Store
from hpcpkg.store.home import ORIGINS

ORIGINS_FORMAT = 1
LEFTOVERS = ".hpcpkg-built"  # in a working tree: the files that builds have made there
PATCHES = ".hpcpkg-patches"  # in a working tree: the names of the patches that it has had
APPLIED = ".hpcpkg-applied"  # in a working tree: copies of the patches that hpcpkg applied

Snapshot = dict[str, list[int]]  # the size, time and mode of each file, by relative path

# The environment may itself lie in the tree.
_NOT_SOURCE = (
    *(".git", ".hg", ".svn", "__pycache__"),
    *(".hpcpkg-env", "hpcpkg.yaml", ".hpcpkg.yaml.lock", "hpcpkg.lock"),
    *(LEFTOVERS, PATCHES, APPLIED),
)


def snapshot(tree: Path, without: Path | None = None) -> Snapshot:
    """The files of ``tree`` as they stand, but for those in the folder ``without``."""
    files: Snapshot = {}
    for folder, folders, names in os.walk(tree):
        folders[:] = [
            name
            for name in folders
            if name not in _NOT_SOURCE
            and not name.startswith(("._", LEFTOVERS))
            and Path(folder, name) != without
        ]
        for path in (os.path.join(folder, name) for name in names if name not in _NOT_SOURCE):
            with suppress(OSError):
                status = os.stat(path)
                files[path[len(str(tree)) + 1 :]] = [
                    status.st_size,
                    status.st_mtime_ns,
                    status.st_mode,
                ]
    return files


def above_working_trees(graph: Graph) -> list[Node]:
    """The nodes in develop mode and those that depend on one, dependencies first."""
    found: dict[str, Node] = {}
    for node in graph.in_order():
        if node.dev_path or any(edge.hash in found for edge in node.dependencies):
            found[node.hash] = node
    return list(found.values())


def built_on(graph: Graph, node: Node, receipts: Mapping[str, Receipt | None]) -> dict[str, float]:
    """When each dependency of ``node`` that can change under its hash was installed."""
    changeable = {each.hash for each in above_working_trees(graph.below(node))}
    found = (receipts.get(edge.hash) for edge in node.dependencies if edge.hash in changeable)
    return {receipt.node.hash: receipt.installed_at for receipt in found if receipt}


def record_origins(job: BuildJob, tree: Snapshot | None = None) -> None:
    """Write down what the job was built from, if any of that can change.

    ``tree`` is None where the tree was edited during the build, which is then outdated at once.
    """
    if above_working_trees(job.graph):
        origins = {
            "format": ORIGINS_FORMAT,
            "tree": "" if tree is None else _digest(tree),
            "built_on": built_on(job.graph, job.node, job.receipts),
        }
        write_atomically(job.prefix / ORIGINS, json.dumps(origins))


def why_outdated(store: Store, graph: Graph, node: Node) -> str:
    """Why the installed ``node`` has to be built again; empty if it need not."""
    origins: Any = {}
    with suppress(OSError, ValueError):
        origins = json.loads((store.home(node) / ORIGINS).read_bytes())
    if not isinstance(origins, dict) or origins.get("format") != ORIGINS_FORMAT:
        return "it is not known what it was built from"
    if node.dev_path and origins["tree"] != _digest(snapshot(Path(node.dev_path), store.root)):
        return f"{node.dev_path} has changed"
    receipts = {child.hash: store.receipt(child) for child in graph.children(node)}
    for node_hash, time in built_on(graph, node, receipts).items():
        if origins["built_on"].get(node_hash) != time:
            return f"{graph.nodes[node_hash].name} has been rebuilt"
    return ""


def _digest(files: Snapshot) -> str:
    return hashlib.sha256(json.dumps(files, sort_keys=True).encode()).hexdigest()
