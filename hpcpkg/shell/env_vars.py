"""Writes a manifest's ``env_vars`` as sh code, which expands their variables when it runs."""

from __future__ import annotations

from collections.abc import Iterable

from hpcpkg.environment_files.env_vars import Change, Part, Variable
from hpcpkg.model.envops import check_variable
from hpcpkg.shell.code import quote


def env_vars_code(changes: Iterable[Change]) -> str:
    """Code that makes ``changes``. One that needs an unset variable is skipped, with a warning."""
    return "".join(f"{_line(change)}\n" for change in changes)


def _line(change: Change) -> str:
    name, value = change.name, _word(change.parts, change.name)
    lines = {
        "set": f"{name}={value}; export {name}",
        "unset": f"unset {name}",
        "prepend_path": f'{name}=$_value${{{name}:+":${name}"}}',
        "append_path": f'{name}=${{{name}:+"${name}:"}}$_value',
    }
    line = lines[change.action]
    if change.action.endswith("_path"):  # an empty entry would stand for the current folder
        line = f'_value={value}; [ -z "$_value" ] || {{ {line}; export {name}; }}; unset _value'
    for part in change.parts:
        if isinstance(part, Variable) and part.default is None and part.name != name:
            warning = quote("sh", f"warning: {name} needs ${part.name}, which is not set")
            line = f'if [ "${{{part.name}+set}}" ]; then {line}; else echo {warning} >&2; fi'
    return line


def _word(parts: Iterable[Part], name: str) -> str:
    """The right side of an assignment, where sh splits no words."""
    words = []
    for part in parts:
        if isinstance(part, str):
            check_variable(name, part)
            words.append(quote("sh", part))
        else:
            words.append(f"${{{part.name}:-{_word(part.default or (), name)}}}")
    return "".join(words)
