"""Checks the folders that an install writes to: stage, store, locks and free space."""

from __future__ import annotations

import os
import shlex
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from hpcpkg.base.errors import FormatError
from hpcpkg.base.locks.inheritable import LocksUnsupported
from hpcpkg.base.mounts import mount_of, read_mounts
from hpcpkg.build.stage import stage_problem, unsafe_character
from hpcpkg.doctor.findings import CheckContext, Finding, ok, problem, warning
from hpcpkg.doctor.quota import FreeSpace, quota_of
from hpcpkg.store.errors import StoreMoved
from hpcpkg.store.home import MANIFEST, Home
from hpcpkg.store.manifest import Manifest
from hpcpkg.store.sharing import check_membership, group_id
from hpcpkg.workspace import Workspace

# With less than the first, nothing large builds; with less than the second, CUDA does not fit.
_PROBLEM_BELOW = FreeSpace(256 * 2**20, 1_000)
_WARNING_BELOW = FreeSpace(10 * 2**30, 50_000)
_STAGE_FIX = "name another folder with `hpcpkg config add config:build_stage:FOLDER`"


def usable_stage(workspace: Workspace) -> Path | None:
    """The folder that builds would use."""
    return next((f for f in workspace.config.settings.build_stage if not stage_problem(f)), None)


def check_stage(ctx: CheckContext) -> Iterator[Finding]:
    """Check that there is a folder to build in."""
    folders, stage = ctx.workspace.config.settings.build_stage, usable_stage(ctx.workspace)
    skipped = folders[: folders.index(stage)] if stage else folders
    reasons = [f"{folder} {stage_problem(folder)}" for folder in skipped]
    if stage is None:
        yield problem("there is no folder to build in", _STAGE_FIX, reasons)
        return
    yield from (warning(f"{reason}, and is skipped", _STAGE_FIX) for reason in reasons)
    if character := unsafe_character(stage):
        yield warning(f"most builds cannot cope with the {character} in {stage}", _STAGE_FIX)
    yield ok(f"builds run in {stage}")


def check_store(ctx: CheckContext) -> Iterator[Finding]:
    """Check that this user can install, and so can those whom the store is shared with."""
    store, modules = ctx.workspace.store, ctx.workspace.config.modules
    move = "move it with `hpcpkg config add config:install_tree:FOLDER`"
    nodes = [step.node for step in ctx.plan.steps] if ctx.plan else []
    for access in filter(None, [store.permissions.common, *map(store.permissions.of, nodes)]):
        check_membership(access)
    folder = _nearest_existing(store.root)
    if not _is_writable(folder):
        fix = f"{move}, and keep using this one by naming it in upstreams.yaml"
        yield problem(f"nothing can be installed: {folder} is not writable", fix)
    elif os.statvfs(folder).f_flag & os.ST_NOEXEC:
        yield problem(f"nothing installed could run: {folder} is mounted noexec", move)
    elif ":" in str(store.root):
        yield problem(f"nothing installed could run: {store.root} has a colon in it", move)
    elif moved := next(filter(store.is_moved, store.all()), None):
        error = StoreMoved(moved, store.folder_of(moved.node))
        yield problem(error.cause, f"{error.hint} with `{error.command}`")
    elif character := unsafe_character(store.root):
        yield warning(f"most builds cannot cope with the {character} in {store.root}", move)
    else:
        yield ok(f"packages go in {store.root}")
    for each, kind in ((s, kind) for s in modules.sets.values() for kind in s.enable):
        if not _is_writable(folder := _nearest_existing(each.roots[kind])):
            fix = f"move them with `hpcpkg config add modules:{each.name}:roots:{kind}:FOLDER`"
            yield warning(f"no {kind} module can be written: {folder} is not writable", fix)
    yield from _check_sharing(ctx.workspace)


def _check_sharing(workspace: Workspace) -> Iterator[Finding]:
    """Check for folders from before the store was shared, which only their owners can open up."""
    root, access = workspace.store.root, workspace.store.permissions.common
    if access is None or access.write == "user" or not root.is_dir():
        return
    group, unshared = group_id(access), []
    for folder in filter(Path.is_dir, (root, *root.iterdir(), *root.glob(".hpcpkg/*"))):
        status = folder.stat()
        is_shared = status.st_mode & access.mode == access.mode and group in (-1, status.st_gid)
        if not is_shared and folder.name != "lost+found":
            unshared.append(str(folder))
    if unshared:
        chgrp = f"`chgrp {shlex.quote(access.group)}` and " if access.group else ""
        fix = f"the owner of each should run {chgrp}`chmod 2{access.mode:o}` on it"
        yield warning("other users cannot install into some of the store's folders", fix, unshared)


