"""Puts one installed package in a cache."""

from __future__ import annotations

import os
import time
from collections.abc import Sequence
from pathlib import Path

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.locations import is_system_path
from hpcpkg.buildcache.archive import pack
from hpcpkg.buildcache.entry import Entry
from hpcpkg.buildcache.survey import Survey
from hpcpkg.fetch.digests import file_digest
from hpcpkg.model.envops import EnvOp
from hpcpkg.model.receipt import Receipt
from hpcpkg.store import Store
from hpcpkg.store.home import MANIFEST
from hpcpkg.store.manifest import Manifest, describe_files


def make_archive(
    path: Path, receipt: Receipt, store: Store, excused: Sequence[str], overrides: Sequence[EnvOp]
) -> Entry:
    """Write the archive of an installed package to ``path``, and return its entry.

    ``excused`` are patterns of the files whose compiled-in paths the recipe takes care of,
    and ``overrides`` are the changes to the environment by which it does so.
    """
    graph, names = receipt.graph, _installed_files(receipt)
    homes = [store.prefix_for(node) for node in graph.nodes.values() if not node.external]
    # Some builds resolve the links on the way to a store, and some do not.
    prefixes = sorted({str(p) for home in homes for p in (home, home.parent.resolve() / home.name)})
    survey = Survey(receipt.prefix, names, prefixes, excused)
    # A copy whose prefix is stale already has the overrides in its receipt, and always needs them.
    is_current = receipt.node.hash in survey.in_excused
    pack(path, receipt, names, survey.mentions, overrides if is_current else ())

    sites = [Path(node.external.prefix) for node in graph.nodes.values() if node.external]
    external_folders = (
        folder
        for folder in sorted(survey.run_path)
        if any(Path(folder).is_relative_to(site) and not is_system_path(site) for site in sites)
    )
    return Entry(
        graph=graph,
        archive=file_digest(path),
        size=path.stat().st_size,
        prefixes=tuple(prefixes),
        compiled_in=survey.compiled_in,
        external_folders=tuple(filter(os.path.isdir, external_folders)),
        pushed_at=time.time(),
    )


def _installed_files(receipt: Receipt) -> list[str]:
    """The files that the install made, provided that they are as it left them."""
    recorded, found = Manifest.read(receipt.prefix / MANIFEST).files, describe_files(receipt.prefix)
    changed = [
        name
        for name, facts in recorded.items()
        if "__pycache__" not in name.split("/")  # Python rewrites these as it sees fit
        if any(facts.get(k) != found.get(name, {}).get(k) for k in ("type", "sha256", "target"))
    ]
    if changed:
        raise HpcpkgError(
            "files have changed since it was installed",
            details=changed[:10],
            hint="uninstall it and install it again",
        )
    return [name for name in recorded if name in found and found[name]["type"] != "special"]
