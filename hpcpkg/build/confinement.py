"""Lets a build write only where it belongs, through the kernel's Landlock.

Landlock binds one thread and all that it starts. A recipe's code gets the main thread, where alone
Python handles signals. The rest of the build runs in a second thread, which stays free to commit
the prefix and to remove the stage.
"""

from __future__ import annotations

import ctypes
import os
import stat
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
from hpcpkg.build.job import BuildJob, Seat

# The system calls have these numbers on every architecture.
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_ASK_VERSION, _PATH_BENEATH, _NO_NEW_PRIVILEGES = 1, 1, 38
_WRITE_FILE, _TRUNCATE = 1 << 1, 1 << 14
_CHANGE_FOLDERS = sum(1 << bit for bit in range(4, 14))  # remove, make, and link or rename across
# Version 1 forbids every rename between folders, and version 2 lets any file be truncated.
_LEAST_ABI, _TRUNCATE_ABI = 2, 3


@cache
def landlock_abi() -> int:
    """The version of Landlock that this kernel offers; 0 if it has none."""
    with suppress(OSError):
        return _call(_CREATE_RULESET, None, 0, _ASK_VERSION)
    return 0


def is_confined(job: BuildJob) -> bool:
    """Whether Landlock is applied to the build."""
    return landlock_abi() >= _LEAST_ABI and job.node.name not in job.settings.unconfined


def can_harm_dependencies(job: BuildJob) -> bool:
    """Whether the build is able to change the content of files in the prefixes below it."""
    folders = {folder.resolve() for folder in _writable_folders(job)}
    prefixes = (receipt.prefix.resolve() for receipt in job.receipts.values())
    is_exposed = any(not folders.isdisjoint(prefix.parents) for prefix in prefixes)
    return is_exposed or not is_confined(job) or landlock_abi() < _TRUNCATE_ABI


def with_confinement(job: BuildJob, seat: Seat, build: Callable[[Seat], None]) -> None:
    """Call ``build`` with a seat whose ``confined`` can write only in the folders of the build.

    This thread stays bound for good. Rules hold for folders and not for paths, so the stage and
    the prefix have to exist at the first use of ``confined``, and may be emptied but not replaced.
    """
    if not is_confined(job):
        build(seat)
        return
    requests: SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None] = SimpleQueue()

    def confined(work: Callable[[], Any]) -> Any:
        answer: Future[Any] = Future()
        requests.put((work, answer))
        return answer.result()

    devices = [Path("/dev"), Path("/proc"), *filter(None, [seat.jobserver])]
    restrict_once = cache(lambda: _restrict_thread(_writable_folders(job), devices))
    with ThreadPoolExecutor(1) as thread:
        whole = thread.submit(build, seat._replace(confined=confined))
        whole.add_done_callback(lambda _: requests.put(None))
        while request := requests.get():
            work, answer = request
            try:
                restrict_once()
                answer.set_result(work())
            except BaseException as error:
                answer.set_exception(error)
    whole.result()


def _writable_folders(job: BuildJob) -> list[Path]:
    own = [job.stage, job.prefix, Path("/dev/shm"), *job.settings.writable]
    own += [Path(job.node.dev_path)] if job.node.dev_path else []
    return own + ([ccache_folder(job)] if job.settings.ccache else [])


def _restrict_thread(folders: Iterable[Path], devices: Iterable[Path]) -> None:
    """Allow any change below ``folders``, and writing to what exists below ``devices``."""
    to_files = _WRITE_FILE | (_TRUNCATE if landlock_abi() >= _TRUNCATE_ABI else 0)
    to_folders = to_files | _CHANGE_FOLDERS
    try:
        ruleset = _call(_CREATE_RULESET, struct.pack("=Q", to_folders), 8, 0)
        for path in folders:
            _allow(ruleset, path, to_folders, to_files)
        for path in devices:
            _allow(ruleset, path, to_files, to_files)
        _libc().prctl(*map(ctypes.c_long, (_NO_NEW_PRIVILEGES, 1, 0, 0, 0)))
        _call(_RESTRICT_SELF, ruleset, 0)
        os.close(ruleset)
    except OSError as error:
        hint = "config:unconfined_builds lists the packages that are built without it"
        raise HpcpkgError(f"Landlock cannot confine the build: {error}", hint=hint) from None


def _allow(ruleset: int, path: Path, to_folder: int, to_file: int) -> None:
    with suppress(FileNotFoundError, NotADirectoryError, PermissionError):
        descriptor = os.open(path, os.O_PATH)
        try:
            rights = to_folder if stat.S_ISDIR(os.fstat(descriptor).st_mode) else to_file
            _call(_ADD_RULE, ruleset, _PATH_BENEATH, struct.pack("=Qi", rights, descriptor), 0)
        finally:
            os.close(descriptor)


def _call(*arguments: int | bytes | None) -> int:
    words = (ctypes.c_long(each) if isinstance(each, int) else each for each in arguments)
    if (result := _libc().syscall(*words)) < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return int(result)


@cache
def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None, use_errno=True)
