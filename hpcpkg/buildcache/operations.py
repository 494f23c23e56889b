"""Pushes packages to binary caches, and lists what those hold."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from hpcpkg.base.errors import HpcpkgError, UsageError
from hpcpkg.base.secrets import redact
from hpcpkg.base.suggest import did_you_mean
from hpcpkg.base.units import format_size
from hpcpkg.buildcache.caches import Cache, Listing, failure, in_a_line, spare_room
from hpcpkg.buildcache.keys import key_for_push, keyring_of
from hpcpkg.buildcache.places import Readers, WritablePlace, open_place, open_writable
from hpcpkg.buildcache.signatures import PublicKey, SigningKey
from hpcpkg.config.values import Mirror
from hpcpkg.fetch.urls import local_path
from hpcpkg.model.concrete import Concrete
from hpcpkg.model.envops import EnvChanges, EnvOp
from hpcpkg.model.graph import Graph
from hpcpkg.model.receipt import Receipt
from hpcpkg.model.spec import Spec
from hpcpkg.recipe.catalog import BrokenRecipe, UnknownPackage
from hpcpkg.store.needs import needed_hashes
from hpcpkg.workspace import Workspace


class PushOptions(NamedTuple):
    """What a push takes in, and how it signs."""

    only: Literal["package", "dependencies"] | None = None
    with_build_dependencies: bool = False
    private: bool = False  # the cache is not public, so licences do not hold packages back
    force: bool = False  # push what the cache has already
    key: Path | None = None  # by default the user's own


class Pushed(NamedTuple):
    """How many packages a push added, and how many it found in the cache."""

    added: int
    present: int


def open_cache(workspace: Workspace, mirror: Mirror) -> Cache:
    """The cache at ``mirror``, seen with the user's trusted keys."""
    place = open_place(mirror, workspace.environ, workspace.config.settings.connect_timeout)
    trusted = keyring_of(workspace).fingerprints()
    return Cache(mirror, place, trusted, workspace.cache_dir / "binaries")


def open_caches(workspace: Workspace) -> list[Cache]:
    """The mirrors that are for binaries. One that cannot be read earns a warning."""
    caches = []
    for mirror in (each for each in workspace.config.mirrors if each.binary):
        try:
            caches.append(open_cache(workspace, mirror))
        except HpcpkgError as error:
            workspace.reporter.warn(in_a_line(error))
    return caches


def mirror_for(workspace: Workspace, name: str) -> Mirror:
    """The mirror ``name``, or one for the URL or folder ``name``."""
    mirrors = {mirror.name: mirror for mirror in workspace.config.mirrors}
    if name in mirrors and not mirrors[name].binary:
        raise HpcpkgError(f"the mirror {name} is for sources only", command="hpcpkg mirror list")
    if name in mirrors or "://" in name:
        return mirrors.get(name) or Mirror(redact(name), name)
    if "/" in name or os.path.isdir(name):
        return Mirror(name, Path(os.path.abspath(os.path.expanduser(name))).as_uri())
    hint = did_you_mean(name, mirrors) or f"for a new folder, write ./{name}"
    raise HpcpkgError(f"no mirror is named {name}", hint=hint, command="hpcpkg mirror list")


def list_binaries(
    workspace: Workspace, specs: Sequence[Spec] = (), mirror: Mirror | None = None
) -> list[Listing]:
    """The entries that match any of ``specs``, usable or not, in one mirror or in all."""
    caches = [open_cache(workspace, _existing(mirror))] if mirror else open_caches(workspace)

    def matches(listing: Listing, spec: Spec) -> bool:
        if listing.signed is None:
            return spec.name in ("", listing.package) and listing.hash.startswith(spec.hash)
        return Concrete(listing.signed.entry.graph, listing.signed.entry.node).matches(spec)

    listings = (each for cache in caches for each in cache.listings())
    chosen = (each for each in listings if not specs or any(matches(each, s) for s in specs))
    return sorted(
        (each.for_store(workspace.store) for each in chosen), key=lambda each: each.package
    )


def signers(workspace: Workspace, mirror: Mirror | None = None) -> list[PublicKey]:
    """The keys that have signed something in one mirror, or in any."""
    keys = (each.signed.key for each in list_binaries(workspace, (), mirror) if each.signed)
    return list({key.blob: key for key in keys}.values())


def update_index(workspace: Workspace, mirror: Mirror) -> None:
    """List a folder's entries anew, after files were copied in or removed by other means."""
    _writable(workspace, _existing(mirror)).update_index()


def _existing(mirror: Mirror) -> Mirror:
    if (folder := local_path(mirror.url)) and not folder.is_dir():
        raise HpcpkgError(f"there is no folder {folder}")
    return mirror


def graph_to_push(workspace: Workspace, specs: Sequence[Spec]) -> Graph:
    """What is locked, or else installed, that matches ``specs``; with none, all that is locked."""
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
    place, added = _writable(workspace, mirror), 0
    with workspace.store.pin(graph):
        receipts, faults = _chosen(workspace, graph, options)
        key = key_for_push(workspace, options.key)
        held = set() if options.force else _held(workspace, mirror, place, receipts, key)
        for receipt in (each for each in receipts if each.node.hash not in held):
            label, ban = receipt.node.label, _ban(workspace, mirror, receipt, options)
            if ban and receipt.node.hash in graph.roots:
                faults.append(HpcpkgError(f"{label} is not pushed: {ban}"))
            elif ban:
                workspace.reporter.warn(f"{label} is not pushed: {ban}")
            else:
                try:
                    _push_one(workspace, place, receipt, key)
                    added += 1
                except (HpcpkgError, OSError) as error:
                    faults.append(failure(f"{label} cannot be pushed to {mirror.name}", error))
    if added or held:
        place.update_index()
    if faults:
        first, *others = faults
        details = [*first.details, *(f"also {other.cause}" for other in others)]
        raise HpcpkgError(first.cause, details=details, hint=first.hint)
    return Pushed(added, len(held))


