"""Adds recipe repositories to the user's configuration, and removes them."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from hpcpkg.base.errors import Command, HpcpkgError
from hpcpkg.base.suggest import did_you_mean
from hpcpkg.config.changes import edit_section, written_key
from hpcpkg.config.context import escape_path
from hpcpkg.config.edit import Document
from hpcpkg.config.entry import Entry
from hpcpkg.config.remotes import is_url
from hpcpkg.config.repos import (
    RepoDecl,
    RepoEntry,
    locate_repos,
    name_of,
    naming_remotes,
    read_repos,
    repos_as_list,
)
from hpcpkg.model.origin import Origin
from hpcpkg.recipe.repository import Repository
from hpcpkg.remotes.copies import Choice
from hpcpkg.workspace import Workspace


def open_repository(workspace: Workspace, path: Path) -> Repository:
    """The repository in a folder."""
    return Repository(path, workspace.cache_dir / "index", workspace.reporter)


def open_entries(workspace: Workspace, entries: Sequence[RepoEntry]) -> list[Repository]:
    """The repositories in the folders of ``entries``."""
    with naming_remotes(entries):
        return [open_repository(workspace, entry.path) for entry in entries]


def add_repo(
    workspace: Workspace, folder: str | Path, *, first: bool = False, name: str = ""
) -> Repository:
    """Put a repository ahead of the known ones, or behind them if its format asks for that."""
    repository = open_repository(workspace, _absolute(folder))
    root = Path(repository.root)
    same = [
        decl
        for decl in workspace.config.repo_decls
        if not decl.git and decl.folder and _is_same_repository(workspace, decl.folder, root)
    ]
    _check_is_new(workspace, [repository], name, same)
    item: dict[str, Any] = {"path": escape_path(root), **({"name": name} if name else {})}
    _write_entry(workspace, item, repository, first, same)
    return repository


def add_git_repo(
    workspace: Workspace,
    url: str,
    *,
    name: str = "",
    ref: Mapping[str, str] = {},
    paths: Sequence[str] = (),
    destination: str = "",
    first: bool = False,
) -> tuple[list[Repository], str]:
    """Fetch a git repository, and add it as ``add_repo`` does. Returns what it has, and its commit.

    ``ref`` may have one of the keys ``branch``, ``tag`` and ``commit``.
    """
    item: dict[str, Any] = {"git": url if is_url(url) else escape_path(_absolute(url)), **ref}
    item.update({"paths": list(map(escape_path, paths))} if paths else {})
    item.update({"destination": escape_path(_absolute(destination))} if destination else {})
    context = workspace.config.context
    (decl,) = read_repos(Entry([entry_for(item)]), context)
    assert decl.git
    same = [
        each
        for each in workspace.config.repo_decls
        if each.git and each.git.label == decl.git.label and name in ("", each.name)
    ]
    _check_is_new(workspace, [], name, same)
    asking = workspace.with_remotes(Choice(moves=lambda remote: remote.origin == Origin()))
    entries = locate_repos([decl], context, asking.remotes)
    repositories = open_entries(workspace, entries)
    name = name or next((each.name for each in same if each.name), repositories[0].namespace)
    _check_is_new(workspace, repositories, name, same)
    _write_entry(workspace, {"name": name, **item}, repositories[0], first, same)
    return repositories, entries[0].commit


def remove_repo(workspace: Workspace, name: str) -> str:
    """Remove the entry with that name, namespace, folder or URL from repos.yaml. Its files stay."""
    decl = entry_named(workspace, name)
    place = str(decl.git or decl.folder)

    def change(document: Document) -> None:
        if not _remove_entries(workspace, document, [decl]):
            raise HpcpkgError(
                f"{place} is listed at {decl.origin}, which is not the user's configuration",
                hint="edit that file, or write `repos::` in your repos.yaml to hide earlier layers",
            )

    edit_section(workspace.config, "repos", change)
    return place


def entry_named(workspace: Workspace, name: str) -> RepoDecl:
    """The entry of repos.yaml that has this name, namespace, folder or URL."""
    decls, namespaces, folder = workspace.config.repo_decls, _namespaces(workspace), _absolute(name)
    found = [decl for decl in decls if decl.name == name != ""]
    found += [decl for decl, _, namespace in namespaces if namespace == name]
    found += [decl for decl in decls if decl.git and name in (decl.git.url, decl.git.label)]
    found += [d for d in decls if d.folder and _is_same_repository(workspace, d.folder, folder)]
    if not found:
        known = [*(decl.name for decl in decls if decl.name), *(each[2] for each in namespaces)]
        raise HpcpkgError(
            f"no repository has the name, the namespace or the folder {name}",
            hint=did_you_mean(name, known),
            command=Command("repo", "list"),
        )
    return found[0]


def entry_for(value: Any) -> Entry:
    """Plain data as an entry of the command line."""
    if isinstance(value, dict):
        return Entry({key: entry_for(each) for key, each in value.items()})
    return Entry(list(map(entry_for, value)) if isinstance(value, list) else value)


def insert_entry(document: Document, item: dict[str, Any], name: str, last: bool = False) -> None:
    """Put ``item`` first or last in a file's ``repos``. A mapping lists it as ``name``."""
    key = written_key(document, "repos")
    if not isinstance(document.get(key), (list, dict)):
        document[key] = [document[key]] if document.get(key) else []
    repos = document[key]
    place: list[Any] = [len(repos) if last else 0]
    if isinstance(repos, dict):
        place.append(f"{name}_" if name in repos else name)
        item = {key: value for key, value in item.items() if key != "name"}
    repos.insert(*place, item["path"] if item.keys() == {"path"} else item)


