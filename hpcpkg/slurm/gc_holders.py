"""Lists the packages that queued jobs need, for gc and uninstall. Pins end with a process."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cache

from hpcpkg.slurm.client import Slurm, SlurmError, Status
from hpcpkg.slurm.runs import Run, read_runs
from hpcpkg.store import Store
from hpcpkg.store.coordination import Holder


def holders_among_runs(store: Store, environ: Mapping[str, str]) -> list[Holder]:
    """Every user's runs that are not known to be over. Slurm is asked only if there is doubt."""
    slurm = Slurm(environ)
    queue_of = cache(slurm.queue)
    holders = []
    for run in read_runs(store):
        if name := _holder_name(run, slurm, queue_of):
            holders.append(Holder(name, run.pinned))
    return holders


def _holder_name(run: Run, slurm: Slurm, queue_of: Callable[[int], Mapping[str, Status]]) -> str:
    unfinished = [job for job in run.jobs if not job.is_known_to_be_over()]
    if not unfinished:
        return ""
    name = f"the Slurm run {run.id} of {run.title}"
    try:
        if run.cluster == slurm.cluster and slurm.shows_jobs_of(run.owner):
            statuses = (queue_of(run.owner).get(job.name) for job in unfinished)
            return name if any(status and status.is_live for status in statuses) else ""
    except SlurmError:
        pass
    return f"{name}, until `hpcpkg slurm list`, by its owner on {run.cluster}, finds it ended"
