"""Commands, as objects that recipes call."""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from contextvars import ContextVar
from copy import deepcopy
from typing import Any

from hpcpkg.formats import log_command
from hpcpkg_spack.api.errors import ProcessError, SpackError

# The API's functions take no context, so the adapter sets these around a recipe's code.
JOBS: ContextVar[int] = ContextVar("jobs", default=1)
ECHO: ContextVar[bool] = ContextVar("echo", default=False)
TIMEOUT: ContextVar[float | None] = ContextVar("timeout", default=None)


def is_exe(path: Any) -> bool:
    """Whether ``path`` is a file that can be run."""
    return os.path.isfile(path) and os.access(path, os.X_OK)


class Executable:
    """A command, with arguments and variables that every call gets."""

    def __init__(self, name: Any) -> None:
        self.exe = [str(name)]
        self.default_env: dict[str, str] = {}
        self._changes: list[Any] = []
        self.returncode = 0

    path = property(lambda self: self.exe[0])
    name = property(lambda self: os.path.basename(self.exe[0]))
    command = property(lambda self: " ".join(self.exe))

    def add_default_arg(self, *args: Any) -> None:
        """Pass ``args`` in every call."""
        self.exe += map(str, args)

    def add_default_env(self, key: str, value: Any) -> None:
        """Set a variable in every call."""
        self.default_env[key] = str(value)

    def add_default_envmod(self, changes: Any) -> None:
        """Apply ``EnvironmentModifications`` in every call."""
        self._changes.append(changes)

    def copy(self) -> Executable:
        """An independent copy."""
        return deepcopy(self)

    def with_default_args(self, *args: Any) -> Executable:
        """A copy that passes ``args`` in every call."""
        other = self.copy()
        other.add_default_arg(*args)
        return other

    def __call__(
        self,
        *args: Any,
        fail_on_error: bool = True,
        ignore_errors: int | Sequence[int] = (),
        ignore_quotes: bool = False,
        timeout: float | None = None,
        env: Any = None,
        extra_env: Any = None,
        input: Any = None,
        output: Any = None,
        error: Any = None,
    ) -> Any:
        """Run it. A stream may be a file, its name, ``str`` to return it, or ``str.split`` to
        return it and show it too."""
        words = [*self.exe, *map(str, args)]
        if ECHO.get():
            log_command(words)
        if TIMEOUT.get():  # a probe of the host, whose output the user should not see
            output, error = (subprocess.DEVNULL if s is None else s for s in (output, error))
        self.returncode, out, err = _run(
            words, self._environment(env, extra_env), TIMEOUT.get() or timeout, input, output, error
        )
        for stream, text, shown in ((output, out, sys.stdout), (error, err, sys.stderr)):
            if stream is str.split and not TIMEOUT.get():
                print(text, end="", file=shown, flush=True)
        allowed = [0, ignore_errors] if isinstance(ignore_errors, int) else [0, *ignore_errors]
        if fail_on_error and self.returncode not in allowed:
            tail = "\n".join((out + err).splitlines()[-20:])
            failure = ProcessError(f"`{self.name}` exited with status {self.returncode}", tail)
            failure.words, failure.status = words, self.returncode
            raise failure
        return out + err if _captures(output) or _captures(error) else None

    def _environment(self, env: Any, extra_env: Any) -> dict[str, str]:
        environ = {} if isinstance(env, Mapping) else dict(os.environ)
        for layer in (*self._changes, self.default_env, env or {}, extra_env or {}):
            if isinstance(layer, Mapping):
                environ.update({key: str(value) for key, value in layer.items()})
            else:
                layer.apply_modifications(environ)
        return environ

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Executable) and self.exe == other.exe

    def __hash__(self) -> int:
        return hash(tuple(self.exe))

    def __str__(self) -> str:
        return " ".join(self.exe)


def _captures(stream: Any) -> bool:
    return stream is str or stream is str.split


def _run(
    words: list[str], environ: dict[str, str], timeout: float | None, stdin: Any, *outputs: Any
) -> tuple[int, str, str]:
    with ExitStack() as files:

        def opened(stream: Any, mode: str) -> Any:
            if isinstance(stream, (str, os.PathLike)):
                return files.enter_context(open(stream, mode))
            return subprocess.PIPE if _captures(stream) else stream

        stdout = opened(outputs[0], "wb")
        shared = isinstance(outputs[1], str) and outputs[0] == outputs[1]
        try:
            result = subprocess.run(
                words,
                env={**environ, "PWD": os.getcwd()},
                stdin=opened(stdin, "rb") or subprocess.DEVNULL,
                stdout=stdout,
                stderr=stdout if shared else opened(outputs[1], "wb"),
                timeout=timeout,
                close_fds=False,  # the jobserver and the install's lock are inherited
            )
        except OSError as error:
            raise ProcessError(f"cannot run {words[0]}: {error.strerror}") from None
        except subprocess.TimeoutExpired:
            raise ProcessError(f"{words[0]} did not end within {timeout} s") from None
    out, err = ((data or b"").decode(errors="replace") for data in (result.stdout, result.stderr))
    return result.returncode, out, err


class MakeExecutable(Executable):
    """make or Ninja: a command that takes ``-j``, or shares the jobserver."""

    def __init__(self, name: Any, *, jobs: int, supports_jobserver: bool = True) -> None:
        super().__init__(name)
        self.jobs = jobs
        # Ninja joins a jobserver only through a named pipe, and make's is a pair of descriptors.
        self.supports_jobserver = supports_jobserver and self.name != "ninja"

    def __call__(
        self, *args: Any, parallel: bool = True, jobs_env: str | None = None, **options: Any
    ) -> Any:
        """Run it. ``jobs_env`` names a variable that is given the number of jobs."""
        most = min(self.jobs, JOBS.get())  # fewer, after a compiler has run out of memory
        jobs = get_effective_jobs(most, parallel, self.supports_jobserver)
        if jobs_env:
            count = get_effective_jobs(most, parallel)
            options["extra_env"] = {**options.get("extra_env", {}), jobs_env: count}
        return super().__call__(*([f"-j{jobs}"] if jobs else []), *args, **options)


def determine_number_of_jobs(*, parallel: bool = False, max_cpus: int | None = None) -> int:
    """How many jobs a build may run."""
    return min(JOBS.get(), max_cpus or JOBS.get()) if parallel else 1


def get_effective_jobs(
    jobs: int, parallel: bool = True, supports_jobserver: bool = False
) -> int | None:
    """The number to give to ``-j``; None where the jobserver decides."""
    if not parallel or jobs <= 1:
        return 1
    shared = supports_jobserver and "--jobserver" in os.environ.get("MAKEFLAGS", "")
    return None if shared else jobs


def which_string(*names: Any, path: Any = None, required: bool = False) -> str | None:
    """The first of ``names`` that is a command in ``path``, or on ``PATH``."""
    listed = os.environ.get("PATH", "") if path is None else path
    folders = listed if isinstance(listed, (list, tuple)) else str(listed).split(os.pathsep)
    for name in map(str, names):
        for candidate in [name] if "/" in name else (os.path.join(f, name) for f in folders):
            if is_exe(candidate):
                return os.path.abspath(candidate)
    if required:
        raise SpackError(f"the command {names[0]} is needed, and was not found")
    return None


def which(*names: Any, path: Any = None, required: bool = False) -> Executable | None:
    """As ``which_string``, ready to call."""
    found = which_string(*names, path=path, required=required)
    return Executable(found) if found else None
