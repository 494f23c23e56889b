"""Gathers the directives of a class body, with no state outside the class being defined."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from types import FrameType
from typing import Any

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.model.origin import Origin
from hpcpkg.model.parser import parse_spec
from hpcpkg.model.spec import Spec, When

_KEY = "__directives__"


class DirectiveError(HpcpkgError):
    """A directive that is called wrongly."""

    origin: Origin | None = None  # where the traceback does not lead to the directive


class Collector:
    """What the directives of one class body have declared, and the blocks that are open."""

    def __init__(self) -> None:
        self.declared: list[Any] = []
        self.conditions: list[Spec] = []
        self.default_arguments: list[dict[str, Any]] = []


class DirectiveMeta(type):
    """Puts a ``Collector`` in each class body, where the directives find it."""

    @classmethod
    def __prepare__(cls, name: str, bases: tuple[type, ...], /, **kwds: Any) -> dict[str, object]:
        return {_KEY: Collector()}


def enclosing_class() -> tuple[Collector, Origin]:
    """The collector of the class body that is running, and the line that it is at."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        # Only a function has CO_OPTIMIZED, and reading its locals would copy them all.
        if not frame.f_code.co_flags & 1 and _KEY in frame.f_locals:
            return frame.f_locals[_KEY], Origin(frame.f_code.co_filename, frame.f_lineno)
        frame = frame.f_back
    raise DirectiveError("a directive belongs in the body of a package's class")


def as_spec(spec: Spec | str) -> Spec:
    """A directive's argument as a spec."""
    if not isinstance(spec, (Spec, str)):
        raise DirectiveError(f"expected a spec in quotes, not {spec!r}")
    return parse_spec(spec) if isinstance(spec, str) else spec


def as_condition(when: Spec | str | bool | None) -> When:
    """A ``when=`` argument as conditions."""
    if when is False:
        return (parse_spec("platform=none"),)
    return () if when is None or when is True or when == "" else (as_spec(when),)


def declarations(cls: type) -> Iterator[Any]:
    """All that ``cls`` and its bases declare, the bases first."""
    for base in reversed(cls.__mro__):
        if _KEY in vars(base):
            yield from vars(base)[_KEY].declared
