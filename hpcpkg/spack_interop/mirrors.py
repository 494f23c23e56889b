"""Imports Spack's source mirrors."""

from __future__ import annotations

from typing import Any

from hpcpkg.config.context import Context, escape_path
from hpcpkg.config.entry import Entry
from hpcpkg.config.places import read_mirrors
from hpcpkg.spack_interop.omissions import skip_if_invalid, supported_keys

_SCHEMES = ("file", "http", "https")


def import_mirrors(section: Entry, context: Context) -> dict[str, Any]:
    """The mirrors, in the form of hpcpkg's mirrors.yaml. hpcpkg cannot use Spack's binaries."""
    mirrors = {}
    for name, entry in section.mapping().items():
        with skip_if_invalid(context):
            (mirror,) = read_mirrors(Entry({name: _fetch_url(entry, context)}), context)
            scheme = mirror.url.partition("://")[0]
            if scheme not in _SCHEMES:
                raise entry.error(f"hpcpkg takes no sources from {scheme}://")
            url = escape_path(mirror.url) if scheme == "file" else mirror.url
            mirrors[name] = {"url": url, "binary": False}
    return mirrors


def _fetch_url(entry: Entry, context: Context) -> Entry:
    """Where a mirror's sources are fetched from."""
    if not isinstance(entry.value, dict):
        return entry
    given = supported_keys(context, entry, ["url", "fetch", "source", "binary"])
    if "source" in given and not given["source"].flag():
        raise entry.error("it holds only binaries, and hpcpkg cannot read Spack's")
    return _fetch_url(given["fetch"], context) if "fetch" in given else entry.required("url")
