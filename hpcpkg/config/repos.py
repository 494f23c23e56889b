"""Reads repos.yaml, and finds the folders of the repositories that it gives by git."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.private_cache import private_cache
from hpcpkg.config.context import Context, escape_path
from hpcpkg.config.entry import ConfigError, Entry
from hpcpkg.config.files import read_file
from hpcpkg.config.layers import EntryLayer
from hpcpkg.config.remotes import REF_KEYS, Fetcher, Remote, is_url, read_git, read_inner_paths
from hpcpkg.model.origin import Origin

INDEX_FILE = "spack-repo-index.yaml"

_GIT_KEYS = ("git", "destination", "paths", *REF_KEYS)
# Spack's own settings give this name its URL, so sites write only what they change.
_BUILTIN, _BUILTIN_URL = "builtin", "https://github.com/spack/spack-packages.git"


class RepoDecl(NamedTuple):
    """An entry of repos.yaml, merged over the layers."""

    name: str  # empty for an item of a list that has none
    origin: Origin
    last: bool = False  # whether it goes after the shipped repository
    folder: Path | None = None  # its path; of one by git, the user's clone
    git: Remote | None = None
    paths: tuple[Entry, ...] = ()  # the repositories inside a git repository
    files: tuple[str, ...] = ()  # those that have a part of it


class RepoEntry(NamedTuple):
    """The folder of one repository. An entry by git may have several."""

    path: Path
    decl: RepoDecl
    commit: str = ""

    @property
    def origin(self) -> Origin:
        """Where it is listed."""
        return self.decl.origin


def repos_as_list(section: Entry) -> Entry:
    """Convert one layer's repos.yaml to the list form, so that layers in either form merge."""
    if not isinstance(section.value, dict):
        return section
    items = []
    for name, entry in section.mapping().items():
        given = entry.value if isinstance(entry.value, dict) else _keys_of(entry)
        items.append(entry._replace(value={"name": entry._replace(value=name), **given}))
    return section._replace(value=items)


def read_repos(section: Entry, context: Context) -> list[RepoDecl]:
    """repos.yaml, highest priority first. Entries of one name are merged, key by key."""
    named: dict[object, list[Entry]] = {}
    for position, item in enumerate(section.items()):
        named.setdefault(name_of(item) or position, []).append(item)
    decls = (_declaration(items, context) for items in named.values())
    return sorted(decls, key=lambda decl: decl.last)


def name_of(item: Entry) -> str:
    """The name of an item of the list form; empty if it has none."""
    given = _keys_of(item)
    return given["name"].text() if "name" in given else ""


def locate_repos(decls: Sequence[RepoDecl], context: Context, fetcher: Fetcher) -> list[RepoEntry]:
    """The folders of ``decls``, without repeats. What is not on this machine yet is fetched."""
    distinct: dict[Path, RepoEntry] = {}
    for decl in decls:
        top, git = decl.folder, decl.git
        if git:
            top = fetcher.clone_of(git, top) if top else fetcher.copy_of(git)
        if top is None:
            raise ConfigError(decl.origin, f"{git} has not been fetched")
        commit = fetcher.digest_of(git) if git else ""
        for path in _folders_in(top, decl, context) if git else [top]:
            distinct.setdefault(path, RepoEntry(path, decl, commit))
    return list(distinct.values())


@contextmanager
def naming_remotes(entries: Sequence[RepoEntry]) -> Iterator[None]:
    """Have an error about the folder of an entry by git name that entry and its repository."""
    try:
        yield
    except HpcpkgError as error:
        for path, decl, commit in entries:
            if commit and error.cause.startswith(f"{path} "):
                cause = f"{decl.git}, at commit {commit[:7]}: {error.cause}"
                hint = "its top folder, or each of its `paths`, needs repo.yaml and packages/"
                raise ConfigError(decl.origin, cause, hint=hint) from None
        raise


def fixed_repos_layer(folders: Sequence[Path]) -> EntryLayer:
    """A layer that replaces all entries with these folders, for a process that must not fetch."""
    items = [Entry(escape_path(folder)) for folder in folders]
    return EntryLayer(Entry({"repos": Entry(items, overrides=True)}))


def _keys_of(item: Entry) -> dict[str, Entry]:
    if isinstance(item.value, dict):
        return item.fields(["name", "path", "last", *_GIT_KEYS])
    return {"git" if is_url(item.text()) else "path": item}


def _declaration(items: list[Entry], context: Context) -> RepoDecl:
    """What the entries of one name come to. The first is that of the latest layer."""
    top, given = items[0], _merged_keys(items)
    name = name_of(top)
    decl = RepoDecl(name, top.origin, "last" in given and given["last"].flag())
    git_keys = [key for key in _GIT_KEYS if key in given]
    if "path" in given:
        if git_keys:
            hint = "a clone of your own is given as `destination`"
            raise given[git_keys[0]].error(f"{git_keys[0]!r} does not go with 'path'", hint)
        return decl._replace(folder=context.path(given["path"]))
    folder = context.path(given["destination"]) if "destination" in given else None
    if "git" not in given:
        if name != _BUILTIN and not folder:
            raise top.error("a repository needs the key 'path' or 'git'")
        url = _BUILTIN_URL if name == _BUILTIN else escape_path(folder or "")
        given["git"] = top._replace(value=url)
    git = read_git(given, context)._replace(origin=top.origin)
    paths = read_inner_paths(given.get("paths", Entry()), context)
    files = tuple(dict.fromkeys(entry.origin.file for entry in given.values()))
    return decl._replace(folder=folder, git=git, paths=paths, files=files)


def _merged_keys(items: list[Entry]) -> dict[str, Entry]:
    """An entry by git inherits from earlier ones by git. A later ref replaces one of any kind."""
    merged = _keys_of(items[0])
    for later, item in zip(items, items[1:]):
        earlier = _keys_of(item)
        if later.overrides or "path" in merged or ("path" in earlier and "git" in merged):
            break
        if "path" in earlier and merged.keys() & set(_GIT_KEYS):
            continue
        hidden = REF_KEYS if merged.keys() & set(REF_KEYS) else ()
        merged = {**{key: earlier[key] for key in earlier if key not in hidden}, **merged}
    return merged


def _folders_in(top: Path, decl: RepoDecl, context: Context) -> list[Path]:
    """The repositories in a checkout: its entry's ``paths``, those of its index, or itself."""
    paths = decl.paths
    if not paths and os.path.isfile(top / INDEX_FILE):
        index = read_file(top / INDEX_FILE, private_cache(context.root))
        listed = index.mapping().get("repo_index", Entry()).mapping().get("paths", Entry())
        if not (paths := read_inner_paths(listed, context)):
            raise ConfigError(Origin(str(top / INDEX_FILE)), "repo_index:paths lists nothing")
    for item in paths:
        if not decl.folder and not os.path.isdir(top / item.value):
            raise item.error(f"{decl.git} has no folder {item.value}")
    return [top / item.value for item in paths] or [top]
