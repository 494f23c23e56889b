"""Runs a recipe's phases in its stage, resuming from an earlier attempt where possible."""

from __future__ import annotations

import json
from copy import copy

from hpcpkg.base import ownership
from hpcpkg.base.files import write_atomically
from hpcpkg.base.listings import list_state
from hpcpkg.build import logs
from hpcpkg.build.context import build_context
from hpcpkg.build.freshness import dependency_times, record_origins
from hpcpkg.build.job import BuildJob, Seat, log_path
from hpcpkg.build.one_phase import UNPACK, PhaseFailed, PhaseRunner
from hpcpkg.build.progress import PROGRESS, Progress, empty_stage
from hpcpkg.build.recipe_state import state_of
from hpcpkg.build.salvage import roll_back
from hpcpkg.build.stage import claim_stage
from hpcpkg.build.tree import download_dir, prepare_source_tree, source_dir
from hpcpkg.model.receipt import METADATA_DIR
from hpcpkg.recipe.context import Context
from hpcpkg.recipe.package import Package
from hpcpkg.recipe.systems.python import PythonPackage
from hpcpkg.store.home import CLAIM
from hpcpkg.store.previous import clear_prefix

# hpcpkg rewrites these entries of a stage for each attempt, so checkpoints leave them out.
_NOT_CHECKPOINTED = (PROGRESS, ownership.MARKER, "wrappers")


def run_phases(job: BuildJob, package: Package, slot: Seat) -> tuple[Package, Context]:
    """Fill the prefix, and return the recipe and its context in their final state."""
    while True:
        attempt = _Attempt(job, copy(package), slot)
        try:
            return attempt.package, attempt.run()
        except PhaseFailed as failure:
            if failure.was_interrupted or not attempt.is_resumed:
                raise
        slot.warn("the resumed build failed; starting from clean")
        empty_stage(job.stage)


class _Attempt(PhaseRunner):
    """One run of the remaining phases."""

    def __init__(self, job: BuildJob, package: Package, slot: Seat) -> None:
        super().__init__(job, package, slot)
        self.progress = Progress.read(job.stage, _build_tree_inputs(job))
        self.is_resumed = False

    def run(self) -> Context:
        job = self.job
        ownership.remove_record(download_dir(job))  # left by a build that was killed
        self.is_resumed = self._restore_checkpoint()
        if not self.is_resumed:
            self.progress = Progress(self.progress.inputs)
            claim_stage(job.stage)
            empty_stage(job.stage)
        if not self.progress.prefix:
            clear_prefix(job.prefix, self.slot.warn)
            write_atomically(job.prefix / CLAIM, self.progress.token)
        ctx = build_context(job, self.package, self.slot)
        phases, state = (UNPACK, *self.package.phases), state_of(self.package, ctx)
        for number in range(len(self.progress.done), len(phases)):
            self.run_phase(phases[number], ctx)
            # State that a phase keeps only in memory would be missing in a resumed build.
            is_consecutive = number == len(self.progress.done)
            if is_consecutive and number + 1 < len(phases) and state == state_of(self.package, ctx):
                self._save_checkpoint(phases[number])
        record_origins(job)
        return ctx

    def _restore_checkpoint(self) -> bool:
        """Roll the stage and the prefix back to the checkpoint, and return whether that worked."""
        job, progress, claim = self.job, self.progress, self.job.prefix / CLAIM
        is_ours = claim.exists() and claim.read_text() == progress.token
        if not (progress.done and source_dir(job).is_dir()) or (progress.prefix and not is_ours):
            return False
        claim_stage(job.stage)
        output = None if progress.has_failed else logs.last_phase(log_path(job.prefix))
        changed = roll_back(job.stage, progress.stage, _NOT_CHECKPOINTED, output)
        if progress.prefix and not changed:
            changed = roll_back(job.prefix, progress.prefix, [METADATA_DIR])
        if changed:
            print(f"==> starting again: {changed} has changed since the {progress.done[-1]} phase")
            return False
        print(f"==> resuming after the {progress.done[-1]} phase", flush=True)
        progress.has_failed = False
        progress.save(job.stage)
        return True

    def unpack(self, ctx: Context) -> None:
        prepare_source_tree(self.job, ctx, link_wheels=isinstance(self.package, PythonPackage))
        self.package.patch(ctx)

    def run_phase(self, phase: str, ctx: Context) -> None:
        try:
            super().run_phase(phase, ctx)
        except PhaseFailed as failure:
            if not failure.was_interrupted:
                self.progress.has_failed = True
                self.progress.save(self.job.stage)
            raise

    def _save_checkpoint(self, phase: str) -> None:
        self.progress.done.append(phase)
        self.progress.stage = list_state(self.job.stage, _NOT_CHECKPOINTED)
        self.progress.prefix = list_state(self.job.prefix, [METADATA_DIR])
        self.progress.save(self.job.stage)


def _build_tree_inputs(job: BuildJob) -> list[str]:
    """The inputs of a build tree that can change while the node's hash stays the same."""
    direct = job.receipts_of(job.graph.children(job.node))
    return [
        str(job.prefix),
        *(job.fetched[artifact].source.digest for artifact in job.ingredients.artifacts),
        *map(str, dependency_times(job.graph, job.node, job.receipts).values()),
        *sorted(str(receipt.prefix) for receipt in direct),
        json.dumps([job.settings.environment, job.settings.modules]),
    ]
