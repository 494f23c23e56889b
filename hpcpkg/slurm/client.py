"""Runs Slurm's commands: sbatch, squeue, scancel, sinfo and scontrol."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.programs import run_program

_TIME_LIMIT = 300.0  # seconds; sbatch itself retries for minutes while the controller is busy
# Defaults in the user's shell that would hide jobs, ask questions, or change what a job is.
_REMOVED_VARIABLES = (
    *("SQUEUE_", "SCANCEL_", "SINFO_"),
    *("SBATCH_WAIT", "SBATCH_ARRAY_INX", "SBATCH_ERROR", "SBATCH_CLUSTERS"),
)
# Every other state, such as COMPLETING or REQUEUED, may still have processes or get them.
ENDINGS = {
    "BOOT_FAIL": "could not boot its node",
    "CANCELLED": "was cancelled",
    "COMPLETED": "ended without a result",
    "DEADLINE": "missed its deadline",
    "FAILED": "failed",
    "NODE_FAIL": "lost its node",
    "OUT_OF_MEMORY": "ran out of memory",
    "PREEMPTED": "was preempted",
    "TIMEOUT": "reached its time limit",
}


class SlurmError(HpcpkgError):
    """A Slurm command is missing, or has failed."""


class Status(NamedTuple):
    """A job's status, as squeue reports it."""

    id: str
    state: str
    reason: str = ""  # why it is pending

    @property
    def is_live(self) -> bool:
        """Whether the job is running, or may yet."""
        return self.state not in ENDINGS


class Slurm:
    """The cluster that the commands on PATH talk to. Jobs inherit ``environ``."""

    def __init__(self, environ: Mapping[str, str]) -> None:
        self._environ = {k: v for k, v in environ.items() if not k.startswith(_REMOVED_VARIABLES)}
        # Every command follows this one, and so they agree as long as it names one cluster.
        if not re.fullmatch(r"(?!all$)[\w.-]+", environ.get("SLURM_CLUSTERS", "")):
            self._environ.pop("SLURM_CLUSTERS", None)

    @property
    def cluster(self) -> str:
        """The cluster's name. Several clusters may share a store."""
        return self._settings.get("ClusterName", "")

    def shows_jobs_of(self, user: int) -> bool:
        """Whether this user may see all the jobs of ``user``."""
        return os.getuid() in (0, user) or "jobs" not in self._settings.get("PrivateData", "")

    def submit(self, arguments: Sequence[str], script: str) -> str:
        """Submit a batch script, and return the job's id."""
        printed = self._call("sbatch", *arguments, "--parsable", given=script)
        # A site's wrapper may print notices around it.
        ids = re.findall(r"(?m)^(\d+)(?:;(\S+))?$", printed)
        if not ids:
            raise SlurmError("sbatch printed no job id", details=printed.splitlines())
        job, cluster = ids[-1]
        if cluster and cluster != self.cluster:
            self._call("scancel", "--quiet", f"--clusters={cluster}", job)
            raise SlurmError(
                f"the job went to the cluster {cluster}, where it cannot be watched: cancelled",
                hint=f"to build there, set SLURM_CLUSTERS={cluster}, and give sbatch no --clusters",
            )
        return str(job)

    def queue(self, user: int) -> dict[str, Status]:
        """The jobs of ``user``, by name. Slurm forgets a job some minutes after its end."""
        options = ["--noheader", "--all", "--states=all", "--format=%i|%T|%r|%j"]
        lines = self._call("squeue", *options, f"--user={user}").splitlines()
        rows = (line.split("|", 3) for line in lines if line.count("|") >= 3)
        return {name: Status(job, state, reason) for job, state, reason, name in rows}

    def cancel(self, ids: Collection[str]) -> None:
        """Cancel jobs. One that has ended meanwhile is ignored."""
        if ids:
            self._call("scancel", "--quiet", *ids)

    def smallest_node(self, partition: str) -> int:
        """The CPUs of the smallest node in ``partition``, or in any if that is empty."""
        where = [f"--partition={partition}"] if partition else []
        printed = self._call("sinfo", "--noheader", "--exact", "--format=%c", *where)
        return min(map(int, re.findall(r"(?m)^ *(\d+)", printed)), default=1)

    @cached_property
    def _settings(self) -> dict[str, str]:
        return dict(re.findall(r"(?m)^(\w+) *= (.*)$", self._call("scontrol", "show", "config")))

    def _call(self, program: str, *arguments: str, given: str = "") -> str:
        try:
            # In a session of its own, so that neither Ctrl-C nor a hang-up cuts a request short.
            status, stdout, stderr = run_program(
                [program, *arguments],
                self._environ,
                stdin=os.fsencode(given),
                time_limit=_TIME_LIMIT,
                new_session=True,
            )
        except FileNotFoundError:
            hint = "use a node from which jobs can be submitted, or load the site's Slurm module"
            raise SlurmError(f"Slurm's {program} is not on PATH", hint=hint) from None
        if status is None:
            raise SlurmError(f"{program} gave no answer in {_TIME_LIMIT:.0f} seconds")
        if status:
            details = (stderr or stdout).strip().splitlines()[-10:]
            raise SlurmError(f"{program} failed", details=details)
        return stdout
