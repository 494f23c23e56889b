"""Submits the jobs of a run with sbatch: all of them, or none."""

from __future__ import annotations

import shlex
import signal
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from hpcpkg.base.files import write_atomically
from hpcpkg.base.ownership import remove_record
from hpcpkg.config.machines import SlurmSettings
from hpcpkg.schedule.plan import Plan
from hpcpkg.slurm.batching import dependency_kind
from hpcpkg.slurm.client import Slurm, SlurmError
from hpcpkg.slurm.runs import Job, Run
from hpcpkg.slurm.termination import cancel_jobs
from hpcpkg.slurm.work import Work

_DEFAULT_CPUS = 16
_RESOURCES_HINT = (
    "a job asks for what is under machines:NAME:slurm, in the profile that --machine "
    "or config:machine names"
)


def submit_run(
    slurm: Slurm,
    run: Run,
    work: Work,
    settings: SlurmSettings,
    command: Sequence[str],
    queued: Mapping[Job, str],
) -> None:
    """Save and submit ``run``. ``queued`` has the ids of other runs' jobs that it may wait for.

    Each job executes ``command``, followed by the run's folder and the job's number.
    """
    cpus = settings.cpus or min(_DEFAULT_CPUS, slurm.smallest_node(settings.partition))
    resources = resource_arguments(settings._replace(cpus=cpus))
    ids = dict(queued)
    # Whoever logs out now expects the whole run to be there later.
    with _signals_blocked(signal.SIGHUP, signal.SIGTERM):
        run.folder.mkdir(parents=True)
        try:
            work.save(run.folder)
            run.save()
            for job in run.jobs:
                arguments = [
                    *resources,
                    *_job_arguments(job),
                    *_dependency_arguments(work.plan, job, ids),
                ]
                with _signals_blocked(signal.SIGINT):
                    ids[job] = slurm.submit(arguments, job_script(command, job))
                    write_atomically(job.file("id"), ids[job])
        except BaseException as error:
            submitted = len(ids) - len(queued)
            outcome = _cancel_run(slurm, run, submitted)
            if not isinstance(error, SlurmError):
                raise
            raise error.replace(
                cause=f"cannot submit job {submitted + 1} of {len(run.jobs)}: {error.cause}",
                details=[*error.details, outcome] if submitted else error.details,
                hint=error.hint or _RESOURCES_HINT,
            ) from None


def resource_arguments(settings: SlurmSettings) -> list[str]:
    """sbatch's arguments for a profile. Its free-form arguments come last, and so win."""
    values = {
        "partition": settings.partition,
        "account": settings.account,
        "qos": settings.qos,
        "time": settings.time,
        "cpus-per-task": settings.cpus,
        "mem": settings.memory,
        "gres": settings.gres,
        "constraint": settings.constraint,
    }
    return [*(f"--{name}={value}" for name, value in values.items() if value), *settings.sbatch]


def job_script(command: Sequence[str], job: Job) -> str:
    """The batch script. Options go on sbatch's command line, where nothing parses their text."""
    return f"#!/bin/sh\nexec {shlex.join([*command, str(job.folder), str(job.number)])}\n"


def _job_arguments(job: Job) -> list[str]:
    return [
        "--nodes=1",
        "--ntasks=1",
        "--export=ALL",
        f"--job-name={job.name}",
        f"--chdir={job.folder}",
        f"--output={_escape_pattern(job.file('out'))}",
        "--open-mode=append",
        "--kill-on-invalid-dep=yes",
    ]


def _escape_pattern(path: Path) -> str:
    """``path`` as a pattern. A backslash anywhere turns off Slurm's %, and is escaped instead."""
    special = "\\" if "\\" in str(path) else "%"
    return str(path).replace(special, 2 * special)


def _dependency_arguments(plan: Plan, job: Job, ids: Mapping[Job, str]) -> list[str]:
    needed = {h for step in plan.steps if step.node.hash in job.hashes for h in step.after}
    conditions = [
        f"{dependency_kind(plan, other.hashes, job.hashes)}:{number}"
        for other, number in ids.items()
        if needed.difference(job.hashes).intersection(other.hashes)
    ]
    return [f"--dependency={','.join(conditions)}"] if conditions else []


def _cancel_run(slurm: Slurm, run: Run, submitted: int) -> str:
    """Cancel a partly submitted run. Return a line that says what became of its jobs."""
    try:
        had_jobs = cancel_jobs(slurm, run.jobs)
        outcome = f"the {submitted} already submitted: cancelled" if submitted else ""
    except SlurmError:
        had_jobs, outcome = submitted, f"to take back the others: hpcpkg slurm cancel {run.id}"
    if not had_jobs and not submitted:
        remove_record(run.folder)
    return outcome


@contextmanager
def _signals_blocked(*signals: int) -> Iterator[None]:
    before: Iterable[int] = signal.pthread_sigmask(signal.SIG_BLOCK, signals)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
