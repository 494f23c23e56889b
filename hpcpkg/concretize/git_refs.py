"""Resolves the branches and tags of a graph's nodes to commits."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.model.node import Node
from hpcpkg.workspace import Workspace


class RefState(NamedTuple):
    """What a node's branch or tag names now."""

    commit: str = ""  # empty if that is not known
    problem: str = ""  # why it is not known, as a clause
    is_gone: bool = False  # the repository answered, and has no such ref


def current_commits(workspace: Workspace, nodes: Iterable[Node]) -> dict[str, RefState]:
    """For each of ``nodes`` that has a branch or tag, by hash, what that names now."""
    from hpcpkg.base.secrets import mask
    from hpcpkg.fetch.git_refs import list_refs

    states: dict[str, RefState] = {}
    asked: list[tuple[Node, str, str, bool]] = []
    wanted: dict[str, set[str]] = {}
    for node in nodes:
        if not (node.git and node.git.ref):
            continue
        try:
            info = workspace.catalog.info(node.name, node.namespace)
        except HpcpkgError as error:
            states[node.hash] = RefState(problem=error.cause)
            continue
        url, decl = (
            info.repository(node.version, node.git.ref).location,
            info.declared(node.version),
        )
        is_branch = node.git.declared and decl is not None and decl.follows_branch
        asked.append((node, url, node.git.ref, is_branch))
        wanted.setdefault(url, set()).add(node.git.ref)
    listings = list_refs(workspace.sources, wanted) if wanted else {}
    for node, url, ref, is_branch in asked:
        listing = listings[url]
        if listing.failure:
            states[node.hash] = RefState(problem=f"{mask(url)} is out of reach: {listing.failure}")
        elif commit := listing.commit_of(ref, is_branch):
            states[node.hash] = RefState(commit)
        else:
            states[node.hash] = RefState("", f"{mask(url)} has no branch or tag {ref}", True)
    return states
