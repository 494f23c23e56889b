"""Decides which steps share a job, and how the jobs wait for each other."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping, Sequence
from graphlib import TopologicalSorter

from hpcpkg.model.source import Artifact, Fetched
from hpcpkg.schedule.plan import Plan, Step

_TINY_BYTES = 2**20


def is_tiny(step: Step, fetched: Mapping[Artifact, Fetched]) -> bool:
    """Whether there is so little to compile that the wait in the queue would be most of the time.

    A file that is not unpacked, such as a wheel, is not compiled and does not count.
    """
    sources = (fetched[each] for each in step.sources.artifacts if each in fetched)
    paths = [each.path for each in sources if each.source.expand]
    return all(map(os.path.isfile, paths)) and sum(map(os.path.getsize, paths)) < _TINY_BYTES


def make_batches(steps: Sequence[Step], tiny: Collection[str], size: int) -> list[list[Step]]:
    """The steps of each job, every job after those that it waits for.

    Up to ``size`` tiny steps share a job if they wait for the very same larger builds. So none is
    held up by a large build that it does not need, and no two jobs wait for each other.
    """
    batches: list[list[Step]] = []
    number_of: dict[str, int] = {}
    large_below: dict[str, frozenset[str]] = {}
    filling: dict[frozenset[str], int] = {}
    for step in steps:
        key = step.node.hash
        below = step.after.difference(tiny).union(*(large_below.get(h, ()) for h in step.after))
        number = filling.get(below) if key in tiny else None
        if number is None or len(batches[number]) >= size:
            number = len(batches)
            batches.append([])
        if key in tiny:
            filling[below] = number
        batches[number].append(step)
        number_of[key], large_below[key] = number, below
    waits = {
        number: sorted({number_of.get(h, number) for s in batch for h in s.after} - {number})
        for number, batch in enumerate(batches)
    }
    return [batches[number] for number in TopologicalSorter(waits).static_order()]


def dependency_kind(plan: Plan, earlier: Collection[str], later: Collection[str]) -> str:
    """sbatch's dependency type for the job of the steps ``later`` on that of ``earlier``.

    Slurm drops a job whose ``afterok`` has failed, which is right only if no step could run.
    Otherwise the job starts in any case, and checks the receipts.
    """
    would_be_skipped = {step.node.hash for step in plan.dependents_of(earlier)}
    return "afterok" if len(earlier) == 1 and would_be_skipped.issuperset(later) else "afterany"
