"""Names what an import does not take over."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import contextmanager

from hpcpkg.config.context import Context
from hpcpkg.config.entry import ConfigError, Entry

_MOST_LISTED = 8


def leave_out(context: Context, entry: Entry, reason: str) -> None:
    """Say that ``entry`` is not taken over."""
    context.reporter.warn(f"{entry.origin}: left out: {reason}")


@contextmanager
def or_left_out(context: Context) -> Iterator[None]:
    """End the block, and not the import, at a value that hpcpkg cannot use."""
    try:
        yield
    except ConfigError as error:
        leave_out(context, Entry(origin=error.origin), error.problem)


def supported(context: Context, entry: Entry, known: Collection[str]) -> dict[str, Entry]:
    """The keys of ``entry`` that are ``known``. Each other one that says something is named."""
    for key, value in entry.mapping().items():
        if key not in known and value.value:
            leave_out(context, value, f"the key {key!r} is not taken over")
    return {key: value for key, value in entry.mapping().items() if key in known}


def some_of(names: Collection[str]) -> str:
    """A list for a message, which stays short for a store of thousands."""
    more = len(names) - _MOST_LISTED
    return ", ".join(sorted(names)[:_MOST_LISTED]) + f" and {more} more" * (more > 0)
