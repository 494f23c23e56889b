"""Runs one phase of a build under confinement, and explains its failure."""

from __future__ import annotations

import re
import signal
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from pathlib import Path

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.oserrors import FULL_DISK_HINT
from hpcpkg.build import log_parser
from hpcpkg.build.confinement import is_confined
from hpcpkg.build.failures import explain_failure
from hpcpkg.build.job import BuildJob, BuildSlot
from hpcpkg.build.testing import CHECKS
from hpcpkg.model.node import Node
from hpcpkg.recipe.context import CommandFailed, Context
from hpcpkg.recipe.package import Package
from hpcpkg.store.home import LOG

UNPACK = "unpack"
_OFF_VALUES = (False, "none", "auto", "default", (), ("none",))
# These signals come from outside. A crash, such as SIGSEGV, may be caused by a resumed build tree.
_STOP_SIGNALS = (
    *(signal.SIGHUP, signal.SIGINT, signal.SIGKILL, signal.SIGTERM),
    *(signal.SIGXCPU, signal.SIGXFSZ),
)


class PhaseFailed(HpcpkgError):
    """A phase of a build failed."""

    def __init__(
        self, cause: str, details: list[str], hint: str, interrupted: bool = False, jobs: int = 0
    ) -> None:
        super().__init__(cause, details=details, hint=hint)
        self.was_interrupted = interrupted  # by a signal, or by a lack of space or memory
        self.out_of_memory_jobs = jobs  # the number of jobs if memory ran out, and otherwise 0


class PhaseRunner(ABC):
    """Runs the phases of one build. Subclasses decide which phases, and on which source tree."""

    def __init__(self, job: BuildJob, package: Package, slot: BuildSlot) -> None:
        self.job, self.package, self.slot = job, package, slot

    @abstractmethod
    def unpack(self, ctx: Context) -> None:
        """Prepare the source tree: the phase ``UNPACK``, which comes before the recipe's own."""

    def run_phase(self, phase: str, ctx: Context) -> None:
        """Run one phase. Every failure is raised as ``PhaseFailed``."""
        work = self.unpack if phase == UNPACK else partial(self.package.run_phase, phase)
        output = run_as_phase(self.job, self.slot, phase, work, ctx)
        if phase not in CHECKS and (ignored := log_parser.ignored_options(output)):
            lost = _variants_without_effect(self.job.node, ignored, output)
            if lost and self.package.strict_inspection:
                raise PhaseFailed(
                    f"the {phase} phase failed: the build does not know the option of a variant",
                    [f"the variant {v} would have no effect: {lost[v]} is ignored" for v in lost],
                    hint="correct the option in the recipe, or give the variant a `when=`",
                )
            if own := [each for each in ignored if not log_parser.is_standard_option(each)]:
                self.slot.warn(f"unknown build options were ignored: {' '.join(own)}")


def run_as_phase(
    job: BuildJob, slot: BuildSlot, phase: str, work: Callable[[Context], None], ctx: Context
) -> str:
    """Announce ``phase``, call ``work`` under confinement, and return what it printed."""
    log = job.prefix / LOG
    start = log.stat().st_size
    slot.report_phase(phase)
    print(f"==> phase: {phase}", flush=True)
    try:
        slot.run_confined(lambda: work(ctx))
    except Exception as error:
        raise _explain(job, phase, error, _read_from(log, start), ctx.jobs) from error
    return _read_from(log, start)


def _variants_without_effect(node: Node, ignored: list[str], output: str) -> dict[str, str]:
    """Map each enabled variant whose options were all ignored to one of those options."""
    ineffective, passed = {}, log_parser.passed_options(output)
    for name in (name for name, value in node.variants.items() if value not in _OFF_VALUES):
        word = re.sub("[-_]", "[-_]", name)
        switch = rf"(?i)(--(enable|with)-|-D(\w*(ENABLE|WITH|USE|BUILD|HAVE)_)?){word}"
        named = {option for option in passed if re.search(rf"(?i){word}", option)}
        switches = sorted(option for option in named if re.fullmatch(switch, option))
        if switches and named <= set(ignored):
            ineffective[name] = switches[0]
    return ineffective


def _read_from(log: Path, start: int) -> str:
    with open(log, "rb") as file:
        file.seek(start)
        return file.read().decode(errors="replace")


def _explain(job: BuildJob, phase: str, error: Exception, output: str, jobs: int) -> PhaseFailed:
    """The error to raise for a phase that printed ``output`` and then raised ``error``."""
    explained, out_of_memory_jobs = explain_failure(error), 0
    if isinstance(error, CommandFailed):
        details, hint = log_parser.first_error(output), ""
        if log_parser.OUT_OF_SPACE.search(output):
            hint = FULL_DISK_HINT
        elif log_parser.OUT_OF_MEMORY.search(output):
            hint, out_of_memory_jobs = "it ran out of memory even with one job", jobs
        was_signalled = -error.status in _STOP_SIGNALS or error.status - 128 in _STOP_SIGNALS
        interrupted = bool(hint or was_signalled or log_parser.STOPPED.search(output))
    else:
        details, hint = list(explained.details), explained.hint
        interrupted = bool(log_parser.OUT_OF_SPACE.search(explained.cause))
        output += f"\n{error}"
    if is_confined(job) and (denied := log_parser.permission_errors(output)):
        details += [line for line in denied if line not in details]
        if not interrupted:
            hint = (
                "a build may write only in its stage and its prefix; add the folder to"
                f" config:build_writable, or {job.node.name} to config:unconfined_builds"
            )
    cause = f"the {phase} phase failed: {explained.cause}"
    return PhaseFailed(cause, details, hint, interrupted, out_of_memory_jobs)
