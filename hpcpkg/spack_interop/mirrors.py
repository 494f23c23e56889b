"""Takes over Spack's mirrors of sources."""

from __future__ import annotations

from typing import Any

from hpcpkg.config.context import Context, literal
from hpcpkg.config.entry import Entry
from hpcpkg.config.places import read_mirrors
from hpcpkg.spack_interop.omissions import or_left_out, supported

_SCHEMES = ("file", "http", "https")


def mirrors_of(section: Entry, context: Context) -> dict[str, Any]:
    """The mirrors as hpcpkg's mirrors.yaml has them. Spack's binaries are of no use to hpcpkg."""
    mirrors = {}
    for name, entry in section.mapping().items():
        with or_left_out(context):
            (mirror,) = read_mirrors(Entry({name: _place(entry, context)}), context)
            scheme = mirror.url.partition("://")[0]
            if scheme not in _SCHEMES:
                raise entry.error(f"hpcpkg takes no sources from {scheme}://")
            url = literal(mirror.url) if scheme == "file" else mirror.url
            mirrors[name] = {"url": url, "binary": False}
    return mirrors


def _place(entry: Entry, context: Context) -> Entry:
    """Where a mirror's sources are fetched from."""
    if not isinstance(entry.value, dict):
        return entry
    given = supported(context, entry, ["url", "fetch", "source", "binary"])
    if "source" in given and not given["source"].flag():
        raise entry.error("it holds only binaries, and hpcpkg cannot read Spack's")
    return _place(given["fetch"], context) if "fetch" in given else entry.required("url")
