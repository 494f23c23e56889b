"""Turns the licence names in recipes into one valid SPDX expression."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

_REFERENCE = re.compile(r"LicenseRef-[A-Za-z0-9.-]+")


class License(NamedTuple):
    """An SPDX expression; empty where the recipe names no licence."""

    expression: str = ""
    references: Mapping[str, str] = {}  # what each LicenseRef-... in it stands for


def spdx_expression(text: str) -> str:
    """The canonical form of the SPDX expression ``text``; empty if it is invalid."""
    from packaging.licenses import canonicalize_license_expression

    try:
        return canonicalize_license_expression(text)
    except ValueError:
        return ""


def license_of(identifiers: Sequence[str]) -> License:
    """The conjunction of ``identifiers``. One that SPDX does not list becomes a LicenseRef."""
    parts: dict[str, None] = {}
    references: dict[str, str] = {}
    for text in filter(str.strip, identifiers):
        if expression := spdx_expression(text):
            for reference in _REFERENCE.findall(expression):
                references[reference] = reference.removeprefix("LicenseRef-")
        else:
            word = re.sub(r"[^A-Za-z0-9.]+", "-", text).strip("-")
            expression = f"LicenseRef-{word or 'unknown'}"
            references[expression] = text
        parts[expression] = None
    several = len(parts) > 1
    joined = " AND ".join(f"({part})" if several and " " in part else part for part in parts)
    return License(joined, references)
