"""How busy an install keeps the cores, on a wide graph of small real packages.

    python benchmarks/busy_cores.py [SPEC ...]

The sources are fetched first, into a fresh root. The busy share is the CPU time of `hpcpkg install`
and all its processes, over its wall time times the cores. It needs a machine that is otherwise
idle; `taskset` gives it a part of a large one. It exits with 1 if the aim is missed.
"""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path

from hpcpkg.api import InstallOptions, Workspace, concretize, parse_specs
from hpcpkg.fetch import MissingSources
from hpcpkg.fetch.retriever import Retriever
from hpcpkg.install.installer import plan_install
from measuring import HPCPKG, measure

SPECS = ["bzip2", "fmt", "hwloc", "libevent", "libffi", "libpng", "xz", "zlib"]
AIM = 0.9


def fetch(workspace, specs):
    graph = concretize(workspace, parse_specs(" ".join(specs)))
    steps = plan_install(workspace, graph, InstallOptions()).steps
    artifacts = [artifact for step in steps for artifact in step.sources.artifacts]
    if missing := Retriever(workspace.sources).fetch_all(artifacts)[1]:
        raise MissingSources(missing)


def idle_seconds(cores):
    """How long ``cores`` have had nothing to run, by the kernel's count."""
    rows = {
        name: ticks for name, *ticks in map(str.split, Path("/proc/stat").read_text().splitlines())
    }
    idle_and_iowait = (int(ticks) for core in cores for ticks in rows[f"cpu{core}"][3:5])
    return sum(idle_and_iowait) / os.sysconf("SC_CLK_TCK")


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("specs", nargs="*", default=SPECS)
    specs, cores = parser.parse_args().specs, os.sched_getaffinity(0)

    with tempfile.TemporaryDirectory() as root:
        workspace = Workspace(Path(root))
        fetch(workspace, specs)
        stage = f"config:build_stage:{root}/stage"
        start, idle = time.time(), idle_seconds(cores)
        usage = measure([*HPCPKG, "-c", stage, "install", f"-j{len(cores)}", *specs], root)
        wall, idle = time.time() - start, idle_seconds(cores) - idle
        built = [receipt for receipt in workspace.store.all() if not receipt.node.external]

    for receipt in sorted(built, key=lambda each: each.installed_at):
        print(f"{receipt.node.label:<20} done after {receipt.installed_at - start:6.1f} s")
    busy, idle = (seconds / (wall * len(cores)) for seconds in (usage.seconds, idle))
    print(f"{len(built)} packages, {usage.seconds:.1f} s of CPU, {wall:.1f} s, {len(cores)} cores")
    print(
        f"busy {busy:.1%} (at least {AIM:.0%}), idle {idle:.1%}, other work {1 - busy - idle:.1%}"
    )
    return int(busy < AIM)


if __name__ == "__main__":
    sys.exit(main())
