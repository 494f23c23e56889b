"""Compares a lockfile's pip packages with the manifest, or with those of another lockfile."""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

from hpcpkg.environment_files.environment import Environment
from hpcpkg.environment_files.lockfile import Lockfile
from hpcpkg.model.pip import PREFIX, Distribution, distribution_of, normalized


class PipChange(NamedTuple):
    """A pip package's version before and after. It is empty where the package is absent."""

    project: str
    old: str
    new: str


def locked_distributions(lockfile: Lockfile) -> dict[str, Distribution]:
    """What the lockfile's pip list installs, by project."""
    nodes = (lockfile.graph.nodes[each] for each in lockfile.pip.installs)
    return {each.project: each for each in map(distribution_of, nodes)}


def is_pip_current(environment: Environment, lockfile: Lockfile) -> bool:
    """Whether ``lockfile`` has the answer to the manifest's pip list."""
    pip_list, locked = environment.pip_list, lockfile.pip
    if pip_list is None:
        return not locked.requirements
    versions = {pin.project: pin.version for pin in locked.packages}
    constraints = (item for item in pip_list.constraints if item.project in versions)
    distributions, hashes = locked_distributions(lockfile).values(), pip_list.hashes
    # The environment may have been moved, with the folders and files in it.
    places = {each.folder or each.url for each in distributions}
    paths = (item.path for item in pip_list.requirements if item.path)
    indexes = {each.indexes for each in distributions if each.file and not each.url}
    return (
        set(locked.requirements) == set(pip_list.lines(environment.folder))
        and locked.projects_digest == pip_list.projects_digest
        and all({str(path), path.as_uri()} & places for path in paths)
        and indexes <= {" ".join(pip_list.index_lines)}
        and all(each.digest in hashes.get(each.project, [each.digest]) for each in distributions)
        and all(item.allows(versions[item.project]) for item in constraints)
    )


def without_pip_pins(lockfile: Lockfile, names: Collection[str] | None = None) -> Lockfile:
    """``lockfile`` for a solve that may move the pip packages ``names``; with None, all.

    Their nodes stay in the graph, so that the Python and the compilers below them stay pinned.
    """
    projects = {p for n in map(normalized, names or ()) for p in (n, n.removeprefix(PREFIX))}
    pins = lockfile.pip.packages
    kept = tuple(pin for pin in pins if names is not None and pin.project not in projects)
    if kept == pins:
        return lockfile
    return lockfile._replace(pip=lockfile.pip._replace(packages=kept, graph_digest=""))


def pip_changes(old: Lockfile, new: Lockfile) -> list[PipChange]:
    """The pip packages that were added or dropped, or have another version or commit."""
    before, after = (
        {project: each.version_text for project, each in locked_distributions(lockfile).items()}
        for lockfile in (old, new)
    )
    found = (PipChange(p, before.get(p, ""), after.get(p, "")) for p in sorted({*before, *after}))
    return [change for change in found if change.old != change.new]
