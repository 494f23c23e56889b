"""Formats sizes, durations and counts for messages."""

from __future__ import annotations

from collections.abc import Iterable


def format_size(size: int | None) -> str:
    """``512 B``, ``4.2 MB`` or ``1.3 GB``, in powers of 1,000; "size unknown" for None."""
    if size is None:
        return "size unknown"
    for unit, scale in (("GB", 10**9), ("MB", 10**6), ("kB", 10**3)):
        if size >= scale:
            return f"{size / scale:.1f} {unit}"
    return f"{size} B"


def format_duration(seconds: float) -> str:
    """``7s``, ``3m07s`` or ``1h03m``."""
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60}h{minutes % 60:02}m"
    return f"{minutes}m{rest:02}s" if minutes else f"{rest}s"


def abridged(items: Iterable[str], most: int) -> str:
    """``a, b and 3 more``: the first ``most`` of ``items``, and the number of the others."""
    listed = list(items)
    more = len(listed) - most
    return ", ".join(listed[:most]) + (f" and {more} more" if more > 0 else "")


def counted(count: int, noun: str) -> str:
    """``1 package`` or ``3 packages``: a number with its noun, whose plural adds an s."""
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"
