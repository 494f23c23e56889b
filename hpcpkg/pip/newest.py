"""Asks the index for the newest release of each locked pip package."""

from __future__ import annotations

import re

from hpcpkg.environment_files.lockfile import Lockfile
from hpcpkg.fetch.errors import FetchError
from hpcpkg.fetch.python_index.uv import Uv, failure_lines, split_options
from hpcpkg.fetch.retriever import Retriever
from hpcpkg.model.pip import distribution_of
from hpcpkg.pip.provided import runtime_nodes
from hpcpkg.pip.target import Target
from hpcpkg.workspace import Workspace


def newest_releases(workspace: Workspace, lockfile: Lockfile) -> dict[str, str]:
    """The newest version for the environment's Python of each package from an index."""
    graph = lockfile.graph
    locked = map(distribution_of, (graph.nodes[each] for each in lockfile.pip.installs))
    projects = {each.project: each.indexes for each in locked if each.file and not each.url}
    if not projects:
        return {}
    if "index" not in workspace.config.settings.sources:
        raise FetchError("the Python index is not asked, as config:sources lacks index")
    first = graph.nodes[lockfile.pip.installs[0]]
    python = next(node for node in runtime_nodes(graph.below(first)) if node.name == "python")
    target, session = (
        Target.of(python.version.text, first.platform),
        Retriever(workspace.sources).session,
    )
    uv = Uv(session, split_options(max(projects.values())))
    with session.scratch() as folder:
        # With any metadata given, uv neither downloads nor builds a package to learn it.
        tables = (f'[[pip.dependency-metadata]]\nname = "{name}"\n' for name in projects)
        (folder / "uv.toml").write_text("".join(tables))
        outcome = uv.run(
            folder, ["compile", "--no-deps", "--refresh", *target.uv_options], [*projects]
        )
    if outcome.status:
        raise FetchError(f"the Python index cannot be asked: {failure_lines(outcome)[-1]}")
    return dict(re.findall(r"(?m)^([\w.-]+)==(\S+)", outcome.stdout))
