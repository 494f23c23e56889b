"""The text of module files, in Tcl and in Lua."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from hpcpkg.model.envops import EnvOp
from hpcpkg.modules.values import check_variable

SIGNATURE = "Written by hpcpkg, which replaces and removes this file."
# What Lmod or Environment Modules garbles when it writes for csh, however the file quotes it.
_NOT_FOR_CSH = "{}![]"


class Module(NamedTuple):
    """What a module file says."""

    name: str  # the package's
    version: str
    summary: str
    ops: Sequence[EnvOp]


def module_text(kind: str, module: Module) -> str:
    """The file of ``module`` for ``kind``, which is ``tcl`` or ``lmod``."""
    for op in module.ops:
        check_variable(op.name, op.value + op.separator, "\n\r", "a module file")
    lines = _tcl(module) if kind == "tcl" else _lua(module)
    return "\n".join(lines) + "\n"


def _whatis(module: Module) -> list[str]:
    summary = " ".join(module.summary.splitlines())
    return [f"Name: {module.name}", f"Version: {module.version}", f"Description: {summary}"]


def _csh_refusal(module: Module) -> str:
    names = {op.name for op in module.ops if any(c in op.value for c in _NOT_FOR_CSH)}
    if not names:
        return ""
    return (
        f"a module cannot carry the value of {', '.join(sorted(names))} into csh; use hpcpkg load"
    )


def _tcl(module: Module) -> list[str]:
    lines = ["#%Module1.0", f"# {SIGNATURE}"]
    lines += [f"module-whatis {_tcl_string(line)}" for line in _whatis(module)]
    lines.append(f"conflict {_tcl_string(module.name)}")
    if refusal := _csh_refusal(module):
        condition = "[module-info mode load] && [module-info shelltype csh]"
        lines.append(f"if {{{condition}}} {{error {_tcl_string(refusal)}}}")
    if any(op.action == "set" for op in module.ops):
        # pushenv, unlike setenv, leaves a shared dependency's variable to the module that stays.
        # Environment Modules has it from 5.1.
        lines.append('if {[info commands pushenv] eq ""} {interp alias {} pushenv {} setenv}')
    return lines + [_tcl_command(op) for op in module.ops]


def _tcl_command(op: EnvOp) -> str:
    if op.action == "unset":
        return f"unsetenv {op.name}"
    if op.action == "set":
        return f"pushenv {op.name} {_tcl_string(op.value)}"
    delimiter = "" if op.separator == ":" else f"--delim {_tcl_string(op.separator)} "
    return f"{op.action.replace('_', '-')} {delimiter}{op.name} {_tcl_string(op.value)}"


def _tcl_string(text: str) -> str:
    return '"' + re.sub(r'[\\"$\[\]{}]', r"\\\g<0>", text) + '"'


def _lua(module: Module) -> list[str]:
    lines = [f"-- {SIGNATURE}"]
    lines += [f"whatis({_lua_string(line)})" for line in _whatis(module)]
    if refusal := _csh_refusal(module):
        condition = 'mode() == "load" and myShellType() == "csh"'
        lines.append(f"if {condition} then LmodError({_lua_string(refusal)}) end")
    return lines + [_lua_command(op) for op in module.ops]


def _lua_command(op: EnvOp) -> str:
    if op.action == "unset":
        return f'unsetenv("{op.name}")'
    arguments = [op.name, op.value]
    if op.action != "set" and op.separator != ":":
        arguments.append(op.separator)
    function = "pushenv" if op.action == "set" else op.action
    return f"{function}({', '.join(map(_lua_string, arguments))})"


def _lua_string(text: str) -> str:
    return '"' + re.sub(r'[\\"]', r"\\\g<0>", text) + '"'
