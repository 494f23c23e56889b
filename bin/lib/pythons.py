"""Queries the machine's Pythons, and sorts them in order of preference."""

from __future__ import annotations

import json
import os
import subprocess
from collections.abc import Iterable, Mapping
from typing import NamedTuple

# For a virtual environment this reports the base interpreter, which outlives it.
_DESCRIBE = """
import json, os, sys, venv
path = os.path.realpath(sys.executable)
if sys.prefix != sys.base_prefix and path.startswith(os.path.realpath(sys.prefix) + "/"):
    path = os.path.realpath("%s/bin/python%d.%d" % (sys.base_prefix, *sys.version_info[:2]))
usual = sys.implementation.name == "cpython" and not sys.abiflags
print(json.dumps([path, sys.version_info[:3], usual]))
"""


class Python(NamedTuple):
    """An interpreter that is recent enough for hpcpkg."""

    path: str
    version: tuple[int, ...]
    is_standard: bool  # CPython, and neither a free-threaded nor a debug build
    is_self_contained: bool  # starts without LD_LIBRARY_PATH

    def __str__(self) -> str:
        return f"Python {'.'.join(map(str, self.version))} ({self.path})"


def usable_pythons(programs: Iterable[str]) -> list[Python]:
    """Those of ``programs`` that work and are 3.9 or later: standard builds first, newest first."""
    found = {python.path: python for python in map(_describe, dict.fromkeys(programs)) if python}
    return sorted(
        found.values(),
        key=lambda python: (python.is_standard, python.is_self_contained, python.version),
        reverse=True,
    )


def _describe(program: str) -> Python | None:
    described = _query(program, os.environ)
    if described is None or described[1] < (3, 9):
        return None
    # Without its module's folders, a Python may load the system's library, of another release.
    bare = {name: value for name, value in os.environ.items() if name != "LD_LIBRARY_PATH"}
    return Python(*described, _query(described[0], bare) == described)


def _query(program: str, environ: Mapping[str, str]) -> tuple[str, tuple[int, ...], bool] | None:
    try:
        command = [program, "-I", "-c", _DESCRIBE]
        answer = subprocess.run(command, env=environ, capture_output=True, timeout=120).stdout
        path, version, is_standard = json.loads(answer.splitlines()[-1])
    except (OSError, subprocess.TimeoutExpired, ValueError, IndexError, TypeError):
        return None
    return path, tuple(version), is_standard
