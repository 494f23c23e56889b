"""Measures a whole process, with all the children that it waited for."""

import os
import subprocess
import sys
import tempfile
from typing import NamedTuple

HPCPKG = [sys.executable, "-m", "hpcpkg"]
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
