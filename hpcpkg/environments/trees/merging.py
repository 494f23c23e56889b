"""Merges the prefixes of a view's packages into one tree."""

from __future__ import annotations

import filecmp
import os
import shutil
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from functools import cache, partial
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from hpcpkg.base.disk_cache import digest_of
from hpcpkg.base.errors import FormatError
from hpcpkg.base.listings import listed_value
from hpcpkg.base.locations import METADATA_DIR
from hpcpkg.base.ownership import MARKER, is_bytecode, remove_within
from hpcpkg.base.units import abridged
from hpcpkg.environments.trees.inventory import Inventory, join, with_parents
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


class Layout(NamedTuple):
    """What a tree is merged from."""

    members: Sequence[Member]
    link_type: str
    hidden: Sequence[Collection[str]]  # for each member, the paths in its prefix to leave out
    folders: Collection[str] = ()  # that the tree has whatever its members have there
    redirects: Mapping[str, str] = {}  # the folders of the tree whose contents go to another


class _Source(NamedTuple):
    """A folder of a member, to be merged into one of the tree."""

    member: int  # its position
    folder: str  # relative to the prefix
    above: tuple[str, ...]  # the real path of each folder down to this one, from the prefix's "."


_Offer = tuple[_Source, "os.DirEntry[str]"]


def merge(layout: Layout, inventory: Inventory, twin: Path | None = None) -> list[str]:
    """Make a marked tree hold the files of ``layout``, and return the clashes between members.

    What is already right stays. ``twin`` is another tree that may have some of the same links.
    """
    _Merge(layout, inventory, twin).fill_tree()
    order = {each.receipt.node.label: number for number, each in enumerate(layout.members)}
    found = (clash for folder in inventory.folders.values() for clash in folder.clashes)
    clashes = defaultdict(list)
    for first, second, path in sorted(found, key=lambda c: (order.get(c[1], 0), c[2].split("/"))):
        clashes[first, second].append(path)
    return [
        f"{first} hides {abridged(paths, _SHOWN_CLASHES)} of {second}"
        for (first, second), paths in clashes.items()
    ]


