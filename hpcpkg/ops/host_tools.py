"""The compilers and build tools of this node: found on first use, and then remembered.

Their paths are in the hash of all that they build, so they must not follow the user's PATH. The
record is not under ``cache/`` for the same reason.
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
from hpcpkg.ops.workspace import Workspace

if TYPE_CHECKING:
    from hpcpkg.host.detection import Install

FORMAT = 1
COMPILER, BUILD_TOOL = "compiler", "build-tools"

# For each package that was looked for, its installs; each with the stamps of its commands.
Record = dict[str, list[dict[str, Any]]]


def record_path(workspace: Workspace) -> Path:
    """The record of this kind of node. Clusters that share a home each have their own."""
    name = f"{workspace.local_host.platform.os}-{os.uname().machine}.json"
    return workspace.root / "host-tools" / name


def host_tools(
    workspace: Workspace, declared: Collection[str]
) -> dict[str, tuple[ExternalDecl, ...]]:
    """The installs of each compiler and build tool for which the site ``declared`` none."""
    if not workspace.config.settings.find_tools:
        return {}
    tags = workspace.catalog.detectable()
    compilers = {name for name in tags if COMPILER in tags[name]}
    names = [n for n in tags if n not in declared and (n in compilers or BUILD_TOOL in tags[n])]
    # With no compiler at all nothing can be built, so none is no answer worth keeping.
    vital = set() if compilers.intersection(declared) else compilers
    path = record_path(workspace)
    record = _read(path)
    if _unsettled(record, names, vital):
        record = _updated(workspace, path, names, vital)
    origin = Origin(str(path), 0, "found on this host")
    return {
        name: tuple(_declaration(install, origin) for install in record[name])
        for name in names
        if record.get(name)
    }


def _declaration(install: dict[str, Any], origin: Origin) -> ExternalDecl:
    external = External(install["prefix"], (), install["attributes"])
    return ExternalDecl(parse_spec(install["spec"]), external, origin)


def _read(path: Path) -> Record:
    try:
        stored = json.loads(path.read_bytes())
        check_format(str(path), stored["format"], FORMAT)
        record: Record = stored["packages"]
        for install in (install for installs in record.values() for install in installs):
            _declaration(install, Origin())
            install["files"].items()
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (ValueError, TypeError, LookupError, AttributeError):
        hint = "remove it, and the host's compilers and build tools are looked for again"
        raise FormatError(f"{path} is damaged", hint=hint) from None
    return record


def _is_intact(install: dict[str, Any]) -> bool:
    return all(stamp(file) == known for file, known in install["files"].items())


def _unsettled(record: Record, names: Sequence[str], vital: Collection[str]) -> list[str]:
    """The packages never looked for, or whose commands have been upgraded or removed since."""
    again = () if any(all(map(_is_intact, record[n])) for n in vital if record.get(n)) else vital
    return [
        name
        for name in names
        if name not in record or name in again or not all(map(_is_intact, record[name]))
    ]


def _updated(
    workspace: Workspace, path: Path, names: Sequence[str], vital: Collection[str]
) -> Record:
    from hpcpkg.config.locking import exclusive
    from hpcpkg.ops.finding import Finder

    with ExitStack() as held:
        with suppress(OSError):  # a read-only root is searched on every run
            held.enter_context(exclusive(path))
        record = _read(path)
        finder, found, before = Finder(workspace), {}, dict(record)
        for name in _unsettled(record, names, vital):
            known = [Path(file).parent for each in record.get(name, ()) for file in each["files"]]
            hung = len(finder.detector.hung)
            installs = (known and finder.in_folders(name, known)) or finder.on_host(name)
            found[name] = list(map(_stored, installs))
            if installs or len(finder.detector.hung) == hung:
                record[name] = found[name]
        if record != before:
            with suppress(OSError):
                text = json.dumps({"format": FORMAT, "packages": record}, indent=1)
                write_atomically(path, text + "\n", durable=True)
    return {**record, **found}


def _stored(install: Install) -> dict[str, Any]:
    return {
        "spec": str(install.spec),
        "prefix": install.external.prefix,
        "attributes": install.external.attributes,
        "files": {str(file): stamp(file) for file in install.files},
    }
