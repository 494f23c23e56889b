"""Whether this node's CPU runs code that was built for a target."""

from __future__ import annotations

import json
import os
import zlib
from contextlib import suppress
from pathlib import Path

from hpcpkg.base.files import write_atomically

_CACHE_FORMAT = 1
_CPU_KEYS = ("vendor_id", "model", "flags", "cpu", "CPU implementer", "CPU part", "Features", "isa")


def cpu_identity() -> list[str]:
    """The lines that tell this kind of CPU from others."""
    lines = []
    with suppress(OSError), open("/proc/cpuinfo", errors="replace") as file:
        lines = file.read(8192).partition("\n\n")[0].splitlines()
    return [
        os.uname().machine,
        *(each for each in lines if each.partition(":")[0].strip() in _CPU_KEYS),
    ]


def unrunnable_targets(cache_dir: Path) -> tuple[str, list[str]]:
    """This CPU's own target, and those whose instructions it lacks."""
    key = [_CACHE_FORMAT, cpu_identity()]
    cached = cache_dir / "hosts" / f"cpu-{zlib.crc32(json.dumps(key).encode()):08x}.json"
    with suppress(OSError, ValueError, TypeError):
        stored_key, name, lacking = json.loads(cached.read_bytes())
        if stored_key == key:
            return name, lacking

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
    with suppress(OSError):
        write_atomically(cached, json.dumps([key, host.name, lacking]))
    return host.name, lacking
