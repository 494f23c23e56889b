"""Checks and defaults for environment variables that are passed to a shell."""

from __future__ import annotations

from collections.abc import Iterable

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.model.envops import EnvOp

DEFAULT_MANPATH = EnvOp("append_path", "MANPATH", "")


class UnsafeValue(HpcpkgError):
    """A variable that cannot safely be passed to a shell."""

    def __init__(self, name: str, reason: str) -> None:
        super().__init__(
            f"cannot set the variable {name}: {reason}",
            hint="change it in the recipe's run_environment, or use `hpcpkg run`",
        )


def check_variable(name: str, value: str, refused: str = "", carrier: str = "") -> None:
    """Raise for an invalid name, or a value with a character that ``carrier`` has ``refused``."""
    if not (name.isascii() and name.isidentifier()):
        raise UnsafeValue(ascii(name), "a name is letters, digits and _")
    for character in refused + "\0":
        if character in value:
            reason = f"its value holds {character!r}, which {carrier or 'a shell'} cannot carry"
            raise UnsafeValue(name, reason)


def keeping_default_manpath(ops: Iterable[EnvOp]) -> list[EnvOp]:
    """``ops``, plus an empty MANPATH entry for man's default path if they add to MANPATH."""
    result = list(ops)
    if any(op.name == "MANPATH" and op.action.endswith("_path") for op in result):
        result.append(DEFAULT_MANPATH)
    return result
