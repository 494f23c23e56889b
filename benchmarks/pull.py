"""Compares a pull from a binary cache in a folder with the build of the same packages.

    python benchmarks/pull.py [--root ROOT] [SPEC ...]

The specs are openmpi and protobuf unless given. Without --root they are built first, in a fresh
root. With it, they must be installed there, and the build's time is read off the build logs.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from hpcpkg.workspace import Workspace
from measuring import HPCPKG, measure

RUNS = 3
GOAL = 20


def timed(root, *arguments):
    """The wall-clock seconds of a command, and what else it used."""
    start = time.perf_counter()
    usage = measure([*HPCPKG, *map(str, arguments)], root)
    return time.perf_counter() - start, usage


def logged_seconds(root, nodes):
    """How long at least one of ``nodes`` was building: from its log's birth to its receipt."""
    spans = []
    for receipt in map(Workspace(root).store.receipt, nodes):
        born = float(subprocess.check_output(["stat", "-c", "%W", receipt.log]))
        attempts = Path(receipt.log).read_text(errors="replace").count("==> building ")
        if not born or attempts != 1:
            sys.exit(f"the log of {receipt.node.label} does not tell how long one build takes")
        spans.append((born, receipt.installed_at))
    total = reached = 0.0
    for start, end in sorted(spans):
        total += max(0.0, end - max(start, reached))
        reached = max(reached, end)
    return total


def pull_into(root, folder, specs):
    """Pull into a fresh root, in which only the host's tools have been found."""
    timed(root, "spec", *specs)
    timed(root, "mirror", "add", "cache", folder / "cache")
    timed(root, "key", "trust", folder / "key.pub")
    return timed(root, "install", "--cache-only", *specs)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--root", type=Path, help="a root that has built the specs")
    parser.add_argument("specs", nargs="*", default=["openmpi", "protobuf"])
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        first = args.root or folder / "first"
        if not args.root:
            timed(first, "spec", *args.specs)
            build, _ = timed(first, "install", *args.specs)
        key = folder / "key"
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
        push = timed(first, "buildcache", "push", "--key", key, folder / "cache", *args.specs)
        roots = [folder / f"a-root-of-another-length-{run}" for run in range(RUNS)]
        pulls = [pull_into(root, folder, args.specs) for root in roots]
        nodes = [each.node for each in Workspace(roots[0]).store.all() if not each.node.external]
        if args.root:
            build = logged_seconds(first, nodes)
        size = sum(path.stat().st_size for path in folder.glob("cache/*/archives/*"))

    pull = statistics.median_low(pulls)
    print(f"{', '.join(node.name for node in nodes)}: {size / 1e6:.1f} MB of archives")
    print(f"{os.cpu_count()} CPUs, load {os.getloadavg()[0]:.1f}")
    print(f"build {build:8.1f} s")
    for label, (seconds, usage) in (("push", push), ("pull", pull)):
        print(
            f"{label:5} {seconds:8.1f} s  {usage.seconds:.1f} s of CPU  {usage.mebibytes:.0f} MiB"
        )
    print(f"the pull is {build / pull[0]:.0f} times as fast as the build; the goal is {GOAL}")
    return build / pull[0] < GOAL


if __name__ == "__main__":
    sys.exit(main())
