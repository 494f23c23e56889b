"""Fills a mirror with the sources that specs or graphs need."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.modes import PRIVATE
from hpcpkg.base.report import Reporter
from hpcpkg.buildcache.lookup import BinaryCaches
from hpcpkg.concretize.options import SolveOptions
from hpcpkg.config.context import escape_path
from hpcpkg.externals.host_tools import COMPILER, host_tools
from hpcpkg.externals.site_policy import declared_externals, site_policy
from hpcpkg.fetch import Unavailable
from hpcpkg.fetch.download_cache import add_to_mirror, permission_limit
from hpcpkg.fetch.layout import filename_of, stored_path
from hpcpkg.fetch.retriever import Retriever
from hpcpkg.install.downloads import download_total, source_downloads
from hpcpkg.install.fallback import concretize_with_fallback
from hpcpkg.model.concrete import Concrete
from hpcpkg.model.graph import Graph
from hpcpkg.model.source import Artifact, Fetched
from hpcpkg.model.spec import Spec
from hpcpkg.recipe.selection import all_artifacts, sources_of
from hpcpkg.workspace import Workspace


class Mirrored(NamedTuple):
    """How many sources were added to a mirror, were there already, or are unavailable."""

    added: int
    present: int
    unavailable: list[Unavailable]


Adder = Callable[[Graph], Mirrored]  # `mirror_graph`, for one mirror


def mirror_graph(
    workspace: Workspace,
    graph: Graph,
    folder: Path,
    retriever: Retriever | None = None,
    *,
    private: bool = False,
) -> Mirrored:
    """Put all that building ``graph`` needs in ``folder``, as far as it is available.

    Given the ``retriever`` that solved for ``graph``, no source is looked for a second time.
    What may not be redistributed is left out, unless the mirror is ``private``.
    """
    artifacts = all_artifacts(workspace.catalog, graph)
    restricted = _not_redistributable(workspace, graph)
    if not private and (names := sorted({f"{each.package}@{each.version}" for each in restricted})):
        workspace.reporter.warn(
            f"left out, since their licences forbid redistribution: {', '.join(names)}\n"
            "  pass --private for a mirror that is not public"
        )
        artifacts = [artifact for artifact in artifacts if artifact not in restricted]
    retriever = retriever or Retriever(workspace.sources)
    folder.mkdir(parents=True, exist_ok=True)
    located, missing = retriever.locate_all(artifacts)
    downloads = source_downloads(located)
    if not all(each.is_local for each in downloads):
        lacking = ", ".join(sorted({each.artifact.package for each in missing}))
        remark = f"; no source is available for {lacking}" if lacking else ""
        workspace.reporter.note(download_total(downloads) + remark)
    fetched, unavailable = retriever.fetch_all(artifacts)
    for artifact, each in fetched.items():
        if all(each.source.digest != source.digest for source in artifact.sources):
            workspace.reporter.warn(
                "users of the mirror need config:equivalent_sources for"
                f" {artifact.key}, as this site has it"
            )
    limits = {each: _max_permissions(workspace, each, folder) for each in fetched.values()}
    if unshared := sorted(filename_of(each.source) for each in limits if limits[each] == PRIVATE):
        workspace.reporter.note(
            f"for you alone to read, as their origins are: {', '.join(unshared)}"
        )
    limits.update({fetched[a]: limits[fetched[a]] & 0o770 for a in restricted & fetched.keys()})
    changes = [
        add_to_mirror(each, folder, limit, workspace.reporter.warn)
        for each, limit in limits.items()
    ]
    return Mirrored(sum(changes), len(changes) - sum(changes), unavailable)


def _not_redistributable(workspace: Workspace, graph: Graph) -> set[Artifact]:
    catalog, found = workspace.catalog, set()
    for node in (node for node in graph.nodes.values() if not node.external):
        rules = catalog.info(node.name, node.namespace).redistribution
        if any(not rule.source and Concrete(graph, node).holds(rule.when) for rule in rules):
            found.update(sources_of(catalog, graph, node).artifacts)
    return found


def _max_permissions(workspace: Workspace, fetched: Fetched, mirror: Path) -> int:
    """The permissions that a source may have in ``mirror``, by where it came from.

    The mode of a cached copy says nothing, since that follows the cache's folder.
    """
    is_cached = workspace.sources.downloads in Path(fetched.path).parents
    origin = fetched.source.location if is_cached else fetched.path
    return permission_limit(origin, mirror / stored_path(fetched.source))


class MirrorSolver(NamedTuple):
    """Solves for the graphs whose sources go in a mirror."""

    workspace: Workspace
    options: SolveOptions
    retriever: Retriever

    def graph_for(self, specs: Sequence[Spec]) -> Graph:
        """What the environment has locked for each of ``specs``, and a solve for the others."""
        locked = {spec: self.workspace.locked_subgraph(spec) for spec in specs}
        solved = self._solve(self.workspace, [spec for spec in specs if locked[spec] is None])
        return Graph.union([*filter(None, locked.values()), solved])

    def add_site_stack(self, specs: Sequence[Spec], graph: Graph, add: Adder) -> None:
        """Add what ``specs`` need without the MPI, CUDA or fabric found here for ``graph``."""
        overrides = [*self.workspace.overrides, "config:find_stack:false"]
        bare = self.workspace.replace(overrides=overrides, reporter=Reporter())
        declared = site_policy(bare)
        externals = (node for node in graph.nodes.values() if node.external)
        if any(not declared.externals_of(node.name) for node in externals):
            unlocked = [spec for spec in specs if self.workspace.locked_subgraph(spec) is None]
            self._add_if_possible(bare, unlocked, add, "MPI and GPU libraries")

    def add_build_tools(self, specs: Sequence[Spec], add: Adder) -> None:
        """Add what ``specs`` need on a machine with this one's compilers and none of its tools."""
        self._add_if_possible(_without_host_tools(self.workspace), specs, add, "build tools")

    def _solve(self, workspace: Workspace, specs: Sequence[Spec]) -> Graph:
        """What an empty store needs to install ``specs``: one by one, and together if possible."""
        options = self.options._replace(fresh=True, caches=BinaryCaches(workspace, enabled=False))
        solve = partial(concretize_with_fallback, retriever=self.retriever, needed="all")
        graphs = [solve(workspace, [spec], options) for spec in specs]
        if len(specs) > 1:
            with suppress(HpcpkgError):
                graphs.append(solve(workspace, specs, options))
        return Graph.union(graphs)

    def _add_if_possible(
        self, bare: Workspace, specs: Sequence[Spec], add: Adder, what: str
    ) -> None:
        """Mirror ``specs`` as solved in ``bare``, a workspace that lacks ``what``.

        The other machine may well have its own, so a failure is only a warning.
        """
        warn = self.workspace.reporter.warn
        try:
            graph = self._solve(bare, specs)
        except HpcpkgError as error:
            warn(f"the other machine needs this one's {what}: {error.cause}")
            return
        if lacking := sorted({each.artifact.package for each in add(graph).unavailable}):
            warn(f"the other machine needs its own {', '.join(lacking)}: no source is available")


def _without_host_tools(workspace: Workspace) -> Workspace:
    overrides = [*workspace.overrides, "config:find_tools:false"]
    for name, decls in host_tools(workspace, declared_externals(workspace)).items():
        if COMPILER in workspace.catalog.detectable()[name]:
            entries = [
                {
                    "spec": str(decl.spec),
                    "prefix": escape_path(decl.external.prefix),
                    "extra_attributes": decl.external.attributes,
                }
                for decl in decls
            ]
            overrides.append(f"packages:{name}:externals:{json.dumps(entries)}")
    return workspace.replace(overrides=overrides)
