"""Keeps a key's summary in a cache up to date."""

from __future__ import annotations

from functools import partial

from hpcpkg.base import limits
from hpcpkg.base.errors import HpcpkgError
from hpcpkg.buildcache.backends import WritableBackend
from hpcpkg.buildcache.caches import Cache
from hpcpkg.buildcache.errors import CacheFailed, cache_failure, one_line
from hpcpkg.buildcache.signatures import SUMMARIES, SigningKey
from hpcpkg.buildcache.stock import Stock
from hpcpkg.buildcache.summary import encode_summary
from hpcpkg.config.values import Mirror
from hpcpkg.workspace import Workspace

_ROUNDS = 3


def update_summary(
    workspace: Workspace, mirror: Mirror, backend: WritableBackend, key: SigningKey
) -> None:
    """Summarise the entries that ``key`` has signed. A failure is only a warning.

    A pusher with the same key may overwrite the summary with one that lacks these entries. It then
    sees them, and writes again. An entry that is left out is still found, only more slowly.
    """
    try:
        for _ in range(_ROUNDS):
            cache = Cache(mirror, backend, [key.public], workspace.cache_dir)
            builds, others = Stock(cache, workspace.store).everything()
            public = [build for build in builds if backend.is_public(build.name)]
            if public or backend.read_summary(key.public.id) is not None:
                content = encode_summary(public, others, partial(key.sign, namespace=SUMMARIES))
                if len(content) > limits.JSON_BYTES:
                    raise CacheFailed(f"it would be over {limits.JSON_BYTES // limits.MIB} MiB")
                backend.write_summary(key.public.id, content)
            if cache.names.keys() == set(backend.names()):
                return
    except (HpcpkgError, OSError) as error:
        failure = cache_failure(f"the summary of {mirror.name} cannot be written", error)
        workspace.reporter.warn(f"{one_line(failure)}; solves will read each entry that it lacks")
