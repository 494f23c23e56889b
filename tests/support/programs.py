"""Helpers for the tests of configuration and of the host."""

import os
import shlex

from hpcpkg.host.site_modules import _evaluate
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


class Modules:
    """Module files of the test's own, under a real module system."""

    def __init__(self, folder, variable):
        self.folder, self.command = folder, module_command(variable)
        self.environ = {
            variable: self.command,
            "HOME": str(folder),
            "PATH": "/usr/bin:/bin",
            "MODULEPATH": str(folder / "modules"),
        }

    def write(self, name, *lines):
        path = self.folder / "modules" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("\n".join(["#%Module", *lines, ""]))

    def after_loading(self, *names):
        return _evaluate(self.command, ["load", *names], self.environ)[0]
