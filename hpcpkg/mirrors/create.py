"""Fills mirrors with sources, and keeps the user's list of mirrors."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from hpcpkg.base.errors import HpcpkgError, UsageError
from hpcpkg.base.modes import PRIVATE
from hpcpkg.base.secrets import redact
from hpcpkg.base.suggest import did_you_mean
from hpcpkg.config.changes import edit_section, put, written_key
from hpcpkg.config.context import literal
from hpcpkg.config.edit import Document
from hpcpkg.config.values import Mirror
from hpcpkg.fetch import Unavailable
from hpcpkg.fetch.download_cache import limit_for
from hpcpkg.fetch.layout import filename_of, stored_path
from hpcpkg.fetch.mirroring import add_to_mirror
from hpcpkg.fetch.retrieval import Retriever
from hpcpkg.fetch.urls import local_path
from hpcpkg.install.downloads import download_total, source_downloads
from hpcpkg.model.concrete import Concrete
from hpcpkg.model.graph import Graph
from hpcpkg.model.source import Artifact, Fetched
from hpcpkg.model.spec import Spec
from hpcpkg.recipe.selection import all_artifacts, sources_of
from hpcpkg.workspace import Workspace


class Mirrored(NamedTuple):
    """What became of the sources of a graph."""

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
    """Put all that building ``graph`` needs in ``folder``, as far as it can be had.

    Given the ``retriever`` that solved for ``graph``, no source is looked for a second time.
    What may not be redistributed is left out, unless the mirror is ``private``.
    """
    artifacts, restricted = all_artifacts(workspace.catalog, graph), _restricted(workspace, graph)
    if not private and (names := sorted({f"{each.package}@{each.version}" for each in restricted})):
        workspace.reporter.warn(
            f"left out, since their licences forbid redistribution: {', '.join(names)}\n"
            "  pass --private for a mirror that is not public"
        )
        artifacts = [artifact for artifact in artifacts if artifact not in restricted]
    retriever = retriever or Retriever(workspace.fetcher)
    folder.mkdir(parents=True, exist_ok=True)
    located, missing = retriever.locate_all(artifacts)
    downloads = source_downloads(located)
    if not all(each.in_hand for each in downloads):
        lacking = ", ".join(sorted({each.artifact.package for each in missing}))
        remark = f"; no source can be had of {lacking}" if lacking else ""
        workspace.reporter.note(download_total(downloads) + remark)
    fetched, unavailable = retriever.fetch_all(artifacts)
    for artifact, each in fetched.items():
        if all(each.source.digest != source.digest for source in artifact.sources):
            workspace.reporter.warn(
                "users of the mirror need config:equivalent_sources for"
                f" {artifact.key}, as this site has it"
            )
    limits = {each: _limit(workspace, each, folder) for each in fetched.values()}
    if closed := sorted(filename_of(each.source) for each in limits if limits[each] == PRIVATE):
        workspace.reporter.note(f"for you alone to read, as their origins are: {', '.join(closed)}")
    limits.update({fetched[a]: limits[fetched[a]] & 0o770 for a in restricted & fetched.keys()})
    changes = [
        add_to_mirror(each, folder, limit, workspace.reporter.warn)
        for each, limit in limits.items()
    ]
    return Mirrored(sum(changes), len(changes) - sum(changes), unavailable)


def _restricted(workspace: Workspace, graph: Graph) -> set[Artifact]:
    """The sources in ``graph`` whose licences forbid passing them on."""
    catalog, found = workspace.catalog, set()
    for node in (node for node in graph.nodes.values() if not node.external):
        rules = catalog.info(node.name, node.namespace).redistribution
        if any(not rule.source and Concrete(graph, node).holds(rule.when) for rule in rules):
            found.update(sources_of(catalog, graph, node).artifacts)
    return found


def _limit(workspace: Workspace, fetched: Fetched, mirror: Path) -> int:
    """The permissions that a source may have in ``mirror``, by where it came from.

    The mode of a cached copy says nothing, since that follows the cache's folder.
    """
    is_cached = workspace.fetcher.downloads in Path(fetched.path).parents
    origin = fetched.source.location if is_cached else fetched.path
    return limit_for(origin, mirror / stored_path(fetched.source))


def graph_to_mirror(workspace: Workspace, specs: Sequence[Spec], **options: Any) -> Graph:
    """What the environment has locked for each of ``specs``, and a solve for the others."""
    locked = {spec: workspace.locked_subgraph(spec) for spec in specs}
    solved = solve_for_mirror(workspace, [s for s in specs if locked[s] is None], **options)
    return Graph.union([*filter(None, locked.values()), solved])


def solve_for_mirror(
    workspace: Workspace, specs: Sequence[Spec], *, retriever: Retriever, **options: Any
) -> Graph:
    """What an empty store needs to install ``specs``: one by one, and together if they agree."""
    from hpcpkg.buildcache.candidates import Pulls
    from hpcpkg.install.fallback import concretize_obtainable

    pulls = Pulls(workspace, enabled=False)

    def solve(roots: Sequence[Spec]) -> Graph:
        return concretize_obtainable(
            workspace, roots, retriever=retriever, pulls=pulls, needed="all", fresh=True, **options
        )

    graphs = [solve([spec]) for spec in specs]
    if len(specs) > 1:
        with suppress(HpcpkgError):
            graphs.append(solve(specs))
    return Graph.union(graphs)


def mirror_site_stack(
    workspace: Workspace, specs: Sequence[Spec], graph: Graph, add: Adder, **options: Any
) -> None:
    """Add what ``specs`` need without the MPI, CUDA or fabric that was found here for ``graph``."""
    from hpcpkg.externals.policy import site_policy

    overrides = [*workspace.overrides, "config:find_stack:false"]
    bare = Workspace(workspace.root, overrides=overrides, environ=workspace.environ)
    declared = site_policy(bare)
    externals = (node for node in graph.nodes.values() if node.external)
    if any(not declared.externals_of(node.name) for node in externals):
        unlocked = [spec for spec in specs if workspace.locked_subgraph(spec) is None]
        _mirror_if_possible(workspace, bare, unlocked, add, "MPI and GPU libraries", options)


def mirror_build_tools(
    workspace: Workspace, specs: Sequence[Spec], add: Adder, **options: Any
) -> None:
    """Add what ``specs`` need on a machine with this one's compilers and none of its tools."""
    bare = _without_host_tools(workspace)
    _mirror_if_possible(workspace, bare, specs, add, "build tools", options)


