"""Asks Slurm which GPUs the cluster's partitions have, for use on a login node that has none."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from hpcpkg.base.disk_cache import CacheEntry
from hpcpkg.base.programs import run_briefly
from hpcpkg.host.commands import find_command
from hpcpkg.host.gpu_models import cuda_arch_of, names_another_maker

_TIME_LIMIT = 5.0  # seconds
_ANSWER_LIFETIME, _FAILURE_LIFETIME = 24 * 3600, 600  # seconds


class PartitionGpus(NamedTuple):
    """One kind of GPU in one partition."""

    partition: str
    model: str = ""  # as Slurm names it; empty if the site gave it no type
    cuda_arch: str = ""  # empty if neither the model nor the nodes' features identify it


def cluster_gpus(cache_dir: Path, environ: Mapping[str, str]) -> list[PartitionGpus]:
    """The GPUs that ``sinfo`` lists and that may be NVIDIA's. The answer is cached for a day."""
    sinfo = find_command("sinfo", environ)
    if sinfo is None:
        return []
    key = [str(sinfo), os.uname().nodename, environ.get("SLURM_CONF")]
    cached = CacheEntry(cache_dir / "hosts", key)
    listing = cached.get(lambda stored: stored["listing"] if time.time() < stored["end"] else None)
    if listing is None:
        plain = {name: value for name, value in environ.items() if not name.startswith("SINFO_")}
        outcome = run_briefly([str(sinfo), "--noheader", "--format=%R %G %f"], plain, _TIME_LIMIT)
        listing = outcome.stdout if outcome.status == 0 else ""
        lifetime = _ANSWER_LIFETIME if listing else _FAILURE_LIFETIME
        cached.put({"listing": listing, "end": time.time() + lifetime})
    return parse_sinfo(listing)


def parse_sinfo(listing: str) -> list[PartitionGpus]:
    """Parse lines that each have a partition, its generic resources and its features."""
    found = []
    for partition, resources, features in re.findall(r"(?m)^(\S+) (\S+) (\S+) *$", listing):
        for model in re.findall(r"(?:^|,)gpu(?::([^:,(]*[^:,(\d][^:,(]*))?:\d", resources):
            if not names_another_maker(model or features):
                cuda_arch = cuda_arch_of(model) or cuda_arch_of(features)
                found.append(PartitionGpus(partition, model, cuda_arch))
    return list(dict.fromkeys(found))
