"""Compares hpcpkg's unpacking with tar's, in CPU seconds: python benchmarks/unpack.py ARCHIVE..."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from hpcpkg.fetch.unpacking import unpack
from hpcpkg.model.source import Fetched, Source


def cpu_seconds():
    return sum(os.times()[:4])


def with_hpcpkg(archive, folder):
    unpack(Fetched(Source("url", "", "", filename=archive.name), str(archive)), folder / "tree")


def with_tar(archive, folder):
    subprocess.run(["tar", "-xf", archive, "-C", folder], check=True)


def measure(method, archive):
    with tempfile.TemporaryDirectory() as folder:
        start = cpu_seconds()
        method(archive, Path(folder))
        return cpu_seconds() - start


if __name__ == "__main__":
    for archive in map(Path, sys.argv[1:]):
        ours, theirs = measure(with_hpcpkg, archive), measure(with_tar, archive)
        print(f"{archive.name}: hpcpkg {ours:.1f} s, tar {theirs:.1f} s")
