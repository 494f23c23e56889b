"""Records what is loaded in a shell, so that an unload can undo it exactly.

The journal is the history of the variables that loads have changed: the loads, and between them
the user's own edits. An unload replays that history without one of the loads. The journal is an
environment variable, so subshells and batch jobs inherit it, and it survives an uninstall.
"""

from __future__ import annotations

import binascii
import json
import zlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple, Optional, Union

from hpcpkg.base.errors import Command, FormatError, HpcpkgError
from hpcpkg.base.records import check_format
from hpcpkg.model.envops import EnvOp, apply_ops

VARIABLE = "HPCPKG_LOADED"
JOURNAL_FORMAT = 1
# Linux starts no program whose environment has a variable of over 128 KiB.
_MAX_LENGTH = 130_000


class Load(NamedTuple):
    """A package that was asked for, with the changes of its whole run-time closure."""

    name: str
    version: str
    hash: str
    ops: tuple[EnvOp, ...]


Values = dict[str, Optional[str]]  # None: not set
Step = Union[Load, Values]


def loaded(environ: Mapping[str, str]) -> list[Load]:
    """What is loaded in ``environ``, oldest first."""
    return [step for step in _decode(environ) if isinstance(step, Load)]


def with_loaded(environ: Mapping[str, str], loads: Sequence[Load]) -> dict[str, str]:
    """``environ`` after ``loads``. What was loaded already moves to the front."""
    result = without_loaded(environ, {load.hash for load in loads})
    steps = _decode(result)
    for load in {load.hash: load for load in loads}.values():
        steps += _user_edits(steps, result, load.ops)
        steps.append(load)
        result = apply_ops(result, load.ops)
    return _with_values(result, {VARIABLE: _encode(steps)})


def without_loaded(environ: Mapping[str, str], hashes: Collection[str]) -> dict[str, str]:
    """``environ`` as if the packages ``hashes`` had never been loaded."""
    return _replayed(environ, dict.fromkeys(hashes))


def with_replaced(environ: Mapping[str, str], load: Load) -> dict[str, str]:
    """``environ`` as if ``load`` had been made in place of the earlier one of its hash."""
    return _replayed(environ, {load.hash: load})


def _replayed(
    environ: Mapping[str, str], replacements: Mapping[str, Load | None]
) -> dict[str, str]:
    steps = _decode(environ)
    steps += _user_edits(steps, environ)
    ops = _ops([*steps, *filter(None, replacements.values())])
    # A variable that no load has touched had its present value from the start.
    untouched = {op.name for op in ops} - {op.name for op in _ops(steps)}
    steps.insert(0, {name: environ[name] for name in sorted(untouched) if name in environ})
    separators = {op.name: op.separator for op in ops if op.action.endswith("_path")}
    original: dict[str, str] = {}
    replayed: dict[str, str] = {}
    kept: list[Step] = []
    for step in steps:
        if not isinstance(step, Load):
            edits = {
                name: _reapply_edit(
                    name, original.get(name), value, replayed.get(name), separators.get(name)
                )
                for name, value in step.items()
            }
            replayed = _apply(replayed, edits)
            kept.append(edits)
        elif load := replacements.get(step.hash, step):
            replayed = _apply(replayed, load)
            kept.append(load)
        original = _apply(original, step)
    values = {op.name: replayed.get(op.name) for op in ops}
    return _with_values(environ, {**values, VARIABLE: _encode(_compacted(kept))})


def _ops(steps: Iterable[Step]) -> list[EnvOp]:
    return [op for step in steps if isinstance(step, Load) for op in step.ops]


def _with_values(environ: Mapping[str, str], values: Values) -> dict[str, str]:
    return {name: value for name, value in {**environ, **values}.items() if value is not None}


def _apply(environ: Mapping[str, str], step: Step) -> dict[str, str]:
    return apply_ops(environ, step.ops) if isinstance(step, Load) else _with_values(environ, step)


def _user_edits(
    steps: Sequence[Step], environ: Mapping[str, str], new_ops: Iterable[EnvOp] = ()
) -> list[Step]:
    """A step with the values in ``environ`` that ``steps`` do not explain, if there are any."""
    expected: dict[str, str] = {}
    for step in steps:
        expected = _apply(expected, step)
    names = sorted({op.name for op in (*_ops(steps), *new_ops)})
    values = {name: environ.get(name) for name in names if environ.get(name) != expected.get(name)}
    return [values] if values else []


def _compacted(steps: Sequence[Step]) -> list[Step]:
    """``steps`` without the variables that no load touches, and with adjacent values joined."""
    touched = {op.name for op in _ops(steps)}
    result: list[Step] = []
    for step in steps:
        if isinstance(step, Load):
            result.append(step)
        elif values := {name: value for name, value in step.items() if name in touched}:
            if result and isinstance(result[-1], dict):
                result[-1].update(values)
            else:
                result.append(values)
    return result


def _reapply_edit(
    name: str, before: str | None, after: str | None, start: str | None, separator: str | None
) -> str | None:
    """Apply the user's edit of a variable, from ``before`` to ``after``, to ``start``."""
    if after == before:
        return start
    if start == before or not after or not separator:
        return after
    old, edited = before.split(separator) if before else [], after.split(separator)
    # An empty MANPATH means man's default path, which in a list takes an empty entry.
    new = start.split(separator) if start else ([""] if name == "MANPATH" else [])
    for at in range(len(edited) - len(old) + 1) if old else ():
        if edited[at : at + len(old)] == old:
            return separator.join([*edited[:at], *new, *edited[at + len(old) :]])
    remaining = [entry for entry in edited if entry in new or entry not in old]
    return separator.join(remaining) if any(remaining) else start and ""


def _encode(steps: Sequence[Step]) -> str | None:
    if not any(isinstance(step, Load) for step in steps):
        return None
    indexes = {op: index for index, op in enumerate(dict.fromkeys(_ops(steps)))}
    rows = [
        [*step[:3], [indexes[op] for op in step.ops]] if isinstance(step, Load) else step
        for step in steps
    ]
    packed = zlib.compress(json.dumps({"ops": list(indexes), "steps": rows}).encode())
    text = f"{JOURNAL_FORMAT}:{binascii.b2a_base64(packed, newline=False).decode()}"
    if len(text) > _MAX_LENGTH:
        cause = f"too much is loaded: {VARIABLE} would be too long for any program to start"
        raise HpcpkgError(cause, command=Command("unload", "--all"))
    return text


def _decode(environ: Mapping[str, str]) -> list[Step]:
    if not environ.get(VARIABLE):
        return []
    version, _, packed = environ[VARIABLE].partition(":")
    try:
        check_format(VARIABLE, int(version), JOURNAL_FORMAT)
        data = json.loads(zlib.decompress(binascii.a2b_base64(packed)))
        ops = [EnvOp(*row) for row in data["ops"]]
        return [
            row
            if isinstance(row, dict)
            else Load._make([*row[:3], tuple(ops[at] for at in row[3])])
            for row in data["steps"]
        ]
    except (ValueError, LookupError, TypeError, zlib.error) as error:
        raise FormatError(
            f"the variable {VARIABLE}, which records what is loaded, is damaged",
            hint=f"start a new session, or unset {VARIABLE}",
        ) from error
