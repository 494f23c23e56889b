"""Replaces this process with a command that the user gave."""

from __future__ import annotations

import os
import shutil
import signal
from collections.abc import Mapping
from typing import NoReturn

from hpcpkg.base.errors import HpcpkgError


def replace_process(command_line: list[str], environ: Mapping[str, str], umask: int) -> NoReturn:
    """Execute ``command_line``, searching the PATH of ``environ``."""
    # Python ignores these, and the command would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.umask(umask)
    program = command_line[0]
    try:
        os.execvpe(program, command_line, dict(environ))
    except OSError as error:
        found = shutil.which(program, path=environ.get("PATH"))
        if found and isinstance(error, FileNotFoundError):
            raise HpcpkgError(
                f"cannot run {found}: the interpreter or loader that it names does not exist",
                hint="if it was moved here, install it again",
            ) from error
        raise HpcpkgError(
            f"cannot run {program}: {error.strerror}",
            hint="`hpcpkg location -i SPEC` shows where a package's programs are",
        ) from error
