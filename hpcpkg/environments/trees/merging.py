"""Merges the prefixes of a view's packages into one tree."""

from __future__ import annotations

import filecmp
import os
import shutil
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from hpcpkg.base.errors import FormatError
from hpcpkg.base.locations import METADATA_DIR
from hpcpkg.base.ownership import is_bytecode, remove_if
from hpcpkg.model.receipt import Receipt
from hpcpkg.store.home import MANIFEST
from hpcpkg.store.manifest import Manifest

LINK_TYPES: Mapping[str, Callable[[str, str], object]] = {
    "symlink": os.symlink,
    "hardlink": os.link,
    "copy": shutil.copy2,
}
# Each package that has an Info manual writes its own index of manuals.
_UNSHARED = (METADATA_DIR, "share/info/dir")
_SHOWN_CLASHES = 3


class Member(NamedTuple):
    """A package in a view."""

    receipt: Receipt
    folder: str  # relative to the view's root


def merge(
    members: Sequence[Member],
    tree: Path,
    link_type: str,
    hidden: Callable[[Member], Collection[str]] = lambda member: (),
    redirects: Mapping[str, str] = {},
    earlier: Path | None = None,
) -> list[str]:
    """Fill ``tree`` with the files of ``members``, and return the clashes between them.

    ``hidden`` gives the paths in a member's prefix that are left out. ``redirects`` has the
    folders of the tree whose contents go to another. ``earlier`` is the tree that this one is
    to replace.
    """
    merged = _Merge(link_type, {f"{tree}/{old}": f"{tree}/{new}" for old, new in redirects.items()})
    if earlier and link_type == "symlink":
        merged.place = partial(_reuse_link, merged.place, str(tree), str(earlier))
    for member in members:
        merged.hidden = {*_UNSHARED, *hidden(member)}
        target, prefix = tree / member.folder, os.path.realpath(member.receipt.prefix)
        target.mkdir(parents=True, exist_ok=True)
        merged.add_folder(member.receipt, "", str(target), (prefix,))
    clashes = merged.clashes.items()
    return [f"{first} hides {_abridged(paths)} of {second}" for (first, second), paths in clashes]


class _Merge:
    """Where two packages have different files at one path, the first keeps it.

    A file that someone has added to a prefix is replaced by one that a package installed.
    """

    def __init__(self, link_type: str, redirects: Mapping[str, str]) -> None:
        self.redirects = redirects
        self.hidden: Collection[str] = ()  # of the member that is being added
        self.place, self.copies = LINK_TYPES[link_type], link_type != "symlink"
        self.owners: dict[str, tuple[str, str]] = {}  # by path in the view: label, original
        self.placed: dict[str, tuple[Path, str]] = {}  # of each file: its prefix, its path there
        self.installed = cache(_installed_files)
        self.clashes: dict[tuple[str, str], list[str]] = defaultdict(list)

    def _is_added(self, prefix: Path, path: str) -> bool:
        real = os.path.realpath((prefix / path).parent)  # as for lib64, a link to lib
        name = os.path.join(os.path.relpath(real, os.path.realpath(prefix)), os.path.basename(path))
        return bool(self.installed(prefix)) and os.path.normpath(name) not in self.installed(prefix)

    def add_folder(self, receipt: Receipt, folder: str, into: str, above: tuple[str, ...]) -> None:
        """``above`` has the real path of the prefix, and of each folder down to ``folder``."""
        label, below = receipt.node.label, f"{folder}/" if folder else ""
        was_empty = not os.listdir(into)  # as most are, which saves a look for each file
        for entry in sorted(os.scandir(f"{receipt.prefix}/{folder}"), key=lambda each: each.name):
            path, target = below + entry.name, f"{into}/{entry.name}"
            if path in self.hidden:
                continue
            real = _folder_to_merge(entry, above, is_for_pip="/site-packages/" in f"{path}/")
            if target in self.redirects:
                if real and not os.path.islink(receipt.prefix / path.partition("/")[0]):
                    self.add_folder(receipt, path, self.redirects[target], (*above, real))
                continue
            holder = self.placed.get(target)
            if holder and self._is_added(*holder) and not self._is_added(receipt.prefix, path):
                remove_if(Path(target), os.path.lexists)  # it was placed a moment ago
                del self.placed[target]
                self.clashes[label, self.owners[target][0]].append(path)
            is_free = was_empty or not os.path.lexists(target)
            if real and is_free:
                os.mkdir(target)
                self.owners[target] = label, entry.path
            if real and (is_free or (os.path.isdir(target) and not os.path.islink(target))):
                if self.copies:
                    restrict_like(real, target)
                self.add_folder(receipt, path, target, (*above, real))
            elif is_free:
                is_file = os.path.isfile(entry) if entry.is_symlink() else entry.is_file()
                (self.place if is_file else os.symlink)(entry.path, target)
                self.placed[target] = receipt.prefix, path
                self.owners[target] = label, entry.path
            else:
                owner, original = self.owners.get(target, ("a projection", target))
                if not is_bytecode(path) and not have_same_content(original, entry.path):
                    self.clashes[owner, label].append(path)


def _reuse_link(
    make: Callable[[str, str], object], tree: str, earlier: str, origin: str, target: str
) -> None:
    """Link ``target`` to ``origin``, if possible by another name for the earlier tree's link.

    Each link takes an inode and a block, which some file systems are slow to free.
    """
    with suppress(OSError):
        if os.readlink(same := earlier + target[len(tree) :]) == origin:
            os.link(same, target, follow_symlinks=False)
            return
    make(origin, target)


def _abridged(paths: Sequence[str]) -> str:
    shown, more = ", ".join(paths[:_SHOWN_CLASHES]), len(paths) - _SHOWN_CLASHES
    return f"{shown} and {more} more" if more > 0 else shown


def _installed_files(prefix: Path) -> Collection[str]:
    """The paths in a package's manifest; none if that cannot be read."""
    try:
        return Manifest.read(prefix / MANIFEST).files
    except FormatError:
        return ()


def _folder_to_merge(entry: os.DirEntry[str], above: tuple[str, ...], is_for_pip: bool) -> str:
    """The real path of a folder to merge. ``lib64 -> lib`` is one; loops and escapes are not.

    Where pip installs, an escape is one too, or pip would write through it.
    """
    if not (os.path.isdir(entry) if entry.is_symlink() else entry.is_dir()):
        return ""
    real = os.path.realpath(entry.path) if entry.is_symlink() else f"{above[-1]}/{entry.name}"
    is_loop = entry.is_symlink() and any(f"{each}/".startswith(f"{real}/") for each in above)
    return real if (is_for_pip or real.startswith(f"{above[0]}/")) and not is_loop else ""


def restrict_like(folder: str, copy: str) -> None:
    """Remove from ``copy`` the permissions of group or others, if they cannot enter ``folder``."""
    mode = os.stat(folder).st_mode
    if closed := (0 if mode & 0o010 else 0o070) | (0 if mode & 0o001 else 0o007):
        os.chmod(copy, os.stat(copy).st_mode & ~closed)


def have_same_content(first: Path | str, second: Path | str) -> bool:
    """Whether two paths are files with equal bytes, or else resolve to one path."""
    if os.path.isfile(first) and os.path.isfile(second):
        return filecmp.cmp(first, second, shallow=False)
    return os.path.realpath(first) == os.path.realpath(second)
