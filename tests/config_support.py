"""Helpers for the tests of configuration and of the host."""

import os
import shlex

from support import require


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
    if variable == "LMOD_CMD":
        return require(os.environ.get("LMOD_CMD") or "/usr/share/lmod/lmod/libexec/lmod")
    return require(os.environ.get("HPCPKG_TEST_MODULECMD") or "modulecmd")
