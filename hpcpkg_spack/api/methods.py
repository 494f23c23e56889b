"""The decorators of a recipe's methods."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import wraps
from types import MethodType
from typing import Any, Generic, NamedTuple, TypeVar

from hpcpkg import package as core
from hpcpkg.formats import HpcpkgError, as_condition, declarations, declare, directive_scope
from hpcpkg_spack.api.directives import Condition
from hpcpkg_spack.translation import When

T = TypeVar("T")
Method = Callable[..., Any]


class classproperty(Generic[T]):
    """A property of the class."""

    def __init__(self, callback: Callable[[Any], T]) -> None:
        self.callback = callback

    def __get__(self, instance: object, owner: type) -> T:
        return self.callback(owner)


class MultiMethod:
    """Methods of one name. The first whose condition holds runs; else the default, or a base's."""

    def __init__(self, name: str, earlier: object) -> None:
        self.__name__ = name
        self.default: Any = earlier
        self.choices: list[tuple[When, Any]] = []
        self.owner: type = object

    def __set_name__(self, owner: type, name: str) -> None:
        self.owner = owner

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else MethodType(self, instance)

    def __call__(self, instance: Any, *args: Any, **options: Any) -> Any:
        chosen = next((method for when, method in self.choices if instance.spec.holds(when)), None)
        if method := chosen or self.default:
            return method(instance, *args, **options)
        inherited = getattr(super(self.owner, instance), self.__name__, None)
        return inherited(*args, **options) if inherited else None


class when:
    """A condition on the directives of a ``with`` block, or on the method that it decorates."""

    def __init__(self, condition: Condition) -> None:
        self._condition = condition
        self._block = ExitStack()

    def __enter__(self) -> None:
        try:
            directive_scope()
        except HpcpkgError:
            return  # in a method of a build, the block runs whatever the condition
        self._block.enter_context(core.when(self._condition))

    def __exit__(self, *error: Any) -> None:
        self._block.close()

    def __call__(self, method: Method) -> MultiMethod:
        earlier = sys._getframe(1).f_locals.get(method.__name__)
        multi = (
            earlier if isinstance(earlier, MultiMethod) else MultiMethod(method.__name__, earlier)
        )
        multi.choices.append((as_condition(self._condition), method))
        return multi


class Callback(NamedTuple):
    """A method that runs before or after a phase."""

    moment: str
    phase: str
    method: Method
    when: When


def run_before(phase: str, when: Condition = None) -> Callable[[Method], Method]:
    """Run the decorated method before ``phase``."""
    return _callback_decorator("before", phase, when)


def run_after(phase: str, when: Condition = None) -> Callable[[Method], Method]:
    """Run the decorated method after ``phase``."""
    return _callback_decorator("after", phase, when)


def _callback_decorator(
    moment: str, phase: str, condition: Condition
) -> Callable[[Method], Method]:
    def register(method: Method) -> Method:
        declare(Callback(moment, phase, method, as_condition(condition)))
        return method

    return register


def callbacks(owner: Any, moment: str, phase: str) -> Iterator[Method]:
    """The callbacks of a package or a builder that apply, a class's own before its bases'."""
    for cls in type(owner).__mro__:
        for each in declarations(cls, Callback, inherited=False):
            if (each.moment, each.phase) == (moment, phase) and owner.spec.holds(each.when):
                yield each.method


def on_package_attributes(**wanted: Any) -> Callable[[Method], Method]:
    """Run the decorated method only if the package's attributes have these values."""

    def decorate(method: Method) -> Method:
        @wraps(method)
        def guarded(instance: Any, *args: Any, **options: Any) -> Any:
            package = getattr(instance, "pkg", instance)
            if all(getattr(package, name, None) == value for name, value in wanted.items()):
                return method(instance, *args, **options)
            return None

        return guarded

    return decorate
