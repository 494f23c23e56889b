"""Shell scripts and small binaries that stand in for the host's programs."""

import shlex
import subprocess
import textwrap

from support.requirements import require


def write_script(path, body):
    """Write an executable shell script."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{textwrap.dedent(body)}\n")
    path.chmod(0o755)
    return path


def stand_in(path, output):
    """A stand-in for a command, which only prints ``output``."""
    return write_script(path, f"printf '%s\\n' {shlex.quote(output)}")


def stand_in_gcc(prefix, version, names=("gcc", "g++", "gfortran")):
    """A stand-in for a GCC that prints its version and compiles nothing."""
    for name in names:
        answer = f'[ "$1" = --version ] && echo "Free Software Foundation" || echo {version}'
        write_script(prefix / "bin" / name, answer)
    return prefix / "bin"


def compile_c(code, output, *flags):
    output.parent.mkdir(parents=True, exist_ok=True)
    command = [require("gcc"), "-fPIC", "-x", "c", "-", "-x", "none", "-o", output, *flags]
    subprocess.run(command, input=code, text=True, check=True)
    return output
