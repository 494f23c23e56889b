"""Works out what each path in a package's files becomes, when it moves onto other dependencies."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import filterfalse
from pathlib import Path

from hpcpkg.base.elf import DynamicSection
from hpcpkg.base.locations import is_system_path
from hpcpkg.build.toolchain import is_stub_dir
from hpcpkg.buildcache.installed import spellings_of
from hpcpkg.buildcache.relocation import PathMap, PathPattern
from hpcpkg.model.node import Node
from hpcpkg.model.receipt import Receipt
from hpcpkg.relink.libraries import Binaries, LibrarySet, library_files
from hpcpkg.relink.lineage import Relinking
from hpcpkg.store.short_links import short_link

_ORIGIN = re.compile(r"\$(?:ORIGIN|\{ORIGIN\})/(.*)")


class NewPaths:
    """The new place of each prefix, and of the files that a successor keeps elsewhere in its own.

    A dependency that is dropped has the place of the package that made it needless.
    """

    def __init__(self, relinking: Relinking, binaries: Binaries) -> None:
        self._relinking, self._binaries, store = relinking, binaries, relinking.store
        self.table: dict[str, str] = {}
        self.owners: dict[str, Node] = {}  # for each old path, the package that its new one is in
        dropped: list[str] = []
        for old in (r for r in relinking.old_receipts if r.node.hash in relinking.successors):
            successor = relinking.successors[old.node.hash]
            new = successor or self._heir
            spellings = [] if self._is_shared(old) else spellings_of(store, old.node)
            found = dict.fromkeys(spellings, str(self._relinking.prefix_for(new)))
            dropped += () if successor else found
            receipt = relinking.successor_of(old)
            if old in relinking.swapped and receipt and receipt.node.hash == new.hash:
                found.update(self._moved_files(old, receipt))
            self.table.update(found)
            self.owners.update(dict.fromkeys(found, new))
        # An external's prefix may have the store, or its own successor, inside it.
        tops = tuple(f"{path}/" for path in self.table)
        for node in relinking.after:
            if (prefix := str(self._relinking.prefix_for(node))).startswith(tops):
                self.table.setdefault(prefix, prefix)
                self.owners.setdefault(prefix, node)
        self.map, self._dropped = PathMap(self.table), PathPattern(dropped).regex

    @cached_property
    def shortened(self) -> dict[str, str]:
        """As ``table``, but each new path goes through the store's short link to its prefix."""
        store, found = self._relinking.store, {}
        for old, node in self.owners.items():
            inside = os.path.relpath(self.table[old], self._relinking.prefix_for(node))
            short = (
                self.table[old]
                if inside.startswith("..")
                else short_link(store.root, node.hash) / inside
            )
            found[old] = str(short)
        return found

    def fits(self, old: str, room: int) -> bool:
        """Whether the new form of the path ``old`` can be written in ``room`` bytes."""
        return min(len(os.fsencode(each[old])) for each in (self.table, self.shortened)) <= room

    def is_dropped(self, text: str) -> bool:
        """Whether ``text`` names the prefix of a dependency that is dropped."""
        return bool(self._dropped.search(os.fsencode(text)))

    def is_lost(self, path: str) -> bool:
        """Whether ``path`` exists, and its new form does not though that package is installed."""
        new = self.map.apply_to_text(path)
        is_there = any(Path(new).is_relative_to(each.prefix) for each in self._arrived)
        return new != path and is_there and os.path.exists(path) and not os.path.exists(new)

    def old_target(self, name: str) -> str:
        """Where the source's link ``name`` leads; as an absolute path, if out of the prefix."""
        target = os.readlink(self._relinking.source.prefix / name)
        return self._outside(name, target) or target

    def _outside(self, name: str, path: str) -> str:
        """``path`` as seen from the file ``name``, made absolute; empty if it is in the prefix."""
        within = os.path.normpath(os.path.join(os.path.dirname(name), path))
        if within.partition("/")[0] != "..":
            return ""
        return os.path.normpath(self._relinking.source.prefix.resolve() / within)

    def _old_folders(self, name: str, run_path: Sequence[str]) -> Iterator[str]:
        for folder in run_path:
            outside = self._outside(name, found[1]) if (found := _ORIGIN.fullmatch(folder)) else ""
            yield outside if os.path.isdir(outside) else folder

    def run_path(self, name: str, dynamic: DynamicSection) -> str:
        """A file's new run path. The folders of a new external come last, as they may hold much."""
        kept = filterfalse(self.is_dropped, self._old_folders(name, dynamic.run_path))
        pairs = [(each, self.map.apply_to_text(each)) for each in kept]
        folders = [new for old, new in pairs if new == old or not is_system_path(new)]
        needed = [each.path for each in map(self._arrived_libraries.find, dynamic.needed) if each]
        offered = (folder for each in self._arrived if needed for folder in each.offer.library_dirs)
        more = (*(str(path.parent) for path in needed), *offered)
        folders += (each for each in more if not (is_system_path(each) or is_stub_dir(each)))
        external = {f for f in folders for each in self._arrived if _is_in_external(f, each)}
        folders = sorted(dict.fromkeys(folders), key=external.__contains__)
        # The old library may be in a folder that stays, with the site's other software.
        shared = [each for each in folders if self._has_old_library(each, needed)]
        folders.sort(key=shared.__contains__)
        is_same = folders == list(dict.fromkeys(dynamic.run_path))
        return ":".join(dynamic.run_path if is_same else folders)

    def _has_old_library(self, folder: str, libraries: Sequence[Path]) -> bool:
        old = (path for each in self._relinking.swapped for path in self._binaries.public(each))
        candidates = {Path(folder, each.name) for each in libraries}
        return bool(candidates and candidates.intersection(old))

    def _is_shared(self, old: Receipt) -> bool:
        """Whether the prefix of ``old`` holds other software too, whose paths have to stay."""
        externals = (node.external for node in self._relinking.after if node.external)
        return is_system_path(old.prefix) or any(Path(e.prefix) == old.prefix for e in externals)

    @cached_property
    def _heir(self) -> Node:
        successors = (self._relinking.successors[r.node.hash] for r in self._relinking.swapped)
        return next(filter(None, successors), self._relinking.node)

    @cached_property
    def _arrived(self) -> list[Receipt]:
        """The installed packages whose code is new in the graph."""
        builds = {node.build_hash for node in self._relinking.before}
        receipts = self._relinking.new_receipts.values()
        return [each for each in receipts if each.node.build_hash not in builds]

    @cached_property
    def _arrived_libraries(self) -> LibrarySet:
        return LibrarySet(self._binaries, self._arrived)

    def _moved_files(self, old: Receipt, new: Receipt) -> Iterator[tuple[str, str]]:
        """What ``old`` offers, with its counterpart where that is elsewhere in the new prefix."""
        for path, counterpart in self._counterparts(old, new):
            if not (os.path.isabs(path) and os.path.isabs(counterpart)) or is_system_path(path):
                continue
            same = new.prefix / os.path.relpath(path, old.prefix)
            is_command = path in old.offer.commands.values()
            if self._is_shared(old) or is_command or not same.exists():
                yield path, counterpart

    def _counterparts(self, old: Receipt, new: Receipt) -> Iterator[tuple[str, str]]:
        files = {path.name: path for path in reversed(list(library_files(new)))}
        for path in library_files(old):
            dynamic = self._binaries.dynamic(path)
            if found := files.get(path.name) or files.get(dynamic.soname if dynamic else ""):
                yield str(path), str(found)
        for role in old.offer.commands.keys() & new.offer.commands.keys():
            yield old.offer.commands[role], new.offer.commands[role]
        for field in () if self._is_shared(old) else ("library_dirs", "include_dirs"):
            for first in getattr(new.offer, field)[:1]:
                yield from ((folder, first) for folder in getattr(old.offer, field))


def _is_in_external(folder: str, package: Receipt) -> bool:
    is_apart = bool(package.node.external) and not is_system_path(package.prefix)
    return is_apart and Path(folder).is_relative_to(package.prefix)
