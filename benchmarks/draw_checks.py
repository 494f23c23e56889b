"""Runs what one prefix holds, in an environment that has it loaded, and prints the result as JSON.

It starts the programs, loads the shared libraries, and imports the Python, Perl and R modules.
It needs only the standard library, so that it can check the peer's prefixes too.
"""

import json
import os
import re
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

MOST = 12  # of each kind, spread over the sorted names
PROGRAM_SECONDS, IMPORT_SECONDS = 10, 300
# A program may refuse its arguments. It may not lack a library, a module or its interpreter.
BROKEN = re.compile(
    r"error while loading shared libraries|symbol lookup error|version `\S+' not found"
    r"|bad interpreter|^(/usr/bin/)?env: .*No such file|^(ModuleNotFound|Import|Syntax)Error"
    r"|^Can't (locate \S+ in @INC|load ')|DistributionNotFound|PackageNotFoundError",
    re.MULTILINE,
)
CRASHES = {-signal.SIGSEGV, -signal.SIGILL, -signal.SIGBUS}
NOT_MODULES = {"test", "tests", "testing", "doc", "docs", "example", "examples", "benchmarks"}
NOT_MODULES |= {"setup", "conftest", "scripts", "build"}
LOAD = """
import ctypes, os, sys
libc = ctypes.CDLL(None)
libc.dlopen.restype, libc.dlerror.restype = ctypes.c_void_p, ctypes.c_char_p
if not libc.dlopen(os.fsencode(sys.argv[1]), os.RTLD_LAZY):
    sys.exit(libc.dlerror().decode())
"""


def run(command, seconds):
    """The exit status, None after ``seconds``, and the end of the output."""
    with tempfile.TemporaryFile() as log, tempfile.TemporaryDirectory() as folder:
        try:
            status = subprocess.run(
                command,
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                timeout=seconds,
            ).returncode
        except subprocess.TimeoutExpired:
            status = None
        except OSError as error:
            return 127, f"bad interpreter: {error}"
        log.seek(max(0, log.tell() - 4000))
        return status, log.read().decode(errors="replace")


def start(program):
    """Why ``program`` does not start; empty if it does with one of the usual arguments."""
    for arguments in (["--version"], ["--help"], []):
        status, output = run([program, *arguments], PROGRAM_SECONDS)
        found = BROKEN.search(output) if status else None
        if not found and status not in CRASHES:
            return ""
    if found:
        return output[output.rfind("\n", 0, found.start()) + 1 :].splitlines()[0]
    return f"killed by {signal.Signals(-status).name}"


def succeed(*command):
    """Why ``command`` fails; empty if it does not."""
    status, output = run(command, IMPORT_SECONDS)
    lines = output.strip().splitlines()
    cause = next((line for line in lines if BROKEN.search(line)), lines[-1] if lines else "")
    return "" if status == 0 else cause or f"exit status {status}"


def starts_with(path, *magic):
    if not path.is_file():
        return False
    with open(path, "rb") as file:
        return file.read(8).startswith(magic)


def programs(prefix):
    found = [*prefix.glob("bin/*"), *prefix.glob("sbin/*")]
    return [p for p in found if os.access(p, os.X_OK) and starts_with(p, b"\x7fELF", b"#!")]


def libraries(prefix):
    found = [*prefix.glob("lib*/lib*.so*"), *prefix.glob("lib/*-linux-gnu/lib*.so*")]
    return {path.resolve() for path in found if starts_with(path, b"\x7fELF")}


def python_modules(prefix):
    """The top-level modules; of a namespace package, the first packages below it."""

    def modules_in(folder, parents):
        for path in folder.iterdir():
            name = path.name.partition(".")[0]
            if not name.isidentifier() or name in NOT_MODULES or name.startswith("__"):
                continue
            if path.suffix in (".py", ".so") or any(path.glob("__init__.*")):
                yield ".".join([*parents, name])
            elif path.is_dir() and path.name == name and len(parents) < 2:
                yield from modules_in(path, [*parents, name])

    folders = prefix.glob("lib*/python*/*-packages")
    names = {name for folder in folders for name in modules_in(folder, [])}
    return {name for name in names if not name.startswith("_")} or names


def perl_modules(prefix):
    """The modules with the shortest names, since the others may be optional back ends."""
    names = set()
    for path in (path for folder in prefix.glob("lib*/perl*") for path in folder.rglob("*.pm")):
        declared = re.findall(r"(?m)^\s*package\s+([\w:]+)", path.read_text(errors="replace"))
        names |= {name for name in declared if str(path).endswith(f"/{name.replace('::', '/')}.pm")}
    least = min((name.count("::") for name in names), default=0)
    return {name for name in names if name.count("::") == least}


def r_packages(prefix):
    return [path.parent.name for path in prefix.glob("rlib/R/library/*/DESCRIPTION")]


def some(found):
    ordered = sorted(map(str, found))
    return ordered[:: max(1, -(-len(ordered) // MOST))]


def check(prefix):
    """How many things of each kind were run, why any failed, and whether there is machine code."""
    kinds = {
        "programs": (programs, start),
        "libraries": (libraries, lambda path: succeed(sys.executable, "-I", "-c", LOAD, path)),
        "Python modules": (python_modules, lambda name: succeed("python3", "-c", f"import {name}")),
        "Perl modules": (perl_modules, lambda name: succeed("perl", "-e", f"require {name}")),
        "R packages": (r_packages, lambda name: succeed("Rscript", "-e", f"library({name})")),
    }
    ran, faults = {}, []
    for kind, (find, attempt) in kinds.items():
        for each in some(find(prefix)):
            ran[kind] = ran.get(kind, 0) + 1
            if fault := attempt(each):
                faults.append(f"{os.path.basename(each)}: {fault}")
    files = [path for path in prefix.rglob("*") if path.relative_to(prefix).parts[0][0] != "."]
    if not files:
        faults.append("the prefix is empty")
    has_machine_code = any(starts_with(path, b"\x7fELF", b"!<arch>") for path in files)
    return {"ran": ran, "faults": faults, "has_machine_code": has_machine_code}


if __name__ == "__main__":
    print(json.dumps(check(Path(sys.argv[1]))))
