"""Remembers what was found on this node on first use.

The paths are in the hash of all that is built on them, so they must not follow the user's PATH.
The record is not under ``cache/`` for the same reason.
"""

from __future__ import annotations

import json
import os
from collections.abc import Collection, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hpcpkg.base.errors import FormatError, check_format
from hpcpkg.base.files import write_atomically
from hpcpkg.host.commands import stamp
from hpcpkg.model.node import External
from hpcpkg.model.origin import Origin
from hpcpkg.model.parser import parse_spec
from hpcpkg.model.policy import ExternalDecl
from hpcpkg.workspace import Workspace

if TYPE_CHECKING:
    from hpcpkg.host.detection import Install

FORMAT = 1

# One install, with the stamps of the files that revealed it.
Entry = dict[str, Any]
# For each package that was looked for, its installs.
Record = dict[str, list[Entry]]


class HostRecord:
    """The installs found on one kind of node. Clusters that share a home each have their own."""

    def __init__(self, workspace: Workspace, suffix: str = "") -> None:
        self.workspace = workspace
        name = f"{workspace.local_host.platform.os}-{os.uname().machine}{suffix}.json"
        self.path = workspace.root / "host-tools" / name

    def installs(
        self, names: Sequence[str], vital: Collection[str] = ()
    ) -> dict[str, tuple[ExternalDecl, ...]]:
        """All recorded installs, after a search for those ``names`` that are new or have changed.

        The packages in ``vital`` are searched for on every call until one of them is found.
        """
        record = self._read()
        if self._to_search(record, names, vital):
            record = self._updated(names, vital)
        intact = {name: list(filter(_is_intact, entries)) for name, entries in record.items()}
        return {name: tuple(map(self.declaration, intact[name])) for name in intact if intact[name]}

    def awaited(self) -> list[ExternalDecl]:
        """The installs that are not there now, and stay on record."""
        entries = (entry for entries in self._read().values() for entry in entries)
        return [self.declaration(entry) for entry in entries if self.is_awaited(entry)]

    def is_awaited(self, entry: Entry) -> bool:
        """Whether an install that is not there stays on record, rather than being replaced."""
        return False

    def declaration(self, entry: Entry) -> ExternalDecl:
        """The external that ``entry`` stands for."""
        external = External(entry["prefix"], tuple(entry.get("modules", ())), entry["attributes"])
        origin = Origin(str(self.path), 0, "found on this host")
        return ExternalDecl(parse_spec(entry["spec"]), external, origin)

    def entries(self, installs: Sequence[Install], before: Sequence[Entry]) -> list[Entry]:
        """What to record of one package's ``installs``, which replace the entries ``before``."""
        return [
            {
                "spec": str(install.spec),
                "prefix": install.external.prefix,
                "attributes": install.external.attributes,
                "files": {str(file): stamp(file) for file in install.files},
            }
            for install in installs
        ]

    def announce(self, found: Record) -> None:
        """Called with the results of each search."""

    def _read(self) -> Record:
        try:
            stored = json.loads(self.path.read_bytes())
            check_format(str(self.path), stored["format"], FORMAT)
            record: Record = stored["packages"]
            for entry in (entry for entries in record.values() for entry in entries):
                self.declaration(entry)
                entry["files"].items()
        except (FileNotFoundError, NotADirectoryError):
            return {}
        except (ValueError, TypeError, LookupError, AttributeError):
            hint = "remove it, and what it lists is looked for again"
            raise FormatError(f"{self.path} is damaged", hint=hint) from None
        return record

    def _updated(self, names: Sequence[str], vital: Collection[str]) -> Record:
        from hpcpkg.base.locking import exclusive
        from hpcpkg.externals.finding import Finder

        with ExitStack() as held:
            with suppress(OSError):  # a read-only root is searched on every run
                held.enter_context(exclusive(self.path))
            record = self._read()
            finder, found, before = Finder(self.workspace), {}, dict(record)
            for name in self._to_search(record, names, vital):
                old = record.get(name, ())
                known = [Path(file).parent for entry in old for file in entry["files"]]
                hung = len(finder.detector.hung)
                installs = (known and finder.in_folders(name, known)) or finder.on_host(name)
                found[name] = self.entries(installs, old)
                awaited = filter(self.is_awaited, old)
                if installs or len(finder.detector.hung) == hung:
                    record[name] = [*found[name], *awaited]
            if record != before:
                with suppress(OSError):
                    text = json.dumps({"format": FORMAT, "packages": record}, indent=1)
                    write_atomically(self.path, text + "\n", durable=True)
        self.announce(found)
        return {**record, **found}

    def _to_search(self, record: Record, names: Sequence[str], vital: Collection[str]) -> list[str]:
        """The packages never looked for, or whose commands have been upgraded or removed since."""

        def is_settled(name: str) -> bool:
            return all(_is_intact(entry) or self.is_awaited(entry) for entry in record[name])

        again = () if any(is_settled(name) for name in vital if record.get(name)) else vital
        return [
            name for name in names if name not in record or name in again or not is_settled(name)
        ]


def _is_intact(entry: Entry) -> bool:
    return all(stamp(file) == known for file, known in entry["files"].items())
