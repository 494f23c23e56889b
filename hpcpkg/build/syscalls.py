"""Makes the system calls for which Python has no function."""

from __future__ import annotations

import ctypes
import os

LIBC = ctypes.CDLL(None, use_errno=True)


def syscall(*arguments: int | bytes | None) -> int:
    """Make the call whose number is the first argument. A failure raises ``OSError``."""
    words = (ctypes.c_long(each) if isinstance(each, int) else each for each in arguments)
    if (result := LIBC.syscall(*words)) < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return int(result)
