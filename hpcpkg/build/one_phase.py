"""Runs one phase of a build, confined, and says why it failed."""

from __future__ import annotations

import re
import signal
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.oserrors import FULL_DISK_HINT
from hpcpkg.build import logs
from hpcpkg.build.confinement import is_confined
from hpcpkg.build.failures import explain_failure
from hpcpkg.build.job import BuildJob, Seat, log_path
from hpcpkg.model.node import Node
from hpcpkg.recipe.context import CommandFailed, Context
from hpcpkg.recipe.package import Package

T = TypeVar("T")

UNPACK = "unpack"
_NOTHING = (False, "none", "auto", "default", (), ("none",))
# These come from outside. A crash, such as SIGSEGV, may be the fault of a kept tree.
_STOP_SIGNALS = (
    *(signal.SIGHUP, signal.SIGINT, signal.SIGKILL, signal.SIGTERM),
    *(signal.SIGXCPU, signal.SIGXFSZ),
)


class PhaseFailed(HpcpkgError):
    """A phase of a build ended badly."""

    was_cut_short = False  # by a signal, or a lack of space or memory
    jobs_that_ran_out_of_memory = 0


def run_phase(
    job: BuildJob, package: Package, seat: Seat, ctx: Context, phase: str, work: Callable[[], None]
) -> None:
    """Do the ``work`` of ``phase``. Whatever goes wrong is raised as ``PhaseFailed``."""
    log = log_path(job.prefix)
    start = log.stat().st_size
    seat.phase(phase)
    print(f"==> phase: {phase}", flush=True)
    try:
        seat.confined(work)
    except Exception as error:
        output = _read_from(log, start)
        if isinstance(error, CommandFailed):
            failure = _command_failure(phase, error, output, ctx.jobs)
        else:
            failure = _recipe_failure(phase, error)
            output += f"\n{error}"
        if is_confined(job) and (denials := logs.denials(output)):
            failure.details += tuple(each for each in denials if each not in failure.details)
            if not failure.was_cut_short:
                failure.hint = (
                    "a build may write only in its stage and its prefix; add the folder to"
                    f" config:build_writable, or {job.node.name} to config:unconfined_builds"
                )
        raise failure from error
    output = _read_from(log, start)
    if ignored := logs.ignored_options(output):
        lost = _variants_without_effect(job.node, ignored, logs.passed_options(output))
        if lost and package.strict_inspection:
            raise PhaseFailed(
                f"the {phase} phase failed: the build does not know the option of a variant",
                details=[
                    f"the variant {name} would have no effect: {lost[name]} is ignored"
                    for name in lost
                ],
                hint="correct the option in the recipe, or give the variant a `when=`",
            )
        seat.warn(f"the build does not know, and ignored: {' '.join(ignored)}")


def _variants_without_effect(node: Node, ignored: list[str], passed: list[str]) -> dict[str, str]:
    """The variants that ask for something, and whose every option was ignored, each with one."""
    lost = {}
    for name in (name for name, value in node.variants.items() if value not in _NOTHING):
        word = re.sub("[-_]", "[-_]", name)
        switch = rf"(?i)(--(enable|with)-|-D(\w*(ENABLE|WITH|USE|BUILD|HAVE)_)?){word}"
        named = {option for option in passed if re.search(rf"(?i){word}", option)}
        switches = sorted(option for option in named if re.fullmatch(switch, option))
        if switches and named <= set(ignored):
            lost[name] = switches[0]
    return lost


def within_memory(seat: Seat, build: Callable[[Seat], T]) -> T:
    """Call ``build``, and again with half the jobs for as long as it runs out of memory."""
    while True:
        try:
            return build(seat)
        except PhaseFailed as failure:
            if not (jobs := failure.jobs_that_ran_out_of_memory // 2):
                raise
            seat.warn(f"a compiler was killed for memory; trying again with -j{jobs}")
            seat = seat._replace(jobs=jobs, jobserver=None)


def _read_from(log: Path, start: int) -> str:
    with open(log, "rb") as file:
        file.seek(start)
        return file.read().decode(errors="replace")


def _command_failure(phase: str, error: CommandFailed, output: str, jobs: int) -> PhaseFailed:
    cause = f"the {phase} phase failed: {error.cause}"
    failure = PhaseFailed(cause, details=logs.first_error(output))
    if logs.ran_out_of_room(output):
        failure.hint = FULL_DISK_HINT
    elif logs.ran_out_of_memory(output):
        failure.hint = "it ran out of memory even with one job"
        failure.jobs_that_ran_out_of_memory = jobs
    was_signalled = -error.status in _STOP_SIGNALS or error.status - 128 in _STOP_SIGNALS
    failure.was_cut_short = bool(failure.hint) or was_signalled or logs.was_stopped(output)
    return failure


def _recipe_failure(phase: str, error: Exception) -> PhaseFailed:
    explained = explain_failure(error)
    cause = f"the {phase} phase failed: {explained.cause}"
    failure = PhaseFailed(cause, details=explained.details, hint=explained.hint)
    failure.was_cut_short = logs.ran_out_of_room(explained.cause)
    return failure
