"""Makes or renews this clone's virtual environment, and prints its path.

    python make_venv.py FOLDER EXTRAS PYTHON...

Each clone has a slot in FOLDER, with the links ``clone`` and ``current``. An environment is made
under a name of its own, and ``current`` points at it only when it is complete. A killed run
therefore harms nothing, and the lock only avoids duplicate work.
"""

from __future__ import annotations

import fcntl
import hashlib
import os
import secrets
import shutil
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

sys.path.insert(0, os.path.dirname(os.path.abspath(__file__)))

from pip_install import CommandFailed, create_venv, pip_install, run
from pythons import Python, usable_pythons
from venv_record import is_current, plugins_file, read_inputs, write_record

CLONE = Path(__file__).resolve().parent.parent.parent
_PREFIX = f"venv-{os.uname().nodename}+"
_ABANDONED_AFTER = 24 * 3600  # seconds
# A Python may have been built without ssl, and a wheel may not load on this machine.
_CHECK_IMPORTS = "import ssl, clingo, hpcpkg.cli.main"


class SetupError(Exception):
    """The arguments are a cause, a hint, and lines of evidence."""


def ensure_venv(platform: Path, extras: str, programs: Sequence[str]) -> Path:
    """The link to an up-to-date environment, which is created if necessary."""
    slot = platform / hashlib.sha256(os.fsencode(CLONE)).hexdigest()[:12]
    current = slot / "current"
    if _is_ready(current):
        return current
    slot.mkdir(parents=True, exist_ok=True)
    (slot / "bytecode").mkdir(0o770, exist_ok=True)  # for a clone that cannot be written
    with _lock(slot) as is_locked:
        if _is_ready(current):
            return current
        _remove_unused(slot, is_locked)
        venv = slot / (_PREFIX + secrets.token_hex(4))
        inputs = read_inputs(str(CLONE), str(platform))
        try:
            _install(venv, extras, usable_pythons(programs))
            _install_plugins(venv, Path(plugins_file(str(platform))))
            write_record(str(venv), inputs, os.environ.get("HPCPKG_PYTHON", ""))
        except BaseException:
            shutil.rmtree(venv, ignore_errors=True)
            raise
        _replace_link(slot / "clone", str(CLONE))
        _replace_link(current, venv.name)
    return current


def _is_ready(current: Path) -> bool:
    try:
        run(current / "bin/python", "-I", "-c", "import hpcpkg")
    except CommandFailed:
        return False
    return is_current(str(current), str(CLONE), str(current.parent.parent))


@contextmanager
def _lock(slot: Path) -> Iterator[bool]:
    """Wait for other runs, and yield whether the file system has locks at all."""
    with open(slot / "lock", "a") as file:
        is_locked = True
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            _report("waiting for another hpcpkg, which is setting itself up")
            fcntl.flock(file, fcntl.LOCK_EX)
        except OSError:
            is_locked = False
        yield is_locked


def _remove_unused(slot: Path, is_locked: bool) -> None:
    """Remove environments that were replaced earlier or left half made."""
    for venv in slot.glob("venv-*+*"):
        with suppress(OSError):
            # Some file systems lock on one node only, so another node's may still be in progress.
            is_ours = is_locked and venv.name.startswith(_PREFIX)
            is_old = time.time() - venv.stat().st_mtime > _ABANDONED_AFTER
            if (is_ours or is_old) and venv.resolve() != (slot / "current").resolve():
                shutil.rmtree(venv)


def _install(venv: Path, extras: str, pythons: Sequence[Python]) -> None:
    """Install the clone with the first Python that has wheels, or else the first that compiles."""
    project = f"{CLONE}[{extras}]" if extras else str(CLONE)
    failures: dict[Python, CommandFailed] = {}
    for choice in ("--only-binary=:all:", "--prefer-binary"):
        for python in pythons:
            how = ", compiling what has no wheel" if python in failures else ""
            _report(f"setting hpcpkg up in {venv.parent} with {python}{how}")
            shutil.rmtree(venv, ignore_errors=True)
            try:
                create_venv(venv, python, pythons)
                pip_install(venv, choice, "--editable", project)
                run(venv / "bin/python", "-I", "-c", _CHECK_IMPORTS)
            except CommandFailed as failure:
                failures[python] = failure
                _report(f"  failed: {_failure_summary(failure)}")
                if failure.index_is_unreachable:  # but a local folder may suit the next Python
                    os.environ.update(PIP_RETRIES="0", PIP_TIMEOUT="5", PIP_DEFAULT_TIMEOUT="5")
                continue
            if not python.is_self_contained:
                (venv / "needs-library-path").touch()
            return
        if any(failure.index_is_unreachable for failure in failures.values()):
            raise SetupError(
                "pip cannot reach its index, to install what hpcpkg needs",
                "run this once on a node that can, or set https_proxy or PIP_INDEX_URL; "
                "docs/reference/installing.md also covers machines with no network",
            )
    (venv.parent / "log").write_text(
        "".join(f"{p}:\n{f}\n\n" for p, f in failures.items()), "utf-8"
    )
    raise SetupError(
        "what hpcpkg needs cannot be installed for any Python here",
        f"{venv.parent / 'log'} has the whole output; HPCPKG_PYTHON can name another Python",
    )


def _install_plugins(venv: Path, listing: Path) -> None:
    if not listing.exists():
        return
    try:
        run(venv / "bin/python", "-I", "-m", "pip", "install", "-r", listing, cwd=listing.parent)
    except CommandFailed as failure:
        cause = f"the plugins in {listing} cannot be installed"
        raise SetupError(cause, "correct or remove that file", _failure_summary(failure)) from None


def _failure_summary(failure: CommandFailed) -> str:
    """The line of a program's output that best says why it failed."""
    lines = [line.strip() for line in str(failure).splitlines()]
    errors = [line[7:] for line in lines if line.lower().startswith("error: ")]
    return (errors or lines)[-1][:300]


def _replace_link(link: Path, target: str) -> None:
    fresh = link.with_name(f".{link.name}-{secrets.token_hex(4)}")
    fresh.symlink_to(target)
    fresh.replace(link)


def _report(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def main(folder: str, extras: str, *programs: str) -> int:
    """Print the environment's path or an error, and return the exit status."""
    os.umask(os.umask(0) | 0o002)
    hint = "HPCPKG_ROOT or HPCPKG_LAUNCHER_DIR chooses where hpcpkg sets itself up"
    try:
        if ":" in os.path.abspath(folder):
            raise SetupError(f"Python cannot run in {folder}, whose path has a colon", hint)
        venv = ensure_venv(Path(os.path.abspath(folder)), extras, programs)
    except KeyboardInterrupt:
        _report("interrupted")
        return 130
    except OSError as error:
        _report(f"error: {error.filename or folder}: {error.strerror}\nhint: {hint}")
        return 1
    except SetupError as error:
        cause, hint, *details = error.args
        _report("\n".join([f"error: {cause}", *(f"  {line}" for line in details), f"hint: {hint}"]))
        return 1
    sys.stdout.buffer.write(os.fsencode(venv) + b"\n")
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
