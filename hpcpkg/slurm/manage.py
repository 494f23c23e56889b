"""Lists the user's Slurm runs, attaches to one, or cancels one."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple

from hpcpkg.base.errors import Command, HpcpkgError
from hpcpkg.base.ownership import remove_record
from hpcpkg.install.installer import InstallFailed
from hpcpkg.install.recorder import Recorder
from hpcpkg.schedule.events import Observer
from hpcpkg.slurm.client import Slurm, Status
from hpcpkg.slurm.runs import Job, Run, read_runs
from hpcpkg.slurm.termination import cancel_jobs, cancelled_by_interrupt, final_state
from hpcpkg.slurm.watcher import Watcher
from hpcpkg.slurm.work import Work
from hpcpkg.store import Store
from hpcpkg.workspace import Workspace

_KEPT_SECONDS = 30 * 24 * 3600
_LOCK_TIMEOUT = 900.0  # seconds


class RunSummary(NamedTuple):
    """How far a run has come."""

    run: Run
    state: str
    installed: int
    total: int


@contextmanager
def submission_lock(store: Store) -> Iterator[None]:
    """Hold this user's lock on submissions, so that no run is seen half submitted or twice."""
    lock = store.coordination.lock(f"slurm-{os.getuid()}")
    lock.acquire(_LOCK_TIMEOUT)
    try:
        with store.sharing():
            yield
    finally:
        lock.release()


def live_jobs(store: Store, slurm: Slurm) -> dict[Job, str]:
    """The ids of this user's jobs that will still build. Call it with the submission lock.

    It also records how the other jobs ended, and removes the records of old runs.
    """
    queue, ids = slurm.queue(os.getuid()), {}
    for run in _runs_on(store, slurm):
        live = _still_live(run, queue, store)
        ids.update({job: each.id for job, each in live.items() if each.state != "COMPLETING"})
        if not live and time.time() - run.folder.stat().st_mtime > _KEPT_SECONDS:
            remove_record(run.folder / "run.json")
            remove_record(run.folder)
    return ids


def list_runs(workspace: Workspace) -> list[RunSummary]:
    """This user's runs, oldest first."""
    store, slurm = workspace.store, Slurm(workspace.environ)
    if not read_runs(store, os.getuid()):
        return []
    with submission_lock(store):
        queue = slurm.queue(os.getuid())
        return [_summary(run, slurm, queue, store) for run in read_runs(store, os.getuid())]


def attach(workspace: Workspace, name: str, observer: Observer) -> None:
    """Show a run from its start to its end, and fail if it did."""
    store, slurm = workspace.store, Slurm(workspace.environ)
    run = _find_run(workspace, slurm, name)
    work = Work.read(run.folder)
    others = (job for each in _runs_on(store, slurm) for job in each.jobs)
    jobs = [*(job for job in others if job.name in work.borrowed), *run.jobs]
    built = {each for job in jobs for each in job.hashes}
    plan = work.plan._replace(steps=tuple(s for s in work.plan.steps if s.node.hash in built))

    recorder, reporter = Recorder(workspace, (), observer), workspace.reporter
    with cancelled_by_interrupt(slurm, run.jobs, reporter):
        reporter.note(f"attaching to the Slurm run {run.id} of {run.title}; Ctrl-C cancels")
        observer.planned(plan)
        Watcher(plan, jobs, run.jobs, slurm, recorder, work.fail_fast).run()
    if any(event.error for event in recorder.outcomes):
        raise InstallFailed(recorder.outcomes)
    roots = (plan.graph.nodes[each] for each in work.explicit)
    if missing := [node.label for node in roots if not store.receipt(node)]:
        raise HpcpkgError(
            f"the jobs of this run are done, but {', '.join(missing)} is not installed",
            hint="run the install command again",
        )


def cancel(workspace: Workspace, name: str) -> tuple[Run, int]:
    """Cancel what is left of a run. Return it, and the number of jobs that were left."""
    slurm = Slurm(workspace.environ)
    run = _find_run(workspace, slurm, name)
    return run, cancel_jobs(slurm, run.jobs)


def _find_run(workspace: Workspace, slurm: Slurm, name: str) -> Run:
    """The run whose id begins with ``name``. With no name, the one in the queue, or the latest."""
    summaries = [each for each in list_runs(workspace) if each.run.id.startswith(name)]
    if not name:
        summaries = [s for s in summaries if s.state in ("queued", "running")] or summaries[-1:]
    if len(summaries) > 1:
        details = [f"{each.run.id}  {each.run.title}" for each in summaries]
        raise HpcpkgError("several Slurm runs could be meant", details=details, hint="name one")
    if not summaries and name:
        raise HpcpkgError(f"you have no Slurm run {name!r}", command=Command("slurm", "list"))
    if not summaries:
        raise HpcpkgError("you have no Slurm runs", hint="`install --executor slurm` starts one")
    run = summaries[0].run
    if run.cluster != slurm.cluster:
        raise HpcpkgError(f"the run {run.id} is on the cluster {run.cluster}", hint="log in there")
    return run


def _runs_on(store: Store, slurm: Slurm) -> list[Run]:
    return [run for run in read_runs(store, os.getuid()) if run.cluster == slurm.cluster]


def _still_live(run: Run, queue: Mapping[str, Status], store: Store) -> dict[Job, Status]:
    live = (job for job in run.jobs if not final_state(job, queue.get(job.name), store))
    return {job: queue[job.name] for job in live}


def _summary(run: Run, slurm: Slurm, queue: Mapping[str, Status], store: Store) -> RunSummary:
    records = [record for job in run.jobs for record in job.journal().read()]
    installed = len({record.hash for record in records if record.kind == "installed"})
    total = sum(len(job.hashes) for job in run.jobs)
    if installed == total:
        state = "done"
    elif run.cluster != slurm.cluster:
        state = f"on {run.cluster}"
    elif live := _still_live(run, queue, store):
        state = "queued" if all(each.state == "PENDING" for each in live.values()) else "running"
    else:
        endings = {job.text("end") for job in run.jobs} - {"COMPLETED"}
        state = "cancelled" if endings == {"CANCELLED"} else "failed"
    return RunSummary(run, state, installed, total)
