"""Keeps a second tree of links beside a view's, from which its next tree is made.

A published tree is never changed, and a new one would cost a link for every file. So an update
changes the spare, which nobody uses, and publishes that. The tree that it replaced then gets the
same changes, and is the next spare.
"""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from hpcpkg.base import listings, ownership
from hpcpkg.base.listed_files import ListedFiles
from hpcpkg.environments.trees.inventory import Inventory, find_changes, listing_of

SPARE = ".spare"


def unused_spare(spare: Path) -> Inventory | None:
    """The inventory of ``spare``, if it was finished and holds nothing of anyone else's."""
    listing = listings.read_listing(listing_of(spare))
    if listing is None or not listing.folders or spare.is_symlink() or not spare.is_dir():
        return None
    changes = find_changes(spare, listing, listing.covers)
    if changes.theirs or not changes.is_complete:
        return None
    return Inventory(spare, listing, changes.touched)


def start_tree(tree: Path, earlier: Inventory | None) -> Inventory:
    """Make the marked folder ``tree``: of the ``earlier`` one if it has the owners of a new one."""
    ownership.claim(tree)
    new = tree.stat()
    old = earlier.tree.stat() if earlier else new
    if earlier is None or (old.st_uid, old.st_gid) != (new.st_uid, new.st_gid):
        return Inventory(tree)
    ownership.remove_claimed(tree)
    earlier.tree.chmod(new.st_mode)
    ownership.adopt(earlier.tree)
    ownership.remove_if(listing_of(earlier.tree), Path.is_file)
    ownership.move(earlier.tree, tree)
    earlier.tree = tree
    return earlier


def vacate(
    old: Path,
    listing: listings.Listing,
    copied: Mapping[str, Any],
    root: Path,
    warn: Callable[[str], None],
) -> Inventory | None:
    """Take the user's files out of the replaced tree ``old``; None if some cannot leave.

    Those that are still as ``copied`` lists them are in the view at ``root`` already. Others move
    there, if their folders exist and their paths are free.
    """
    if not (listing.folders and old.is_dir()):
        return None
    changes, view = find_changes(old, listing, listing.covers), root.resolve()
    is_copied, moved = listings.Listing("", ListedFiles(dict(copied))).covers, []
    outermost = [path for path in changes.theirs if os.path.dirname(path) not in changes.theirs]
    by_folder = defaultdict(set)
    for folder, name in map(os.path.split, sorted(outermost)):
        by_folder[folder].add(name)
    try:
        for folder, names in by_folder.items():
            is_left = ownership.remove_owned(old, is_copied, folder, names)
            if is_left and (view / folder).is_dir() and (view / folder).resolve() == view / folder:
                moved += ownership.move_into(old, view, folder, names)
    except PermissionError:
        return None
    finally:
        if moved:
            warn(ownership.kept_message(moved, root))
    is_vacant = changes.is_complete and not any(os.path.lexists(old / path) for path in outermost)
    return Inventory(old, listing, changes.touched) if is_vacant else None
