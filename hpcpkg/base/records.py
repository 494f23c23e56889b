"""Reads versioned JSON records, within the limits on size and depth.

A record is a JSON object whose key ``format`` is its version. Its fields are read in a block, so
that a missing or mistyped field is reported like any other damage::

    with read_record(path, PIN_FORMAT, hint="remove it") as data:
        return frozenset(texts(data["hashes"]))
"""

from __future__ import annotations

import gc
import json
import os
import stat
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

from hpcpkg.base import limits
from hpcpkg.base.errors import FormatError

_MALFORMED = (LookupError, TypeError, ValueError, AttributeError, OverflowError)


class Unreadable(FormatError):
    """Input that is too large, too deeply nested, or not a regular file."""

    def __init__(self, what: object, problem: str) -> None:
        super().__init__(f"{what}: {problem}")
        self.problem = problem


class DamagedRecord(FormatError):
    """A record that is not JSON, or whose fields are missing or malformed."""

    def __init__(self, what: object, problem: object, hint: str = "") -> None:
        super().__init__(f"{what} is damaged: {problem}", hint=hint)
        self.problem = str(problem)


class NewerFormat(FormatError):
    """A record that a later release of hpcpkg wrote."""


def read_record(
    path: Path, newest: int, *, hint: str = "", max_bytes: int = limits.LISTING_BYTES
) -> AbstractContextManager[Any]:
    """As ``decode_record``, for a file of at most ``max_bytes``. ``OSError`` is not caught.

    The default leaves room for the longest records that hpcpkg writes, which list whole trees.
    """
    return decode_record(read_bounded(path, max_bytes), path, newest, hint=hint)


@contextmanager
def decode_record(
    content: bytes | str, what: object, newest: int, *, hint: str = "", check_depth: bool = True
) -> Iterator[Any]:
    """Parse a record of a format up to ``newest``, for a block that reads its fields.

    Every failure is a ``FormatError`` that names ``what``. ``hint`` is the advice for damage.
    A block that does not recurse can save a tenth of the time by turning ``check_depth`` off.
    """
    with reading_fields(what, hint):
        data = parse_json(content, what, check_depth)
        check_format(what, data.get("format") if isinstance(data, dict) else None, newest, hint)
        yield data


@contextmanager
def reading_fields(what: object, hint: str = "") -> Iterator[None]:
    """Turn the errors that malformed data causes in the block into ``DamagedRecord``."""
    try:
        yield
    except _MALFORMED as error:
        problem = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise DamagedRecord(what, problem, hint) from error


def check_format(what: object, found: object, newest: int, hint: str = "") -> None:
    """Raise unless ``found`` is a format version that this release reads."""
    if type(found) is not int or found < 1:
        raise DamagedRecord(what, "it has no valid format version", hint)
    if found > newest:
        cause = f"{what} has format {found}, and this hpcpkg reads formats up to {newest}"
        raise NewerFormat(cause, hint="upgrade hpcpkg")


def read_bounded(
    path: Path | str, max_bytes: int = limits.JSON_BYTES, status: os.stat_result | None = None
) -> bytes:
    """The content of a regular file of at most ``max_bytes``. A pipe is refused, not opened.

    ``status`` is the file's, if the caller has just taken it.
    """
    status = status or os.stat(path)
    if not stat.S_ISREG(status.st_mode):
        raise Unreadable(path, "this is not a regular file")
    if status.st_size <= max_bytes:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            # A read reserves all the memory that it asks for, which `ulimit -v` may not allow.
            data = os.read(descriptor, status.st_size + 1)
            is_whole = len(data) == status.st_size
            while (
                not is_whole and len(data) <= max_bytes and (more := os.read(descriptor, len(data)))
            ):
                data += more
        finally:
            os.close(descriptor)
        if len(data) <= max_bytes:
            return data
    raise Unreadable(path, f"a file may hold at most {max_bytes // limits.MIB} MiB")


def parse_json(content: bytes | str, what: object, check_depth: bool = True) -> Any:
    """As ``json.loads``, with the limit on depth. ``what`` names the content in errors."""
    try:
        data = json.loads(content)
        if not (check_depth and _is_too_deep(data)):
            return data
    except RecursionError:
        pass
    raise Unreadable(what, f"values may be nested at most {limits.JSON_DEPTH} deep")


def _is_too_deep(data: Any) -> bool:
    level = [data]
    for _ in range(limits.JSON_DEPTH):
        # The items of every list and dict in one call. A loop would take longer than the parsing.
        if not (level := gc.get_referents(*level)):
            return False
    return any(isinstance(item, (dict, list)) for item in level)


def texts(value: Any) -> list[str]:
    """``value`` if it is a list of strings. Anything else raises ``TypeError``."""
    if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
        raise TypeError("a field is not a list of strings")
    return value


def lists_as_tuples(fields: Mapping[str, Any]) -> dict[str, Any]:
    """The fields of a JSON object, with each list as a tuple."""
    return {key: tuple(v) if isinstance(v, list) else v for key, v in fields.items()}
