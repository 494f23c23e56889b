"""Replaces a view's tree atomically, and keeps the files that users put in it.

A view's root is a symbolic link to a finished tree in a hidden folder beside it. A new tree is
made there and the link replaced, so that a reader sees the old view or the new, never a part.
"""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from hpcpkg.base import listings, ownership
from hpcpkg.base.locks.exclusive import exclusive
from hpcpkg.base.modes import max_copy_mode
from hpcpkg.environments.view_merging import Member, merge
from hpcpkg.model.node import HASH_LENGTH

Warn = Callable[[str], None]

_TREE_NAME = re.compile(r"[0-9a-f]{16}-[0-9a-f]{6}")


def view_lock(root: Path) -> AbstractContextManager[None]:
    """The lock to hold while deciding what a view shows, and publishing that."""
    return exclusive(_trees_folder(root) / "view")


def view_owner(root: Path) -> Path | None:
    """The folder of the environment whose view is at ``root``; None if that is not recorded.

    Anything there but a view or an empty folder is refused.
    """
    is_empty_folder = root.is_dir() and not root.is_symlink() and not os.listdir(root)
    if os.path.lexists(root) and not _current_tree(root) and not is_empty_folder:
        raise ownership.NotOwned(root, "move it away, or give the view another root")
    tree = _current_tree(root)
    listing = listings.read_listing(_listing_of(_trees_folder(root) / tree)) if tree else None
    return listing and Path(os.path.normpath(root / listing.owner))


def is_current(root: Path, members: Sequence[Member], link_type: str) -> bool:
    """Whether ``root`` shows ``members``, and no earlier tree is left to clear away."""
    tree = _trees_folder(root) / _current_tree(root)
    is_equal = tree.name.startswith(_digest(members, link_type)) and _listing_of(tree).exists()
    return is_equal and _trees(root) == [tree]


def publish(
    root: Path, members: Sequence[Member], link_type: str, environment: Path, warn: Warn
) -> list[str]:
    """Make ``root`` the merge of ``members``, and return the clashes. Hold ``view_lock``."""
    tree = _trees_folder(root) / f"{_digest(members, link_type)}-{os.urandom(3).hex()}"
    ownership.claim(tree)
    try:
        mode = (root if root.is_dir() else tree).stat().st_mode
        # The store's permissions protect what a link points to, but not a copy.
        for member in members if link_type != "symlink" else ():
            mode &= 0o7000 | max_copy_mode(member.receipt.prefix, tree)
        tree.chmod(mode | 0o700)
        clashes = merge(members, tree, link_type)
    except BaseException:
        ownership.remove_claimed(tree)
        raise
    # A view inside its environment moves with it.
    owner = os.path.relpath(environment, root) if root.is_relative_to(environment) else environment
    listings.write_listing(tree, _listing_of(tree), str(owner))
    ownership.remove_if_empty(root)
    with ownership.replacing(root) as link:
        link.symlink_to(tree.relative_to(root.parent))
    for old in _trees(root):
        if old != tree:
            listings.remove_listed(old, _listing_of(old), root, warn, _is_link_into_a_store)
    return clashes


def remove_view(root: Path, warn: Warn) -> None:
    """Remove the view at ``root``, if there is one. What users put in it is set aside."""
    ownership.remove_if(root, lambda link: bool(_current_tree(link)))
    for tree in _trees(root):
        listings.remove_listed(tree, _listing_of(tree), root, warn, _is_link_into_a_store)
    ownership.remove_if(_trees_folder(root) / ".view.lock", lambda lock: not lock.stat().st_size)
    ownership.remove_if_empty(_trees_folder(root))


def _digest(members: Sequence[Member], link_type: str) -> str:
    identity = [(str(m.receipt.prefix), m.receipt.installed_at, m.folder) for m in members]
    return hashlib.sha256(ascii([link_type, identity]).encode()).hexdigest()[:16]


def _trees_folder(root: Path) -> Path:
    return root.with_name(f"._{root.name}")


def _listing_of(tree: Path) -> Path:
    return tree.with_name(f".{tree.name}.json")


def _trees(root: Path) -> list[Path]:
    named = (each for each in _trees_folder(root).glob("*") if _TREE_NAME.fullmatch(each.name))
    return sorted(each for each in named if each.is_dir() and not each.is_symlink())


def _current_tree(root: Path) -> str:
    """The name of the tree that ``root`` points to; empty if it is not a view."""
    folder, _, name = (os.readlink(root) if root.is_symlink() else "").partition("/")
    return name if folder == _trees_folder(root).name else ""


def _is_link_into_a_store(name: str, entry: os.DirEntry[str]) -> bool:
    """Whether hpcpkg made an entry, in a view of the first release, which has no listing."""
    if not entry.is_symlink():
        return entry.is_dir() or ownership.is_bytecode(name)
    prefix = rf"/.*-[a-z2-7]{{{HASH_LENGTH}}}/(.+)"
    found = re.fullmatch(prefix, os.readlink(entry.path))
    return found is not None and f"/{name}".endswith(f"/{found[1]}")
