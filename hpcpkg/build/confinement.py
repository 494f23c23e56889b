"""Restricts where a build can write, with the kernel's Landlock.

Landlock restricts one thread and everything that it starts. Recipe code runs in the main thread,
the only one in which Python handles signals. The rest of the build runs in a second, unrestricted
thread, which can commit the prefix and remove the stage.
"""

from __future__ import annotations

import ctypes
import os
import struct
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.build.environment import ccache_folder
from hpcpkg.build.job import BuildJob, BuildSlot
from hpcpkg.build.syscalls import LIBC, syscall
from hpcpkg.build.unnamed_files import redirect_tmpfile

# The system calls have these numbers on every architecture.
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_QUERY_VERSION, _PATH_BENEATH, _NO_NEW_PRIVILEGES = 1, 1, 38
_WRITE_FILE, _TRUNCATE = 1 << 1, 1 << 14
_CHANGE_FOLDERS = sum(1 << bit for bit in range(4, 14))  # remove, make, and link or rename across
# Version 1 forbids every rename between folders, and version 2 lets any file be truncated.
_MINIMUM_ABI, _TRUNCATE_ABI = 2, 3


@cache
def landlock_abi() -> int:
    """The version of Landlock that this kernel offers; 0 if it has none."""
    with suppress(OSError):
        return syscall(_CREATE_RULESET, None, 0, _QUERY_VERSION)
    return 0


def is_confined(job: BuildJob) -> bool:
    """Whether Landlock is applied to the build."""
    return landlock_abi() >= _MINIMUM_ABI and job.node.name not in job.settings.unconfined


def can_harm_dependencies(job: BuildJob) -> bool:
    """Whether the build is able to change the files in its dependencies' prefixes."""
    if not is_confined(job) or landlock_abi() < _TRUNCATE_ABI:
        return True
    folders = tuple(os.path.join(os.path.realpath(each), "") for each in _writable_folders(job))
    return any(os.path.realpath(each.prefix).startswith(folders) for each in job.receipts.values())


def with_confinement(job: BuildJob, slot: BuildSlot, build: Callable[[BuildSlot], None]) -> None:
    """Call ``build`` with a slot whose ``run_confined`` can write only in the build's folders.

    The calling thread stays restricted permanently. Rules attach to folders, not paths, so the
    stage and the prefix must exist when ``run_confined`` is first used, and may be emptied but not
    replaced.
    """
    if not is_confined(job):
        build(slot)
        return
    requests: SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None] = SimpleQueue()

    def run_confined(work: Callable[[], Any]) -> Any:
        result: Future[Any] = Future()
        requests.put((work, result))
        return result.result()

    @cache
    def restrict_once() -> None:
        devices = [Path("/dev"), Path("/proc"), *filter(None, [slot.jobserver])]
        _restrict_thread(_writable_folders(job), devices)
        redirect_tmpfile(job.stage)

    with ThreadPoolExecutor(1) as thread:
        building = thread.submit(build, slot._replace(run_confined=run_confined))
        building.add_done_callback(lambda _: requests.put(None))
        while request := requests.get():
            work, result = request
            try:
                restrict_once()
                result.set_result(work())
            except BaseException as error:
                result.set_exception(error)
    building.result()


def _writable_folders(job: BuildJob) -> list[Path]:
    own = [job.stage, job.prefix, Path("/dev/shm"), *job.settings.writable]
    own += [Path(job.node.dev_path)] if job.node.dev_path else []
    return own + ([ccache_folder(job)] if job.settings.ccache else [])


def _restrict_thread(folders: Iterable[Path], devices: Iterable[Path]) -> None:
    """Allow any change below ``folders``, and writing to existing files below ``devices``."""
    file_rights = _WRITE_FILE | (_TRUNCATE if landlock_abi() >= _TRUNCATE_ABI else 0)
    folder_rights = file_rights | _CHANGE_FOLDERS
    try:
        ruleset = syscall(_CREATE_RULESET, struct.pack("=Q", folder_rights), 8, 0)
        for path in folders:
            _allow(ruleset, path, folder_rights, file_rights)
        for path in devices:
            _allow(ruleset, path, file_rights, file_rights)
        LIBC.prctl(*map(ctypes.c_long, (_NO_NEW_PRIVILEGES, 1, 0, 0, 0)))
        syscall(_RESTRICT_SELF, ruleset, 0)
        os.close(ruleset)
    except OSError as error:
        hint = "config:unconfined_builds lists the packages that are built without it"
        raise HpcpkgError(f"Landlock cannot confine the build: {error}", hint=hint) from None


def _allow(ruleset: int, path: Path, folder_rights: int, file_rights: int) -> None:
    with suppress(FileNotFoundError, NotADirectoryError, PermissionError):
        descriptor = os.open(path, os.O_PATH)
        try:
            rights = folder_rights if os.path.isdir(descriptor) else file_rights
            syscall(_ADD_RULE, ruleset, _PATH_BENEATH, struct.pack("=Qi", rights, descriptor), 0)
        finally:
            os.close(descriptor)