def check_locks(ctx: CheckContext) -> Iterator[Finding]:
    """Check that a lock in the store cannot be acquired twice."""
    store = ctx.workspace.store
    if not _is_writable(_nearest_existing(store.root)):
        return
    name = f"doctor-{os.getuid()}"
    first, second = store.coordination.lock(name), store.coordination.lock(name)
    try:
        first.acquire(60)
        if second.try_acquire():
            raise LocksUnsupported(store.root, "its file system grants one lock twice")
    finally:
        second.release()
        first.release()
    yield ok(f"{first.path.parent.name} locks are exclusive on this node")


def check_space(ctx: CheckContext) -> Iterator[Finding]:
    """Check the free space and the quota of each file system that an install writes to."""
    workspace = ctx.workspace
    places = {
        "config:install_tree": workspace.store.root,
        "config:build_stage": usable_stage(workspace),
        "HPCPKG_ROOT": workspace.downloads_dir,
    }
    volumes: dict[int, tuple[Path, list[str]]] = {}
    for setting, place in places.items():
        if place and _is_writable(folder := _nearest_existing(place)):
            volumes.setdefault(folder.stat().st_dev, (folder, []))[1].append(setting)
    for folder, settings in volumes.values():
        fix = f"run `hpcpkg clean` and `hpcpkg gc`, or move {' and '.join(settings)}"
        yield from _check_volume(workspace, folder, fix)


def _check_volume(workspace: Workspace, folder: Path, fix: str) -> Iterator[Finding]:
    try:
        # No call reports every kind of quota, such as a project's, but all of them stop a write.
        with tempfile.TemporaryFile(prefix=".doctor-", dir=folder, buffering=0) as file:
            for _ in range(16):
                file.write(os.urandom(2**16))
            os.fsync(file.fileno())
    except OSError as error:
        yield problem(f"1 MiB cannot be written in {folder}: {error.strerror}", fix)
        return
    volume = os.statvfs(folder)
    free = FreeSpace(
        volume.f_bavail * volume.f_frsize if volume.f_blocks else None,
        volume.f_favail if volume.f_files else None,
    )
    yield _space_finding(f"the file system of {folder}", free, fix)
    mount = mount_of(folder, read_mounts())
    if quota := quota_of(mount, workspace.environ):
        yield _space_finding(f"your quota on {mount.point}", quota, f"{fix}, or ask for more")


def _space_finding(what: str, room: FreeSpace, fix: str) -> Finding:
    text = f"{what} has room for {room}"
    if room.is_below(_PROBLEM_BELOW):
        return problem(text, fix)
    return warning(text, fix) if room.is_below(_WARNING_BELOW) else ok(text)


def check_upstreams(ctx: CheckContext) -> Iterator[Finding]:
    """Check that each upstream store is there, with the packages that the user's depend on."""
    for upstream in ctx.workspace.store.upstreams:
        removal = f"`hpcpkg config remove upstreams:{upstream.name}` and `hpcpkg verify --repair`"
        if upstream.fault:
            fix = f"mount it, or correct its path; if it is gone for good, run {removal}"
            yield problem(f"{upstream} {upstream.fault}", fix)
        elif not any(upstream.root.glob("*/*/.hpcpkg/receipt.json")):
            fix = "give the store's config:install_tree, such as ROOT/store, in upstreams.yaml"
            yield warning(f"{upstream} holds no package", fix)
        else:
            yield ok(f"{upstream} can be read")
    store = ctx.workspace.store.own
    for home in map(Home.of, ctx.plan.present) if ctx.plan else store.homes():
        with suppress(FormatError):  # an unfinished build, or damage, which `verify` reports
            if lost := Manifest.read(home.under(store.root) / MANIFEST).lost_upstream():
                text = f"{home.label} was built against upstream packages that are gone"
                yield problem(text, f"run `hpcpkg verify --repair {home.label}`", lost)


def _nearest_existing(path: Path) -> Path:
    return next(filter(os.path.exists, (path, *path.parents)))


def _is_writable(folder: Path) -> bool:
    return folder.is_dir() and os.access(folder, os.W_OK | os.X_OK)
