"""Compares the version that an external is said to have with the one that its files report.

A solve corrects a wrong declaration, an install refuses an external that has changed since the
solve, and ``doctor`` reports any difference.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from hpcpkg.base.disk_cache import CacheEntry, stamps
from hpcpkg.base.errors import Command, HpcpkgError
from hpcpkg.base.report import Reporter
from hpcpkg.model.graph import RUNTIME_TYPES
from hpcpkg.model.node import External, Node
from hpcpkg.model.policy import ExternalDecl
from hpcpkg.model.spec import Spec
from hpcpkg.model.version import Version, VersionSet
from hpcpkg.recipe.info import RecipeInfo
from hpcpkg.workspace import Workspace

if TYPE_CHECKING:
    from hpcpkg.schedule.plan import Plan

_CACHE_FORMAT = 1


def with_real_version(workspace: Workspace, decl: ExternalDecl) -> ExternalDecl:
    """``decl`` with the version that its files report, if that refines the declared one."""
    stated = str(decl.spec.versions.single)
    found = _cached_versions(workspace, decl.spec.name, decl.external)
    matching = [each for each in found if _same_release(stated, each, decl.external)]
    return decl._replace(real_version=matching[0]) if matching and stated not in found else decl


def is_misdeclared(declared: Spec, detected: Spec, info: RecipeInfo) -> bool:
    """Whether the versions differ in series or in known faults. (CUDA 12.8.1 reports 12.8.93.)"""
    stated, real = declared.versions.single, detected.versions.single
    if not stated or not real or declared.versions & detected.versions:
        return False
    return stated.up_to(2) != real.up_to(2) or info.fault_of(real) != info.fault_of(stated)


def check_externals(workspace: Workspace, plan: Plan) -> None:
    """Refuse to build with an external or compiler that is gone, or has another version."""
    graph = plan.graph
    built = [step.node for step in plan.steps if not (step.binary or step.node.external)]
    direct = [child for each in built for child in graph.children(each)]
    for node in graph.closure(direct, RUNTIME_TYPES):
        if node.external and (change := _change_since_solve(workspace, node, node.external)):
            is_compiler = _compilers(node.external)
            find = ("compiler", "find") if is_compiler else ("external", "find", node.name)
            raise HpcpkgError(
                f"the external {node.name}@{node.version} {change}",
                hint="correct or remove its entry (`hpcpkg config blame packages`), find it again,"
                " and in an environment run `concretize`",
                command=Command(*find),
            )


def change_since_record(workspace: Workspace, name: str, version: str, external: External) -> str:
    """How an external differs from its exact ``version``, or "". It bypasses the cache."""
    if (missing := _missing_path(external)) or name not in workspace.catalog.detectable():
        return missing
    found, _ = _detect(workspace, name, external.prefix, (), workspace.reporter)
    stated = VersionSet.parse(version)
    return _version_change(External(external.prefix), found, lambda each: Version(each) in stated)


def _change_since_solve(workspace: Workspace, node: Node, external: External) -> str:
    stated, real = node.version.text, node.inputs.source
    return _missing_path(external) or _version_change(
        external,
        _cached_versions(workspace, node.name, external),
        lambda found: found == real if real else _same_release(stated, found, external),
    )


def _missing_path(external: External) -> str:
    missing = (p for p in (external.prefix, *_compilers(external)) if not os.path.exists(p))
    return next((f"has vanished: there is no {path}" for path in missing), "")


def _version_change(external: External, found: list[str], matches: Callable[[str], bool]) -> str:
    compilers = _compilers(external)
    # A recipe does not recognise every layout, so finding nothing proves nothing.
    # A prefix may hold several versions, but all of a compiler's commands must match.
    if not found or (all if compilers else any)(map(matches, found)):
        return ""
    place = compilers[0] if compilers else external.prefix
    return f"has changed: {place} is now {', '.join(found)}"


def _same_release(stated: str, real: str, external: External) -> bool:
    """Whether the leading numbers match. A library's third may be a build number, as in CUDA."""
    count = 3 if _compilers(external) else 2
    numbers = (re.findall(r"\d+", text)[:count] for text in (stated, real))
    return all(int(first) == int(second) for first, second in zip(*numbers))


def _cached_versions(workspace: Workspace, name: str, external: External) -> list[str]:
    if name not in workspace.catalog.detectable() or not os.path.isdir(external.prefix):
        return []
    compilers = _compilers(external)
    key = [_CACHE_FORMAT, name, external.prefix, compilers, workspace.local_host.platform.os]
    entry = CacheEntry(workspace.cache_dir / "versions", key)
    if cached := entry.get():
        return list(cached)
    versions, files = _detect(workspace, name, external.prefix, compilers, Reporter())
    # A wrapper script stays the same when the compiler behind it is upgraded.
    if versions and not any(map(_is_script, compilers)):
        entry.put(versions, stamps([Path(external.prefix, "bin"), *files]))
    return versions


def _detect(
    workspace: Workspace, name: str, prefix: str, commands: Sequence[str], reporter: Reporter
) -> tuple[list[str], list[Path]]:
    """The versions of ``commands``, or else those in ``prefix``, and the files that show them."""
    from hpcpkg.externals.finder import Finder

    finder = Finder(workspace, reporter)
    if commands:
        installs = finder.from_commands(name, list(map(Path, commands)))
    else:
        installs = finder.in_folders(name, [Path(prefix)])
    versions = sorted({str(install.spec.versions.single) for install in installs})
    return versions, [file for install in installs for file in install.files]


def _compilers(external: External) -> list[str]:
    return sorted(map(str, external.attributes.get("compilers", {}).values()))


def _is_script(path: str) -> bool:
    with suppress(OSError), open(path, "rb") as file:
        return file.read(2) == b"#!"
    return False
