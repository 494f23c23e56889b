"""The record of each submission, in ``.hpcpkg/slurm/RUN/`` of the store, which all nodes see.

``run.json`` and ``work.json`` are written once, before the first job is submitted. Each job N has
``N.id``, its journal ``N.events``, its own output ``N.out`` and, once someone has seen it end,
``N.end``. No file has two writers that could disagree, so there is no lock.
"""

from __future__ import annotations

import json
import os
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from hpcpkg.base.files import write_atomically
from hpcpkg.base.locations import METADATA_DIR
from hpcpkg.base.records import read_record
from hpcpkg.model.graph import Graph
from hpcpkg.model.node import Node
from hpcpkg.slurm.client import Slurm, SlurmError, Status
from hpcpkg.slurm.journal import ENDED, Journal
from hpcpkg.store import Store
from hpcpkg.store.coordination import Holder

RUN_FORMAT = 1  # of the whole folder


class Job(NamedTuple):
    """One batch job of a run."""

    folder: Path
    number: int
    name: str  # unique, so the job is found even if its submitter died before noting the id
    hashes: tuple[str, ...]  # of the nodes that it builds

    def file(self, suffix: str) -> Path:
        """One of its files: ``id``, ``events``, ``out`` or ``end``."""
        return self.folder / f"{self.number}.{suffix}"

    def text(self, suffix: str) -> str:
        """The content of one of its files; empty if there is none."""
        try:
            return self.file(suffix).read_text(errors="replace").strip()
        except FileNotFoundError:
            return ""

    def journal(self) -> Journal:
        """Its journal, from the start."""
        return Journal(self.file("events"))

    def last_sign_of_life(self) -> float:
        """When it last wrote, or Slurm did on stopping it."""
        files = (self.file("events"), self.file("out"))
        return max((path.stat().st_mtime for path in files if path.exists()), default=0.0)

    def is_known_to_be_over(self) -> bool:
        """Whether its files alone show that it has ended."""
        return bool(self.text("end")) or ENDED in (r.kind for r in self.journal().read()[-1:])


class Run(NamedTuple):
    """One submission of jobs. Every user of the store can read this record."""

    folder: Path
    owner: int
    cluster: str
    created: float
    title: str
    roots: tuple[str, ...]
    pinned: frozenset[str]
    jobs: tuple[Job, ...]  # each after those that it waits for

    @property
    def id(self) -> str:
        """The run's name on the command line."""
        return self.folder.name

    @classmethod
    def draft(
        cls, store: Store, cluster: str, graph: Graph, batches: Sequence[Sequence[Node]]
    ) -> Run:
        """A new run, not yet saved, with a job for each of ``batches``."""
        folder = runs_folder(store) / os.urandom(4).hex()
        jobs = []
        for number, nodes in enumerate(batches, 1):
            # squeue shows the first few characters.
            what = nodes[-1].name[:64] + (f"+{len(nodes) - 1}" if nodes[1:] else "")
            name = f"{what}.hpcpkg-{folder.name}-{number}"
            jobs.append(Job(folder, number, name, tuple(node.hash for node in nodes)))
        title = " ".join(f"{node.name}@{node.version}" for node in graph.root_nodes)
        pinned = frozenset(graph.nodes)
        return cls(folder, os.getuid(), cluster, time.time(), title, graph.roots, pinned, (*jobs,))

    def save(self) -> None:
        """Write the record. The run exists from then on."""
        jobs = [{"name": job.name, "hashes": job.hashes} for job in self.jobs]
        fields = {name: getattr(self, name) for name in ("cluster", "created", "title", "roots")}
        data = {"format": RUN_FORMAT, **fields, "pinned": sorted(self.pinned), "jobs": jobs}
        # NFS would remember for a while that a file was missing.
        for job in self.jobs:
            job.file("events").touch()
        write_atomically(self.folder / "run.json", json.dumps(data), durable=True)

    @classmethod
    def read(cls, folder: Path) -> Run:
        """The run in ``folder``."""
        with read_run_file(folder / "run.json") as data:
            jobs = tuple(
                Job(folder, number, job["name"], tuple(job["hashes"]))
                for number, job in enumerate(data["jobs"], 1)
            )
            facts = (folder.stat().st_uid, data["cluster"], float(data["created"]), data["title"])
            return cls(folder, *facts, tuple(data["roots"]), frozenset(data["pinned"]), jobs)


def runs_folder(store: Store) -> Path:
    """Where the runs of ``store`` are."""
    return store.root / METADATA_DIR / "slurm"


def read_runs(store: Store, owner: int | None = None) -> list[Run]:
    """The runs of ``owner``, or of everyone, oldest first."""
    runs = []
    for path in runs_folder(store).glob("*/run.json"):
        try:
            if owner in (None, path.parent.stat().st_uid):
                runs.append(Run.read(path.parent))
        except FileNotFoundError:
            continue  # its owner is removing it
    return sorted(runs, key=lambda run: run.created)


def read_run_file(path: Path) -> AbstractContextManager[Any]:
    """Open one of a run's JSON records, as ``read_record`` does."""
    hint = f"cancel the jobs with {path.parent.name} in their names, and delete its folder"
    return read_record(path, RUN_FORMAT, hint=hint)


def holders_among_runs(store: Store, environ: Mapping[str, str]) -> list[Holder]:
    """Every user's unfinished runs, whose packages gc keeps: pins end with their process.

    Slurm is asked only about the runs whose files do not show that they are over.
    """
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
