"""Gives a confined build the files of C's ``tmpfile()`` in its stage.

glibc opens them in /tmp whatever TMPDIR is, and Landlock cannot allow that without opening all of
/tmp. So a seccomp filter hands that one call to a thread, which answers it with a file of its own.
"""

from __future__ import annotations

import ctypes
import fcntl
import os
import struct
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

from hpcpkg.build.syscalls import syscall

# For each CPU family: its code in a filter, and the numbers of the calls seccomp and openat.
_FAMILIES = {"x86_64": (0xC000003E, 317, 257), "aarch64": (0xC00000B7, 277, 56)}
_SET_FILTER, _WITH_LISTENER = 1, 1 << 3
_LOAD, _JUMP_IF_EQUAL, _RETURN = 0x20, 0x15, 0x06
_CALL_AT, _FAMILY_AT, _THIRD_ARGUMENT_AT = 0, 4, 32  # offsets in what a filter reads
_ASK_LISTENER, _ALLOW = 0x7FC00000, 0x7FFF0000
_RECEIVE, _REQUEST_BYTES = 0xC0502100, 80
_ANSWER, _CONTINUE = 0xC0182101, 1
_ADD_DESCRIPTOR, _AS_ANSWER = 0x40182103, 2


def redirect_tmpfile(folder: Path) -> None:
    """Make ``tmpfile()`` use ``folder`` in all that this thread starts, where the kernel allows it.

    The thread must have given up new privileges.
    """
    if numbers := _FAMILIES.get(os.uname().machine):
        with suppress(OSError):  # as in a container that has a listener already
            listener = _install_filter(*numbers)
            threading.Thread(target=_serve, args=(listener, folder), daemon=True).start()


def _install_filter(family: int, seccomp: int, openat: int) -> int:
    """Return the descriptor on which the calls of openat with glibc's flags arrive."""
    flags = os.O_TMPFILE | os.O_RDWR | os.O_EXCL
    tests = [(_FAMILY_AT, family), (_CALL_AT, openat), (_THIRD_ARGUMENT_AT, flags)]
    steps = [(_RETURN, 0, 0, _ASK_LISTENER), (_RETURN, 0, 0, _ALLOW)]
    for offset, value in reversed(tests):  # a mismatch jumps to the last step
        steps[:0] = [(_LOAD, 0, 0, offset), (_JUMP_IF_EQUAL, 0, len(steps) - 1, value)]
    code = ctypes.create_string_buffer(b"".join(struct.pack("=HBBI", *step) for step in steps))
    program = struct.pack("HP", len(steps), ctypes.addressof(code))
    return syscall(seccomp, _SET_FILTER, _WITH_LISTENER, program)


def _serve(listener: int, folder: Path) -> None:
    while True:
        with suppress(InterruptedError, FileNotFoundError):  # a signal came, or the caller is gone
            (call,) = struct.unpack_from(
                "=Q", fcntl.ioctl(listener, _RECEIVE, bytes(_REQUEST_BYTES))
            )
            try:
                with tempfile.TemporaryFile(dir=folder) as file:
                    answer = struct.pack("=QIIII", call, _AS_ANSWER, file.fileno(), 0, 0)
                    fcntl.ioctl(listener, _ADD_DESCRIPTOR, answer)
            except OSError:  # the call goes ahead, and fails as it would have
                fcntl.ioctl(listener, _ANSWER, struct.pack("=QqiI", call, 0, 0, _CONTINUE))