def places_in(listed: Any) -> list[Any]:
    """The keys or positions of the entries of a file's ``repos``, as ``repos_as_list`` has them."""
    if isinstance(listed, dict):
        return [name for name in listed if listed[name] is not None]
    return [position for position, item in enumerate(listed or ()) if item is not None]


def _absolute(folder: str | Path) -> Path:
    return Path(os.path.abspath(os.path.expanduser(folder)))


def _check_is_new(
    workspace: Workspace, new: Sequence[Repository], name: str, replaced: Sequence[RepoDecl]
) -> None:
    """Raise if an entry other than those ``replaced`` has the name, or a namespace of ``new``."""
    for decl, path, namespace in _namespaces(workspace):
        for repository in (each for each in new if each.namespace == namespace):
            if decl not in replaced:
                file = "its repo.yaml" if name else repository.root / "repo.yaml"
                raise HpcpkgError(
                    f"{decl.git or path} already has the namespace {namespace}",
                    hint=f"change the namespace in {file}, or remove the other one",
                )
    for decl in workspace.config.repo_decls:
        if name and decl.name == name and decl not in replaced:
            cause = f"{decl.origin} already has a repository named {name}"
            raise HpcpkgError(cause, hint="give another with --name")


def _write_entry(
    workspace: Workspace,
    item: dict[str, Any],
    repository: Repository,
    first: bool,
    replaced: Sequence[RepoDecl],
) -> None:
    last = repository.format.goes_last and not first

    def change(document: Document) -> None:
        _remove_entries(workspace, document, replaced)
        whole = {**item, "last": "true"} if last else item
        insert_entry(document, whole, item.get("name", repository.namespace), last)

    edit_section(workspace.config, "repos", change)


def _namespaces(workspace: Workspace) -> list[tuple[RepoDecl, Path, str]]:
    """The folder and namespace of each repository on disk. One that is gone is still removable."""
    config, on_disk, found = workspace.config, workspace.remotes.without_fetching(), []
    for decl in config.repo_decls:
        with suppress(HpcpkgError):
            for entry in locate_repos([decl], config.context, on_disk):
                found.append((decl, entry.path, open_repository(workspace, entry.path).namespace))
    return found


def _is_same_repository(workspace: Workspace, first: Path, second: Path) -> bool:
    """Whether two folders are one repository. A clone's top folder counts as the one inside."""

    def root(path: Path) -> str:
        with suppress(HpcpkgError):
            path = open_repository(workspace, path).root
        return os.path.realpath(path)

    return root(first) == root(second)


def is_entry_of(workspace: Workspace, item: Entry, decl: RepoDecl) -> bool:
    """Whether one layer's ``item`` is, or is a part of, ``decl``."""
    if decl.name and name_of(item) == decl.name:
        return True
    with suppress(HpcpkgError):  # it may only override an entry of another name
        (own,) = read_repos(Entry([item]), workspace.config.context)
        if own.git or decl.git or not (own.folder and decl.folder):
            return not (own.name or decl.name) and own.git == decl.git
        return _is_same_repository(workspace, own.folder, decl.folder)
    return False


def _remove_entries(workspace: Workspace, document: Document, decls: Sequence[RepoDecl]) -> bool:
    """Take repositories out of the user's repos.yaml, and say whether any was there."""
    key = written_key(document, "repos")
    listed = document.get(key)
    items = repos_as_list(workspace.config.user_layer.section("repos")).items()
    matching = [
        place
        for place, item in zip(places_in(listed), items)
        if any(is_entry_of(workspace, item, decl) for decl in decls)
    ]
    if matching and isinstance(listed, str):
        document[key] = []
    elif listed:
        for place in reversed(matching):
            del listed[place]
    return bool(matching)
