"""The errors that recipes raise and catch."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NoReturn

from hpcpkg.package import RecipeError


class SpackError(RecipeError):
    """The base class of the errors of the Package API."""

    def __init__(
        self, message: object = "", long_message: object = None, long_msg: object = None, **_: Any
    ) -> None:
        self.message, self.long_message = str(message), str(long_message or long_msg or "")
        super().__init__(self.message, details=self.long_message.splitlines())


class InstallError(SpackError):
    """A build cannot continue."""


class ProcessError(SpackError):
    """A command could not start, or failed."""

    words: list[str] | None = None
    status = 0


class CompilerError(SpackError):
    """A compiler cannot do what is asked."""


class NoLibrariesError(SpackError):
    """A package's libraries are not where they should be."""


class NoHeadersError(SpackError):
    """A package's headers are not where they should be."""


class InvalidSpecDetected(SpackError):
    """What was found on the host is not a usable install."""


class SkipTest(Exception):
    """A test does not apply."""


class Unsupported(SpackError):
    """A part of the Package API that the adapter does not have."""

    def __init__(self, name: str) -> None:
        super().__init__(f"the recipe uses {name}, which hpcpkg's Spack adapter does not support")


def unsupported(name: str) -> Callable[..., NoReturn]:
    """Return a function that raises ``Unsupported`` for ``name`` when it is called."""

    def refuse(*_args: Any, **_options: Any) -> NoReturn:
        raise Unsupported(name)

    return refuse