def _mirror_if_possible(
    workspace: Workspace,
    bare: Workspace,
    specs: Sequence[Spec],
    add: Adder,
    what: str,
    options: Mapping[str, Any],
) -> None:
    """Mirror ``specs`` as solved in ``bare``, a workspace that lacks ``what``.

    The other machine may well have its own, so what cannot be added earns only a warning.
    """
    try:
        graph = solve_for_mirror(bare, specs, **options)
    except HpcpkgError as error:
        workspace.reporter.warn(f"the other machine needs this one's {what}: {error.cause}")
        return
    if lacking := {each.artifact.package for each in add(graph).unavailable}:
        names = ", ".join(sorted(lacking))
        workspace.reporter.warn(f"the other machine needs its own {names}: no source can be had")


def _without_host_tools(workspace: Workspace) -> Workspace:
    from hpcpkg.externals.host_tools import COMPILER, host_tools
    from hpcpkg.externals.policy import declared_externals

    overrides = [*workspace.overrides, "config:find_tools:false"]
    for name, decls in host_tools(workspace, declared_externals(workspace)).items():
        if COMPILER in workspace.catalog.detectable()[name]:
            entries = [
                {
                    "spec": str(decl.spec),
                    "prefix": literal(decl.external.prefix),
                    "extra_attributes": decl.external.attributes,
                }
                for decl in decls
            ]
            overrides.append(f"packages:{name}:externals:{json.dumps(entries)}")
    return Workspace(
        workspace.root, overrides=overrides, environ=workspace.environ, reporter=workspace.reporter
    )


def add_mirror(workspace: Workspace, name: str, url: str, *, only: str = "") -> Mirror:
    """Put a mirror ahead of the known ones. ``only`` limits it to "source" or "binary"."""
    if not re.fullmatch(r"\w[\w.-]*", name):
        raise UsageError(f"{name!r} cannot name a mirror", hint="write `mirror add NAME URL`")
    if any(mirror.name == name for mirror in workspace.config.mirrors):
        raise HpcpkgError(
            f"there is a mirror named {name} already", command=f"hpcpkg mirror remove {name}"
        )
    written = _written_url(workspace, url)
    other = {"source": "binary", "binary": "source"}.get(only)
    value = {"url": written, other: "false"} if other else written

    def change(document: Document) -> None:
        put(document, ["mirrors", name], value)
        mirrors = document[written_key(document, "mirrors")]
        if len(mirrors) > 1:
            mirrors.insert(0, name, mirrors.pop(name))

    edit_section(workspace.config, "mirrors", change)
    workspace.reload_config()
    return _mirror_named(workspace, name)


def remove_mirror(workspace: Workspace, name: str) -> None:
    """Forget a mirror. Its files stay."""
    _mirror_named(workspace, name)
    origin = workspace.config.section("mirrors").mapping()[name].origin

    def change(document: Document) -> None:
        if (document.get(written_key(document, "mirrors")) or {}).pop(name, None) is None:
            raise HpcpkgError(
                f"{name} is listed at {origin}, which is not the user's configuration",
                hint="edit that file, or write `mirrors::` in your mirrors.yaml to hide it",
            )

    edit_section(workspace.config, "mirrors", change)
    workspace.reload_config()


def _mirror_named(workspace: Workspace, name: str) -> Mirror:
    mirrors = {mirror.name: mirror for mirror in workspace.config.mirrors}
    if name not in mirrors:
        hint = did_you_mean(name, mirrors)
        raise HpcpkgError(f"no mirror is named {name}", hint=hint, command="hpcpkg mirror list")
    return mirrors[name]


def _written_url(workspace: Workspace, url: str) -> str:
    """A URL or folder as mirrors.yaml must have it."""
    scheme, is_url, _ = url.partition("://")
    if is_url and scheme in ("http", "https", "oci", "oci+http"):
        return url
    if not url or (is_url and scheme != "file"):
        hint = "give a folder, or a file, http, https or oci URL"
        raise UsageError(f"a mirror cannot be at {redact(url)!r}", hint=hint)
    folder = Path(os.path.abspath(local_path(url) or os.path.expanduser(url)))
    if not folder.is_dir():
        workspace.reporter.warn(f"there is no folder {folder} yet")
    return literal(folder)
