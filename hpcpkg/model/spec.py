"""A spec: a request for a package, which may leave any attribute open."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple, Union

from hpcpkg.model.version import ANY_VERSION, VersionSet

VariantValue = Union[bool, str, tuple[str, ...]]

FLAG_NAMES = ("cflags", "cxxflags", "fflags", "cppflags", "ldflags", "ldlibs")
# Properties of a machine that nodes do not record.
HARDWARE_KEYS = ("host_cuda_driver", "host_gpu", "host_fabric")
MACHINE_KEYS = ("platform", "os", "target", "host_glibc", *HARDWARE_KEYS)
# "ofi" is any fabric that libfabric supports, which includes the three after it.
FABRICS = ("verbs", "ofi", "slingshot", "efa", "omnipath")
DEPENDENCY_TYPES = ("build", "link", "run", "test")
LANGUAGES = ("c", "cxx", "fortran")
ANY_VALUE = "*"

_PLAIN_VALUE = re.compile(r"[\w*./-][\w*./+:,=-]*\Z", re.ASCII)


def value_words(value: VariantValue) -> tuple[str, ...]:
    """A variant's value as a spec holds it: ``True`` is ``("true",)``."""
    if isinstance(value, bool):
        return ("true",) if value else ("false",)
    return (value,) if isinstance(value, str) else value


def is_commit(text: str) -> bool:
    """Whether ``text`` is the whole id of a git commit."""
    return len(text) == 40 and not text.strip("0123456789abcdef")


def _quoted(value: str) -> str:
    if _PLAIN_VALUE.match(value):
        return value
    return '"' + value.replace("\\", "\\\\").replace('"', '\\"') + '"'


class VariantRequest(NamedTuple):
    """``+cuda`` or ``cuda_arch=70,80``. Booleans are the values ``true`` and ``false``."""

    name: str
    values: tuple[str, ...]  # sorted
    exact: bool = False  # these values and no others
    propagate: bool = False  # also on every node below that has the variant

    @property
    def is_boolean(self) -> bool:
        """Whether this is written with ``+`` or ``~``."""
        return self.values in (("true",), ("false",)) and not self.exact

    def accepts(self, value: VariantValue) -> bool:
        """Whether a node whose variant has ``value`` meets this request."""
        if self.values == (ANY_VALUE,):
            return True
        held = set(value_words(value))
        return held == set(self.values) if self.exact else held.issuperset(self.values)

    def __str__(self) -> str:
        repeat = 2 if self.propagate else 1
        if self.is_boolean:
            return ("+" if self.values == ("true",) else "~") * repeat + self.name
        operator = (":" if self.exact else "") + "=" * repeat
        return self.name + operator + _quoted(",".join(self.values))


class FlagRequest(NamedTuple):
    """``cflags="-O2 -g"``."""

    name: str
    words: tuple[str, ...]
    propagate: bool = False

    def __str__(self) -> str:
        import shlex

        operator = "==" if self.propagate else "="
        return self.name + operator + _quoted(shlex.join(self.words))


class MachineRequest(NamedTuple):
    """``target=zen3``, or another of ``MACHINE_KEYS``."""

    key: str
    value: str

    def __str__(self) -> str:
        return f"{self.key}={self.value}"


class Edge(NamedTuple):
    """``%gcc``, a direct dependency, or ``^openmpi``, one anywhere below."""

    spec: Spec
    direct: bool = False
    virtuals: tuple[str, ...] = ()
    types: tuple[str, ...] = ()
    when: Spec | None = None  # the edge is asked for only where its parent matches this

    def __str__(self) -> str:
        attributes = {
            "deptypes": ",".join(self.types),
            "virtuals": ",".join(self.virtuals),
            "when": "" if self.when is None else str(self.when),
        }
        listed = " ".join(f"{key}={_quoted(text)}" for key, text in attributes.items() if text)
        return ("%" if self.direct else "^") + (f"[{listed}] " if listed else "") + str(self.spec)


class Spec(NamedTuple):
    """Constraints on one node and on its dependencies. Without a name it is a condition."""

    name: str = ""
    versions: VersionSet = ANY_VERSION
    variants: tuple[VariantRequest, ...] = ()  # sorted by name, as are flags
    flags: tuple[FlagRequest, ...] = ()
    machine: tuple[MachineRequest, ...] = ()
    hash: str = ""  # a prefix of one
    namespace: str = ""
    edges: tuple[Edge, ...] = ()  # direct ones first
    ref: str = ""  # after "@git.": a branch, a tag or a whole commit
    commit: str = ""  # a prefix of one

    @property
    def has_git(self) -> bool:
        """Whether this asks for a git ref or commit."""
        return bool(self.ref or self.commit)

    @property
    def git_names(self) -> tuple[str, str]:
        """The branch or tag and the commit that this asks for. Either may be empty."""
        return ("", self.ref) if is_commit(self.ref) else (self.ref, self.commit)

    def accepts_git(self, ref: str, commit: str) -> bool:
        """Whether a node with this ``ref`` and ``commit`` has what this asks of git."""
        wanted_ref, wanted_commit = self.git_names
        return wanted_ref in ("", ref) and commit.startswith(wanted_commit)

    def variant(self, name: str) -> VariantRequest | None:
        """What this asks of the variant ``name``, if anything."""
        return next((request for request in self.variants if request.name == name), None)

    def walk(self) -> Iterator[Spec]:
        """This spec and those of its edges, at every depth."""
        yield self
        for edge in self.edges:
            yield from edge.spec.walk()

    def __str__(self) -> str:
        head = f"{self.namespace}.{self.name}" if self.namespace else self.name
        if self.ref:
            head += f"@git.{self.ref}" + (
                "" if self.versions.is_any else f"={self.versions.single}"
            )
        elif not self.versions.is_any:
            head += f"@{self.versions}"
        head += "".join(str(request) for request in self.variants if request.is_boolean)
        words = [
            head,
            f"commit={self.commit}" if self.commit else "",
            *(str(request) for request in self.variants if not request.is_boolean),
            *map(str, self.flags),
            *map(str, self.machine),
            f"/{self.hash}" if self.hash else "",
            *map(str, self.edges),
        ]
        return " ".join(filter(None, words))


def has_options_after_percent(spec: Spec) -> bool:
    """Whether a direct dependency, at any depth, is given variants or flags."""
    edges = (edge for part in spec.walk() for edge in part.edges if edge.direct)
    return any(edge.spec.variants or edge.spec.flags for edge in edges)


# Conditions that must all hold; the empty tuple always does.
When = tuple[Spec, ...]
