"""Decides whether an install can be relinked, before anything is written."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from hpcpkg.base.files import entries_below
from hpcpkg.base.locations import METADATA_DIR
from hpcpkg.base.ownership import is_bytecode
from hpcpkg.base.symbols import UnreadableSymbols
from hpcpkg.base.units import abridged
from hpcpkg.buildcache.installed import relocation_rules
from hpcpkg.buildcache.prefix_scan import PrefixScan
from hpcpkg.buildcache.relocation import PathPattern
from hpcpkg.relink.compatibility import Compatibility
from hpcpkg.relink.libraries import Binaries
from hpcpkg.relink.lineage import Relinking
from hpcpkg.relink.paths import NewPaths
from hpcpkg.store.home import MANIFEST
from hpcpkg.store.manifest import Manifest, manifest_test
from hpcpkg.workspace import Workspace


class Contents(NamedTuple):
    """The entries of a prefix, parents first."""

    own: list[str]
    added: list[str]  # by users
    changed: list[str]  # or missing


class Survey:
    """What the files of the source of ``relinking`` hold, and whether that can be moved."""

    def __init__(self, workspace: Workspace, relinking: Relinking, binaries: Binaries) -> None:
        self.relinking, self.source, self.binaries = relinking, relinking.source, binaries
        self.paths = NewPaths(relinking, binaries)
        self.relocatable, self.overrides = relocation_rules(workspace, self.source)
        self._host_libraries = workspace.config.settings.build.host_libraries

    @cached_property
    def contents(self) -> Contents:
        """The entries of the prefix, by whether they are as they were installed."""
        path = self.source.prefix / MANIFEST
        listed, is_intact = Manifest.read(path).files, manifest_test(path)
        entries = dict(entries_below(self.source.prefix, [METADATA_DIR]))
        names = sorted(n for n, e in entries.items() if e.is_symlink() or e.is_file() or e.is_dir())
        checked = (n for n in listed if not is_bytecode(n) and listed[n]["type"] != "special")
        return Contents(
            own=[name for name in names if name in listed],
            added=[name for name in names if name not in listed and not is_bytecode(name)],
            changed=[n for n in checked if n not in entries or not is_intact(n, entries[n])],
        )

    @cached_property
    def scan(self) -> PrefixScan:
        """Where those have a path that changes."""
        return PrefixScan(self.source.prefix, self.contents.own, self.paths.table, self.relocatable)

    def obstacles(self, *, allow_unused: bool) -> list[str]:
        """The reasons why the package has to be rebuilt. See ``Compatibility.faults``."""
        self.relinking.store.check_in_place(self.source)
        try:
            if changed := self.contents.changed:
                return [f"files have changed since it was installed: {abridged(changed, 3)}"]
            code = Compatibility(self.relinking, self.binaries, self._host_libraries)
            return [*code.faults(allow_unused=allow_unused), *self._path_faults()]
        except UnreadableSymbols as error:
            return [error.cause]

    def dangling_paths(self) -> Iterator[str]:
        """A warning for each path in a text file that the new dependencies do not have."""
        start = PathPattern(self.paths.table).regex.pattern
        whole_path, seen = re.compile(b"(?:%s)[\\w./+-]*" % start), set[str]()
        for name in self.scan.mentions.texts if self.relinking.swapped else ():
            paths = set(
                map(os.fsdecode, whole_path.findall((self.source.prefix / name).read_bytes()))
            )
            for path in filter(self.paths.is_lost, sorted(paths - seen)):
                yield f"{name} names {self.paths.map.apply_to_text(path)}, which does not exist"
            seen |= paths

    def _path_faults(self) -> Iterator[str]:
        for name in self.contents.own:
            link = self.source.prefix / name
            if link.is_symlink() and self.paths.is_lost(target := self.paths.old_target(name)):
                yield f"{name} is a link to {target}, which has no counterpart"
        # Only where a path may not fit is it worth reading every file.
        may_grow = not all(self.paths.fits(old, len(os.fsencode(old))) for old in self.paths.table)
        for old, (room, name) in self.scan.rooms.items() if may_grow else ():
            if not self.paths.fits(old, room):
                new = self.paths.table[old]
                yield f"{name} has {old} compiled in, and {new} is too long to take its place"
