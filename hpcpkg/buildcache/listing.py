"""Lists the packages in binary caches, and the keys that signed them."""

from __future__ import annotations

from collections.abc import Sequence

from hpcpkg.buildcache.caches import Listing
from hpcpkg.buildcache.opening import open_cache, open_caches, require_folder
from hpcpkg.buildcache.signatures import PublicKey
from hpcpkg.config.values import Mirror
from hpcpkg.model.concrete import Concrete
from hpcpkg.model.spec import Spec
from hpcpkg.workspace import Workspace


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
