"""Builds a package from a working tree, repeating only the phases that need it."""

from __future__ import annotations

import json
import os
from contextlib import suppress
from pathlib import Path
from time import time_ns
from typing import Any, NamedTuple

from hpcpkg.base.errors import FormatError
from hpcpkg.base.files import write_atomically
from hpcpkg.base.locations import METADATA_DIR
from hpcpkg.base.ownership import remove_within
from hpcpkg.base.records import read_record
from hpcpkg.build.develop.built_files import backdate_objects, move_stale_files, record_built_files
from hpcpkg.build.develop.changes import Snapshot, dependency_times, record_origins, snapshot_for
from hpcpkg.build.develop.patches import TreePatches
from hpcpkg.build.environment import build_context
from hpcpkg.build.phase_runner import UNPACK, PhaseRunner
from hpcpkg.build.resume.checkpoint import state_of
from hpcpkg.build.source_tree import add_missing_resources
from hpcpkg.build.testing import phases_of
from hpcpkg.recipe.context import Context
from hpcpkg.store.previous import clear_prefix

RECORD_FORMAT = 1
_CONFIGURED = "configured.json"  # in the stage; the other two are in the prefix
_WRITTEN, _LAST_BUILD = f"{METADATA_DIR}/develop.json", f"{METADATA_DIR}/last-build.json"


class _Configured(NamedTuple):
    """The result of the phases before ``build``."""

    files: Snapshot  # the files that they wrote in the tree
    dependency_times: dict[str, float]
    is_all_on_disk: bool  # False if they also changed the recipe's objects or variables


class IncrementalBuild(PhaseRunner):
    """One build that reuses the working tree and the stage, and configures only if it must."""

    def run(self) -> Context:
        """Run the phases, and return the context of the finished build."""
        phases, tree = phases_of(self.job, self.package), Path(self.job.node.dev_path)
        build_at = phases.index("build") if "build" in phases else 0
        ctx = build_context(self.job, self.package, self.slot)
        move_stale_files(tree, self.job.node.hash, self.job.user_environ, self.slot.warn)
        # The tree is not rolled back after a failure, so make must delete half-written targets.
        ctx.env["MAKEFLAGS"] = f"{ctx.env.get('MAKEFLAGS', '')} --eval=.DELETE_ON_ERROR:"
        self.run_phase(UNPACK, ctx)
        before, configured = snapshot_for(self.job), None
        if self._touch_restored_files(tree, before):
            before = snapshot_for(self.job)
        try:
            configured = self._configure(phases[:build_at], before, ctx)
            is_in_source = not (build_at and ctx.build_dir.exists())
            files = {n: before[n] for n in before.keys() - configured.files} if is_in_source else {}
            times = (int(each.installed_at * 1e9) for each in self.job.receipts.values())
            with backdate_objects(tree, files, times):
                for phase in phases[build_at:]:
                    if phase == ("install" if "install" in phases else phases[build_at]):
                        clear_prefix(self.job.prefix, self.slot.warn)
                    self.run_phase(phase, ctx)
        finally:
            after = snapshot_for(self.job)
            record_built_files(tree, self.job.node.hash, before, after)
            if configured is not None:
                files = {path: after[path] for path in after.keys() & configured.files}
                self._write(self.job.stage / _CONFIGURED, configured._replace(files=files))
            self._write(self.job.prefix / _LAST_BUILD, [time_ns(), after])
            was_edited = self._was_edited(before, after)
        record_origins(self.job, None if was_edited else after)
        return ctx

    def _touch_restored_files(self, tree: Path, files: Snapshot) -> bool:
        """Touch each file that was replaced by an older version, which make would not notice.

        Return whether there were any.
        """
        if (notes := self._read(self.job.prefix / _LAST_BUILD)) is None:
            return False
        ended_ns, last = notes
        changed = (name for name in files.keys() & last if files[name][:2] != last[name][:2])
        restored = [n for n in changed if files[n][1] <= ended_ns and not (tree / n).is_symlink()]
        for name in restored:
            with suppress(PermissionError):
                os.utime(tree / name)
        return bool(restored)

    def _configure(self, phases: list[str], tree: Snapshot, ctx: Context) -> _Configured:
        """Run ``phases``, unless their earlier result is still valid.

        The user may have cleaned the tree, or another environment configured it for its own prefix.
        """
        job, notes = self.job, self.job.stage / _CONFIGURED
        dependencies = dependency_times(job.graph, job.node, job.receipts)
        dependencies |= {"tests": 0.0} if job.tests else {}  # they may be switched on by configure
        last = _Configured(*self._read(notes) or ({}, dependencies, False))
        if last.dependency_times != dependencies:
            remove_within(job.stage, ctx.build_dir)  # CMake caches what it found in them
        elif last.is_all_on_disk and not _changed(tree, last.files):
            return last
        self._write(notes, _Configured({}, dependencies, False))
        state = state_of(self.package, ctx)
        for phase in phases:
            self.run_phase(phase, ctx)
        files = _changed(tree, snapshot_for(self.job))
        return _Configured(files, dependencies, state == state_of(self.package, ctx))

    def _was_edited(self, before: Snapshot, after: Snapshot) -> bool:
        """Whether a file changed during the build that the build is not known to write.

        The build is known to write the files that it created, and those that changed in two
        consecutive builds.
        """
        records = self.job.prefix / _WRITTEN
        created, changed_last_time = map(set, self._read(records) or ([], []))
        created = (created & after.keys()) | (after.keys() - before.keys())
        unexplained = _changed(before, after).keys() - created
        self._write(records, [sorted(created), sorted(unexplained)])
        return not unexplained <= changed_last_time

    def unpack(self, ctx: Context) -> None:
        """Add the resources and the patches that the working tree lacks."""
        add_missing_resources(self.job)
        TreePatches(self.job, ctx, self.slot.warn).update(self.package)

    def _read(self, path: Path) -> Any:
        with suppress(OSError, FormatError), read_record(path, RECORD_FORMAT) as data:
            if data["prefix"] == str(self.job.prefix):
                return data["notes"]
        return None

    def _write(self, path: Path, notes: Any) -> None:
        data = {"format": RECORD_FORMAT, "prefix": str(self.job.prefix), "notes": notes}
        write_atomically(path, json.dumps(data))


def _changed(before: Snapshot, after: Snapshot) -> Snapshot:
    return {path: status for path, status in after.items() if before.get(path) != status}
