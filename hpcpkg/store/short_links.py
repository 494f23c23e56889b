"""Short paths to prefixes, for the strings in a binary that a prefix's own path is too long for."""

from __future__ import annotations

import re
from pathlib import Path

from hpcpkg.base import ownership
from hpcpkg.model.node import Node
from hpcpkg.store.sharing import share_folders
from hpcpkg.store.store import Store

_FOLDER = ".l"
_NAME_LENGTH = 12
_LINK = re.compile(rb"/%s/[a-z2-7]{%d}$" % (re.escape(_FOLDER).encode(), _NAME_LENGTH))


def short_link(root: Path, node_hash: str) -> Path:
    """Where the store at ``root`` has the link to a node's prefix, if it has one."""
    return root / _FOLDER / node_hash[:_NAME_LENGTH]


def is_short_link(path: bytes) -> bool:
    """Whether ``path`` has the form of a ``short_link``."""
    return bool(_LINK.search(path))


def make_short_link(store: Store, node: Node) -> Path:
    """Make the ``short_link`` to the prefix of ``node`` in the user's own store, and return it."""
    link = short_link(store.root, node.hash)
    share_folders(store.root, link.parent, store.permissions.common)
    with ownership.replacing(link) as draft:
        draft.symlink_to(store.prefix_for(node))
    return link


def remove_short_link(root: Path, node_hash: str) -> None:
    """Remove the link of a node that has been removed."""
    ownership.remove_if(short_link(root, node_hash), Path.is_symlink)
