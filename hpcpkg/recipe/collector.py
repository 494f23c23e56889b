"""Collects the directives of a class body, with no state outside the class being defined."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from types import FrameType
from typing import Any, TypeVar

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.model.origin import Origin
from hpcpkg.model.parser import parse_spec
from hpcpkg.model.spec import Spec, When

_KEY = "__directives__"
_T = TypeVar("_T")


class DirectiveError(HpcpkgError):
    """A directive with invalid arguments, or in the wrong place."""

    origin: Origin | None = None  # set if the traceback does not include the directive


class Collector:
    """The declarations of one class body, and its open ``with`` blocks."""

    def __init__(self) -> None:
        self.declared: list[Any] = []
        self.conditions: list[Spec] = []
        self.default_arguments: list[dict[str, Any]] = []


class DirectiveMeta(type):
    """Puts a ``Collector`` in each class body, where the directives find it."""

    @classmethod
    def __prepare__(cls, name: str, bases: tuple[type, ...], /, **kwds: Any) -> dict[str, object]:
        return {_KEY: Collector()}


def enclosing_class() -> Collector:
    """The collector of the class body that is running."""
    return _class_body()[0]


def _class_body() -> tuple[Collector, FrameType]:
    frame: FrameType | None = sys._getframe(2)
    while frame is not None:
        # Only a function has CO_OPTIMIZED, and reading its locals would copy them all.
        if not frame.f_code.co_flags & 1 and _KEY in (names := frame.f_locals):
            return names[_KEY], frame
        frame = frame.f_back
    raise DirectiveError("a directive belongs in the body of a package's class")


def as_spec(spec: Spec | str) -> Spec:
    """Convert a directive's argument to a spec."""
    if not isinstance(spec, (Spec, str)):
        raise DirectiveError(f"expected a spec in quotes, not {spec!r}")
    return parse_spec(spec) if isinstance(spec, str) else spec


def as_condition(when: Spec | str | bool | None) -> When:
    """Convert a ``when=`` argument to a tuple of specs that must all hold."""
    if when is False:
        return (parse_spec("platform=none"),)
    return () if when is None or when is True or when == "" else (as_spec(when),)


def directive_scope(when: Spec | str | bool | None = None) -> tuple[When, Origin]:
    """The conditions of the open ``with when`` blocks and of ``when``, and the current line."""
    collector, frame = _class_body()
    origin = Origin(frame.f_code.co_filename, frame.f_lineno)
    return (*collector.conditions, *as_condition(when)), origin


def declare(declaration: object) -> None:
    """Record ``declaration`` in the class whose body is running."""
    enclosing_class().declared.append(declaration)


def declarations(cls: type, kind: type[_T], *, inherited: bool = True) -> Iterator[_T]:
    """The declarations of type ``kind`` in ``cls``, after those of its bases if ``inherited``."""
    for base in reversed(cls.__mro__) if inherited else [cls]:
        if _KEY in vars(base):
            yield from (each for each in vars(base)[_KEY].declared if isinstance(each, kind))
