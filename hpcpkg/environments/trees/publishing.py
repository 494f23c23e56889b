"""Replaces a view's tree atomically, and keeps the files that users put in it.

A view's root is a symbolic link to a finished tree in a hidden folder beside it. A new tree is
made there and the link replaced, so that a reader sees the old view or the new, never a part.
"""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from hpcpkg.base import listings, ownership
from hpcpkg.base.disk_cache import digest_of
from hpcpkg.base.listed_files import ListedFiles
from hpcpkg.base.locks.exclusive import exclusive
from hpcpkg.base.modes import max_copy_mode
from hpcpkg.environments.trees.inventory import Inventory, find_changes, listing_of
from hpcpkg.environments.trees.merging import Layout, Member, merge
from hpcpkg.environments.trees.spare import SPARE, start_tree, unused_spare, vacate
from hpcpkg.environments.venv.distributions import distributions_in_view
from hpcpkg.environments.view_venv import Venv, write_venv
from hpcpkg.model.node import HASH_LENGTH

if TYPE_CHECKING:
    from hpcpkg.environments.venv.additions import Additions

Warn = Callable[[str], None]

_TREE_NAME = re.compile(r"[0-9a-f]{16}-[0-9a-f]{6}")


class Contents(NamedTuple):
    """What a view is to show."""

    members: Sequence[Member]
    link_type: str
    venv: Venv | None = None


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
    owner = listings.read_owner(listing_of(_trees_folder(root) / tree)) if tree else None
    return None if owner is None else Path(os.path.normpath(root / owner))


def is_current(root: Path, contents: Contents) -> bool:
    """Whether ``root`` shows ``contents``, and no earlier tree is left to clear away."""
    tree = _trees_folder(root) / _current_tree(root)
    is_equal = tree.name.startswith(_digest(contents)) and listing_of(tree).exists()
    return is_equal and _trees(root) == [tree]


def has_mixed_builds(root: Path) -> bool:
    """Whether pip has installed a distribution over the view's own, and left the rest of that."""
    found = defaultdict(list)
    for each in distributions_in_view(root):
        found[each.series, each.name].append(each.metadata)
    doubles = [paths for paths in found.values() if paths[1:]]
    tree = _trees_folder(root) / _current_tree(root)
    listing = listings.read_listing(listing_of(tree)) if doubles else None
    return listing is not None and any(
        len({path in listing.files for path in paths}) > 1 for paths in doubles
    )


def publish(
    root: Path,
    contents: Contents,
    environment: Path,
    warn: Warn,
    *,
    whole: bool = False,
    restore: bool = False,
) -> list[str]:
    """Make ``root`` show ``contents``, and return what is amiss in it. Hold ``view_lock``.

    With ``whole``, every prefix is read again. With ``restore``, the view gets back the locked
    packages that pip has replaced or removed.
    """
    from hpcpkg.environments.venv.additions import Additions
    from hpcpkg.environments.venv.seeding import old_pip_warnings

    old, has_links = _latest_tree(root), contents.link_type == "symlink"
    _remove_other_trees(root, old, warn)
    spare = unused_spare(_trees_folder(root) / SPARE) if has_links and not whole else None
    if spare is None:
        _remove_spare(root, warn)
    found = listings.read_listing(listing_of(old))
    listing = found or listings.Listing("", ListedFiles())
    theirs = find_changes(old, listing, found.covers if found else _is_link_into_a_store).theirs
    additions = Additions(old, listing, theirs, contents.venv, contents.members, restore)
    layout = _layout(contents, additions)
    tree = _trees_folder(root) / f"{_digest(contents)}-{os.urandom(3).hex()}"
    inventory = start_tree(tree, spare)
    try:
        mode = (root if root.is_dir() else tree).stat().st_mode
        # The store's permissions protect what a link points to, but not a copy.
        for member in () if has_links else contents.members:
            mode &= 0o7000 | max_copy_mode(member.receipt.prefix, tree)
        tree.chmod(mode | 0o700)
        problems = merge(layout, inventory, old) + _add_venv(tree, contents, additions)
        fields = additions.carry_into(tree, root, warn)
        if contents.venv or additions.added:
            inventory.add_later_changes(additions.added)
    except BaseException:
        ownership.remove_claimed(tree)
        raise
    # A view inside its environment moves with it.
    owner = os.path.relpath(environment, root) if root.is_relative_to(environment) else environment
    inventory.write(listing_of(tree), str(owner), **fields)
    ownership.remove_if_empty(root)
    with ownership.replacing(root) as link:
        link.symlink_to(tree.relative_to(root.parent))
    if has_links:
        vacated = None if whole else vacate(old, listing, fields.get("carried", {}), root, warn)
        _make_spare(root, layout, vacated, warn)
    _remove_other_trees(root, tree, warn)
    if contents.venv and has_links:
        problems += old_pip_warnings(tree)
    return [*problems, *additions.reports(root)]


