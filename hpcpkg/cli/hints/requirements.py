"""Reads a requirement as pip or conda writes it, and gives its versions as a spec does."""

from __future__ import annotations

import re
from typing import NamedTuple

from hpcpkg.model.version import ANY_VERSION, InvalidVersion, VersionSet

LONGEST_REQUEST = 2_000  # in characters; a longer one gets no hint
OPERATOR = r"(?:===?|[<>]=?|~=|!=|=)"
_VERSION = r"\d[\w.*]*"
_CLAUSE = rf"({OPERATOR}) *({_VERSION})"
_REQUIREMENT = re.compile(
    r"(?:(?P<channel>[\w./-]+)::)?(?P<name>[A-Za-z0-9][\w.-]*)(?:\[(?P<extras>[\w., -]*)\])?"
    rf"(?: *(?P<clauses>{OPERATOR} *{_VERSION}(?: *, *{OPERATOR} *{_VERSION})*)"
    r"(?P<local>\+(?:cu\d+|cpu)\b)?(?P<build>=[\w.*]+)?)?"
    r"(?P<suffix>(?:[@+^%/]|~(?!=))[^\s;<>]*)?(?: *(?P<marker>;.*))?",
    re.ASCII,
)


class Requirement(NamedTuple):
    """A name with what pip, conda or a spec may put around it."""

    name: str
    channel: str = ""
    extras: tuple[str, ...] = ()
    clauses: tuple[tuple[str, str], ...] = ()  # each an operator and a version
    local: str = ""  # +cpu, or such as +cu128
    build: str = ""  # conda's build string, with its =
    suffix: str = ""  # the rest of a spec, such as @2+cuda
    marker: str = ""  # with its ;

    @property
    def is_name(self) -> bool:
        """Whether nothing but the name is foreign to a spec."""
        return self == Requirement(self.name, suffix=self.suffix)

    @property
    def versions(self) -> VersionSet | None:
        """The versions that the clauses allow; None if none does, or a spec cannot say which."""
        allowed = ANY_VERSION
        try:
            for clause in self.clauses:
                allowed &= VersionSet.parse(_ranges(*clause))
        except (InvalidVersion, ValueError):
            return None
        return allowed or None

    def for_pip(self, name: str) -> str:
        """The requirement as pip reads it, for the package ``name``."""
        clauses = self.clauses
        if at := re.fullmatch(r"@(=?)(\d[\w.]*)", self.suffix):
            clauses = (("==" if at[1] else "=", at[2]),)
        written = (f"=={_series(v)}.*" if sign == "=" else sign + v for sign, v in clauses)
        extras = f"[{','.join(self.extras)}]" if self.extras else ""
        return name + extras + ",".join(written) + self.local + self.marker


def read_requirement(text: str) -> Requirement | None:
    """The requirement that ``text`` is; None if it is not one."""
    found = _REQUIREMENT.fullmatch(text) if len(text) <= LONGEST_REQUEST else None
    if not found:
        return None
    parts = found.groupdict("")
    extras = tuple(re.findall(r"[\w.-]+", parts.pop("extras")))
    clauses = tuple(re.findall(_CLAUSE, parts.pop("clauses")))
    return Requirement(extras=extras, clauses=clauses, **parts)


def _series(version: str) -> str:
    return version.rstrip("*").rstrip(".")


def _ranges(operator: str, typed: str) -> str:
    """One clause as ranges. A spec's upper bound is inclusive, and covers a whole series."""
    version = _series(typed)
    lowest = re.sub(r"^(\d+\.\d+[\d.]*?)(\.0)+$", r"\1", version)  # 2.1 is below 2.1.0
    if operator == ">=":
        return f"{lowest}:"
    if operator in ("=", "==", "===", "<="):
        return {"===": "=", "<=": ":"}.get(operator, "") + version
    numbers = [int(part) for part in version.split(".")]
    if operator == "~=":
        return f"{lowest}:{_joined(numbers[:-1])}"
    # To pip 2.1 is 2.1.0, so that 2.1.1 is above it.
    padded = numbers if typed.endswith("*") else [*numbers, 0, 0][: max(len(numbers), 3)]
    above = f"{_joined([*padded[:-1], padded[-1] + 1])}:"
    if operator == ">":
        return above
    while numbers and not numbers[-1]:
        numbers.pop()
    below = [f":{_joined([*numbers[:-1], numbers[-1] - 1])}"] if numbers else []
    return ",".join(below if operator == "<" else [*below, above])


def _joined(numbers: list[int]) -> str:
    return ".".join(map(str, numbers))
