"""Helpers for the tests of configuration and of the host."""

import shlex
from pathlib import Path

from hpcpkg.base.report import Reporter
from support import require


class Warnings(Reporter):
    def __init__(self):
        self.messages = []

    def warn(self, message):
        self.messages.append(message)


def script(path, body):
    """Write a shell script."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


def stand_in(path, output):
    """A stand-in for a command, which only prints ``output``."""
    return script(path, f"printf '%s\\n' {shlex.quote(output)}")


def stand_in_gcc(prefix, version, names=("gcc", "g++", "gfortran")):
    """A stand-in for a GCC that tells its version and compiles nothing."""
    for name in names:
        answer = f'[ "$1" = --version ] && echo "Free Software Foundation" || echo {version}'
        script(prefix / "bin" / name, answer)
    return prefix / "bin"


def module_command(variable):
    """The real Lmod for LMOD_CMD, and the real Environment Modules for MODULES_CMD."""
    import os

    known = {
        "LMOD_CMD": ["/usr/share/lmod/lmod/libexec/lmod"],
        "MODULES_CMD": ["/usr/share/Modules/libexec/modulecmd.tcl"],
    }
    for candidate in filter(None, [os.environ.get(variable), *known[variable]]):
        if Path(candidate).exists():
            return candidate
    return require("lmod" if variable == "LMOD_CMD" else "modulecmd.tcl")