def _writable(workspace: Workspace, mirror: Mirror) -> WritablePlace:
    return open_writable(mirror, workspace.environ, workspace.config.settings.connect_timeout)


def _chosen(
    workspace: Workspace, graph: Graph, options: PushOptions
) -> tuple[list[Receipt], list[HpcpkgError]]:
    """What to push, and a fault for each root that is not installed.

    Dependencies come first, so that a reader never sees a package without them.
    """
    hashes = set(graph.nodes) if options.with_build_dependencies else needed_hashes(graph)
    if options.only:
        hashes = set(graph.roots) if options.only == "package" else hashes - set(graph.roots)
    receipts, faults = [], []
    for node in (node for node in graph.in_order() if node.hash in hashes):
        if node.external:
            if node.hash in graph.roots:
                workspace.reporter.note(f"{node.label} is an external, which no cache holds")
        elif receipt := workspace.store.receipt(node):
            receipts.append(receipt)
        else:
            cause = f"{node.label} is not pushed: it is not installed"
            if node.hash in graph.roots:
                faults.append(HpcpkgError(cause, hint="run `install`, and push again"))
            else:
                workspace.reporter.warn(cause)
    return receipts, faults


def _held(
    workspace: Workspace,
    mirror: Mirror,
    place: WritablePlace,
    receipts: Sequence[Receipt],
    key: SigningKey,
) -> set[str]:
    """The hashes that the cache has whole, signed by ``key`` or by one that the user trusts."""
    cache = open_cache(workspace, mirror)
    return {
        each.hash
        for receipt in receipts
        for each in cache.listings(node_hash=receipt.node.hash)
        if each.signed and (not each.refusal or each.signed.key.blob == key.public.blob)
        if place.size_of(each.signed.entry.archive) == each.signed.entry.size
    }


def _ban(workspace: Workspace, mirror: Mirror, receipt: Receipt, options: PushOptions) -> str:
    """Why a package stays out of the cache; empty if it may go in."""
    node, way_out = receipt.node, "pass --private for a cache that is not public"
    if any(each.dev_path for each in receipt.graph.nodes.values()):
        return "it was built from a working tree, which its hash does not cover"
    if options.private:
        return ""
    access = workspace.store.permissions.of(node)
    if access and access.read != "world" and not local_path(mirror.url):
        return f"only its {access.read} may read it; {way_out}"
    return (reason := _licence_ban(workspace, receipt)) and f"{reason}; {way_out}"


def _licence_ban(workspace: Workspace, receipt: Receipt) -> str:
    try:
        rules = workspace.catalog.info(receipt.node.name, receipt.node.namespace).redistribution
    except (UnknownPackage, BrokenRecipe):
        return "its recipe cannot be read, so its licence is not known"
    is_banned = any(not rule.binary and receipt.spec.holds(rule.when) for rule in rules)
    return "its licence forbids redistribution" if is_banned else ""


def _readers(workspace: Workspace, receipt: Receipt) -> Readers:
    """Those whom the package's ``permissions`` and its licence allow."""
    access = workspace.store.permissions.of(receipt.node)
    if access and access.read != "world":
        group = receipt.prefix.stat().st_gid if access.read == "group" else -1
        return Readers(access.mode, group)
    return Readers(0o770 if _licence_ban(workspace, receipt) else 0o777)


def _relocation_rules(workspace: Workspace, receipt: Receipt) -> tuple[Sequence[str], list[EnvOp]]:
    """The recipe's ``relocatable`` patterns, and the changes of its ``relocated_environment``."""
    from hpcpkg.recipe.context import Context

    try:
        recipe = workspace.catalog.load(receipt.node.name, receipt.node.namespace)
    except (UnknownPackage, BrokenRecipe):
        return (), []
    env, prefix = EnvChanges(), receipt.prefix
    found = map(workspace.store.receipt, receipt.graph.nodes.values())
    receipts = {each.node.hash: each for each in found if each}
    recipe.relocated_environment(Context(receipt.spec, prefix, prefix, prefix, receipts), env)
    return recipe.relocatable, env.ops


def _push_one(
    workspace: Workspace, place: WritablePlace, receipt: Receipt, key: SigningKey
) -> None:
    from hpcpkg.build.stage import choose_stage_root
    from hpcpkg.buildcache.push import make_archive

    node, reporter = receipt.node, workspace.reporter
    excused, overrides = _relocation_rules(workspace, receipt)
    stage_root = choose_stage_root(workspace.config.settings.build_stage, 0, reporter)
    with tempfile.TemporaryDirectory(prefix=".push-", dir=stage_root) as folder:
        archive = Path(folder, "archive")
        entry = make_archive(archive, receipt, workspace.store, excused, overrides)
        place.add(entry.signed_by(key), archive, _readers(workspace, receipt))
    reporter.note(f"pushed {node.label} ({format_size(entry.size)})")
    if entry.compiled_in:
        spare, file = min(spare_room(entry, workspace.store).values())
        longest = len(os.fsencode(workspace.store.root)) + spare
        limit = f"fits only an install tree whose path has at most {longest} bytes"
        reporter.note(f"  {file} has a prefix compiled in, so it {limit}")
