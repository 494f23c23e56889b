"""Builds a package from a working tree, doing no more than what has changed calls for."""

from __future__ import annotations

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from hpcpkg.base.files import write_atomically
from hpcpkg.build.freshness import Snapshot, record_origins, snapshot
from hpcpkg.build.phases import UNPACK, PhaseRunner, build_context
from hpcpkg.build.tree import complete_working_tree
from hpcpkg.model.receipt import METADATA_DIR
from hpcpkg.recipe.context import Context
from hpcpkg.store.previous import clear_prefix

NOTES_FORMAT = 1
# It is kept in the tree, since it has to outlive the stage and the hash.
_MARK = ".hpcpkg-patched"


class IncrementalRunner(PhaseRunner):
    """Never cleans the tree or the stage, and configures only when that has to be done."""

    def run(self) -> Context:
        phases = list(self.package.phases)
        split = phases.index("build") if "build" in phases else 0
        ctx = build_context(self.job, self.package, self.seat)
        self._step(UNPACK, ctx)
        before = self._snapshot()
        configured = self._configure(phases[:split], before, ctx)
        try:
            for phase in phases[split:]:
                if phase == ("install" if "install" in phases else phases[split]):
                    clear_prefix(self.job.prefix, self.seat.warn)
                self._step(phase, ctx)
        finally:
            after = self._snapshot()
            self._write(self.job.stage, {path: after[path] for path in configured if path in after})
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
        self.seat.phase(phase)
        self._run_within_memory(phase, ctx)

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
