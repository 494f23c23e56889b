"""The text of module files, in Tcl and in Lua."""

from __future__ import annotations

import os
import re
import zlib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from hpcpkg.model.envops import EnvOp
from hpcpkg.model.variables import DEFAULT_MANPATH, check_variable
from hpcpkg.modules.hierarchy import Gateway

SIGNATURE = "Written by hpcpkg, which replaces and removes this file."
OWNER = "Package:"
STORE = "Store:"

_IN_LMOD = "[info exists ::env(LMOD_VERSION)]"
# pushenv, unlike setenv, leaves a shared dependency's variable to the module that stays loaded.
# Environment Modules has it from 5.1. Lmod's sets the variable before it saves the old value.
_TCL_SET = f"""\
proc set-variable {{name value}} {{
    if {{[info commands pushenv] eq ""}} {{return [setenv $name $value]}}
    set old [array get ::env $name]
    pushenv $name $value
    if {{{_IN_LMOD}}} {{
        catch {{set ::env($name) $value; unset ::env($name)}}
        array set ::env $old
    }}
}}"""


class Module(NamedTuple):
    """What a module file says."""

    name: str  # the package's
    version: str
    summary: str
    ops: Sequence[EnvOp]
    owner: str  # NAME/HASH
    gateway: Gateway = Gateway()
    store: str = ""  # as `store_id` gives it


def store_id(store: Path, modules: Path) -> str:
    """How a file under ``modules`` names the store that wrote it.

    It has a word for the store's path and one for the way there, so either folder may be moved
    with the other, and the modules alone.
    """
    real = os.path.realpath(store)
    paths = (real, os.path.relpath(real, os.path.realpath(modules)))
    return ",".join(f"{zlib.crc32(os.fsencode(path)):08x}" for path in paths)


def module_text(kind: str, module: Module) -> str:
    """The file of ``module`` for ``kind``, which is ``tcl`` or ``lmod``."""
    for op in module.ops:
        check_variable(op.name, op.value + op.separator, "\n\r", "a module file")
    lines = _tcl(module) if kind == "tcl" else _lua(module)
    return "\n".join(lines) + "\n"


def default_text(kind: str, name: str, owner: str, store: str) -> str:
    """The file that makes the module ``name`` the default of its folder."""
    if kind == "tcl":
        line = f"set ModulesVersion {_tcl_string(name.rpartition('/')[2])}"
    else:
        line = f'module_version({_lua_string(name)}, "default")'
    return "\n".join([*_heading(kind, owner, store), line]) + "\n"


def _heading(kind: str, owner: str, store: str) -> list[str]:
    comments = [SIGNATURE, f"{OWNER} {owner}", f"{STORE} {store}"]
    if kind == "tcl":
        return ["#%Module1.0", *(f"# {line}" for line in comments)]
    return [f"-- {line}" for line in comments]


def _whatis(module: Module) -> list[str]:
    summary = " ".join(module.summary.splitlines())
    return [f"Name: {module.name}", f"Version: {module.version}", f"Description: {summary}"]


def _refusal(ops: Iterable[EnvOp], place: str) -> str:
    names = ", ".join(sorted({op.name for op in ops}))
    return names and f"a module cannot carry the value of {names} {place}; use hpcpkg load"


def _csh_refusal(module: Module) -> str:
    """Lmod or Environment Modules garbles these for csh, however the file quotes them."""
    return _refusal((op for op in module.ops if re.search(r"[{}!\[\]]| $", op.value)), "into csh")


def _translation_refusal(module: Module) -> str:
    """Lmod turns Tcl into Lua, and on the way trims values, re-encodes them and quotes no path."""
    garbled = (
        op
        for op in module.ops
        if not op.value.isascii() or re.search(" $" if op.action == "set" else r'["\\]', op.value)
    )
    return _refusal(garbled, "from Tcl into Lmod")


def _tcl(module: Module) -> list[str]:
    lines = _heading("tcl", module.owner, module.store)
    lines += [f"module-whatis {_tcl_string(line)}" for line in _whatis(module)]
    lines.append(f"conflict {_tcl_string(module.name)}")
    refusals = {
        '[module-info shelltype] eq "csh"': _csh_refusal(module),
        _IN_LMOD: _translation_refusal(module),
    }
    lines += [
        f"if {{[module-info mode load] && {condition}}} {{error {_tcl_string(refusal)}}}"
        for condition, refusal in refusals.items()
        if refusal
    ]
    if any(op.action == "set" for op in module.ops):
        lines.append(_TCL_SET)
    return lines + [_tcl_command(op) for op in module.ops]


def _tcl_command(op: EnvOp) -> str:
    if op == DEFAULT_MANPATH:
        # Lmod does not count the users of an empty entry, and would take it from under the others.
        condition = f"[module-info mode load] || !{_IN_LMOD}"
        return f'if {{{condition}}} {{append-path MANPATH ""}}'
    if op.action == "unset":
        return f"unsetenv {op.name}"
    if op.action == "set":
        return f"set-variable {op.name} {_tcl_string(op.value)}"
    delimiter = "" if op.separator == ":" else f"--delim {_tcl_string(op.separator)} "
    return f"{op.action.replace('_', '-')} {delimiter}{op.name} {_tcl_string(op.value)}"


def _tcl_string(text: str) -> str:
    return '"' + re.sub(r'[\\"$\[\]{}]', r"\\\g<0>", text) + '"'


def _lua(module: Module) -> list[str]:
    lines = _heading("lmod", module.owner, module.store)
    lines += [f"whatis({_lua_string(line)})" for line in _whatis(module)]
    if refusal := _csh_refusal(module):
        condition = 'mode() == "load" and myShellType() == "csh"'
        lines.append(f"if {condition} then LmodError({_lua_string(refusal)}) end")
    return lines + _lua_gateway(module.gateway) + [_lua_command(op) for op in module.ops]


def _lua_gateway(gateway: Gateway) -> list[str]:
    lines = [f'family("{family}")' for family in gateway.families]
    lines += [f'prepend_path("MODULEPATH", {_lua_string(path)})' for path in gateway.folders]
    for before, variable, after in gateway.pairings:
        value = f'os.getenv("{variable}")'
        folder = f"{_lua_string(before)} .. {value} .. {_lua_string(after)}"
        lines.append(f'if {value} then prepend_path("MODULEPATH", {folder}) end')
    return lines + [f'setenv("{name}", {_lua_string(value)})' for name, value in gateway.variables]


def _lua_command(op: EnvOp) -> str:
    if op == DEFAULT_MANPATH:
        # As in Tcl; but Lua can see when it is the last entry, and then it may go.
        condition = 'mode() ~= "unload" or not (os.getenv("MANPATH") or ""):find("[^:]")'
        return f'if {condition} then append_path("MANPATH", "") end'
    if op.action == "unset":
        return f'unsetenv("{op.name}")'
    arguments = [op.name, op.value]
    if op.action != "set" and op.separator != ":":
        arguments.append(op.separator)
    function = "pushenv" if op.action == "set" else op.action
    return f"{function}({', '.join(map(_lua_string, arguments))})"


def _lua_string(text: str) -> str:
    return '"' + re.sub(r'[\\"]', r"\\\g<0>", text) + '"'
