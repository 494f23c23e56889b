"""Versions, and sets of them."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from hpcpkg.base.errors import HpcpkgError

Key = tuple[tuple[Any, ...], tuple[Any, ...]]

_VALID = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,199}\Z")
_COMPONENT = re.compile(r"[0-9]+|[A-Za-z]+")
_BRANCHES = ("stable", "nightly", "trunk", "head", "master", "main", "develop")
_PRERELEASES = ("alpha", "beta", "rc")
_FINAL = (len(_PRERELEASES),)
_WORD, _NUMBER, _BRANCH, _BEYOND = range(4)
_LOWEST: Key = ((), ())
_HIGHEST: Key = (((_BEYOND, 0),), ())


class InvalidVersion(HpcpkgError):
    """Text that is not a version or a range of versions."""


def _component_key(component: str) -> tuple[int, int | str]:
    if component.isdigit():
        return _NUMBER, int(component)
    if component in _BRANCHES:
        return _BRANCH, _BRANCHES.index(component)
    return _WORD, component


def _sort_key(text: str) -> Key:
    parts = _COMPONENT.findall(text)
    stage: tuple[int, ...] = _FINAL
    if len(parts) > 2 and parts[-2] in _PRERELEASES and parts[-1].isdigit():
        parts, stage = parts[:-2], (_PRERELEASES.index(parts[-2]), int(parts[-1]))
    elif len(parts) > 1 and parts[-1] in _PRERELEASES:
        parts, stage = parts[:-1], (_PRERELEASES.index(parts[-1]),)
    return tuple(map(_component_key, parts)), stage


class Version:
    """One version, ordered as ``1.2rc1 < 1.2 < 1.2a < 1.2.0 < 1.10 < main < develop``.

    Separators are kept for printing and ignored in comparisons.
    """

    __slots__ = ("key", "text")

    def __init__(self, text: str) -> None:
        if not _VALID.match(text):
            raise InvalidVersion(
                f"{text!r} is not a version",
                hint="a version is up to 200 letters and digits, joined by . - or _",
            )
        self.text = text
        self.key = _sort_key(text)

    @property
    def is_branch(self) -> bool:
        """Whether this names a moving branch, such as ``develop``."""
        return any(kind == _BRANCH for kind, _ in self.key[0])

    @property
    def is_prerelease(self) -> bool:
        """Whether this is an alpha, a beta or a release candidate."""
        return self.key[1] != _FINAL

    def up_to(self, count: int) -> Version:
        """The first ``count`` components: ``4.1.4`` up to 2 is ``4.1``."""
        last = list(_COMPONENT.finditer(self.text))[:count][-1]
        return Version(self.text[: last.end()])

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return f"Version({self.text!r})"

    def __hash__(self) -> int:
        return hash(self.key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Version) and self.key == other.key

    def __lt__(self, other: Version) -> bool:
        return self.key < other.key

    def __le__(self, other: Version) -> bool:
        return self.key <= other.key


class VersionRange(NamedTuple):
    """The versions whose keys lie from ``lower`` to ``upper``, both included."""

    lower: Key
    upper: Key
    low: str  # the bounds as written; empty where there is none
    high: str

    @classmethod
    def parse(cls, text: str) -> VersionRange:
        """Read ``2.9``, ``=2.9``, ``2.4:2.9``, ``:2`` or ``2.4:``."""
        if text.startswith("="):
            exact = Version(text[1:])
            return cls(exact.key, exact.key, exact.text, exact.text)
        low, colon, high = text.partition(":")
        if not colon:
            high = Version(low).text
        lower = Version(low).key if low else _LOWEST
        upper = _end_of(Version(high)) if high else _HIGHEST
        if lower > upper:
            raise InvalidVersion(f"the range {text} is empty", hint=f"did you mean {high}:{low}?")
        return cls(lower, upper, low, high)

    def __str__(self) -> str:
        if self.lower == self.upper:
            return f"={self.low}"
        return self.low if self.low and self.low == self.high else f"{self.low}:{self.high}"


def _end_of(version: Version) -> Key:
    """A key just above every version that begins with ``version``, so ``:2`` includes 2.9."""
    release, stage = version.key
    if version.is_prerelease:
        return release, (*stage, float("inf"))
    return (*release, (_BEYOND, 0)), ()


class VersionSet:
    """A union of ranges, as written after ``@`` in a spec."""

    __slots__ = ("ranges",)

    def __init__(self, ranges: Iterable[VersionRange]) -> None:
        merged: list[VersionRange] = []
        for span in sorted(ranges):
            if not merged or span.lower > merged[-1].upper:
                merged.append(span)
            elif span.upper > merged[-1].upper:
                merged[-1] = merged[-1]._replace(upper=span.upper, high=span.high)
        self.ranges = tuple(merged)

    @classmethod
    def parse(cls, text: str) -> VersionSet:
        """Read ranges separated by commas, such as ``1.8,2.1:``."""
        return cls(VersionRange.parse(part.strip()) for part in text.split(","))

    @classmethod
    def exactly(cls, version: Version) -> VersionSet:
        """The set that holds ``version`` alone."""
        return cls.parse(f"={version}")

    @property
    def is_any(self) -> bool:
        """Whether this contains every version."""
        return len(self.ranges) == 1 and not self.ranges[0].low and not self.ranges[0].high

    @property
    def single(self) -> Version | None:
        """The version that ``2.9`` or ``=2.9`` names; None for a true range or a union."""
        if len(self.ranges) == 1 and self.ranges[0].low == self.ranges[0].high != "":
            return Version(self.ranges[0].low)
        return None

    def __contains__(self, version: Version) -> bool:
        key = version.key
        return any(span.lower <= key <= span.upper for span in self.ranges)

    def __and__(self, other: VersionSet) -> VersionSet:
        overlaps = (_overlap(mine, theirs) for mine in self.ranges for theirs in other.ranges)
        return VersionSet(span for span in overlaps if span.lower <= span.upper)

    def __or__(self, other: VersionSet) -> VersionSet:
        return VersionSet(self.ranges + other.ranges)

    def __le__(self, other: VersionSet) -> bool:
        return self & other == self

    def __bool__(self) -> bool:
        return bool(self.ranges)

    def _bounds(self) -> tuple[tuple[Key, Key], ...]:
        return tuple((span.lower, span.upper) for span in self.ranges)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, VersionSet) and self._bounds() == other._bounds()

    def __hash__(self) -> int:
        return hash(self._bounds())

    def __str__(self) -> str:
        return ",".join(map(str, self.ranges))

    def __repr__(self) -> str:
        return f"VersionSet.parse({str(self)!r})"


def _overlap(first: VersionRange, second: VersionRange) -> VersionRange:
    start = max(first, second, key=lambda span: span.lower)
    end = min(first, second, key=lambda span: span.upper)
    return VersionRange(start.lower, end.upper, start.low, end.high)


ANY_VERSION = VersionSet.parse(":")
