"""Detects changes to working trees, and which installed builds they make outdated.

A hash covers a working tree's path but not its content, so each build records that separately.
"""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from hpcpkg.base.errors import FormatError
from hpcpkg.base.files import write_atomically
from hpcpkg.base.records import read_record
from hpcpkg.build.job import BuildJob
from hpcpkg.model.graph import Graph
from hpcpkg.model.node import Node
from hpcpkg.model.receipt import Receipt
from hpcpkg.store import Store
from hpcpkg.store.home import ORIGINS

ORIGINS_FORMAT = 1
# The records that hpcpkg keeps in a working tree.
BUILT_FILES = ".hpcpkg-built"  # the files that builds have created there
PATCH_NAMES = ".hpcpkg-patches"  # the names of the patches that the tree has had
PATCH_COPIES = ".hpcpkg-applied"  # copies of the patches that hpcpkg applied

Snapshot = dict[str, list[int]]  # the size, time and mode of each file, by relative path

# Besides version control, the tree may contain the environment itself.
_NOT_SOURCE = (
    *(".git", ".hg", ".svn", "__pycache__"),
    *(".hpcpkg-env", "hpcpkg.yaml", ".hpcpkg.yaml.lock", "hpcpkg.lock"),
    *(BUILT_FILES, PATCH_NAMES, PATCH_COPIES),
)


def snapshot(tree: Path, without: Path | None = None) -> Snapshot:
    """The current state of the files in ``tree``, except those in the folder ``without``."""
    files: Snapshot = {}
    for folder, folders, names in os.walk(tree):
        folders[:] = [
            name
            for name in folders
            if name not in _NOT_SOURCE
            and not name.startswith(("._", BUILT_FILES))
            and Path(folder, name) != without
        ]
        for path in (os.path.join(folder, name) for name in names if name not in _NOT_SOURCE):
            with suppress(OSError):
                status = os.stat(path)
                name = path[len(str(tree)) + 1 :]
                files[name] = [status.st_size, status.st_mtime_ns, status.st_mode]
    return files


def snapshot_for(job: BuildJob) -> Snapshot:
    """The snapshot of the job's working tree, without the store, which may be inside it."""
    return snapshot(Path(job.node.dev_path), without=job.prefix.parent.parent)


def affected_by_develop(graph: Graph) -> list[Node]:
    """The nodes in develop mode and those that depend on one, dependencies first."""
    found: dict[str, Node] = {}
    for node in graph.in_order():
        if node.dev_path or any(edge.hash in found for edge in node.dependencies):
            found[node.hash] = node
    return list(found.values())


def dependency_times(
    graph: Graph, node: Node, receipts: Mapping[str, Receipt | None]
) -> dict[str, float]:
    """The install time of each dependency of ``node`` that can change without a new hash."""
    changeable = {each.hash for each in affected_by_develop(graph.below(node))}
    found = (receipts.get(edge.hash) for edge in node.dependencies if edge.hash in changeable)
    return {receipt.node.hash: receipt.installed_at for receipt in found if receipt}


def record_origins(job: BuildJob, tree: Snapshot | None = None) -> None:
    """Record what the job was built from, if any of that can change.

    Pass no ``tree`` if it was edited during the build: the result is then outdated at once.
    """
    if affected_by_develop(job.graph):
        origins = {
            "format": ORIGINS_FORMAT,
            "tree": "" if tree is None else _digest(tree),
            "built_on": dependency_times(job.graph, job.node, job.receipts),
        }
        write_atomically(job.prefix / ORIGINS, json.dumps(origins))


def why_outdated(store: Store, graph: Graph, node: Node) -> str:
    """The reason why the installed ``node`` must be rebuilt; empty if it is up to date."""
    try:
        with read_record(store.home(node) / ORIGINS, ORIGINS_FORMAT) as origins:
            tree_digest, built_on = origins["tree"], dict(origins["built_on"])
    except (OSError, FormatError):
        return "there is no record of what it was built from"
    if node.dev_path and tree_digest != _digest(snapshot(Path(node.dev_path), store.root)):
        return f"{node.dev_path} has changed"
    receipts = {child.hash: store.receipt(child) for child in graph.children(node)}
    for node_hash, time in dependency_times(graph, node, receipts).items():
        if built_on.get(node_hash) != time:
            return f"{graph.nodes[node_hash].name} has been rebuilt"
    return ""


def _digest(files: Snapshot) -> str:
    return hashlib.sha256(json.dumps(files, sort_keys=True).encode()).hexdigest()