def _layout(contents: Contents, additions: Additions) -> Layout:
    members, link_type, venv = contents
    if venv is None:
        return Layout(members, link_type, [()] * len(members))
    own = venv.own_files
    hidden = [additions.hidden_files(each) | (set() if each.folder else own) for each in members]
    return Layout(members, link_type, hidden, venv.own_folders, {venv.site64: venv.site})


def _add_venv(tree: Path, contents: Contents, additions: Additions) -> list[str]:
    """Put the files of its venv, if it is one, in a merged tree. Return what is amiss in it."""
    from hpcpkg.environments.venv.seeding import add_pip

    if (venv := contents.venv) is None:
        return []
    write_venv(venv, tree, contents.members)
    if additions.has("pip") or add_pip(venv, tree):
        return []
    return [f"no pip is at hand for Python {venv.version}: add pip to the `pip:` list"]


def _make_spare(root: Path, layout: Layout, earlier: Inventory | None, warn: Warn) -> None:
    """Make the spare of the view that was just published. A full disk only leaves it without."""
    spare = _trees_folder(root) / SPARE
    _remove_spare(root, warn)
    try:
        inventory = start_tree(spare, earlier)
        spare.chmod(root.stat().st_mode)
        merge(layout, inventory, root.resolve())
        inventory.write(listing_of(spare))
    except OSError:
        ownership.remove_claimed(spare)


def _remove_spare(root: Path, warn: Warn) -> None:
    spare = _trees_folder(root) / SPARE
    if spare.is_dir() and not spare.is_symlink():
        listings.remove_listed(spare, listing_of(spare), root, warn, _is_link_into_a_store)
    ownership.remove_if(listing_of(spare), Path.is_file)


def remove_view(root: Path, warn: Warn) -> None:
    """Remove the view at ``root``, if there is one. What users put in it is set aside."""
    _remove_spare(root, warn)
    _remove_other_trees(root, _latest_tree(root), warn)
    ownership.remove_if(root, lambda link: bool(_current_tree(link)))
    for tree in _trees(root):
        listings.remove_listed(tree, listing_of(tree), root, warn, _is_link_into_a_store)
    ownership.remove_if(_trees_folder(root) / ".view.lock", lambda lock: not lock.stat().st_size)
    ownership.remove_if_empty(_trees_folder(root))


def _latest_tree(root: Path) -> Path:
    """The tree that has the user's files, even if the link is gone. It need not exist."""
    if name := _current_tree(root):
        return _trees_folder(root) / name
    listed = (tree for tree in _trees(root) if listing_of(tree).exists())
    none = _trees_folder(root) / "none"
    return max(listed, key=lambda tree: listing_of(tree).stat().st_mtime_ns, default=none)


def _remove_other_trees(root: Path, latest: Path, warn: Warn) -> None:
    """Remove the tree that ``latest`` replaced, and any that a killed command left."""
    others = [tree for tree in _trees(root) if tree != latest]
    listing = listings.read_listing(listing_of(latest)) if others else None
    for tree in others:
        record, is_source = listing_of(tree), listing and listing.source == tree.name
        own = None if is_source else listings.read_listing(record)
        if own and own.source == latest.name and latest.is_dir():
            # It was never published, so the user's files in it are copies.
            ownership.adopt(tree)
            ownership.remove_if(record, Path.is_file)
        copied = listing.carried if listing and is_source else {}
        listings.remove_listed(tree, record, root, warn, _is_link_into_a_store, copied)


def _digest(contents: Contents) -> str:
    members, link_type, venv = contents
    identity = [(str(m.receipt.prefix), m.receipt.installed_at, m.folder) for m in members]
    return digest_of([link_type, identity, *map(str, venv or ())], 16)


def _trees_folder(root: Path) -> Path:
    return root.with_name(f"._{root.name}")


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
