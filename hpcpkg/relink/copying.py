"""Installs a relinked node: copies the files of its build, and rewrites their paths."""

from __future__ import annotations

import os
import shutil
import stat
import time
from collections.abc import Iterable
from pathlib import Path

from hpcpkg.base import ownership
from hpcpkg.base.elf import is_compiled
from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.files import write_atomically
from hpcpkg.base.units import abridged
from hpcpkg.build.inspection.prefix import fatal_findings, inspect_prefix
from hpcpkg.build.job import BuildSlot
from hpcpkg.buildcache import relocation
from hpcpkg.buildcache.prefix_scan import loader_fields
from hpcpkg.model.envops import EnvOp
from hpcpkg.model.graph import Graph
from hpcpkg.model.receipt import Receipt
from hpcpkg.relink.checks import Survey
from hpcpkg.relink.libraries import Binaries
from hpcpkg.relink.lineage import Relinking, source_of
from hpcpkg.store.home import ATTEMPT, LOG
from hpcpkg.store.manifest import record_added
from hpcpkg.store.previous import clear_prefix
from hpcpkg.store.receipts import receipt_fields, receipt_from
from hpcpkg.store.short_links import make_short_link
from hpcpkg.workspace import Workspace


def relink(workspace: Workspace, graph: Graph, slot: BuildSlot, explicit: bool = False) -> None:
    """Install the root of ``graph``, whose dependencies are installed. The caller holds its lock.

    The source is only read. As with a build, the receipt comes last.
    """
    store, node = workspace.store, graph.root_nodes[0]
    with store.pin(source_of(store, node).graph):
        source, home = source_of(store, node), store.home(node)
        slot.report_phase("check")
        survey = Survey(workspace, Relinking(store, source, graph), Binaries())
        # The plan that made the node has judged unused links, which no new library changes.
        if obstacles := survey.obstacles(allow_unused=True):
            hint = "`replace` with --rebuild builds it from source"
            raise HpcpkgError(
                f"{source.node.label} cannot be relinked", details=obstacles, hint=hint
            )
        slot.report_phase("relink")
        store.make_home(node)
        write_atomically(home / ATTEMPT, "")
        clear_prefix(home, slot.warn)
        try:
            receipt = _fill_prefix(survey, home, slot)
            _inspect(workspace, survey, receipt)
        except Exception:
            clear_prefix(home, slot.warn)
            raise
        store.commit(receipt, explicit)
        ownership.remove_record(home / ATTEMPT)
        _copy_added_files(survey, home, slot)


def _fill_prefix(survey: Survey, home: Path, slot: BuildSlot) -> Receipt:
    source, paths, mentions = survey.source, survey.paths, survey.scan.mentions
    home.chmod(stat.S_IMODE(home.stat().st_mode) & (source.prefix.stat().st_mode | 0o7700))
    modes = _copy(survey, home, survey.contents.own)
    files = [name for name in modes if (home / name).is_file() and (home / name).stat().st_size]
    relocation.relocate_texts(home, mentions.texts, paths.map)
    relocation.edit_loader_fields(home, {name: _loader_edits(survey, name) for name in files})
    # Debugging information and bytecode are rewritten too, where there is room.
    others = {name for name in files if (home / name).exists()}.difference(mentions.texts)
    relocation.relocate_binaries(home, others.difference(mentions.binaries), paths.map)
    too_long = relocation.relocate_binaries(home, mentions.binaries, paths.map)
    stale = _use_short_links(survey, home, too_long) if too_long else set()
    for name, mode in reversed(modes.items()):
        if (home / name).exists():
            (home / name).chmod(mode)
    for warning in survey.dangling_paths():
        slot.warn(warning)
    overrides = survey.overrides if survey.relinking.node in map(paths.owners.get, stale) else []
    if overrides:
        names = ", ".join(op.name for op in overrides)
        slot.warn(f"its new prefix is too long for its binaries: load it, which sets {names}")
    _write_log(survey, home)
    return _receipt(survey, home, overrides)


