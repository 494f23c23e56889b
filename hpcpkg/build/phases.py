"""Runs a recipe's phases in its stage, resuming from an earlier attempt where possible."""

from __future__ import annotations

import json
from copy import copy

from hpcpkg.base import ownership
from hpcpkg.base.files import write_atomically
from hpcpkg.base.listings import list_state
from hpcpkg.base.locations import METADATA_DIR
from hpcpkg.build import log_parser
from hpcpkg.build.develop.changes import dependency_times, record_origins
from hpcpkg.build.environment import build_context
from hpcpkg.build.job import BuildJob, BuildSlot
from hpcpkg.build.phase_runner import UNPACK, PhaseFailed, PhaseRunner
from hpcpkg.build.resume.checkpoint import CHECKPOINT, Checkpoint, state_of
from hpcpkg.build.resume.rollback import roll_back
from hpcpkg.build.source_tree import download_dir, prepare_source_tree, source_dir
from hpcpkg.build.stage import claim_stage, empty_stage
from hpcpkg.build.testing import phases_of
from hpcpkg.recipe.context import Context
from hpcpkg.recipe.package import Package
from hpcpkg.recipe.systems.python import PythonPackage
from hpcpkg.store.home import CLAIM, LOG
from hpcpkg.store.previous import clear_prefix

# hpcpkg rewrites these entries of a stage for each attempt, so checkpoints leave them out.
_NOT_CHECKPOINTED = (CHECKPOINT, ownership.MARKER, "wrappers")


def run_phases(job: BuildJob, package: Package, slot: BuildSlot) -> tuple[Package, Context]:
    """Fill the prefix, and return the recipe and its context in their final state."""
    while True:
        attempt = _Attempt(job, copy(package), slot)
        try:
            return attempt.package, attempt.run()
        except PhaseFailed as failure:
            if failure.was_interrupted:
                raise
            attempt.saved.has_failed = True
            attempt.saved.save(job.stage)
            if not attempt.is_resumed:
                raise
        slot.warn("the resumed build failed; starting from clean")
        empty_stage(job.stage)


class _Attempt(PhaseRunner):
    """One run of the remaining phases."""

    def __init__(self, job: BuildJob, package: Package, slot: BuildSlot) -> None:
        super().__init__(job, package, slot)
        self.saved = Checkpoint.read(job.stage, _build_tree_inputs(job))
        self.is_resumed = False

    def run(self) -> Context:
        job = self.job
        ownership.remove_record(download_dir(job))  # left by a build that was killed
        self.is_resumed = self._restore_checkpoint()
        if not self.is_resumed:
            self.saved = Checkpoint(self.saved.inputs)
            claim_stage(job.stage)
            empty_stage(job.stage)
        if not self.saved.prefix:
            clear_prefix(job.prefix, self.slot.warn)
            write_atomically(job.prefix / CLAIM, self.saved.token)
        ctx = build_context(job, self.package, self.slot)
        phases, state = (UNPACK, *phases_of(job, self.package)), state_of(self.package, ctx)
        for number in range(len(self.saved.done), len(phases)):
            self.run_phase(phases[number], ctx)
            # State that a phase keeps only in memory would be missing in a resumed build.
            is_consecutive = number == len(self.saved.done)
            if is_consecutive and number + 1 < len(phases) and state == state_of(self.package, ctx):
                self._save_checkpoint(phases[number])
        record_origins(job)
        return ctx

    def _restore_checkpoint(self) -> bool:
        """Roll the stage and the prefix back to the checkpoint, and return whether that worked."""
        job, saved, claim = self.job, self.saved, self.job.prefix / CLAIM
        has_same_token = claim.exists() and claim.read_text() == saved.token
        if not (saved.done and source_dir(job).is_dir()) or (saved.prefix and not has_same_token):
            return False
        claim_stage(job.stage)
        output = None if saved.has_failed else log_parser.last_phase(job.prefix / LOG)
        changed = roll_back(job.stage, saved.stage, _NOT_CHECKPOINTED, output)
        if saved.prefix and not changed:
            changed = roll_back(job.prefix, saved.prefix, [METADATA_DIR])
        if changed:
            print(f"==> starting again: {changed} has changed since the {saved.done[-1]} phase")
            return False
        print(f"==> resuming after the {saved.done[-1]} phase", flush=True)
        saved.has_failed = False
        saved.save(job.stage)
        return True

    def unpack(self, ctx: Context) -> None:
        prepare_source_tree(self.job, ctx, link_wheels=isinstance(self.package, PythonPackage))
        self.package.patch(ctx)

    def _save_checkpoint(self, phase: str) -> None:
        self.saved.done.append(phase)
        self.saved.stage = list_state(self.job.stage, _NOT_CHECKPOINTED)
        self.saved.prefix = list_state(self.job.prefix, [METADATA_DIR])
        self.saved.save(self.job.stage)


def _build_tree_inputs(job: BuildJob) -> list[str]:
    """The inputs of a build tree that can change while the node's hash stays the same."""
    direct = job.receipts_of(job.graph.children(job.node))
    return [
        str(job.prefix),
        *(job.fetched[artifact].source.digest for artifact in job.sources.artifacts),
        *map(str, dependency_times(job.graph, job.node, job.receipts).values()),
        *sorted(str(receipt.prefix) for receipt in direct),
        json.dumps([job.settings.environment, job.settings.modules]),
        *(["tested"] if job.tests else []),
    ]
