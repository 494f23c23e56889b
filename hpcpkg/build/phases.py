"""Runs a recipe's phases in its stage, going on from where an earlier attempt stopped."""

from __future__ import annotations

import json
import os
import signal
from pathlib import Path

from hpcpkg.base import ownership
from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.files import write_atomically
from hpcpkg.base.oserrors import FULL_DISK_HINT
from hpcpkg.build.environment import prepare_environment
from hpcpkg.build.failures import explain_failure
from hpcpkg.build.freshness import built_on, record_origins
from hpcpkg.build.job import BuildJob, Seat, log_path
from hpcpkg.build.logs import (
    first_error,
    ignored_options,
    ran_out_of_memory,
    ran_out_of_room,
    was_stopped,
)
from hpcpkg.build.progress import Progress, remove_stage
from hpcpkg.build.salvage import discard_unfinished
from hpcpkg.build.stage import claim_stage
from hpcpkg.build.tree import archives, download_dir, make_tree, resource_dirs, source_dir
from hpcpkg.model.envops import EnvChanges, apply_ops
from hpcpkg.model.receipt import Receipt
from hpcpkg.recipe.context import CommandFailed, Context
from hpcpkg.recipe.package import Package
from hpcpkg.recipe.systems.python import PythonPackage
from hpcpkg.store.home import CLAIM
from hpcpkg.store.previous import clear_prefix, prefix_entries

UNPACK = "unpack"
# These come from outside. A crash, such as SIGSEGV, may be the fault of a kept tree.
_STOP_SIGNALS = (
    *(signal.SIGHUP, signal.SIGINT, signal.SIGKILL, signal.SIGTERM),
    *(signal.SIGXCPU, signal.SIGXFSZ),
)


class PhaseFailed(HpcpkgError):
    """A phase of a build ended badly."""

    was_cut_short = False  # by a signal or a full disk, so that files may be half written


def build_context(job: BuildJob, package: Package, seat: Seat) -> Context:
    """What the recipe's methods are given, with the build's environment in it."""
    claim_stage(job.stage)
    ctx = Context(
        spec=job.spec,
        prefix=job.prefix,
        stage=job.stage,
        source=source_dir(job),
        receipts=job.receipts,
        env={**prepare_environment(job), **seat.mark},
        resources=resource_dirs(job),
        inherited_fds=seat.held_fds,
        archives=archives(job),
        twins=job.twins,
    )
    if seat.jobserver and package.parallel:
        # GNU Make before 4.4 aborts on "fifo:", so it inherits descriptors instead.
        ends = (os.open(seat.jobserver, os.O_RDWR), os.open(seat.jobserver, os.O_WRONLY))
        pair = "{},{}".format(*ends)
        ctx.env["MAKEFLAGS"] = f"-j --jobserver-fds={pair} --jobserver-auth={pair}"
        ctx.jobs, ctx.jobserver, ctx.inherited_fds = seat.jobs, seat.jobserver, seat.held_fds + ends
    else:
        _limit_jobs(ctx, seat.jobs if package.parallel else 1)
    env = EnvChanges()
    package.build_environment(ctx, env)
    ctx.env = apply_ops(ctx.env, env.ops)
    return ctx


def _limit_jobs(ctx: Context, jobs: int) -> None:
    ctx.jobs, ctx.jobserver = jobs, None
    ctx.env["MAKEFLAGS"] = f"-j{jobs}"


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