def _copy(survey: Survey, home: Path, names: Iterable[str]) -> dict[str, int]:
    """Copy the entries ``names``, and leave them writable. Return the modes that they should have.

    Symbolic links get their new targets. Hard links stay so, and files keep their times, which
    Python's bytecode is checked against.
    """
    modes: dict[str, int] = {}
    first: dict[int, Path] = {}
    for name in names:
        old, new = survey.source.prefix / name, home / name
        status = old.lstat()
        mode = stat.S_IMODE(status.st_mode) & 0o777
        if stat.S_ISLNK(status.st_mode):
            new.symlink_to(survey.paths.map.apply_to_text(survey.paths.old_target(name)))
        elif stat.S_ISDIR(status.st_mode):
            new.mkdir(mode | 0o700)
            modes[name] = mode | new.stat().st_mode & stat.S_ISGID
        elif first.setdefault(status.st_ino, new) != new:
            os.link(first[status.st_ino], new)
        else:
            new.touch(mode | 0o600)
            shutil.copyfile(old, new)
            os.utime(new, ns=(status.st_atime_ns, status.st_mtime_ns))
            modes[name] = mode
    return modes


def _loader_edits(survey: Survey, name: str) -> list[tuple[str, str, str]]:
    path, paths = survey.source.prefix / name, survey.paths
    if not (dynamic := is_compiled(path) and survey.binaries.dynamic(path)):
        return []
    run_path = paths.run_path(name, dynamic)
    return [
        (field, old, run_path if "path" in field else paths.map.apply_to_text(old))
        for field, old in loader_fields(path)
    ]


def _use_short_links(survey: Survey, home: Path, too_long: set[str]) -> set[str]:
    """Write the paths ``too_long`` through short links. Return those that do not fit even so."""
    store, paths = survey.relinking.store, survey.paths
    short = relocation.PathMap({**paths.table, **{old: paths.shortened[old] for old in too_long}})
    stale = relocation.relocate_binaries(home, survey.scan.mentions.binaries, short)
    for old in too_long:
        if paths.fits(old, len(os.fsencode(old))) or old not in stale:
            make_short_link(store, paths.owners[old])
    return stale


def _receipt(survey: Survey, home: Path, overrides: list[EnvOp]) -> Receipt:
    source, paths = survey.source, survey.paths

    def kept(ops: Iterable[EnvOp]) -> tuple[EnvOp, ...]:
        return tuple(op for op in dict.fromkeys(ops) if not paths.is_dropped(op.value))

    offer = source.offer._replace(environment=kept(source.offer.environment))
    source = source._replace(environment=kept([*source.environment, *overrides]), offer=offer)
    receipt = receipt_from(paths.map.apply_to_json(receipt_fields(source)), survey.relinking.graph)
    return receipt._replace(prefix=home, log=str(home / LOG), installed_at=time.time())


def _inspect(workspace: Workspace, survey: Survey, receipt: Receipt) -> None:
    found = map(workspace.store.receipt, receipt.graph.nodes.values())
    receipts = {each.node.hash: each for each in found if each}
    findings = inspect_prefix(receipt, receipts, workspace.config.settings.build.host_libraries)
    if fatal := fatal_findings(findings, receipt):
        cause = f"the relinked copy of {survey.source.node.label} failed its inspection"
        raise HpcpkgError(cause, details=fatal)


def _write_log(survey: Survey, home: Path) -> None:
    """The log of the build, no more open than it was, and then what was changed."""
    source, relinking = survey.source, survey.relinking
    lines = [f"==> relinked {source.node} /{source.node.hash} as /{relinking.node.hash}"]
    for old in relinking.before[1:]:
        if (new := relinking.successors.get(old.hash, old)) is not old:
            lines.append(f"{old.label} -> {new.label if new else 'nothing'}")
    log, earlier, mode = source.prefix / LOG, b"", None
    if os.access(log, os.R_OK):
        earlier, mode = log.read_bytes(), stat.S_IMODE(log.stat().st_mode)
    write_atomically(home / LOG, earlier + os.fsencode("\n".join([*lines, ""])), mode=mode)


def _copy_added_files(survey: Survey, home: Path, slot: BuildSlot) -> None:
    """Copy what users put in the old prefix, such as a licence. It remains theirs."""
    if added := survey.contents.added:
        for name, mode in reversed(_copy(survey, home, added).items()):
            (home / name).chmod(mode)
        record_added(home, added)
        slot.warn(f"copied, as they are, the files that were added to it: {abridged(added, 5)}")
