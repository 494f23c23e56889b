"""Keeps track of hpcpkg's entries in a view's tree, and finds what others have changed there.

Creating, removing or renaming an entry changes the time of its folder. So one ``stat`` of each
folder shows where to look, and the links in all the others need not be read.
"""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from hpcpkg.base import listings
from hpcpkg.base.listed_files import ListedFiles
from hpcpkg.base.listings import Folder, Listing, listed_value
from hpcpkg.base.ownership import MARKER, OwnershipTest


class Changes(NamedTuple):
    """How a tree differs from its listing. Paths are relative to the tree."""

    touched: set[str]  # the listed folders that may have changed, and those above them
    theirs: dict[str, os.DirEntry[str]]  # the entries that hpcpkg did not write
    is_complete: bool  # whether every folder could be read


class Inventory:
    """hpcpkg's entries in a tree that it is changing. It takes over the contents of ``listing``.

    ``touched`` are the folders that may no longer be as listed.
    """

    def __init__(
        self, tree: Path, listing: Listing | None = None, touched: Iterable[str] = ()
    ) -> None:
        self.tree = tree
        self.files = listing.files if listing else ListedFiles()
        self.folders: dict[str, Folder] = dict(listing.folders) if listing else {}
        unmerged = (path for path, folder in self.folders.items() if not folder.signature)
        self._outdated = with_parents([*touched, *unmerged])
        self._recorded: set[str] = set()

    def is_merged(self, folder: str, signature: str) -> bool:
        """Whether ``folder`` is just as a merge with this ``signature`` left it."""
        known = self.folders.get(folder)
        return known is not None and known.signature == signature and folder not in self._outdated

    def record(
        self, folder: str, names: Collection[str], signature: str, clashes: Any = ()
    ) -> None:
        """Note that ``folder`` is finished. ``files`` has its entries ``names``."""
        for name in set(self._names(folder)).difference(names):
            self.forget(join(folder, name))
        stamp = _stamp(f"{self.tree}/{folder}")
        self.folders[folder] = Folder(stamp, signature, "/".join(names), clashes)
        self._recorded.add(folder)

    def forget(self, path: str) -> None:
        """Drop an entry, and all that is below it."""
        self.files.pop(path, None)
        for name in self._names(path):
            self.forget(f"{path}/{name}")
        self.folders.pop(path, None)

    def add_later_changes(self, unlisted: Collection[str]) -> None:
        """Take in what was written after the merge. ``unlisted`` are the user's paths."""
        # The time of a folder that was just recorded may not show a second change.
        for folder in sorted(self._recorded | _restamped(self.tree, self.folders)):
            if folder in self.folders:
                self._list(folder, unlisted)

    def write(self, path: Path, owner: str = "", **fields: Any) -> None:
        """Store the tree's listing at ``path``, and unmark the tree."""
        listings.write_listing(self.tree, path, owner, self.files, folders=self.folders, **fields)

    def _list(self, folder: str, unlisted: Collection[str]) -> None:
        names, is_shared = [], False
        is_as_merged = folder in self.folders
        for entry in list(os.scandir(f"{self.tree}/{folder}")):
            path = join(folder, entry.name)
            if path in unlisted:
                is_shared = True
            elif path != MARKER:
                names.append(entry.name)
                is_known_link = entry.is_symlink() and isinstance(self.files.get(path), str)
                if not is_known_link and self.files.get(path, "") != (value := listed_value(entry)):
                    self.files[path], is_as_merged = value, False
                    if value is None:
                        self._list(path, unlisted)
        known = self.folders.get(folder, Folder())
        self.record(folder, names, known.signature if is_as_merged else "", known.clashes)
        if is_shared:  # without a stamp it is always searched
            self.folders[folder] = self.folders[folder]._replace(stamp=0)

    def _names(self, folder: str) -> list[str]:
        known = self.folders.get(folder)
        return known.names.split("/") if known and known.names else []


def listing_of(tree: Path) -> Path:
    """The file that lists ``tree``."""
    return tree.with_name(f".{tree.name}.json")


def find_changes(tree: Path, listing: Listing, is_ours: OwnershipTest) -> Changes:
    """Compare ``tree``, which need not exist, with its ``listing``."""
    searched = _suspect_folders(tree, listing)
    touched, theirs, is_complete = with_parents(searched), {}, True
    pending = [""] if tree.is_dir() else []
    while pending:
        folder = pending.pop()
        is_searched = folder in searched or folder not in listing.folders
        for entry in list(os.scandir(f"{tree}/{folder}")):
            path = join(folder, entry.name)
            if is_searched and path != MARKER and not is_ours(path, entry):
                theirs[path] = entry
            if entry.is_dir(follow_symlinks=False) and (
                path in touched or path not in listing.folders
            ):
                if os.access(entry.path, os.R_OK | os.X_OK):
                    pending.append(path)
                else:
                    is_complete = False
    return Changes(touched, theirs, is_complete)


def _suspect_folders(tree: Path, listing: Listing) -> set[str]:
    """The listed folders with an entry that may have been added, removed or edited."""
    if not listing.folders:
        return set()
    # A change within the same tick of the clock as the last one leaves a folder's time as it was.
    written = os.stat(listing_of(tree)).st_mtime_ns
    suspect = {path for path, folder in listing.folders.items() if folder.stamp >= written}
    suspect |= _restamped(tree, listing.folders)
    for path, listed in listing.files.regular_files().items():
        if (folder := os.path.dirname(path)) not in suspect:
            with suppress(OSError):
                status = os.lstat(f"{tree}/{path}")
                if [status.st_size, status.st_mtime_ns] == listed:
                    continue
            suspect.add(folder)
    return suspect


def _restamped(tree: Path, folders: Mapping[str, Folder]) -> set[str]:
    top = str(tree)
    return {path for path, folder in folders.items() if _stamp(f"{top}/{path}") != folder.stamp}


def _stamp(folder: str) -> int:
    try:
        return os.lstat(folder).st_ctime_ns
    except (OSError, ValueError):
        return -1


def join(folder: str, name: str) -> str:
    """The relative path of an entry. The top folder is the empty path."""
    return f"{folder}/{name}" if folder else name


def with_parents(paths: Iterable[str]) -> set[str]:
    """The relative ``paths``, and every folder above one of them."""
    found: set[str] = set()
    for path in paths:
        while path not in found:
            found.add(path)
            path = path.rpartition("/")[0]
    return found
