"""Suggests corrections for misspelt words."""

from __future__ import annotations

from collections.abc import Iterable

NEAR_MISS = 0.8  # the similarity at which a word that might be valid is taken for a typo


def nearest(word: str, choices: Iterable[str], limit: int = 3, cutoff: float = 0.6) -> list[str]:
    """The choices most like ``word``, best first; none if nothing is close."""
    import difflib

    return difflib.get_close_matches(word, sorted(choices), n=limit, cutoff=cutoff)


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A hint that names the nearest choices, or an empty string."""
    close = nearest(word, choices)
    return f"did you mean {' or '.join(close)}?" if close else ""
