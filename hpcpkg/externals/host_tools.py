"""Finds this node's compilers and build tools on first use."""

from __future__ import annotations

from collections.abc import Collection

from hpcpkg.externals.host_record import HostRecord
from hpcpkg.model.policy import ExternalDecl
from hpcpkg.workspace import Workspace

COMPILER, BUILD_TOOL = "compiler", "build-tools"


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