class PhaseRunner:
    """Takes one job from its sources to a filled prefix."""

    def __init__(self, job: BuildJob, package: Package, seat: Seat) -> None:
        self.job, self.package, self.seat = job, package, seat
        self.progress = Progress.read(job.stage, _inputs(job))

    def run(self) -> Context:
        """Run what is left to run, and return the context of the finished build."""
        ownership.remove_record(download_dir(self.job))  # left by a build that was killed
        if self._can_resume():
            try:
                return self._resume()
            except PhaseFailed as failure:
                if failure.was_cut_short:
                    raise  # the tree is not to blame, and is worth keeping
                self.seat.warn("going on from the kept build tree failed; starting from clean")
        self.progress = Progress(self.progress.inputs)
        remove_stage(self.job.stage)
        self._claim_prefix()
        return self._run_remaining()

    def _can_resume(self) -> bool:
        claim = self.job.prefix / CLAIM
        is_ours = claim.exists() and claim.read_text() == self.progress.token
        lost_files = self.progress.prefix_used and not is_ours
        return UNPACK in self.progress.done and source_dir(self.job).is_dir() and not lost_files

    def _resume(self) -> Context:
        print(f"==> going on after the {self.progress.done[-1]} phase", flush=True)
        if self.progress.in_flight and self.progress.began_ns:
            self._salvage()
        if not self.progress.prefix_used:
            self._claim_prefix()
        return self._run_remaining()

    def _claim_prefix(self) -> None:
        clear_prefix(self.job.prefix, self.seat.warn)
        write_atomically(self.job.prefix / CLAIM, self.progress.token)

    def _salvage(self) -> None:
        trees = [self.job.stage / "source", self.job.stage / "build"]
        now_ns = self.progress.save(self.job.stage)
        for path in discard_unfinished(trees, self.progress.began_ns, now_ns):
            print(f"discarded {path}, which may be unfinished")

    def _run_remaining(self) -> Context:
        progress, stage = self.progress, self.job.stage
        ctx = build_context(self.job, self.package, self.seat)
        for phase in (UNPACK, *self.package.phases):
            if phase in progress.done:
                continue
            self.seat.phase(phase)
            progress.in_flight = True
            progress.began_ns = progress.began_ns or progress.save(stage)
            progress.save(stage)
            try:
                self._run_within_memory(phase, ctx)
            except PhaseFailed as failure:
                progress.in_flight = failure.was_cut_short
                progress.save(stage)
                raise
            progress.done.append(phase)
            progress.began_ns, progress.prefix_used = 0, bool(prefix_entries(self.job.prefix))
        record_origins(self.job)
        return ctx

    def _run_within_memory(self, phase: str, ctx: Context) -> None:
        log = log_path(self.job.prefix)
        while True:
            start = log.stat().st_size
            print(f"==> phase: {phase}", flush=True)
            try:
                self._run_phase(phase, ctx)
                break
            except CommandFailed as error:
                output = _read_from(log, start)
                if not ran_out_of_memory(output) or ctx.jobs == 1:
                    raise _command_failure(phase, error, output) from error
                if self.progress.began_ns:
                    self._salvage()
                _limit_jobs(ctx, ctx.jobs // 2)
                self.seat.warn(f"a compiler was killed for memory; trying again with -j{ctx.jobs}")
            except Exception as error:
                raise _recipe_failure(phase, error) from error
        if ignored := ignored_options(_read_from(log, start)):
            self.seat.warn(f"the build does not know, and ignored: {' '.join(ignored)}")

    def _run_phase(self, phase: str, ctx: Context) -> None:
        if phase == UNPACK:
            make_tree(self.job, ctx, link_wheels=isinstance(self.package, PythonPackage))
            self.package.patch(ctx)
        else:
            self.package.run_phase(phase, ctx)


def _read_from(log: Path, start: int) -> str:
    with open(log, "rb") as file:
        file.seek(start)
        return file.read().decode(errors="replace")


def _command_failure(phase: str, error: CommandFailed, output: str) -> PhaseFailed:
    hint = ""
    if ran_out_of_room(output):
        hint = FULL_DISK_HINT
    elif ran_out_of_memory(output):
        hint = "it ran out of memory even with one job"
    cause = f"the {phase} phase failed: {error.cause}"
    failure = PhaseFailed(cause, details=first_error(output), hint=hint)
    was_signalled = -error.status in _STOP_SIGNALS or error.status - 128 in _STOP_SIGNALS
    failure.was_cut_short = bool(hint) or was_signalled or was_stopped(output)
    return failure


def _recipe_failure(phase: str, error: Exception) -> PhaseFailed:
    explained = explain_failure(error)
    cause = f"the {phase} phase failed: {explained.cause}"
    failure = PhaseFailed(cause, details=explained.details, hint=explained.hint)
    failure.was_cut_short = ran_out_of_room(explained.cause)
    return failure
