"""Chooses the folder of a new install by the store's projections, and records that choice."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from pathlib import Path

from hpcpkg.base import ownership
from hpcpkg.base.errors import HpcpkgError
from hpcpkg.config.permissions import Access
from hpcpkg.config.projections import Projection
from hpcpkg.model.concrete import Concrete
from hpcpkg.model.graph import Graph
from hpcpkg.model.node import HASH_LENGTH, Node
from hpcpkg.store import previous
from hpcpkg.store.home import PLACED, RECEIPT, Home, is_made_by_hpcpkg, occupant_of
from hpcpkg.store.removal import discard, empty_trash, has_lost_receipt
from hpcpkg.store.sharing import creating_with, share_folders
from hpcpkg.store.store import Store

_NAME_BYTES = 255


class PathTaken(HpcpkgError):
    """A projection gives a package a folder that it cannot have."""

    def __init__(self, projection: Projection, node: Node, folder: Path, problem: str) -> None:
        super().__init__(
            f"{projection.origin}: {node.label} would be installed in {folder}, {problem}",
            hint="make the projection tell them apart, as `{hash:7}` does, or remove the other",
        )


def planned_prefix(store: Store, graph: Graph, node: Node) -> Path:
    """As ``Store.prefix_for``, and for a node that has no folder yet, where it would get one."""
    placement = _placement(store, graph, node)
    return placement[1] if placement else store.prefix_for(node)


def check_placement(store: Store, graph: Graph, nodes: Iterable[Node]) -> None:
    """Raise ``PathTaken`` unless each of ``nodes`` can have its own folder. Nothing is changed."""
    placed = [(node, *found) for node in nodes if (found := _placement(store, graph, node))]
    planned = {folder: node for node, _, folder in placed}
    for node, projection, folder in placed:
        for path in (folder, *folder.parents):
            if (other := planned.get(path, node)) is not node:
                where = "and so would" if path == folder else "inside the prefix of"
                raise PathTaken(projection, node, folder, f"{where} {other.label}")
        if problem := _obstacle(store, node, folder):
            raise PathTaken(projection, node, folder, problem)


def place(store: Store, graph: Graph, node: Node, warn: previous.Warn) -> None:
    """Give ``node`` its projected folder, unless it has one. The caller holds its lock."""
    if not (placement := _placement(store, graph, node)):
        return
    (projection, folder), home, own = placement, Home.of(node), store.own
    common = own.permissions.of(node) and (own.permissions.common or Access())
    with own.coordination.store_lock():
        if problem := _obstacle(own, node, folder) or _vacate(own, home, folder, warn):
            raise PathTaken(projection, node, folder, problem)
        link = Path(home.link_in(own.root))
        for parent in (link.parent, folder.parent):
            share_folders(own.root, parent, common)
            parent.mkdir(parents=True, exist_ok=True)
        # The link comes first, and counts only once the folder names its package.
        ownership.remove_record(link)
        link.symlink_to(os.path.relpath(folder, link.parent))
        share_folders(folder, folder / PLACED, own.permissions.of(node))
        with creating_with(own.permissions.of(node)):
            (folder / PLACED).mkdir(parents=True, exist_ok=True)
            (folder / PLACED / home.marker).touch()
    empty_trash(own, warn)


def _placement(store: Store, graph: Graph, node: Node) -> tuple[Projection, Path] | None:
    """The projection and folder of a node that has no folder yet; None if no projection applies."""
    if node.external or not store.projections or os.path.lexists(store.folder_of(node)):
        return None
    spec = Concrete(graph, node)
    for projection in (each for each in store.projections if spec.satisfies(each.when)):
        folder = store.root / projection.template.expand_path(spec)
        return None if folder == store.home(node) else (projection, folder)
    return None


def _obstacle(store: Store, node: Node, folder: Path) -> str:
    """Why ``node`` cannot have ``folder``; empty if it can. An unfinished build is no obstacle."""
    parts = folder.relative_to(store.root).parts
    if any(len(part) > _NAME_BYTES for part in parts):
        return f"and a folder's name has at most {_NAME_BYTES} characters"
    if parts == (node.name,):
        return "where the store keeps the records of its externals"
    for depth in range(1, len(parts) + 1):
        path = store.root.joinpath(*parts[:depth])
        if not os.path.lexists(path):
            break
        if path.is_symlink() or not path.is_dir():
            return f"and {path} is not a folder"
        if path != folder and _is_prefix(path, depth):
            return f"inside the prefix {path}"
    if not os.path.lexists(folder):
        return ""
    if occupant := occupant_of(folder):
        return "" if _is_unfinished(folder) else f"which is the prefix of {occupant.label}"
    is_empty = not previous.prefix_entries(folder) and not os.path.lexists(folder / RECEIPT)
    return "" if is_empty else "which holds other files"


def _is_prefix(folder: Path, depth: int) -> bool:
    is_usual = depth == 2 and re.search(rf"-[a-z2-7]{{{HASH_LENGTH}}}\Z", folder.name)
    is_spacks = os.path.isdir(folder / ".spack")
    return bool(occupant_of(folder) or is_spacks or (is_usual and is_made_by_hpcpkg(folder)))


def _is_unfinished(folder: Path) -> bool:
    has_receipt = os.path.lexists(folder / RECEIPT) or previous.previous_receipt(folder)
    return not (has_receipt or has_lost_receipt(folder))


def _vacate(store: Store, home: Home, folder: Path, warn: previous.Warn) -> str:
    """Discard another package's failed build in ``folder``. Say why not, if it is still running."""
    occupant = occupant_of(folder)
    if occupant is None or occupant == home:
        return ""
    if occupant.under(store.root) != folder:
        return f"which was moved here from the prefix of {occupant.label}"
    lock = store.coordination.lock(occupant.hash)
    if not lock.try_acquire():
        return f"where {lock.holder()} is building {occupant.label}"
    try:
        if not _is_unfinished(folder):
            return f"which is the prefix of {occupant.label}"
        discard(store, occupant, warn)
    finally:
        lock.release()
    return ""
