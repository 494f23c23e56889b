"""Changes to environment variables as data, and the checks of their values."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple, Union

from hpcpkg.base.errors import HpcpkgError

Action = Literal["set", "unset", "prepend_path", "append_path"]
Text = Union[str, int, "os.PathLike[str]"]


class EnvOp(NamedTuple):
    """One change. The same list feeds ``load``, ``run`` and both kinds of module file."""

    action: Action
    name: str
    value: str = ""
    separator: str = ":"


class EnvChanges:
    """Collects the changes that a recipe asks for. Recipes know it as ``env``."""

    def __init__(self) -> None:
        self.ops: list[EnvOp] = []

    def set(self, name: str, value: Text) -> None:
        """Give ``name`` a value."""
        self.ops.append(EnvOp("set", name, str(value)))

    def unset(self, name: str) -> None:
        """Remove ``name``."""
        self.ops.append(EnvOp("unset", name))

    def prepend_path(self, name: str, path: Text, separator: str = ":") -> None:
        """Put ``path`` first in the list ``name``."""
        self.ops.append(EnvOp("prepend_path", name, str(path), separator))

    def append_path(self, name: str, path: Text, separator: str = ":") -> None:
        """Put ``path`` last in the list ``name``."""
        self.ops.append(EnvOp("append_path", name, str(path), separator))


def apply_ops(environ: Mapping[str, str], ops: Iterable[EnvOp]) -> dict[str, str]:
    """A copy of ``environ`` after ``ops``. An entry that is already in a list is moved."""
    result = dict(environ)
    for op in ops:
        if op.action == "set":
            result[op.name] = op.value
        elif op.action == "unset":
            result.pop(op.name, None)
        else:
            entries = result[op.name].split(op.separator) if result.get(op.name) else []
            others = [entry for entry in entries if entry != op.value]
            entries = [op.value, *others] if op.action == "prepend_path" else [*others, op.value]
            result[op.name] = op.separator.join(entries)
    return result


def without_paths(environ: Mapping[str, str], removals: Mapping[str, str]) -> dict[str, str]:
    """A copy of ``environ`` whose lists lack the entries that ``removals`` has for them."""
    result = dict(environ)
    for name in removals.keys() & result.keys():
        unwanted = set(map(os.path.normpath, removals[name].split(":")))
        kept = (path for path in result[name].split(":") if os.path.normpath(path) not in unwanted)
        result[name] = ":".join(kept)
    return result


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


def with_default_manpath(ops: Iterable[EnvOp]) -> list[EnvOp]:
    """``ops``, plus an empty MANPATH entry for man's default path if they add to MANPATH."""
    result = list(ops)
    if any(op.name == "MANPATH" and op.action.endswith("_path") for op in result):
        result.append(DEFAULT_MANPATH)
    return result
