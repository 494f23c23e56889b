"""Turns the arguments of ``version`` and ``resource`` into hpcpkg's sources."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

from hpcpkg.formats import Source
from hpcpkg_spack.urls import pypi_project, without_extension

_ALGORITHMS = {64: "sha256", 32: "md5", 40: "sha1", 56: "sha224", 96: "sha384", 128: "sha512"}
_DIGEST_KEYS = (*_ALGORITHMS.values(), "checksum")
_SELECTORS = {
    "git": ("commit", "tag", "branch"),
    "svn": ("revision",),
    "hg": ("revision",),
    "cvs": ("branch", "date"),
}


def checkout_source(options: Mapping[str, Any], package: object = None) -> Source | None:
    """The version-control source that ``options`` describe; None if they describe a file."""
    if options.get("url") or any(options.get(key) for key in _DIGEST_KEYS):
        return None
    addresses = {kind: options.get(kind) for kind in _SELECTORS if options.get(kind)} or {
        kind: getattr(package, kind) for kind in _SELECTORS if getattr(package, kind, None)
    }
    for kind, address in addresses.items():
        if kind == "git":
            return _git_source(str(address), options, getattr(package, "submodules", False))
        # No fetcher has these kinds, so fetching fails with an error that names the kind.
        ref = next((options[key] for key in _SELECTORS[kind] if key in options), "")
        return Source(kind, str(address), "", "tree", ref=str(ref))
    return None


def _git_source(address: str, options: Mapping[str, Any], submodules: Any) -> Source:
    commit, submodules = options.get("commit") or "", options.get("submodules", submodules)
    return Source(
        "git",
        address,
        commit.lower(),
        "commit",
        ref=options.get("tag") or options.get("branch") or "",
        # A function picks submodules by the variants, which are not known yet, so all are taken.
        submodules=tuple(submodules) if isinstance(submodules, (list, tuple)) else bool(submodules),
    )


def file_sources(
    urls: Sequence[str], options: Mapping[str, Any], version: str = ""
) -> tuple[Source, ...]:
    """The file at ``urls``, and for a file on PyPI the same file from the site's index."""
    digest = next((options[key] for key in _DIGEST_KEYS if options.get(key)), "").lower()
    url = urls[0] if urls else ""
    primary = Source(
        "url",
        url,
        digest,
        _ALGORITHMS.get(len(digest), "sha256"),
        filename=_filename(url, options.get("extension")),
        expand=options.get("expand", True) and not url.endswith(".whl"),
        alternates=tuple(urls[1:]),
    )
    project = pypi_project(url) if "/packages/" in url else ""
    if not project or not digest:
        return (primary,)
    release = re.search(r"-(\d[^-]*?)(-|\.tar|\.tgz|\.zip)", primary.filename[len(project) :])
    ref = release[1] if release else version
    return primary, primary._replace(kind="pypi", location=project, ref=ref, alternates=())


def resource_sources(options: Mapping[str, Any]) -> tuple[Source, ...]:
    """The sources of a resource. The URL of a checkout may be empty."""
    if options.get("url"):
        return file_sources([options["url"]], options)
    return (checkout_source(options) or _git_source("", options, False),)


def top_folder(source: Source) -> str:
    """The conventional name of the top folder of an archive or a clone."""
    if source.kind != "url":
        return source.location.rstrip("/").rpartition("/")[2].removesuffix(".git")
    stem = without_extension(source.filename) if source.expand else ""
    forge = re.search(r"/([^/]+)/archive/(?:refs/\w+/)?[^/]+$", source.location)
    return f"{forge[1]}-{re.sub(r'^v(?=[0-9])', '', stem)}" if forge and stem else stem


def _filename(url: str, extension: str | None) -> str:
    path = re.split(r"[?#]", url)[0].rstrip("/").removesuffix("/download")
    name = path.rpartition("/")[2]
    if extension and not name.endswith(extension):
        return f"{name}.{extension.lstrip('.')}"
    return name
