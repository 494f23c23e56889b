"""The root of every error that a user can meet."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any


class HpcpkgError(Exception):
    """A failure with its cause and the next step. Only the command line formats it.

    ``details`` are lines of evidence, ``hint`` is advice in words, and ``command`` is a command
    line to try.
    """

    def __init__(
        self, cause: str, *, details: Iterable[str] = (), hint: str = "", command: str = ""
    ) -> None:
        super().__init__(cause)
        self.cause = cause
        self.details = tuple(details)
        self.hint = hint
        self.command = command

    def __reduce__(self) -> tuple[Any, ...]:
        # Subclasses take arguments of their own, so the default, which calls them again, fails.
        return Exception.__new__, (type(self), self.cause), {**vars(self), "args": self.args}


class UsageError(HpcpkgError):
    """The command line makes no sense."""


class FormatError(HpcpkgError):
    """Stored data is damaged, or comes from a newer hpcpkg."""


def check_format(what: str, found: object, newest: int) -> None:
    """Refuse ``what`` unless ``found`` is a format version that this release reads."""
    if not isinstance(found, int) or isinstance(found, bool) or found < 1:
        raise FormatError(f"{what} has no valid format version")
    if found > newest:
        raise FormatError(
            f"{what} has format {found}, and this hpcpkg reads formats up to {newest}",
            hint="upgrade hpcpkg",
        )
