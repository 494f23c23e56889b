"""Pushes installed packages to a binary cache, if their licences and permissions allow it."""

from __future__ import annotations

import os
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from hpcpkg.base.errors import HpcpkgError, UsageError
from hpcpkg.base.locations import is_system_path
from hpcpkg.base.units import format_size
from hpcpkg.buildcache.archive import pack
from hpcpkg.buildcache.backends import Readers, WritableBackend, open_writable
from hpcpkg.buildcache.caches import Cache, spare_bytes
from hpcpkg.buildcache.entry import Entry
from hpcpkg.buildcache.errors import cache_failure
from hpcpkg.buildcache.installed import relocation_rules, spellings_of
from hpcpkg.buildcache.keys import existing_key, key_for_push
from hpcpkg.buildcache.opening import open_cache, require_folder
from hpcpkg.buildcache.relocation import hash_of_prefix
from hpcpkg.buildcache.signatures import SigningKey
from hpcpkg.buildcache.summarising import update_summary
from hpcpkg.config.values import Mirror
from hpcpkg.fetch.checksums import file_digest
from hpcpkg.fetch.urls import local_path
from hpcpkg.model.graph import Graph
from hpcpkg.model.node import Node
from hpcpkg.model.receipt import Receipt
from hpcpkg.model.spec import Spec
from hpcpkg.recipe.catalog import UnknownPackage
from hpcpkg.recipe.formats import BrokenRecipe
from hpcpkg.store.home import MANIFEST
from hpcpkg.store.manifest import Manifest, describe_files
from hpcpkg.store.needs import needed_hashes
from hpcpkg.store.short_links import is_short_link
from hpcpkg.workspace import Workspace


class PushOptions(NamedTuple):
    """Which packages a push includes, and the key that signs them."""

    only: Literal["package", "dependencies"] | None = None
    with_build_dependencies: bool = False
    private: bool = False  # the cache is not public, so licences do not restrict it
    force: bool = False  # also push the packages that are already in the cache
    key: Path | None = None  # by default the user's own


class Pushed(NamedTuple):
    """How many packages a push added, and how many it found in the cache."""

    added: int
    present: int


def update_index(workspace: Workspace, mirror: Mirror, key_path: Path | None = None) -> None:
    """Rebuild a folder's index, and the summary of the user's key if there is one."""
    backend = _open_backend(workspace, require_folder(mirror))
    backend.update_index()
    if key := existing_key(workspace, key_path):
        update_summary(workspace, mirror, backend, key)


def graph_to_push(workspace: Workspace, specs: Sequence[Spec]) -> Graph:
    """The locked, or else installed, packages that match ``specs``; with none, the whole lock."""
    if specs:
        locked = {spec: workspace.locked_subgraph(spec) for spec in specs}
        others = [spec for spec in specs if locked[spec] is None]
        receipts = workspace.store.all_matching(others) if others else []
        return Graph.union([*filter(None, locked.values()), *(each.graph for each in receipts)])
    if workspace.environment is None:
        raise UsageError("give a spec, or an environment with -e")
    return workspace.environment.graph


def push(workspace: Workspace, mirror: Mirror, graph: Graph, options: PushOptions) -> Pushed:
    """Push the roots of ``graph`` and what they need. One that fails does not stop the others."""
    backend, added = _open_backend(workspace, mirror), 0
    errors: list[HpcpkgError] = []

    def skip(node: Node, reason: str, hint: str = "") -> None:
        """Leaving out a root is an error, and leaving out a dependency is a warning."""
        cause = f"{node.label} is not pushed: {reason}"
        if node.hash in graph.roots:
            errors.append(HpcpkgError(cause, hint=hint))
        else:
            workspace.reporter.warn(cause)

    with workspace.store.pin(graph):
        receipts = []
        for node in _nodes_to_push(graph, options):
            if node.external:
                if node.hash in graph.roots:
                    workspace.reporter.note(f"{node.label} is an external, so it is not pushed")
            elif found := workspace.store.receipt(node):
                receipts.append(found)
            else:
                skip(node, "it is not installed", "run `install`, and push again")
        key = key_for_push(workspace, options.key)
        present: set[str] = set()
        if not options.force:
            present = _already_pushed(open_cache(workspace, mirror), backend, receipts, key)
        for receipt in (each for each in receipts if each.node.hash not in present):
            if refusal := _push_refusal(workspace, mirror, receipt, options.private):
                skip(receipt.node, refusal)
                continue
            try:
                _push_one(workspace, backend, receipt, key)
                added += 1
            except (HpcpkgError, OSError) as error:
                what = f"{receipt.node.label} cannot be pushed to {mirror.name}"
                errors.append(cache_failure(what, error))
    if added or present:
        backend.update_index()
        update_summary(workspace, mirror, backend, key)
    if errors:
        first, *others = errors
        details = [*first.details, *(f"also {other.cause}" for other in others)]
        raise HpcpkgError(first.cause, details=details, hint=first.hint)
    return Pushed(added, len(present))


def _open_backend(workspace: Workspace, mirror: Mirror) -> WritableBackend:
    return open_writable(mirror, workspace.environ, workspace.config.settings.connect_timeout)


def _nodes_to_push(graph: Graph, options: PushOptions) -> list[Node]:
    """The selected nodes, dependencies first, so that no reader sees a package without them."""
    hashes = set(graph.nodes) if options.with_build_dependencies else needed_hashes(graph)
    if options.only:
        hashes = set(graph.roots) if options.only == "package" else hashes - set(graph.roots)
    return [node for node in graph.in_order() if node.hash in hashes]


