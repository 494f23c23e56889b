"""Installs what an environment has locked. No solver runs."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from hpcpkg.environment_files.environment import Environment
from hpcpkg.environments.changes.history import record_state
from hpcpkg.environments.develop import rebuilding
from hpcpkg.environments.errors import NotLocked
from hpcpkg.environments.lockfile_check import check_lockfile
from hpcpkg.environments.locking import is_current
from hpcpkg.environments.registry import register
from hpcpkg.environments.rehashing import rehash_lockfile
from hpcpkg.environments.views import check_views, prefixes_in_view, update_views
from hpcpkg.fetch.retriever import Retriever
from hpcpkg.install.installer import install_graph
from hpcpkg.install.options import InstallOptions
from hpcpkg.model.concrete import matching_nodes
from hpcpkg.model.graph import Graph
from hpcpkg.model.spec import Spec
from hpcpkg.modules.refresh import check_modules
from hpcpkg.recipe.selection import RecipeChanged
from hpcpkg.relink.lineage import NothingToRelink
from hpcpkg.schedule.events import Observer
from hpcpkg.store.explicit import clear_implicit_mark
from hpcpkg.workspace import Workspace


def install_environment(
    workspace: Workspace,
    specs: Sequence[Spec],
    options: InstallOptions,
    observer: Observer,
    retriever: Retriever,
) -> None:
    """Install the locked graph, or its nodes that match ``specs``, and update the views."""
    environment = workspace.require_environment()
    # Roots count as explicit without the mark, so gc keeps them only while they are roots.
    options = options._replace(explicit=False)
    check_views(workspace)  # fail now, and not after the builds
    check_modules(workspace, partial(prefixes_in_view, workspace))
    check_lockfile(workspace)
    try:
        rehash_lockfile(workspace, options)
        graph = part_of(environment, specs)
        roots = environment.explicit_roots
        register(workspace.store, environment.folder, environment.graph, roots=roots)
        for root in graph.root_nodes:
            clear_implicit_mark(workspace.store, root)
        with rebuilding(workspace, graph):
            install_graph(workspace, graph, options, observer, retriever=retriever)
    except NothingToRelink as error:
        raise error.replace(command=environment.command("replace", "--rebuild")) from None
    except RecipeChanged as error:
        raise error.replace(
            hint="go back to the recipe as it was, or solve anew",
            command=environment.command("concretize", "--force"),
        ) from None
    environment.reload()
    record_state(workspace, with_manifest=is_current(environment))
    update_views(workspace)


def part_of(environment: Environment, specs: Sequence[Spec], graph: Graph | None = None) -> Graph:
    """The part of ``graph``, by default the locked one, that ``specs`` name; with none, all."""
    graph = graph or environment.graph
    nodes = []
    for spec in specs:
        if not (found := matching_nodes(graph, spec)):
            raise NotLocked(
                f"nothing in the environment {environment.name} matches {spec}",
                hint="pass --add to make it a root, or put -E before the command to leave it out",
            )
        nodes += found
    return graph.below(*nodes) if specs else graph
