"""Opens the binary caches of a workspace, and lists their packages and signers."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

from hpcpkg.base.errors import Command, HpcpkgError
from hpcpkg.base.secrets import redact
from hpcpkg.base.suggest import did_you_mean
from hpcpkg.buildcache.backends import open_backend
from hpcpkg.buildcache.caches import Cache, Listing
from hpcpkg.buildcache.errors import one_line
from hpcpkg.buildcache.keys import trusted_keys
from hpcpkg.buildcache.signatures import PublicKey
from hpcpkg.config.values import Mirror
from hpcpkg.fetch.urls import local_path
from hpcpkg.model.concrete import Concrete
from hpcpkg.model.spec import Spec
from hpcpkg.workspace import Workspace

_LIST_MIRRORS = Command("mirror", "list")


def open_cache(workspace: Workspace, mirror: Mirror) -> Cache:
    """Open the cache at ``mirror``, with the user's trusted keys."""
    backend = open_backend(mirror, workspace.environ, workspace.config.settings.connect_timeout)
    return Cache(mirror, backend, trusted_keys(workspace).values(), workspace.cache_dir)


def open_caches(workspace: Workspace) -> list[Cache]:
    """Open every mirror of binaries. One that cannot be read is skipped with a warning."""
    caches = []
    for mirror in (each for each in workspace.config.mirrors if each.binary):
        try:
            caches.append(open_cache(workspace, mirror))
        except HpcpkgError as error:
            workspace.reporter.warn(one_line(error))
    return caches


def mirror_for(workspace: Workspace, name: str) -> Mirror:
    """The mirror ``name``, or one for the URL or folder ``name``."""
    mirrors = {mirror.name: mirror for mirror in workspace.config.mirrors}
    if name in mirrors and not mirrors[name].binary:
        raise HpcpkgError(f"the mirror {name} is for sources only", command=_LIST_MIRRORS)
    if name in mirrors or "://" in name:
        return mirrors.get(name) or Mirror(redact(name), name)
    if "/" in name or os.path.isdir(name):
        return Mirror(name, Path(os.path.abspath(os.path.expanduser(name))).as_uri())
    hint = did_you_mean(name, mirrors) or f"for a new folder, write ./{name}"
    raise HpcpkgError(f"no mirror is named {name}", hint=hint, command=_LIST_MIRRORS)


def mirror_to_write(workspace: Workspace, name: str) -> Mirror:
    """As ``mirror_for``, with the URL that is pushed to."""
    mirror = mirror_for(workspace, name)
    return mirror._replace(url=mirror.push_url or mirror.url)


def require_folder(mirror: Mirror) -> Mirror:
    """Return ``mirror``, or raise an error if it is a folder that does not exist."""
    if (folder := local_path(mirror.url)) and not folder.is_dir():
        raise HpcpkgError(f"there is no folder {folder}")
    return mirror


def list_binaries(
    workspace: Workspace, specs: Sequence[Spec] = (), mirror: Mirror | None = None
) -> list[Listing]:
    """The entries that match any of ``specs``, usable or not, in one mirror or in all."""
    caches = [open_cache(workspace, require_folder(mirror))] if mirror else open_caches(workspace)

    def matches(listing: Listing, spec: Spec) -> bool:
        if listing.signed is None:
            return spec.name in ("", listing.package) and listing.hash.startswith(spec.hash)
        return Concrete(listing.signed.entry.graph, listing.signed.entry.node).matches(spec)

    listings = (each for cache in caches for each in cache.listings())
    chosen = (each for each in listings if not specs or any(matches(each, s) for s in specs))
    return [each.checked_for(workspace.store) for each in sorted(chosen, key=lambda c: c.package)]


def signers(workspace: Workspace, mirror: Mirror | None = None) -> list[PublicKey]:
    """The keys that have signed something in one mirror, or in any."""
    keys = (each.signed.key for each in list_binaries(workspace, (), mirror) if each.signed)
    return list({key.blob: key for key in keys}.values())
