"""Deduplicates the files of wheels and other prebuilt software, by hard links between prefixes."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from hpcpkg.base import ownership
from hpcpkg.base.errors import FormatError
from hpcpkg.base.locations import METADATA_DIR
from hpcpkg.model.graph import Graph
from hpcpkg.model.node import Node
from hpcpkg.model.receipt import Receipt
from hpcpkg.store.home import MANIFEST
from hpcpkg.store.manifest import Manifest
from hpcpkg.store.store import Store

# Only for a package this large is it worth reading the receipts of all other packages.
_LARGE_BYTES = 16 << 20


def equivalent_prefixes(store: Store, graph: Graph, node: Node) -> list[Path]:
    """The prefixes that were built from the same sources and recipe as ``node`` will be.

    They may differ in target, compiler and the hashes of dependencies, but not in permissions.
    """

    def build_inputs(graph: Graph, node: Node) -> object:
        dependencies = sorted(f"{each.name}@{each.version}" for each in graph.children(node))
        return node.version, node.inputs, dict(node.variants), dependencies, node.dev_path

    return [
        other.prefix
        for other in store.named(node.name)
        if build_inputs(other.graph, other.node) == build_inputs(graph, node)
        if not other.node.external and _access(other.prefix) == _access(store.home(node))
    ]


def may_share_files(receipt: Receipt) -> bool:
    """Whether a package is prebuilt software, whose files may be links to another's."""
    has_wheel = any(source.filename.endswith(".whl") for source in receipt.sources)
    is_prebuilt = has_wheel or not receipt.node.inputs.source
    return is_prebuilt and bool(receipt.sources) and not receipt.node.dev_path


def link_identical_files(store: Store, receipt: Receipt) -> None:
    """Replace an install's files by hard links to identical files from the same download.

    Each step is atomic and changes no content. Where a link is refused, the copy stays.
    """
    if not may_share_files(receipt):
        return
    own = list(_files(receipt))
    is_large = sum(size for _, _, size in own) >= _LARGE_BYTES
    downloads = {source.digest for source in receipt.sources}
    originals = defaultdict(list)
    for other in store.all() if is_large else store.named(receipt.node.name):
        if other.node.hash != receipt.node.hash and any(
            s.digest in downloads for s in other.sources
        ):
            for path, sha256, _ in _files(other):
                originals[sha256, path.name].append(path)
    scratch = receipt.prefix / METADATA_DIR / "link"
    used: set[int] = set()  # inodes, so that no two files of one prefix become the same file
    for path, sha256, _ in own:
        for original in originals[sha256, path.name]:
            with suppress(OSError):
                inode = original.lstat().st_ino
                if inode not in used and _replace_by_link(path, original, scratch):
                    used.add(inode)
                    break


def _files(receipt: Receipt) -> Iterator[tuple[Path, str, int]]:
    """The path, sha256 and size of each file that is not empty, by the manifest."""
    with suppress(FormatError):
        for name, entry in Manifest.read(receipt.prefix / MANIFEST).files.items():
            if entry.get("size"):
                yield receipt.prefix / name, entry["sha256"], entry["size"]


def _replace_by_link(path: Path, original: Path, scratch: Path) -> bool:
    if os.path.samestat(path.lstat(), original.lstat()):
        return True
    # A compiled module records the time of its source, and is ignored if that changes.
    keeps_time = path.suffix != ".py" or int(path.stat().st_mtime) == int(original.stat().st_mtime)
    ownership.remove_record(scratch)
    try:
        os.link(original, scratch, follow_symlinks=False)
        # The manifest is not enough: the original may have been damaged since.
        is_alike = keeps_time and _access(scratch) == _access(path)
        return is_alike and ownership.replace_if_equal(scratch, path)
    finally:
        ownership.remove_record(scratch)


def _access(path: Path) -> tuple[int, ...]:
    """The type, mode, owner and group of a file; nothing if it is gone."""
    with suppress(OSError):
        status = path.lstat()
        return status.st_mode, status.st_uid, status.st_gid
    return ()
