"""Builds a package from a working tree, doing no more than what has changed calls for."""

from __future__ import annotations

import json
import os
from contextlib import suppress
from pathlib import Path
from time import time_ns
from typing import Any, NamedTuple

from hpcpkg.base.files import write_atomically
from hpcpkg.base.ownership import remove_within
from hpcpkg.build.context import build_context
from hpcpkg.build.freshness import Snapshot, built_on, record_origins, snapshot
from hpcpkg.build.job import BuildJob, Seat
from hpcpkg.build.leftovers import clear_leftovers, outdating_foreign_builds, record_leftovers
from hpcpkg.build.one_phase import UNPACK, run_phase, within_memory
from hpcpkg.build.recipe_state import state_of
from hpcpkg.build.tree import add_missing_resources
from hpcpkg.build.tree_patches import TreePatches
from hpcpkg.model.receipt import METADATA_DIR
from hpcpkg.recipe.context import Context
from hpcpkg.recipe.package import Package
from hpcpkg.store.previous import clear_prefix

NOTES_FORMAT = 1
_CONFIGURED, _WRITTEN, _LAST_BUILD = "configured.json", "develop.json", "last-build.json"


class _Configured(NamedTuple):
    """The result of the phases before ``build``."""

    files: Snapshot  # what they wrote in the tree
    built_on: dict[str, float]
    is_all_on_disk: bool  # False if they also changed the recipe's objects or variables


def run_incrementally(job: BuildJob, package: Package, seat: Seat) -> tuple[Package, Context]:
    """Fill the prefix from a working tree, and return the recipe and its context."""
    return package, within_memory(seat, lambda own: _Build(job, package, own).run())


class _Build:
    """Keeps the tree and the stage, and configures only when that has to be done."""

    def __init__(self, job: BuildJob, package: Package, seat: Seat) -> None:
        self.job, self.package, self.seat = job, package, seat
        self._records = job.prefix / METADATA_DIR

    def run(self) -> Context:
        """Run the phases, and return the context of the finished build."""
        phases, tree = list(self.package.phases), Path(self.job.node.dev_path)
        split = phases.index("build") if "build" in phases else 0
        ctx = build_context(self.job, self.package, self.seat)
        clear_leftovers(tree, self.job.node.hash, self.job.user_environ, self.seat.warn)
        # The tree is not taken back after a failure, so make must not leave half a target in it.
        ctx.env["MAKEFLAGS"] = f"{ctx.env.get('MAKEFLAGS', '')} --eval=.DELETE_ON_ERROR:"
        self._step(UNPACK, ctx)
        before, configured = self._snapshot(), None
        if self._date_restored_files(tree, before):
            before = self._snapshot()
        try:
            configured = self._configure(phases[:split], before, ctx)
            is_in_source = not (split and ctx.build_dir.exists())
            files = {n: before[n] for n in before.keys() - configured.files} if is_in_source else {}
            times = (int(each.installed_at * 1e9) for each in self.job.receipts.values())
            with outdating_foreign_builds(tree, files, times):
                for phase in phases[split:]:
                    if phase == ("install" if "install" in phases else phases[split]):
                        clear_prefix(self.job.prefix, self.seat.warn)
                    self._step(phase, ctx)
        finally:
            after = self._snapshot()
            record_leftovers(tree, self.job.node.hash, before, after)
            if configured is not None:
                files = {path: after[path] for path in after.keys() & configured.files}
                self._write(self.job.stage / _CONFIGURED, configured._replace(files=files))
            self._write(self._records / _LAST_BUILD, [time_ns(), after])
            was_edited = self._was_edited(before, after)
        record_origins(self.job, None if was_edited else after)
        return ctx

    def _date_restored_files(self, tree: Path, files: Snapshot) -> bool:
        """Date now each file that changed to one from before the last build, or make misses it.

        Return whether there was one.
        """
        if (notes := self._read(self._records / _LAST_BUILD)) is None:
            return False
        ended_ns, last = notes
        changed = (name for name in files.keys() & last if files[name][:2] != last[name][:2])
        restored = [n for n in changed if files[n][1] <= ended_ns and not (tree / n).is_symlink()]
        for name in restored:
            with suppress(PermissionError):
                os.utime(tree / name)
        return bool(restored)

    def _configure(self, phases: list[str], tree: Snapshot, ctx: Context) -> _Configured:
        """Run ``phases``, unless their result stands.

        The user may have cleaned the tree, or another environment set it up for its own prefix.
        """
        job, notes = self.job, self.job.stage / _CONFIGURED
        dependencies = built_on(job.graph, job.node, job.receipts)
        last = _Configured(*self._read(notes) or ({}, dependencies, False))
        if last.built_on != dependencies:
            remove_within(job.stage, ctx.build_dir)  # CMake remembers what it found in them
        elif last.is_all_on_disk and not _changed(tree, last.files):
            return last
        self._write(notes, _Configured({}, dependencies, False))
        state = state_of(self.package, ctx)
        for phase in phases:
            self._step(phase, ctx)
        files = _changed(tree, self._snapshot())
        return _Configured(files, dependencies, state == state_of(self.package, ctx))

    def _was_edited(self, before: Snapshot, after: Snapshot) -> bool:
        """Whether a file changed during the build that the build is not known to write.

        It writes what it once created, and what changes in two builds running.
        """
        records = self._records / _WRITTEN
        created, doubtful = map(set, self._read(records) or ([], []))
        created = (created & after.keys()) | (after.keys() - before.keys())
        unexplained = _changed(before, after).keys() - created
        self._write(records, [sorted(created), sorted(unexplained)])
        return not unexplained <= doubtful

    def _step(self, phase: str, ctx: Context) -> None:
        run_phase(
            self.job, self.package, self.seat, ctx, phase, lambda: self._run_phase(phase, ctx)
        )

    def _run_phase(self, phase: str, ctx: Context) -> None:
        if phase != UNPACK:
            self.package.run_phase(phase, ctx)
            return
        add_missing_resources(self.job)
        TreePatches(self.job, ctx, self._snapshot, self.seat.warn).update(self.package)

    def _snapshot(self) -> Snapshot:
        return snapshot(Path(self.job.node.dev_path), without=self.job.prefix.parent.parent)

    def _read(self, path: Path) -> Any:
        with suppress(OSError, ValueError, KeyError, TypeError):
            data = json.loads(path.read_bytes())
            if (data["format"], data["prefix"]) == (NOTES_FORMAT, str(self.job.prefix)):
                return data["notes"]
        return None

    def _write(self, path: Path, notes: Any) -> None:
        data = {"format": NOTES_FORMAT, "prefix": str(self.job.prefix), "notes": notes}
        write_atomically(path, json.dumps(data))


def _changed(before: Snapshot, after: Snapshot) -> Snapshot:
    return {path: status for path, status in after.items() if before.get(path) != status}
