"""The base class of the errors that users see, and the commands that they suggest."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any, TypeVar

_Error = TypeVar("_Error", bound="HpcpkgError")


class Command:
    """An hpcpkg command line to suggest: ``Command("env", "list")`` is `hpcpkg env list`.

    ``global_options`` come before the words and ``specs`` after them. ``then`` is a second command,
    to run if this one succeeds. ``str()`` gives the line, quoted for a shell.
    """

    def __init__(
        self,
        *words: str,
        specs: Iterable[object] = (),
        global_options: Iterable[str] = (),
        then: Command | None = None,
    ) -> None:
        self.words, self.specs = words, tuple(dict.fromkeys(map(str, specs)))
        self.global_options, self.then = tuple(global_options), then

    def __str__(self) -> str:
        import shlex

        head = shlex.join(["hpcpkg", *self.global_options, *self.words])
        line = " ".join([head, *map(quote_spec, self.specs)])
        return f"{line} && {self.then}" if self.then else line


def quote_spec(text: str) -> str:
    """Quote a spec for a shell only if it needs it. Spaces do not: a spec may span arguments."""
    import shlex

    return text if re.fullmatch(r"[\w@+~^%=:,./ -]*", text) else shlex.quote(text)


class HpcpkgError(Exception):
    """A failure with its cause and the next step. Only the command line formats it.

    ``details`` are lines of evidence, ``hint`` is advice in words, and ``command`` is a command
    line to try, as text. Where it was given as a ``Command``, ``suggestion`` keeps that value.
    """

    def __init__(
        self,
        cause: str,
        *,
        details: Iterable[str] = (),
        hint: str = "",
        command: Command | str | None = None,
    ) -> None:
        super().__init__(cause)
        self.cause = cause
        self.details = tuple(details)
        self.hint = hint
        self.command = str(command or "")
        self.suggestion = command if isinstance(command, Command) else None

    def replace(self: _Error, **changes: Any) -> _Error:
        """Return a copy of this error with another cause, details, hint or command."""
        own = {"cause": self.cause, "details": self.details, "hint": self.hint}
        copy = Exception.__new__(type(self))
        vars(copy).update(vars(self))
        HpcpkgError.__init__(copy, **{**own, "command": self.suggestion or self.command, **changes})
        return copy.with_traceback(self.__traceback__)

    def __reduce__(self) -> tuple[Any, ...]:
        # Subclasses take arguments of their own, so the default, which calls them again, fails.
        return Exception.__new__, (type(self), self.cause), {**vars(self), "args": self.args}


class UsageError(HpcpkgError):
    """The command line is invalid."""


class FormatError(HpcpkgError):
    """Stored data is damaged, or comes from a newer hpcpkg."""
