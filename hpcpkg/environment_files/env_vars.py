"""Reads a manifest's ``env_vars``, and expands the variables and tildes in their values."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple, Union

from hpcpkg.config.context import Context
from hpcpkg.config.entry import Entry
from hpcpkg.config.settings import read_environment
from hpcpkg.model.envops import Action, EnvOp, apply_ops

# Linux starts no program whose environment has a variable of over 128 KiB.
MAX_VALUE_LENGTH = 100_000

# As in the paths of the configuration. They are filled in when the manifest is read.
_BUILT_IN = ("env", "root", "root_id", "hpcpkg", "tempdir", "user")
_REFERENCE = r"(?a)\$(?:\$|([^\W\d]\w*)|\{([^\W\d]\w*)(?::-([^{}]*))?\}|(\{))"


class Variable(NamedTuple):
    """A reference to a variable of the shell."""

    name: str
    default: tuple[Part, ...] | None = None  # what stands for it if it is unset or empty


Part = Union[str, Variable]


class Change(NamedTuple):
    """An ``EnvOp`` whose value is not yet expanded."""

    action: Action
    name: str
    parts: tuple[Part, ...]
    entry: Entry


def read_env_vars(section: Entry, context: Context) -> tuple[Change, ...]:
    """The changes of ``env_vars``, in the order in which they are made."""
    unset = (op for op in read_environment(section) if op.action == "unset")
    changes = [Change("unset", op.name, (), section) for op in unset]
    given = section.mapping()
    for name, entry in given.get("set", Entry()).mapping().items():
        parts = _parse(entry.text(), entry, context)
        paths, own = _split(parts), (Variable(name),)
        if paths.count(own) == 1:
            # `A:$PATH:B` adds to the list. So it needs no PATH, and a later unload is exact.
            at = paths.index(own)
            changes += _additions("prepend_path", name, [(p, entry) for p in paths[:at]])
            changes += _additions("append_path", name, [(p, entry) for p in paths[at + 1 :]])
        else:
            changes.append(Change("set", name, _with_home(parts), entry))
    actions: tuple[Action, ...] = ("prepend_path", "append_path")
    for action in actions:
        for name, entry in given.get(action, Entry()).mapping().items():
            texts = ((_parse(item.text(), item, context), item) for item in entry.items())
            found = [(path, item) for parts, item in texts for path in _split(parts)]
            changes += _additions(action, name, found)
    return tuple(changes)


def expand_env_vars(changes: Iterable[Change], environ: Mapping[str, str]) -> list[EnvOp]:
    """The changes as they apply to ``environ``. Each sees the result of those before it."""
    ops: list[EnvOp] = []
    for change in changes:
        value = _expand(change.parts, change, environ)
        if change.action.endswith("_path"):
            values = [path for path in value.split(":") if path]
            values = values[::-1] if change.action == "prepend_path" else values
        else:
            values = [value]
        new = [EnvOp(change.action, change.name, each) for each in values]
        environ = apply_ops(environ, new)
        ops += new
    return ops


def _additions(
    action: Action, name: str, paths: list[tuple[tuple[Part, ...], Entry]]
) -> Iterator[Change]:
    for path, entry in reversed(paths) if action == "prepend_path" else paths:
        if path and path != (Variable(name),):
            yield Change(action, name, _with_home(path), entry)


def _parse(text: str, entry: Entry, context: Context) -> tuple[Part, ...]:
    parts: list[Part] = []
    end = 0
    for match in re.finditer(_REFERENCE, text):
        name, default = match[1] or match[2], match[3]
        parts.append(text[end : match.start()])
        end = match.end()
        if match[4]:
            raise entry.error(
                f"cannot read {text[match.start() :][:40]!r} as a variable",
                "write $NAME, ${NAME} or ${NAME:-DEFAULT}, or $$ for a dollar sign",
            )
        if name in _BUILT_IN:
            parts.append(context.expand(entry._replace(value=f"${name}")))
        elif name and default is not None:
            parts.append(Variable(name, _with_home(_parse(default, entry, context))))
        else:
            parts.append(Variable(name) if name else "$")
    return tuple(filter(None, [*parts, text[end:]]))


def _split(parts: Iterable[Part]) -> list[tuple[Part, ...]]:
    """``parts``, cut at each colon of their plain text."""
    paths: list[list[Part]] = [[]]
    for part in parts:
        first, *others = part.split(":") if isinstance(part, str) else [part]
        paths[-1].append(first)
        paths += [[other] for other in others]
    return [tuple(filter(None, path)) for path in paths]


def _with_home(parts: tuple[Part, ...]) -> tuple[Part, ...]:
    """``parts`` with a leading ``~`` or ``~USER`` read as a shell reads it."""
    first = parts[0] if parts else ""
    if not isinstance(first, str) or first[:1] != "~" or (parts[1:] and "/" not in first):
        return parts
    if first.partition("/")[0] == "~":
        return (Variable("HOME"), first[1:], *parts[1:])
    return parts if "\0" in first else (os.path.expanduser(first), *parts[1:])


def _expand(parts: Iterable[Part], change: Change, environ: Mapping[str, str]) -> str:
    text = ""
    for part in parts:
        if isinstance(part, str):
            text += part
        elif part.default is not None:
            text += environ.get(part.name) or _expand(part.default, change, environ)
        elif part.name in environ or part.name == change.name:
            text += environ.get(part.name, "")
        else:
            # Taken for empty, it would turn $SCRATCH/data into /data.
            raise change.entry.error(
                f"the variable ${part.name} is not set",
                f"set it, give a default as in ${{{part.name}:-VALUE}}, "
                "or write $$ for a dollar sign",
            )
        if len(text) > MAX_VALUE_LENGTH:
            raise change.entry.error(
                f"the value of {change.name} is longer than {MAX_VALUE_LENGTH:,} characters"
            )
    return text