class _Merge:
    """Merges folder by folder, and passes by each that was last merged from the same sources.

    Where two packages have different files at one path, the first keeps it. A file that someone
    has added to a prefix is replaced by one that a package installed.
    """

    def __init__(self, layout: Layout, inventory: Inventory, twin: Path | None) -> None:
        self.inventory, self.tree = inventory, str(inventory.tree)
        self.place, self.copies = LINK_TYPES[layout.link_type], layout.link_type != "symlink"
        if twin and not self.copies:
            self.place = partial(_reuse_link, self.place, self.tree, str(twin))
        self.receipts = [member.receipt for member in layout.members]
        self.prefixes = [str(receipt.prefix) for receipt in self.receipts]
        self.hidden = [{*_UNSHARED, *paths} for paths in layout.hidden]
        self.real_path, self.installed = cache(os.path.realpath), cache(_installed_files)
        self.access = _access_of_new_folder(inventory.tree)
        self.keys = [
            digest_of(
                (prefix, each.installed_at, sorted(hidden), layout.link_type, self.access), 16
            )
            for prefix, each, hidden in zip(self.prefixes, self.receipts, self.hidden)
        ]
        self.reserved = {MARKER, *layout.redirects}
        # By folder of the tree: the sources that do not come from the folder above it.
        self.starts: dict[str, list[_Source]] = defaultdict(list)
        for number, member in enumerate(layout.members):
            top = "/".join(PurePosixPath(member.folder).parts)
            self.starts[top].append(_Source(number, "", (".",)))
            for old, new in layout.redirects.items():
                if old.startswith(below := join(top, "")):
                    self.starts[new] += self._source_at(number, old.removeprefix(below))
        # By folder: the names of its subfolders that exist whatever the members have.
        self.fixed: dict[str, set[str]] = defaultdict(set)
        for path in with_parents([*self.starts, *layout.folders]) - {""}:
            self.fixed[os.path.dirname(path)].add(os.path.basename(path))

    def fill_tree(self) -> None:
        self._fill("", self.starts[""], "", is_new=False)

    def _fill(self, folder: str, sources: Sequence[_Source], signature: str, is_new: bool) -> None:
        offers, fixed = self._offers(folder, sources), self.fixed.get(folder, ())
        present = {} if is_new else {e.name: e for e in os.scandir(f"{self.tree}/{folder}")}
        names = sorted({*offers, *fixed})
        clashes: list[tuple[str, str, str]] = []
        for name in names:
            path, there = join(folder, name), present.pop(name, None)
            file, below = self._choose(offers.get(name, ()), name in fixed, clashes)
            if file:
                self._put_file(path, file, there)
            else:
                self._put_folder(path, below, name in fixed, there)
        for path in {join(folder, name) for name in present} - {MARKER}:
            self._remove(path)
        self.inventory.record(folder, names, signature, clashes)

    def _offers(self, folder: str, sources: Sequence[_Source]) -> dict[str, list[_Offer]]:
        """The entries of ``sources`` by name, each list in the members' order."""
        offers = defaultdict(list)
        for source in sources:
            hidden, below = self.hidden[source.member], join(source.folder, "")
            for entry in os.scandir(f"{self.prefixes[source.member]}/{source.folder}"):
                if below + entry.name not in hidden:
                    offers[entry.name].append((source, entry))
        for parent, name in map(os.path.split, self.reserved):
            if parent == folder:
                offers.pop(name, None)
        return offers

    def _choose(
        self,
        offers: Sequence[_Offer],
        is_fixed: bool,
        clashes: list[tuple[str, str, str]],
    ) -> tuple[os.DirEntry[str] | None, list[_Source]]:
        """Of the ``offers`` for one path, the file that gets it, or the sources of its folder."""
        if len(offers) == 1 and not is_fixed and offers[0][1].is_file(follow_symlinks=False):
            return offers[0][1], []
        file: _Offer | None = None
        sources: list[_Source] = []
        owner, original = "a projection" if is_fixed else "", ""
        for source, entry in offers:
            label, path = self.receipts[source.member].node.label, join(source.folder, entry.name)
            if file and self._is_added(*file) and not self._is_added(source, entry):
                clashes.append((label, owner, path))
                file, owner = None, ""
            inner = self._inner(source, entry)
            if not owner:
                owner, original, file = label, entry.path, None if inner else (source, entry)
            elif (file or not inner) and _differs(original, entry.path):
                clashes.append((owner, label, path))
            if inner and not file:
                sources.append(inner)
        return (file[1] if file else None), sources

    def _put_file(self, path: str, file: os.DirEntry[str], there: os.DirEntry[str] | None) -> None:
        files = self.inventory.files
        if there and not self.copies and there.is_symlink() and files.get(path) == file.path:
            return
        if there or path in files:
            self._remove(path)
        is_file = os.path.isfile(file) if file.is_symlink() else file.is_file()
        (self.place if is_file else os.symlink)(file.path, target := f"{self.tree}/{path}")
        files[path] = listed_value(Path(target)) if self.copies else file.path

    def _put_folder(
        self, path: str, sources: list[_Source], is_fixed: bool, there: os.DirEntry[str] | None
    ) -> None:
        merged = [(self.keys[source.member], source.folder) for source in sources]
        signature = "" if is_fixed else digest_of(merged, 16)
        is_there = there is not None and there.is_dir(follow_symlinks=False)
        if is_there and signature and self.inventory.is_merged(path, signature):
            return
        target = f"{self.tree}/{path}"
        if is_new := not is_there or _access(target) != self.access:
            if there or path in self.inventory.files:
                self._remove(path)
            os.mkdir(target)
        for source in sources if self.copies else ():
            restrict_like(f"{self.prefixes[source.member]}/{source.folder}", target)
        self.inventory.files[path] = None
        sources = sorted([*sources, *self.starts.get(path, ())], key=lambda each: each.member)
        self._fill(path, sources, signature, is_new)

    def _remove(self, path: str) -> None:
        remove_within(self.inventory.tree, self.inventory.tree / path)
        self.inventory.forget(path)

    def _source_at(self, member: int, folder: str) -> list[_Source]:
        """The source for a member's ``folder``, unless it has none or begins with a link."""
        source, prefix = _Source(member, "", (".",)), Path(self.prefixes[member])
        for name in folder.split("/"):
            inner = self._inner(source, entry := prefix / source.folder / name)
            is_link = inner and not source.folder and entry.is_symlink()
            if not inner or is_link or inner.folder in self.hidden[member]:
                return []
            source = inner
        return [source]

    def _inner(self, source: _Source, entry: os.DirEntry[str] | Path) -> _Source | None:
        """The source for a folder to merge. ``lib64 -> lib`` is one; loops and escapes are not.

        Where pip installs, an escape is one too, or pip would write through it.
        """
        path, real = join(source.folder, entry.name), f"{source.above[-1]}/{entry.name}"
        if not (os.path.isdir(entry) if entry.is_symlink() else entry.is_dir()):
            return None
        if entry.is_symlink():
            real, top = os.path.realpath(entry), self.real_path(self.prefixes[source.member])
            above = (os.path.normpath(os.path.join(top, each)) for each in source.above)
            is_loop = any(f"{each}/".startswith(f"{real}/") for each in above)
            if is_loop or not (real.startswith(f"{top}/") or "/site-packages/" in f"{path}/"):
                return None
        return _Source(source.member, path, (*source.above, real))

    def _is_added(self, source: _Source, entry: os.DirEntry[str]) -> bool:
        prefix = self.prefixes[source.member]
        real = self.real_path(os.path.dirname(entry.path))  # as for lib64, a link to lib
        name = os.path.join(os.path.relpath(real, self.real_path(prefix)), entry.name)
        return bool(self.installed(prefix)) and os.path.normpath(name) not in self.installed(prefix)


def _differs(kept: str, other: str) -> bool:
    """Whether a package loses anything without its file ``other``. ``kept`` may be empty."""
    return not is_bytecode(other) and not (kept and have_same_content(kept, other))


def _access_of_new_folder(tree: Path) -> tuple[int, int]:
    """The mode and group that the umask and the file system give to a new folder in ``tree``."""
    probe = tree / f".{os.urandom(8).hex()}"
    probe.mkdir()
    access = _access(str(probe))
    remove_within(tree, probe)
    return access


def _access(folder: str) -> tuple[int, int]:
    status = os.lstat(folder)
    return status.st_mode, status.st_gid


def _reuse_link(
    make: Callable[[str, str], object], tree: str, twin: str, origin: str, target: str
) -> None:
    """Link ``target`` to ``origin``, if possible by another name for the twin tree's link.

    Each link takes an inode and a block, which some file systems are slow to free.
    """
    with suppress(OSError):
        if os.readlink(same := twin + target[len(tree) :]) == origin:
            os.link(same, target, follow_symlinks=False)
            return
    make(origin, target)


def _installed_files(prefix: str) -> Collection[str]:
    """The paths in a package's manifest; none if that cannot be read."""
    try:
        return Manifest.read(Path(prefix, MANIFEST)).files
    except FormatError:
        return ()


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
