"""Builds a package from a working tree, doing no more than what has changed calls for."""

from __future__ import annotations

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from hpcpkg.base.files import write_atomically
from hpcpkg.build.context import build_context
from hpcpkg.build.freshness import Snapshot, record_origins, snapshot
from hpcpkg.build.job import BuildJob, Seat
from hpcpkg.build.leftovers import clear_leftovers, outdating_foreign_builds, record_leftovers
from hpcpkg.build.one_phase import UNPACK, run_phase, within_memory
from hpcpkg.build.tree import complete_working_tree
from hpcpkg.model.receipt import METADATA_DIR
from hpcpkg.recipe.context import Context
from hpcpkg.recipe.package import Package
from hpcpkg.store.previous import clear_prefix

NOTES_FORMAT = 1
# It is kept in the tree, since it has to outlive the stage and the hash.
_MARK = ".hpcpkg-patched"


def run_incrementally(job: BuildJob, package: Package, seat: Seat) -> tuple[Package, Context]:
    """Fill the prefix from a working tree, and return the recipe and its context."""
    return package, within_memory(seat, lambda own: _Build(job, package, own).run())


class _Build:
    """Keeps the tree and the stage, and configures only when that has to be done."""

    def __init__(self, job: BuildJob, package: Package, seat: Seat) -> None:
        self.job, self.package, self.seat = job, package, seat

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
        try:
            configured = self._configure(phases[:split], before, ctx)
            is_in_source = not (split and ctx.build_dir.exists())
            times = (int(each.installed_at * 1e9) for each in self.job.receipts.values())
            with outdating_foreign_builds(tree, before if is_in_source else {}, times):
                for phase in phases[split:]:
                    if phase == ("install" if "install" in phases else phases[split]):
                        clear_prefix(self.job.prefix, self.seat.warn)
                    self._step(phase, ctx)
        finally:
            after = self._snapshot()
            record_leftovers(tree, self.job.node.hash, before, after)
            if configured is not None:
                self._write(
                    self.job.stage, {path: after[path] for path in after.keys() & configured}
                )
            was_edited = self._was_edited(before, after)
        record_origins(self.job, None if was_edited else after)
        return ctx

    def _configure(self, phases: list[str], tree: Snapshot, ctx: Context) -> Snapshot:
        """Run ``phases`` unless what they wrote in the tree is untouched, and return that.

        The user may have cleaned the tree, or another environment set it up for its own prefix.
        """
        configured: Snapshot | None = self._read(self.job.stage)
        if configured is not None and not _changed(tree, configured):
            return configured
        self._write(self.job.stage, None)
        for phase in phases:
            self._step(phase, ctx)
        return _changed(tree, self._snapshot())

    def _was_edited(self, before: Snapshot, after: Snapshot) -> bool:
        """Whether a file changed during the build that the build is not known to write.

        It writes what it once created, and what changes in two builds running.
        """
        records = self.job.prefix / METADATA_DIR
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
        complete_working_tree(self.job, ctx, self.seat.warn)
        if not (ctx.source / _MARK).exists():
            before = self._snapshot()
            self.package.patch(ctx)
            if _changed(before, self._snapshot()):
                ctx.write(_MARK, "The recipe has edited this tree, and would again without me.\n")

    def _snapshot(self) -> Snapshot:
        return snapshot(Path(self.job.node.dev_path), without=self.job.prefix.parent.parent)

    def _read(self, folder: Path) -> Any:
        with suppress(OSError, ValueError, KeyError, TypeError):
            data = json.loads((folder / "develop.json").read_bytes())
            if (data["format"], data["prefix"]) == (NOTES_FORMAT, str(self.job.prefix)):
                return data["notes"]
        return None

    def _write(self, folder: Path, notes: Any) -> None:
        data = {"format": NOTES_FORMAT, "prefix": str(self.job.prefix), "notes": notes}
        write_atomically(folder / "develop.json", json.dumps(data))


def _changed(before: Snapshot, after: Snapshot) -> Snapshot:
    return {path: status for path, status in after.items() if before.get(path) != status}
