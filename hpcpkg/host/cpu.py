"""Finds the targets whose code this node's CPU cannot run."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path

from hpcpkg.base.disk_cache import CacheEntry
from hpcpkg.base.records import texts

_CACHE_FORMAT = 1
_CPU_KEYS = ("vendor_id", "model", "flags", "cpu", "CPU implementer", "CPU part", "Features", "isa")


def cpu_identity() -> list[str]:
    """The architecture and the lines of /proc/cpuinfo that identify this kind of CPU."""
    lines = []
    with suppress(OSError), open("/proc/cpuinfo", errors="replace") as file:
        lines = file.read(8192).partition("\n\n")[0].splitlines()
    return [
        os.uname().machine,
        *(each for each in lines if each.partition(":")[0].strip() in _CPU_KEYS),
    ]


def unrunnable_targets(cache_dir: Path) -> tuple[str, list[str]]:
    """This CPU's own target, and the targets that use instructions which it lacks."""
    cached = CacheEntry(cache_dir / "hosts", ["unrunnable", _CACHE_FORMAT, cpu_identity()])
    if known := cached.get(lambda value: (str(value[0]), texts(value[1]))):
        return known[0], known[1]

    import archspec.cpu

    host = archspec.cpu.host()
    # A Zen 3 runs code for Haswell, though that is not among its ancestors.
    features = {*host.features, *" ".join(cpu_identity()).split()}
    lacking = [
        name
        for name, target in archspec.cpu.TARGETS.items()
        if not target <= host
        if target.family != host.family or not target.features or not target.features <= features
    ]
    cached.put([host.name, lacking])
    return host.name, lacking
