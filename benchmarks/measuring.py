"""Measures a whole process, with all the children that it waited for."""

import os
import statistics
import subprocess
import sys
import tempfile
from typing import NamedTuple

HPCPKG = [sys.executable, "-m", "hpcpkg"]
SPEC = [*HPCPKG, "-c", "config:solve_cache:false", "spec"]  # solves each time
PYTHON_START = [sys.executable, "-c", "pass"]


class Usage(NamedTuple):
    seconds: float  # of CPU
    mebibytes: float  # at the peak
    output: str


def measure(command, root=None, status=0, env=None):
    """Run ``command`` with ``root`` as HPCPKG_ROOT. It must exit with ``status``."""
    environ = {**os.environ, **({"HPCPKG_ROOT": str(root)} if root else {}), **(env or {})}
    environ.pop("PYTHONDONTWRITEBYTECODE", None)
    with tempfile.TemporaryFile("w+") as file:
        process = subprocess.Popen(command, env=environ, stdout=file, stderr=file)
        _, ending, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(ending)
        file.seek(0)
        output = file.read()
    if status not in (None, process.returncode):
        sys.exit(f"{command} exited with {process.returncode}:\n{output}")
    return Usage(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, output)


class Row(NamedTuple):
    """A measured figure, and the most that it may be."""

    what: str
    figure: float
    limit: float
    unit: str  # such as "U" or "times"
    remark: str = ""

    def __str__(self):
        missed = "" if self.figure <= self.limit else "MISSED"
        figures = f"{self.figure:7.1f} {self.unit:<6} (at most {self.limit:g})"
        return f"{self.what:<52}{figures:<32}{missed:<7}{self.remark}".rstrip()


def python_start():
    """The CPU seconds of ``python -c pass``: the median of 41 runs."""
    return statistics.median(measure(PYTHON_START).seconds for _ in range(41))
