"""What a Slurm job does on its compute node. It runs no solver, and uses no network."""

from __future__ import annotations

import os
import signal
import time
from contextlib import suppress
from pathlib import Path
from types import FrameType
from typing import NoReturn

from hpcpkg.base.errors import HpcpkgError, UsageError
from hpcpkg.base.ownership import remove_record
from hpcpkg.base.report import Reporter
from hpcpkg.config import Config
from hpcpkg.config.context import Context
from hpcpkg.host.jobs import default_jobs
from hpcpkg.install.executors import Execution, execute
from hpcpkg.install.options import InstallOptions
from hpcpkg.install.recorder import Recorder
from hpcpkg.model.graph import RUNTIME_TYPES
from hpcpkg.model.source import Artifact, Fetched
from hpcpkg.recipe.selection import sources_for_build
from hpcpkg.schedule.events import Event, Observer
from hpcpkg.schedule.plan import Step
from hpcpkg.slurm.client import Slurm, SlurmError
from hpcpkg.slurm.journal import BEGAN, ENDED, STOPPED, Journal
from hpcpkg.slurm.runs import Job, Run
from hpcpkg.slurm.termination import SUBMIT_AGAIN, cancel_jobs
from hpcpkg.slurm.work import Work, source_key
from hpcpkg.workspace import Workspace

# Slurm signals all processes of a job, in no order. A compiler may die before this process.
_GRACE_SECONDS = 2.0


class _Stopped(BaseException):
    """Slurm has sent SIGTERM. It is not an Exception, so no build takes it for a failure."""


class _JournalWriter(Observer, Reporter):
    """Writes each event and warning into the journal."""

    def __init__(self, journal: Journal) -> None:
        self.journal = journal

    def happened(self, event: Event) -> None:
        if event.error:
            time.sleep(_GRACE_SECONDS)
        self.journal.write(event)

    def warn(self, message: str) -> None:
        self.journal.mark("warning", message)


def run_job(root: Path, folder: Path, number: int) -> bool:
    """Build the steps of job ``number`` of the run in ``folder``; say whether all are installed."""
    run, work = Run.read(folder), Work.read(folder)
    if "SLURM_JOB_ID" not in os.environ or not 1 <= number <= len(run.jobs):
        raise UsageError("only a job that hpcpkg submitted can run this")
    job = run.jobs[number - 1]
    writer = _JournalWriter(journal := job.journal())
    workspace = Workspace(root, reporter=writer)
    # The configuration's warnings were printed at submission.
    context = Context(workspace.root, workspace.environ, Reporter(), variables=work.variables)
    workspace = workspace.with_config(Config(work.layers, context))

    remove_record(job.file("end"))  # a job that has ended can be requeued
    signal.signal(signal.SIGTERM, _stop)
    try:
        journal.mark(BEGAN, os.environ.get("SLURMD_NODENAME", os.uname().nodename))
        succeeded = _build(workspace, work, job, writer)
    except _Stopped:
        journal.mark(STOPPED)
        return False
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    journal.mark(ENDED, "" if succeeded else "failed")
    if work.fail_fast and not succeeded:
        with suppress(SlurmError):  # whoever is attached does the same
            cancel_jobs(Slurm(workspace.environ), [other for other in run.jobs if other != job])
    return succeeded


def _stop(number: int, frame: FrameType | None) -> NoReturn:
    signal.signal(number, signal.SIG_IGN)
    raise _Stopped


def _build(workspace: Workspace, work: Work, job: Job, writer: Observer) -> bool:
    recorder = Recorder(workspace, work.explicit, writer)
    steps: dict[str, Step] = {}
    fetched: dict[Artifact, Fetched] = {}
    for step in (step for step in work.plan.steps if step.node.hash in job.hashes):
        try:
            ready = _prepare_step(workspace, work, step, steps)
            fetched.update(_sources_of(work, ready))
            steps[step.node.hash] = ready
        except HpcpkgError as error:
            writer.happened(Event("failed", step.node, error=error))

    plan = work.plan._replace(steps=tuple(steps.values()))
    options = InstallOptions(_parallel_jobs(), fail_fast=work.fail_fast, keep_stage=work.keep_stage)
    try:
        if steps:
            recorder.planned(plan)
            execute(Execution(workspace, plan, fetched, options, recorder))
    except HpcpkgError as error:  # such as that this node has no room for a stage
        for each in steps.keys() - {event.node.hash for event in recorder.outcomes}:
            writer.happened(Event("failed", steps[each].node, error=error))
    return sum(event.kind == "installed" for event in recorder.outcomes) == len(job.hashes)


def _prepare_step(workspace: Workspace, work: Work, step: Step, earlier: dict[str, Step]) -> Step:
    """``step`` with its sources, if what it needs is installed or is among ``earlier``.

    That the job has started proves nothing: Slurm ignores a dependency that it has forgotten.
    """
    graph, node = work.plan.graph, step.node
    for_tests = [graph.nodes[edge.hash] for edge in step.tests or ()]
    needs = graph.closure([*graph.children(node), *for_tests], RUNTIME_TYPES)
    lacking = [n.label for n in needs if n.hash not in earlier and not workspace.store.receipt(n)]
    if lacking:
        raise HpcpkgError(
            f"{node.label}: its job started, but {', '.join(lacking)} is not installed",
            hint=SUBMIT_AGAIN,
        )
    sources = sources_for_build(workspace.catalog, graph, node)
    return step._replace(after=step.after.intersection(earlier), sources=sources)


def _sources_of(work: Work, step: Step) -> dict[Artifact, Fetched]:
    artifacts = (each for each in step.sources.artifacts if each.sources)
    sources = {each: work.sources[source_key(each)] for each in artifacts}
    if missing := [each.path for each in sources.values() if not os.path.exists(each.path)]:
        raise HpcpkgError(
            f"{step.node.label}: its source is not visible on {os.uname().nodename}",
            details=missing,
            hint="compute nodes have to see the cache in $HPCPKG_ROOT; if that was cleaned "
            "meanwhile, run the same command again",
        )
    return sources


def _parallel_jobs() -> int:
    """The CPUs of the allocation, less any that it has no memory for."""
    allocated = os.environ.get("SLURM_CPUS_ON_NODE", "")
    return min(int(allocated), default_jobs()) if allocated.isdecimal() else default_jobs()
