"""Runs a recipe's phases in its stage, going on from where an earlier attempt stopped."""

from __future__ import annotations

import json
from copy import copy

from hpcpkg.base import ownership
from hpcpkg.base.files import write_atomically
from hpcpkg.base.listings import list_state
from hpcpkg.build import logs
from hpcpkg.build.context import build_context
from hpcpkg.build.freshness import built_on, record_origins
from hpcpkg.build.job import BuildJob, Seat, log_path
from hpcpkg.build.one_phase import UNPACK, PhaseFailed, run_phase, within_memory
from hpcpkg.build.progress import PROGRESS, Progress, empty_stage
from hpcpkg.build.recipe_state import state_of
from hpcpkg.build.salvage import roll_back
from hpcpkg.build.stage import claim_stage
from hpcpkg.build.tree import download_dir, make_tree, source_dir
from hpcpkg.model.receipt import METADATA_DIR, Receipt
from hpcpkg.recipe.context import Context
from hpcpkg.recipe.package import Package
from hpcpkg.recipe.systems.python import PythonPackage
from hpcpkg.store.home import CLAIM
from hpcpkg.store.previous import clear_prefix

# What hpcpkg writes in a stage anew for each attempt.
_NOT_THE_BUILDS = (PROGRESS, ownership.MARKER, "wrappers")


def run_phases(job: BuildJob, package: Package, seat: Seat) -> tuple[Package, Context]:
    """Fill the prefix, and return the recipe and its context as the build has left them."""

    def run(seat: Seat) -> tuple[Package, Context]:
        attempt = _Attempt(job, copy(package), seat)
        try:
            return attempt.package, attempt.run()
        except PhaseFailed as failure:
            if failure.was_cut_short or not attempt.is_resumed:
                raise
        seat.warn("going on from the kept build tree failed; starting from clean")
        empty_stage(job.stage)
        return run(seat)

    return within_memory(seat, run)


class _Attempt:
    """One run of the phases that are left."""

    def __init__(self, job: BuildJob, package: Package, seat: Seat) -> None:
        self.job, self.package, self.seat = job, package, seat
        self.progress = Progress.read(job.stage, _inputs(job))
        self.is_resumed = False

    def run(self) -> Context:
        job = self.job
        ownership.remove_record(download_dir(job))  # left by a build that was killed
        self.is_resumed = self._go_back()
        if not self.is_resumed:
            self.progress = Progress(self.progress.inputs)
            claim_stage(job.stage)
            empty_stage(job.stage)
        if not self.progress.prefix:
            clear_prefix(job.prefix, self.seat.warn)
            write_atomically(job.prefix / CLAIM, self.progress.token)
        ctx = build_context(job, self.package, self.seat)
        phases, state = (UNPACK, *self.package.phases), state_of(self.package, ctx)
        for number in range(len(self.progress.done), len(phases)):
            self._run(phases[number], ctx)
            # What a phase has left in this process would be missing in the next one.
            is_all_on_disk = number == len(self.progress.done) and state == state_of(
                self.package, ctx
            )
            if is_all_on_disk and number + 1 < len(phases):
                self._checkpoint(phases[number])
        record_origins(job)
        return ctx

    def _go_back(self) -> bool:
        """Put the stage and the prefix as they were at the checkpoint, if that can be done."""
        job, progress, claim = self.job, self.progress, self.job.prefix / CLAIM
        is_ours = claim.exists() and claim.read_text() == progress.token
        if not (progress.done and source_dir(job).is_dir()) or (progress.prefix and not is_ours):
            return False
        claim_stage(job.stage)
        output = None if progress.has_failed else logs.last_phase(log_path(job.prefix))
        changed = roll_back(job.stage, progress.stage, _NOT_THE_BUILDS, output)
        if progress.prefix and not changed:
            changed = roll_back(job.prefix, progress.prefix, [METADATA_DIR])
        if changed:
            print(f"==> starting again: {changed} has changed since the {progress.done[-1]} phase")
            return False
        print(f"==> going on after the {progress.done[-1]} phase", flush=True)
        progress.has_failed = False
        progress.save(job.stage)
        return True

    def _run(self, phase: str, ctx: Context) -> None:
        def unpack() -> None:
            make_tree(self.job, ctx, link_wheels=isinstance(self.package, PythonPackage))
            self.package.patch(ctx)

        work = unpack if phase == UNPACK else lambda: self.package.run_phase(phase, ctx)
        try:
            run_phase(self.job, self.package, self.seat, ctx, phase, work)
        except PhaseFailed as failure:
            if not failure.was_cut_short:
                self.progress.has_failed = True
                self.progress.save(self.job.stage)
            raise

    def _checkpoint(self, phase: str) -> None:
        self.progress.done.append(phase)
        self.progress.stage = list_state(self.job.stage, _NOT_THE_BUILDS)
        self.progress.prefix = list_state(self.job.prefix, [METADATA_DIR])
        self.progress.save(self.job.stage)


def _inputs(job: BuildJob) -> list[str]:
    """What shapes a build tree, and can change while the node's hash stays the same."""
    return [
        str(job.prefix),
        *(job.fetched[artifact].source.digest for artifact in job.ingredients.artifacts),
        *map(str, built_on(job.graph, job.node, job.receipts).values()),
        *sorted(str(receipt.prefix) for receipt in _direct_receipts(job)),
        json.dumps([job.settings.environment, job.settings.modules]),
    ]


def _direct_receipts(job: BuildJob) -> list[Receipt]:
    return [job.receipts[edge.hash] for edge in job.node.dependencies if edge.hash in job.receipts]
