"""How many compilers this process may run at once."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator
from pathlib import Path

from hpcpkg.host.commands import read_start

MEMORY_PER_JOB = 1 << 30


def default_jobs(system_root: Path = Path("/")) -> int:
    """The least of the CPUs allowed, the cgroup's CPU quota and one job for each GiB of memory."""
    has_affinity = hasattr(os, "sched_getaffinity")
    limits = [len(os.sched_getaffinity(0)) if has_affinity else os.cpu_count() or 1]
    memory = [_number(read_start(system_root / "proc/meminfo").removeprefix("MemTotal:")) * 1024]
    for folder in _cgroup_folders(system_root):
        quota, _, period = read_start(folder / "cpu.max").partition(" ")
        quota = quota or read_start(folder / "cpu.cfs_quota_us")
        period = period or read_start(folder / "cpu.cfs_period_us")
        if _number(quota) and _number(period):
            limits.append(math.ceil(_number(quota) / _number(period)))
        names = ("memory.max", "memory.high", "memory.limit_in_bytes")
        memory += [_number(read_start(folder / name)) for name in names]
    limits += [round(size / MEMORY_PER_JOB) for size in memory if size]
    return max(1, min(limits))


def _number(text: str) -> int:
    """The number that ``text`` begins with; 0 for unlimited: ``max``, ``-1`` or nothing."""
    word = "".join(text.split()[:1])
    return int(word) if word.isdecimal() else 0


def _cgroup_folders(system_root: Path) -> Iterator[Path]:
    """This process's cgroups and all above them: Slurm limits the job, not the task."""
    for line in read_start(system_root / "proc/self/cgroup").splitlines():
        controllers, _, group = line.partition(":")[2].partition(":")
        if controllers and not {"cpu", "memory"}.intersection(controllers.split(",")):
            continue
        # In a container the group's own folder may be the mount point; the parents reach it.
        relative = Path(group.lstrip("/"))
        for part in (relative, *relative.parents):
            yield system_root / "sys/fs/cgroup" / controllers / part
