"""Finds the newest releases of pip packages, and says what keeps a lockfile from having them."""

from __future__ import annotations

from contextlib import suppress

from packaging.requirements import Requirement
from packaging.version import Version

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.report import Reporter
from hpcpkg.environment_files.lockfile import Lockfile
from hpcpkg.environment_files.pip_list import Item
from hpcpkg.environments.pip_pins import locked_distributions
from hpcpkg.fetch.errors import FetchError
from hpcpkg.model.origin import Origin
from hpcpkg.pip.clashes import Clash
from hpcpkg.pip.list_resolver import ListResolver
from hpcpkg.pip.newest import newest_releases
from hpcpkg.pip.resolver import NotResolved
from hpcpkg.workspace import Workspace

HELD_FOR_PIP = "the pip list does not resolve with a newer one"

_SHOWN_STEPS = 3


def newer_releases(workspace: Workspace, lockfile: Lockfile) -> dict[str, str] | None:
    """By project, the releases that are newer than the locked ones.

    If the index cannot be asked, the result is None, with a warning.
    """
    try:
        newest = newest_releases(workspace, lockfile)
    except FetchError as error:
        workspace.reporter.warn(f"newer pip packages are not known:\n  {error.cause}")
        return None
    return {
        project: newest[project]
        for project, each in locked_distributions(lockfile).items()
        if project in newest and Version(newest[project]) > Version(each.version)
    }


def why_not(workspace: Workspace, lockfile: Lockfile, project: str, version: str) -> str:
    """What keeps ``project`` from ``version``: an item of the list, or else what uv finds."""
    pip_list = workspace.require_environment().pip_list
    if pip_list is None:
        return "the manifest has no pip list any more"
    for item in (*pip_list.requirements, *pip_list.constraints):
        if item.project == project and not item.allows(version):
            return f"the pip list asks for {item.line()}"
    if project in pip_list.hashes:
        return "the pip list names the hashes of its files"
    graph, wanted = lockfile.graph, Item(Origin(), f"{project}=={version}")
    with suppress(HpcpkgError):
        venv = next(node for node in graph.nodes.values() if node.name == "python-venv")
        listed = ListResolver(
            workspace.replace(reporter=Reporter()),
            pip_list._replace(items=(*pip_list.items, wanted)),
            lockfile.below(lockfile.roots),
            graph.below(venv),
        )
        try:
            listed.run(lambda resolver: resolver.resolve(listed.request({})))
        except NotResolved as error:
            clash = Clash(" ".join(error.details[1:]), pip_list, listed.provided)
            if error.is_conflict and (reason := _chain(clash)):
                return reason
        else:
            return f"{version} needs other pip packages to move, or to go down"
    # An item with a marker may be for other machines, so it is blamed last.
    now = locked_distributions(lockfile).get(project)
    for item in (*pip_list.requirements, *pip_list.constraints):
        if now and item.project == project:
            allowed = Requirement(item.text).specifier.filter([now.version, version], True)
            if list(allowed) == [now.version]:
                return f"the pip list asks for {item.line()}"
    return f"{version} does not resolve with the rest of the environment"


def _chain(clash: Clash) -> str:
    steps = clash.steps[-_SHOWN_STEPS:]
    clauses = [f"{need.needer} needs {need.project}{need.versions}".rstrip(",") for need in steps]
    nodes = dict.fromkeys(f"{each.node.name}@{each.node.version}" for _, each in clash.unmet)
    return "; ".join([*clauses, *(f"specs has {node}" for node in nodes)])
