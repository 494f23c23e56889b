"""Cancels jobs, and finds out how those that left the queue ended."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.files import write_atomically
from hpcpkg.base.locks.folder import FolderLock
from hpcpkg.base.report import Reporter
from hpcpkg.base.units import counted
from hpcpkg.model.node import Node
from hpcpkg.slurm.client import ENDINGS, Slurm, Status
from hpcpkg.slurm.journal import BEGAN, ENDED
from hpcpkg.slurm.runs import Job
from hpcpkg.store import Store
from hpcpkg.store.home import LOG

SUBMIT_AGAIN = "the same install command submits what is still missing"
_DESCRIPTIONS = {
    **ENDINGS,
    "UNSUBMITTED": "was never submitted",
    "UNSTARTED": "left the queue without having started",
    "UNKNOWN": "ended, and Slurm has forgotten how",
}
_HINTS = {
    "TIMEOUT": "raise machines:NAME:slurm:time, and run the same command again",
    "OUT_OF_MEMORY": "raise machines:NAME:slurm:memory, and run the same command again",
}
# What slurmstepd writes into the output of a job that it stops.
_STOP_MESSAGE = re.compile(r"\*\*\* JOB \d+ ON \S+ CANCELLED AT \S+ (?:DUE TO ([A-Z]+))?")
_DUE_TO = {"": "CANCELLED", "TIME": "TIMEOUT", "PREEMPTION": "PREEMPTED", "NODE": "NODE_FAIL"}
# After these, a node that is only cut off may still be building.
_UNSURE = ("NODE_FAIL", "UNKNOWN")


def cancel_jobs(slurm: Slurm, jobs: Iterable[Job]) -> int:
    """Cancel those of ``jobs`` that are in the queue, and return how many that is."""
    queue = slurm.queue(os.getuid())
    live = [job for job in jobs if job.name in queue and queue[job.name].is_live]
    slurm.cancel([queue[job.name].id for job in live])
    for job in live:
        # One that never started leaves no other trace of why.
        if queue[job.name].state == "PENDING":
            with suppress(OSError):
                write_atomically(job.file("end"), "CANCELLED")
    return len(live)


@contextmanager
def cancelled_by_interrupt(slurm: Slurm, jobs: Iterable[Job], reporter: Reporter) -> Iterator[None]:
    """Cancel ``jobs`` if the user presses Ctrl-C. Other exceptions leave them running."""
    try:
        yield
    except KeyboardInterrupt:
        if count := cancel_jobs(slurm, jobs):
            reporter.note(f"cancelled {counted(count, 'Slurm job')}")
        raise


def final_state(job: Job, status: Status | None, store: Store) -> str:
    """The state in which ``job`` ended, which is also saved, since Slurm forgets it.

    Empty while it is live. Ask for ``status`` only once the job's submission is over.
    """
    if status and status.is_live:
        return ""
    noted = job.text("end")
    state = status.state if status else noted or _state_from_files(job)
    if state != noted:
        with suppress(OSError):
            if state not in _UNSURE:
                _free_locks(job, store)
            write_atomically(job.file("end"), state)
    return state


def ending_text(job: Job, state: str) -> str:
    """A phrase such as ``Slurm job 12 was cancelled``."""
    return " ".join(filter(None, ["Slurm job", job.text("id"), _DESCRIPTIONS.get(state, state)]))


def ending_error(job: Job, state: str, node: Node, store: Store) -> HpcpkgError:
    """The error for ``node``, whose job ended without reporting on it."""
    details = [f"| {line}" for line in job.text("out").splitlines()[-8:]]
    files = {"log:  ": store.home(node) / LOG, "job:  ": job.file("out")}
    details += [f"{label} {path}" for label, path in files.items() if path.exists()]
    hint = _HINTS.get(state, SUBMIT_AGAIN)
    if state == "FAILED" and not job.journal().read():
        hint = "compute nodes have to see hpcpkg, its Python, its root and the store"
    return HpcpkgError(f"{node.label}: {ending_text(job, state)}", details=details, hint=hint)


def _state_from_files(job: Job) -> str:
    records, output = job.journal().read(), job.text("out")
    if records and records[-1].kind == ENDED:
        return "FAILED" if records[-1].text else "COMPLETED"
    if causes := _STOP_MESSAGE.findall(output):
        return _DUE_TO.get(causes[-1], "UNKNOWN")
    if records:
        return "UNKNOWN"
    return "FAILED" if output else "UNSTARTED" if job.text("id") else "UNSUBMITTED"


def _free_locks(job: Job, store: Store) -> None:
    """Remove a dead job's mkdir locks. Only its own node or Slurm can tell that it is dead."""
    for attempt in [record for record in job.journal().read() if record.kind == BEGAN][-1:]:
        for lock in map(store.coordination.lock, job.hashes):
            if isinstance(lock, FolderLock):
                lock.evict(attempt.host, attempt.pid)
