"""`hpcpkg log` and `build-env`: a build's log and its environment."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

from hpcpkg.base.errors import FormatError, HpcpkgError
from hpcpkg.base.records import parse_json, read_bounded
from hpcpkg.build.environment import build_context
from hpcpkg.build.job import BuildSlot
from hpcpkg.build.stage import choose_stage_root
from hpcpkg.install.installer import install_graph, plan_install
from hpcpkg.install.jobs import job_for, recipe_of
from hpcpkg.install.options import InstallOptions
from hpcpkg.model.concrete import Concrete
from hpcpkg.model.graph import Graph
from hpcpkg.model.spec import Spec
from hpcpkg.recipe.context import Context
from hpcpkg.store.home import ATTEMPT, LOG
from hpcpkg.workspace import Workspace


def find_log(workspace: Workspace, spec: Spec) -> Path:
    """The log of the build that ``spec`` names: its latest unfinished one, or else its install."""
    store, unfinished = workspace.store, []
    for home in store.homes(spec.name):
        folder = home.under(store.root)
        with suppress(OSError, ValueError, FormatError):
            graph = Graph.from_json(parse_json(read_bounded(folder / ATTEMPT), folder))
            if Concrete(graph, graph.root_nodes[0]).matches(spec):
                unfinished.append(((folder / LOG).stat().st_mtime, folder / LOG))
    finished = [receipt.installed_at for receipt in store.matching(spec)]
    if unfinished and max(unfinished)[0] > max(finished, default=0):
        return max(unfinished)[1]
    receipt = store.one_matching(spec)
    path = store.folder_of(receipt.node) / LOG
    if not path.exists():
        raise HpcpkgError(f"{receipt.node.label} has no log: hpcpkg did not build it here")
    return path


def build_environment(workspace: Workspace, graph: Graph) -> Context:
    """The context in which the root of ``graph`` is built. Its dependencies must be installed."""
    node = graph.root_nodes[0]
    if node.external:
        raise HpcpkgError(f"{node.label} is an external, and is not built")
    options = InstallOptions(only="dependencies")
    steps = plan_install(workspace, graph, options).steps
    if missing := [step.node.name for step in steps if not step.node.external]:
        raise HpcpkgError(
            f"{node.label} needs packages that are not installed: {', '.join(missing)}",
            hint="install them with `hpcpkg install --only dependencies SPEC`",
        )
    install_graph(workspace, graph, options)
    root = choose_stage_root(workspace.config.settings.build_stage, 0, workspace.reporter)
    job = job_for(workspace, graph, node, root)
    return build_context(job, recipe_of(workspace, node), BuildSlot())
