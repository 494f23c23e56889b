"""Versions, with the properties that recipes build URLs and options from."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from hpcpkg.formats import VersionSet
from hpcpkg.package import Version as CoreVersion

_COMPONENT = r"[0-9]+|[A-Za-z]+"


class Version(CoreVersion):
    """One version. It compares and hashes as hpcpkg's own does."""

    __slots__ = ()

    def __init__(self, text: object) -> None:
        super().__init__(str(text).strip())

    @property
    def string(self) -> str:
        """The version as written."""
        return self.text

    @property
    def version(self) -> tuple[int | str, ...]:
        """The components: ``(1, 2, 3)``."""
        return tuple(self)

    @property
    def separators(self) -> tuple[str, ...]:
        """What follows each component, which may be nothing."""
        return tuple(re.findall(rf"(?:{_COMPONENT})([._-]*)", self.text))

    up_to_1 = property(lambda self: self.up_to(1))
    up_to_2 = property(lambda self: self.up_to(2))
    up_to_3 = property(lambda self: self.up_to(3))

    @property
    def dotted(self) -> Version:
        """``1.2.3``."""
        return self._separated(".")

    @property
    def dashed(self) -> Version:
        """``1-2-3``."""
        return self._separated("-")

    @property
    def underscored(self) -> Version:
        """``1_2_3``."""
        return self._separated("_")

    @property
    def joined(self) -> Version:
        """``123``."""
        return self._separated("")

    @property
    def dotted_numeric_string(self) -> str:
        """The components joined by dots, with 0 for each that is a word."""
        return ".".join(str(part) if isinstance(part, int) else "0" for part in self)

    def _separated(self, separator: str) -> Version:
        return Version(re.sub(r"[._-]", separator, self.text))

    def up_to(self, count: int) -> Version:
        """The first ``count`` components."""
        return Version(self[:count])

    def isdevelop(self) -> bool:
        """Whether this names a moving branch."""
        return self.is_branch

    def is_prerelease(self) -> bool:  # type: ignore[override]
        """Whether this is an alpha, a beta or a release candidate. Recipes call it."""
        return super().is_prerelease

    def satisfies(self, other: object) -> bool:
        """Whether this version is in the range ``other``, or begins with that version."""
        return self in VersionSet.parse(str(other).lstrip("@"))

    intersects = overlaps = satisfies

    def intersection(self, other: object) -> Version | VersionSet:
        """This version if it satisfies ``other``, and otherwise an empty set."""
        return self if self.satisfies(other) else VersionSet(())

    def union(self, other: Version | VersionSet) -> VersionSet:
        """The set of this version and ``other``."""
        others = other if isinstance(other, VersionSet) else VersionSet.exactly(other)
        return VersionSet.exactly(self) | others

    def __contains__(self, other: Version) -> bool:
        return other == self

    def __iter__(self) -> Iterator[int | str]:
        parts = re.findall(_COMPONENT, self.text)[: len(self)]
        return (int(part) if part.isdigit() else part for part in parts)

    def __len__(self) -> int:
        return len(self.key[0])

    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, int):
            return list(self)[index]
        parts = list(re.finditer(_COMPONENT, self.text))[: len(self)][index]
        return Version(self.text[parts[0].start() : parts[-1].end()]) if parts else ""

    def __format__(self, specification: str) -> str:
        return format(self.text, specification)


def ver(text: object) -> Version | VersionSet:
    """A version, or a set of them if ``text`` is a range or a list."""
    words = ",".join(map(str, text)) if isinstance(text, (list, tuple)) else str(text)
    return VersionSet.parse(words) if re.search("[:,=]", words) else Version(words)
