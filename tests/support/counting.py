"""Records what this process does to files, so that tests can count work and need not time it."""

import os
import sys
from collections import defaultdict
from contextlib import contextmanager
from functools import cache

_records = []


@contextmanager
def counting():
    """Yield the paths that the block works on, in a list for each of Python's audit events."""
    _listen()
    _records.append(work := defaultdict(list))
    try:
        yield work
    finally:
        _records.pop()


@cache  # a hook cannot be removed
def _listen():
    def hook(event, args):
        if _records and args and isinstance(args[0], (str, os.PathLike)):
            _records[-1][event].append(os.fspath(args[0]))

    sys.addaudithook(hook)
