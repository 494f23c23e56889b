"""`hpcpkg repo update`: moves the repositories given by git to what their refs name now."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.report import Reporter
from hpcpkg.config.changes import edit_section, written_key
from hpcpkg.config.edit import Document
from hpcpkg.config.layers import SECTIONS
from hpcpkg.config.remotes import REF_KEYS, Remote, read_git
from hpcpkg.config.repos import RepoDecl, locate_repos, repos_as_list
from hpcpkg.environments.changes.remote_pins import for_solving
from hpcpkg.fetch.errors import FetchError
from hpcpkg.ops.repos import (
    entry_for,
    entry_named,
    insert_entry,
    is_entry_of,
    open_entries,
    places_in,
)
from hpcpkg.remotes.clones import Git, is_occupied
from hpcpkg.remotes.copies import Copies, is_plain_folder
from hpcpkg.workspace import Workspace


class Updated(NamedTuple):
    """A repository or an include, with its commit or checksum before and after an update."""

    remote: Remote
    old: str  # empty if it had not been fetched
    new: str


def update_repos(
    workspace: Workspace, names: Sequence[str] = (), ref: Mapping[str, str] = {}
) -> tuple[Workspace, list[Updated]]:
    """Fetch the named repositories, or all and the includes. The workspace returned has them.

    ``ref`` is a new ``branch``, ``tag`` or ``commit`` for the entry of the one repository named.
    Settings or a repository that cannot be read are an error, and the earlier ones stay in use.
    In an environment, the caller has yet to solve and so to pin the result.
    """
    if ref:
        _set_ref(workspace, _git_entry(workspace, names[0]), ref)
        workspace = workspace.replace()
    decls = [_git_entry(workspace, name) for name in names]
    keys = {decl.git.key for decl in decls if decl.git}
    before = workspace.remotes.without_fetching()
    moved = for_solving(workspace, lambda remote: not names or remote.key in keys, is_strict=True)
    for section in SECTIONS:
        moved.config.check(section)
    decls = decls or [decl for decl in moved.config.repo_decls if decl.git]
    old = {decl.git.key: _commit_before(moved, before, decl) for decl in decls if decl.git}
    if not names:
        old = {**{k: before.known(u.remote) or "" for k, u in moved.remotes.used.items()}, **old}
    for decl in decls:
        _update_clone(moved, decl)
    open_entries(moved, [entry for entry in moved.config.repo_entries if entry.decl in decls])
    moved.remotes.record()
    used = moved.remotes.used
    return moved, [Updated(used[k].remote, old[k], used[k].digest) for k in old if k in used]


def _git_entry(workspace: Workspace, name: str) -> RepoDecl:
    decl = entry_named(workspace, name)
    if not decl.git:
        raise HpcpkgError(f"{name} is the folder {decl.folder}, and is not given by git")
    return decl


def _commit_before(workspace: Workspace, before: Copies, decl: RepoDecl) -> str:
    assert decl.git
    if decl.folder and is_occupied(decl.folder):
        return Git(workspace.sources).commit_in(decl.folder)
    return before.known(decl.git) or ""


def _update_clone(workspace: Workspace, decl: RepoDecl) -> None:
    if decl.git and decl.folder and is_occupied(decl.folder) and not is_plain_folder(decl.folder):
        try:
            Git(workspace.sources).update(decl.git, decl.folder)
        except FetchError as error:
            raise error.replace(cause=f"cannot update {decl.folder}: {error.cause}") from None


def _set_ref(workspace: Workspace, decl: RepoDecl, ref: Mapping[str, str]) -> None:
    """Write a new ref into the manifest or the user's repos.yaml, once it is known to be usable."""
    config = workspace.config
    assert decl.git
    written = read_git(entry_for({"git": "/", **ref}).value, config.context)
    trial = for_solving(workspace.replace(reporter=Reporter()), is_strict=True)
    wanted = decl._replace(git=decl.git._replace(ref=written.ref), folder=None)
    open_entries(trial, locate_repos([wanted], config.context, trial.remotes))
    manifest = config.manifest_layer
    items = repos_as_list((manifest or config.user_layer).section("repos")).items()

    def change(document: Document) -> None:
        listed = document.get(key := written_key(document, "repos"))
        if isinstance(listed, str):
            listed = document[key] = [listed]
        for place, item in zip(places_in(listed), items):
            if listed and is_entry_of(workspace, item, decl):
                if isinstance(listed[place], str):
                    listed[place] = {"git": listed[place]}
                for old in set(REF_KEYS) - ref.keys():
                    listed[place].pop(old, None)
                listed[place].update(ref)
                return
        if not decl.name:
            raise HpcpkgError(f"the entry at {decl.origin} has no name", hint="edit that file")
        insert_entry(document, {"name": decl.name, **ref}, decl.name)

    edit_section(config, "repos", change, manifest=manifest)
