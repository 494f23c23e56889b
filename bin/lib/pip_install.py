"""Makes a virtual environment with pip in it, and installs packages there."""

from __future__ import annotations

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from pythons import Python

# The user's pip settings for where packages come from are kept. Those for where they go, or which
# are left out, are meant for other work, and are overridden.
_SWITCHED_OFF = ("user", "no-deps", "require-hashes", "require-virtualenv", "dry-run")
_EMPTIED = ("target", "prefix", "root", "python", "requirement", "no-binary", "only-binary")
_CONNECTION_ERRORS = ("Retrying (Retry(", "Could not fetch URL", "ProxyError", "ConnectionError")


class CommandFailed(Exception):
    """A program failed. The argument is its output."""

    @property
    def index_is_unreachable(self) -> bool:
        """Whether pip reported a connection error."""
        return any(message in str(self) for message in _CONNECTION_ERRORS)


def run(*command: str | Path, cwd: Path | None = None) -> str:
    """Run a program, shielded from the user's settings for other Pythons, and return its output."""
    dropped = ("PYTHON", "PIP_NO_BUILD_ISOLATION", *map(_variable, _EMPTIED))
    environ = {name: value for name, value in os.environ.items() if not name.startswith(dropped)}
    environ.update(dict.fromkeys(map(_variable, _SWITCHED_OFF), "0"))
    environ.update(PIP_NO_INPUT="1", PIP_NO_CACHE_DIR="1", PIP_DISABLE_PIP_VERSION_CHECK="1")
    try:
        result = subprocess.run(
            command, cwd=cwd, env=environ, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        )
    except OSError as error:
        raise CommandFailed(f"{command[0]}: {error.strerror}") from None
    output = result.stdout.decode(errors="replace")
    if result.returncode:
        raise CommandFailed(output.strip() or f"{command[0]}: exit status {result.returncode}")
    return output


def pip_install(venv: Path, *arguments: str | Path) -> None:
    """Run ``pip install`` in ``venv``."""
    run(venv / "bin/python", "-I", "-m", "pip", "install", *arguments)


def create_venv(venv: Path, python: Python, others: Sequence[Python]) -> None:
    """Create ``venv`` with pip. If ``python`` has no ensurepip, one of ``others`` downloads pip."""
    run(python.path, "-I", "-m", "venv", "--without-pip", venv)
    # An empty variable does not override the user's file, but an empty value in this one does.
    emptied = "".join(f"{option} =\n" for option in _EMPTIED)
    (venv / "pip.conf").write_text(f"[global]\n{emptied}[install]\n{emptied}")
    try:
        run(venv / "bin/python", "-I", "-m", "ensurepip")
    except CommandFailed:
        _bootstrap_pip(venv, python, others)
    if any(int(info.name[4:].split(".")[0]) < 23 for info in venv.glob("lib/*/*/pip-*.dist-info")):
        pip_install(venv, "pip>=23")  # an old one cannot install a clone in place


def _variable(option: str) -> str:
    return "PIP_" + option.upper().replace("-", "_")


def _bootstrap_pip(venv: Path, python: Python, others: Sequence[Python]) -> None:
    with tempfile.TemporaryDirectory(dir=venv) as scratch:
        for wheel in _pip_wheels(Path(scratch), python, others):
            with suppress(CommandFailed):
                run(venv / "bin/python", "-I", wheel / "pip", "install", "--no-index", wheel)
                return
    raise CommandFailed(
        "ERROR: it has no ensurepip, and neither another Python nor apt could download pip"
    )


def _pip_wheels(scratch: Path, python: Python, others: Sequence[Python]) -> Iterator[Path]:
    """Wheels of pip that may run on ``python``: from another Python's pip, and then from apt."""
    version = "--python-version={}.{}".format(*python.version)
    download = ["-E", "-m", "pip", "download", "--only-binary=:all:", version, "--dest=.", "pip"]
    for number, other in enumerate(others):
        folder = scratch / str(number)
        folder.mkdir()
        try:
            run(other.path, *download, cwd=folder)
        except CommandFailed:
            with suppress(CommandFailed):
                run(other.path, "-I", "-m", "venv", folder / "venv")
                run(folder / "venv/bin/python", *download, cwd=folder)
        yield from folder.glob("pip-*.whl")
    if shutil.which("apt-get"):
        with suppress(CommandFailed):
            yield from _debian_pip_wheels(scratch)


def _debian_pip_wheels(scratch: Path) -> Iterator[Path]:
    """Unpack the system's package of pip's wheel, which needs no root."""
    (scratch / "lists/partial").mkdir(parents=True)
    (scratch / "apt.conf").write_text(
        "#clear APT::Update::Post-Invoke;\n#clear APT::Update::Post-Invoke-Success;\n"
    )
    apt = ["apt-get", "-c", "apt.conf", f"-oDir::Cache={scratch}"]
    try:
        run(*apt, "download", "python3-pip-whl", cwd=scratch)
    except CommandFailed:  # the machine's lists are missing or old, and only root can renew them
        apt.append(f"-oDir::State::Lists={scratch}/lists")
        with suppress(CommandFailed):
            run(*apt, "update", cwd=scratch)
        run(*apt, "download", "python3-pip-whl", cwd=scratch)
    run("dpkg-deb", "-x", next(scratch.glob("*.deb")), scratch / "files")
    return scratch.glob("files/**/pip-*.whl")
