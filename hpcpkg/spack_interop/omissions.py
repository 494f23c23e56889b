"""Reports what an import leaves out."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import contextmanager

from hpcpkg.base.units import abridged
from hpcpkg.config.context import Context
from hpcpkg.config.entry import ConfigError, Entry

_MOST_LISTED = 8


def warn_skipped(context: Context, entry: Entry, reason: str) -> None:
    """Warn that ``entry`` is not imported."""
    context.reporter.warn(f"{entry.origin}: left out: {reason}")


@contextmanager
def skip_if_invalid(context: Context) -> Iterator[None]:
    """Turn a ``ConfigError`` in the block into a warning, so that the import continues."""
    try:
        yield
    except ConfigError as error:
        warn_skipped(context, Entry(origin=error.origin), error.problem)


def supported_keys(context: Context, entry: Entry, known: Collection[str]) -> dict[str, Entry]:
    """The ``known`` keys of ``entry``. Warns about each other key that has a value."""
    for key, value in entry.mapping().items():
        if key not in known and value.value:
            warn_skipped(context, value, f"the key {key!r} is not imported")
    return {key: value for key, value in entry.mapping().items() if key in known}


def short_list(names: Collection[str]) -> str:
    """Join ``names`` for a message, listing only the first few."""
    return abridged(sorted(names), _MOST_LISTED)
