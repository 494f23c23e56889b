"""Adds recipe repositories to the user's configuration, and removes them."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from hpcpkg.base.errors import Command, HpcpkgError
from hpcpkg.base.suggest import did_you_mean
from hpcpkg.config.changes import edit_section, written_key
from hpcpkg.config.context import escape_path
from hpcpkg.config.edit import Document
from hpcpkg.config.places import RepoEntry, repos_as_list, repos_of
from hpcpkg.recipe.repository import Repository
from hpcpkg.workspace import Workspace


def open_repository(workspace: Workspace, path: Path) -> Repository:
    """The repository in a folder."""
    return Repository(path, workspace.cache_dir / "index", workspace.reporter)


def add_repo(workspace: Workspace, folder: str | Path, *, first: bool = False) -> Repository:
    """Put a repository ahead of the known ones, or behind them if its format asks for that."""
    repository = open_repository(workspace, Path(os.path.abspath(os.path.expanduser(folder))))
    root = Path(repository.root)
    for path, namespace in _namespaces(workspace).items():
        if namespace == repository.namespace and not _is_same_repository(workspace, path, root):
            raise HpcpkgError(
                f"{path} already has the namespace {namespace}",
                hint=f"change the namespace in {root / 'repo.yaml'}, or remove the other one",
            )
    last = repository.format.goes_last and not first
    item = {"path": escape_path(root), "last": "true"} if last else escape_path(root)

    def change(document: Document) -> None:
        _remove_entry(workspace, document, root)
        key = written_key(document, "repos")
        if not isinstance(document.get(key), (list, dict)):
            document[key] = [document[key]] if document.get(key) else []
        repos = document[key]
        place: list[Any] = [len(repos) if last else 0]
        if isinstance(repos, dict):
            name = repository.namespace
            place.append(f"{name}_" if name in repos else name)
        repos.insert(*place, item)

    edit_section(workspace.config, "repos", change)
    return repository


def remove_repo(workspace: Workspace, name: str) -> Path:
    """Remove the repository with that namespace or folder from repos.yaml. Its files stay."""
    entry = _entry_named(workspace, name)

    def change(document: Document) -> None:
        if not _remove_entry(workspace, document, entry.path):
            raise HpcpkgError(
                f"{entry.path} is listed at {entry.origin}, which is not the user's configuration",
                hint="edit that file, or write `repos::` in your repos.yaml to hide earlier layers",
            )

    edit_section(workspace.config, "repos", change)
    return entry.path


def _namespaces(workspace: Workspace) -> dict[Path, str]:
    """The namespace of each repository that opens. One that is gone must still be removable."""
    namespaces = {}
    for path in workspace.config.repos:
        with suppress(HpcpkgError):
            namespaces[path] = open_repository(workspace, path).namespace
    return namespaces


def _is_same_repository(workspace: Workspace, first: Path, second: Path) -> bool:
    """Whether two folders are one repository. A clone's top folder counts as the one inside."""

    def root(path: Path) -> str:
        with suppress(HpcpkgError):
            path = open_repository(workspace, path).root
        return os.path.realpath(path)

    return root(first) == root(second)


def _entry_named(workspace: Workspace, name: str) -> RepoEntry:
    entries, namespaces = workspace.config.repo_entries, _namespaces(workspace)
    folder = Path(os.path.abspath(os.path.expanduser(name)))
    found = [entry for entry in entries if namespaces.get(entry.path) == name]
    found += [entry for entry in entries if _is_same_repository(workspace, entry.path, folder)]
    if not found:
        raise HpcpkgError(
            f"no repository has the namespace or the folder {name}",
            hint=did_you_mean(name, namespaces.values()),
            command=Command("repo", "list"),
        )
    return found[0]


def _remove_entry(workspace: Workspace, document: Document, path: Path) -> bool:
    """Take a repository out of the user's repos.yaml, and say whether it was there."""
    config, key = workspace.config, written_key(document, "repos")
    listed = document.get(key)
    if isinstance(listed, dict):
        places: list[Any] = [name for name in listed if listed[name] is not None]
    else:
        places = [i for i, item in enumerate(listed or ()) if item is not None]
    items = repos_as_list(config.user_layer.section("repos")).items()
    matching = [
        place
        for place, item in zip(places, items)
        if any(
            _is_same_repository(workspace, repo.path, path)
            for repo in repos_of(item, config.context)
        )
    ]
    if matching and isinstance(listed, str):
        document[key] = []
    elif listed:
        for place in reversed(matching):
            del listed[place]
    return bool(matching)
