"""Reads the sections that list places: mirrors, repositories and upstream stores."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from hpcpkg.config.context import Context
from hpcpkg.config.entry import Entry
from hpcpkg.config.values import Mirror
from hpcpkg.model.origin import Origin

# How Spack signs, pushes and logs in. None of it changes what a mirror holds.
_IGNORED_IN_MIRROR = (
    *("signed", "autopush", "profile", "endpoint_url"),
    *("access_pair", "access_token", "access_token_variable"),
)


class RepoEntry(NamedTuple):
    """An entry of repos.yaml."""

    path: Path
    last: bool  # whether it goes after the shipped repository
    origin: Origin


def read_mirrors(section: Entry, context: Context) -> tuple[Mirror, ...]:
    """mirrors.yaml, in the order to try."""
    return tuple(_mirror(name, entry, context) for name, entry in section.mapping().items())


def _mirror(name: str, entry: Entry, context: Context) -> Mirror:
    if not isinstance(entry.value, dict):
        return Mirror(name, _url(entry, context))
    given = context.fields(entry, ["url", "fetch", "push", "source", "binary"], _IGNORED_IN_MIRROR)
    source, binary = (use not in given or given[use].flag() for use in ("source", "binary"))

    def url_for(direction: str) -> str:
        own = given.get(direction, entry._replace(value={}))
        if not isinstance(own.value, dict):
            return _url(own, context)
        keys = context.fields(own, ["url"], _IGNORED_IN_MIRROR)
        return _url(keys.get("url") or entry.required("url"), context)

    fetch = url_for("fetch")
    push = url_for("push") if given.keys() & {"push", "url"} else fetch
    return Mirror(name, fetch, source, binary, "" if push == fetch else push)


def _url(entry: Entry, context: Context) -> str:
    text = entry.text()
    if text.startswith("file://"):
        return context.expand(entry)
    # A password may hold a dollar sign, so only paths have variables.
    return text if "://" in text else context.path(entry).as_uri()


def read_upstreams(section: Entry, context: Context) -> dict[str, Path]:
    """upstreams.yaml: the install tree of each read-only store, by name."""
    trees = {}
    for name, entry in section.mapping().items():
        if isinstance(entry.value, dict):
            context.fields(entry, ["install_tree"], ["modules"])
            entry = entry.required("install_tree")
        trees[name] = context.path(entry)
    return trees


def repos_as_list(section: Entry) -> Entry:
    """Convert one layer's repos.yaml to the list form, so that layers in either form merge."""
    if not isinstance(section.value, dict):
        return section
    items = []
    for name, entry in section.mapping().items():
        given = entry.value if isinstance(entry.value, dict) else {"path": entry}
        items.append(entry._replace(value={"name": entry._replace(value=name), **given}))
    return section._replace(value=items)


def read_repos(section: Entry, context: Context) -> list[RepoEntry]:
    """repos.yaml, highest priority first. A later layer's entry replaces one of the same name."""
    named: dict[object, list[RepoEntry]] = {}
    for position, item in enumerate(section.items()):
        name = item.mapping().get("name") if isinstance(item.value, dict) else None
        named.setdefault(name.text() if name else position, repos_of(item, context))
    distinct: dict[Path, RepoEntry] = {}
    for repo in (repo for repos in named.values() for repo in repos):
        distinct.setdefault(repo.path, repo)
    return sorted(distinct.values(), key=lambda repo: repo.last)


def repos_of(item: Entry, context: Context) -> list[RepoEntry]:
    """The repositories that one item of the list names."""
    if not isinstance(item.value, dict):
        return [RepoEntry(context.path(item), False, item.origin)]
    git_keys = ["git", "destination", "paths", "branch", "tag", "commit"]
    given = item.fields(["name", "path", "last", *git_keys])
    last = "last" in given and given["last"].flag()
    if "git" not in given and "destination" not in given:
        return [RepoEntry(context.path(item.required("path")), last, item.origin)]
    if "destination" not in given or "paths" not in given:
        hint = "clone it, and give the folder that holds repo.yaml to `hpcpkg repo add`"
        raise item.error("hpcpkg does not clone repositories", hint)
    clone = context.path(given["destination"])
    return [RepoEntry(clone / path.text(), last, item.origin) for path in given["paths"].items()]