def _already_pushed(
    cache: Cache, backend: WritableBackend, receipts: Sequence[Receipt], key: SigningKey
) -> set[str]:
    """The hashes whose archive is complete in the cache, and signed by ``key`` or a trusted key."""
    return {
        each.hash
        for receipt in receipts
        for each in cache.listings(node_hash=receipt.node.hash)
        if each.signed and (not each.refusal or each.signed.key.blob == key.public.blob)
        if backend.size_of(each.signed.entry.archive) == each.signed.entry.size
    }


def _push_one(
    workspace: Workspace, backend: WritableBackend, receipt: Receipt, key: SigningKey
) -> None:
    from hpcpkg.build.stage import choose_stage_root

    node, reporter = receipt.node, workspace.reporter
    stage_root = choose_stage_root(workspace.config.settings.build_stage, 0, reporter)
    with tempfile.TemporaryDirectory(prefix=".push-", dir=stage_root) as folder:
        archive = Path(folder, "archive")
        entry = _make_archive(workspace, receipt, archive)
        backend.add(entry.signed_by(key), archive, _readers_of(workspace, receipt))
    reporter.note(f"pushed {node.label} ({format_size(entry.size)})")
    if entry.compiled_in:
        spare, file = min(spare_bytes(entry, workspace.store).values())
        longest = len(os.fsencode(workspace.store.root)) + spare
        limit = f"fits only an install tree whose path has at most {longest} bytes"
        reporter.note(f"  {file} has a prefix compiled in, so it {limit}")


def _make_archive(workspace: Workspace, receipt: Receipt, path: Path) -> Entry:
    """Write the archive of an installed package to ``path``, and return its entry."""
    from hpcpkg.buildcache.prefix_scan import PrefixScan

    relocatable, overrides = relocation_rules(workspace, receipt)
    graph, names = receipt.graph, _installed_files(receipt)
    hashes = {
        path: node.hash
        for node in graph.nodes.values()
        for path in spellings_of(workspace.store, node)
        if not node.external or is_short_link(os.fsencode(path))
    }
    prefixes = sorted(hashes)
    owners = {path: key for path, key in hashes.items() if hash_of_prefix(path, graph.nodes) != key}
    scan = PrefixScan(receipt.prefix, names, prefixes, relocatable, graph.nodes, owners)
    # A copy whose prefix is stale already has the overrides in its receipt, and always needs them.
    is_current = receipt.node.hash in scan.in_relocatable
    pack(path, receipt, names, scan.mentions, overrides if is_current else ())

    externals = (Path(node.external.prefix) for node in graph.nodes.values() if node.external)
    outside = [prefix for prefix in externals if not is_system_path(prefix)]
    external_folders = (f for f in scan.run_path if any(map(Path(f).is_relative_to, outside)))
    return Entry(
        graph=graph,
        archive=file_digest(path),
        size=path.stat().st_size,
        prefixes=tuple(prefixes),
        compiled_in=scan.compiled_in,
        external_folders=tuple(filter(os.path.isdir, sorted(external_folders))),
        pushed_at=time.time(),
        owners=owners,
    )


def _installed_files(receipt: Receipt) -> list[str]:
    """The files in a package's manifest. It is an error if any has changed since the install."""
    recorded, found = Manifest.read(receipt.prefix / MANIFEST).files, describe_files(receipt.prefix)
    changed = [
        name
        for name, facts in recorded.items()
        if "__pycache__" not in name.split("/")  # Python may rewrite these
        if any(facts.get(k) != found.get(name, {}).get(k) for k in ("type", "sha256", "target"))
    ]
    if changed:
        raise HpcpkgError(
            "files have changed since it was installed",
            details=changed[:10],
            hint="uninstall it and install it again",
        )
    return [name for name in recorded if name in found and found[name]["type"] != "special"]


def _push_refusal(workspace: Workspace, mirror: Mirror, receipt: Receipt, private: bool) -> str:
    """Why a package must not be pushed; empty if it may be."""
    node, advice = receipt.node, "pass --private for a cache that is not public"
    if any(each.dev_path for each in receipt.graph.nodes.values()):
        return "it was built from a working tree, which its hash does not cover"
    if private:
        return ""
    access = workspace.store.permissions.of(node)
    if access and access.read != "world" and not local_path(mirror.url):
        return f"only its {access.read} may read it; {advice}"
    reason = _licence_refusal(workspace, receipt)
    return f"{reason}; {advice}" if reason else ""


def _licence_refusal(workspace: Workspace, receipt: Receipt) -> str:
    try:
        rules = workspace.catalog.info(receipt.node.name, receipt.node.namespace).redistribution
    except (UnknownPackage, BrokenRecipe):
        return "its recipe cannot be read, so its licence is not known"
    is_banned = any(not rule.binary and receipt.spec.holds(rule.when) for rule in rules)
    return "its licence forbids redistribution" if is_banned else ""


def _readers_of(workspace: Workspace, receipt: Receipt) -> Readers:
    """The readers that the package's ``permissions`` and its licence allow."""
    access = workspace.store.permissions.of(receipt.node)
    if access and access.read != "world":
        group = receipt.prefix.stat().st_gid if access.read == "group" else -1
        return Readers(access.mode, group)
    return Readers(0o770 if _licence_refusal(workspace, receipt) else 0o777)
