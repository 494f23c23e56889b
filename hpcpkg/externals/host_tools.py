"""Finds this node's compilers and build tools on first use, and records them for later runs.

Their paths are in the hash of every package built on them, so they must not follow the user's PATH.
The record is not under ``cache/`` for the same reason.
"""

from __future__ import annotations

import json
import os
from collections.abc import Collection, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hpcpkg.base.disk_cache import stamps
from hpcpkg.base.files import write_atomically
from hpcpkg.base.records import read_record
from hpcpkg.model.node import External
from hpcpkg.model.origin import Origin
from hpcpkg.model.parser import parse_spec
from hpcpkg.model.policy import ExternalDecl
from hpcpkg.workspace import Workspace

if TYPE_CHECKING:
    from hpcpkg.host.detection import DetectedInstall

FORMAT = 1
COMPILER, BUILD_TOOL = "compiler", "build-tools"  # tags of recipes
FOUND_HERE = "found on this host"  # in the origin of each recorded install

# One install, with the stamps of the files that it was detected from.
Entry = dict[str, Any]
# For each package that was looked for, its installs.
Record = dict[str, list[Entry]]


def host_tools(
    workspace: Workspace, declared: Collection[str]
) -> dict[str, tuple[ExternalDecl, ...]]:
    """The installs of each compiler and build tool for which the site ``declared`` none."""
    if not workspace.config.settings.find_tools:
        return {}
    tags = workspace.catalog.detectable()
    compilers = {name for name in tags if COMPILER in tags[name]}
    names = [n for n in tags if n not in declared and (n in compilers or BUILD_TOOL in tags[n])]
    # Nothing can be built without a compiler, so the search is repeated until one is found.
    required = set() if compilers.intersection(declared) else compilers
    found = HostRecord(workspace).installs(names, required)
    return {name: found[name] for name in names if name in found}


class HostRecord:
    """The installs found on one kind of node. Clusters that share a home each have their own."""

    def __init__(self, workspace: Workspace, suffix: str = "") -> None:
        self.workspace = workspace
        name = f"{workspace.local_host.platform.os}-{os.uname().machine}{suffix}.json"
        self.path = workspace.root / "host-tools" / name

    def installs(
        self, names: Sequence[str], required: Collection[str] = ()
    ) -> dict[str, tuple[ExternalDecl, ...]]:
        """All recorded installs, after a search for those ``names`` that are new or have changed.

        The packages in ``required`` are searched for on every call until one of them is found.
        """
        record = self._read()
        if self._outdated(record, names, required):
            record = self._search_and_save(names, required)
        current = {name: list(filter(_is_unchanged, record[name])) for name in record}
        return {n: tuple(map(self.declaration, found)) for n, found in current.items() if found}

    def unavailable(self) -> list[ExternalDecl]:
        """The recorded installs that are out of reach for now."""
        return list(map(self.declaration, filter(self.is_unavailable, all_entries(self._read()))))

    def is_unavailable(self, entry: Entry) -> bool:
        """Whether an install is out of reach for now, and so is kept rather than replaced."""
        return False

    def declaration(self, entry: Entry) -> ExternalDecl:
        """The external that ``entry`` describes."""
        external = External(entry["prefix"], tuple(entry.get("modules", ())), entry["attributes"])
        origin = Origin(str(self.path), 0, FOUND_HERE)
        return ExternalDecl(parse_spec(entry["spec"]), external, origin)

    def entries(self, installs: Sequence[DetectedInstall], before: Sequence[Entry]) -> list[Entry]:
        """The entries for one package's ``installs``. They replace the entries ``before``."""
        return [
            {
                "spec": str(install.spec),
                "prefix": install.external.prefix,
                "attributes": install.external.attributes,
                "files": stamps(install.files),
            }
            for install in installs
        ]

    def announce(self, found: Record) -> None:
        """Report the results of a search to the user. By default it does nothing."""

    def _read(self) -> Record:
        try:
            with read_record(self.path, FORMAT, hint="remove it, to search again") as stored:
                record: Record = stored["packages"]
                for entry in all_entries(record):
                    self.declaration(entry)  # raises here, and not later, if it is malformed
                    entry["files"].items()
        except (FileNotFoundError, NotADirectoryError):
            return {}
        return record

    def _search_and_save(self, names: Sequence[str], required: Collection[str]) -> Record:
        from hpcpkg.base.locks.exclusive import exclusive
        from hpcpkg.externals.finder import Finder

        with ExitStack() as stack:
            with suppress(OSError):  # a read-only root is searched on every run
                stack.enter_context(exclusive(self.path))
            record = self._read()
            finder, found, before = Finder(self.workspace), {}, dict(record)
            for name in self._outdated(record, names, required):
                old = record.get(name, ())
                known = [Path(file).parent for entry in old for file in entry["files"]]
                hung = len(finder.detector.hung)
                installs = (known and finder.in_folders(name, known)) or finder.on_host(name)
                found[name] = self.entries(installs, old)
                if installs or len(finder.detector.hung) == hung:  # after a hang, try next time
                    record[name] = [*found[name], *filter(self.is_unavailable, old)]
            if record != before:
                text = json.dumps({"format": FORMAT, "packages": record}, indent=1)
                with suppress(OSError):
                    write_atomically(self.path, text + "\n", durable=True)
        self.announce(found)
        return {**record, **found}

    def _outdated(
        self, record: Record, names: Sequence[str], required: Collection[str]
    ) -> list[str]:
        """The packages that were never searched for, or whose files have changed or gone since."""

        def is_current(name: str) -> bool:
            return all(_is_unchanged(entry) or self.is_unavailable(entry) for entry in record[name])

        again = () if any(is_current(name) for name in required if record.get(name)) else required
        return [n for n in names if n not in record or n in again or not is_current(n)]


def all_entries(record: Record) -> list[Entry]:
    """The entries of every package in ``record``."""
    return [entry for entries in record.values() for entry in entries]


def _is_unchanged(entry: Entry) -> bool:
    return bool(stamps(entry["files"]) == entry["files"])
