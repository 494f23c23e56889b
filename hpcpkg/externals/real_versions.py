"""Asks the site's installs which version they are, and holds graphs to the answer."""

from __future__ import annotations

import json
import os
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from hpcpkg.base.errors import Command, HpcpkgError
from hpcpkg.base.files import write_atomically
from hpcpkg.base.report import Reporter
from hpcpkg.host.commands import stamp
from hpcpkg.model.graph import RUNTIME_TYPES
from hpcpkg.model.node import External, Node
from hpcpkg.model.policy import ExternalDecl
from hpcpkg.workspace import Workspace

if TYPE_CHECKING:
    from hpcpkg.schedule.plan import Plan

_CACHE_FORMAT = 1


class ExternalChanged(HpcpkgError):
    """An external is no longer what a graph says it is."""


def with_real_version(workspace: Workspace, decl: ExternalDecl) -> ExternalDecl:
    """``decl`` with the version that its files report, where that says more than the site did."""
    stated = str(decl.spec.versions.single)
    found = real_versions(workspace, decl.spec.name, decl.external)
    fitting = [each for each in found if _agree(stated, each, decl.external)]
    return decl._replace(real_version=fitting[0]) if fitting and stated not in found else decl


def check_externals(workspace: Workspace, plan: Plan) -> None:
    """Refuse to build with an external or compiler that is gone, or has another version."""
    graph = plan.graph
    built = [step.node for step in plan.steps if not (step.binary or step.node.external)]
    direct = [child for each in built for child in graph.children(each)]
    for node in graph.closure(direct, RUNTIME_TYPES):
        if node.external and (change := next(_changes(workspace, node, node.external), "")):
            find = (
                ("compiler", "find")
                if _compilers(node.external)
                else ("external", "find", node.name)
            )
            raise ExternalChanged(
                f"the external {node.name}@{node.version} {change}",
                hint="correct or remove its entry (`hpcpkg config blame packages`), find it again,"
                " and in an environment run `concretize`",
                command=Command(*find),
            )


def real_versions(workspace: Workspace, name: str, external: External) -> list[str]:
    """The versions that the recipe recognises in an install. None proves nothing."""
    if name not in workspace.catalog.detectable() or not os.path.isdir(external.prefix):
        return []
    compilers = _compilers(external)
    key = [_CACHE_FORMAT, name, external.prefix, compilers, workspace.local_host.platform.os]
    path = workspace.cache_dir / "versions" / f"{zlib.crc32(json.dumps(key).encode()):08x}.json"
    with suppress(OSError, ValueError, TypeError, AttributeError):
        cached_key, versions, stamps = json.loads(path.read_bytes())
        if cached_key == key and all(stamp(file) == then for file, then in stamps.items()):
            return list(versions)
    versions, files = _ask(workspace, name, external)
    # A script around a compiler stays the same when the compiler is upgraded.
    if versions and not any(map(_is_script, compilers)):
        stamps = {str(file): stamp(file) for file in files}
        with suppress(OSError):
            write_atomically(path, json.dumps([key, versions, stamps]))
    return versions


def _ask(workspace: Workspace, name: str, external: External) -> tuple[list[str], list[Path]]:
    """The versions, and the files and folders that showed them."""
    from hpcpkg.externals.finding import Finder

    finder, prefix = Finder(workspace), Path(external.prefix)
    finder.detector.reporter = Reporter()
    if compilers := _compilers(external):
        installs = finder.of_commands(name, [Path(each) for each in compilers])
    else:
        installs = finder.in_folders(name, [prefix])
    versions = sorted({str(install.spec.versions.single) for install in installs})
    return versions, [prefix / "bin", *(file for install in installs for file in install.files)]


def _changes(workspace: Workspace, node: Node, external: External) -> Iterator[str]:
    for path in (external.prefix, *_compilers(external)):
        if not os.path.exists(path):
            yield f"is gone: there is no {path}"
    found, real = real_versions(workspace, node.name, external), node.inputs.source
    fits = [each == real if real else _agree(node.version.text, each, external) for each in found]
    # A folder may hold several versions, but a compiler's commands are all its own.
    if found and not (all if _compilers(external) else any)(fits):
        place = _compilers(external)[0] if _compilers(external) else external.prefix
        yield f"has changed: {place} is now {', '.join(found)}"


def _agree(stated: str, real: str, external: External) -> bool:
    """Whether two versions begin alike. A library's third number may be a build's, as CUDA's is."""
    count = 3 if _compilers(external) else 2
    numbers = (re.findall(r"\d+", text)[:count] for text in (stated, real))
    return all(int(first) == int(second) for first, second in zip(*numbers))


def _compilers(external: External) -> list[str]:
    return sorted(map(str, external.attributes.get("compilers", {}).values()))


def _is_script(path: str) -> bool:
    with suppress(OSError), open(path, "rb") as file:
        return file.read(2) == b"#!"
    return False
