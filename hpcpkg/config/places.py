"""Reads the sections that list places: mirrors and upstream stores."""

from __future__ import annotations

from pathlib import Path

from hpcpkg.config.context import Context
from hpcpkg.config.entry import Entry
from hpcpkg.config.values import Mirror

# How Spack signs, pushes and logs in. None of it changes what a mirror holds.
_IGNORED_IN_MIRROR = (
    *("signed", "autopush", "profile", "endpoint_url"),
    *("access_pair", "access_token", "access_token_variable"),
)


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
