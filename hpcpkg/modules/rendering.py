"""Renders the text of module files, in Tcl and in Lua."""

from __future__ import annotations

import os
import re
import zlib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from hpcpkg.model.envops import DEFAULT_MANPATH, EnvOp, check_variable
from hpcpkg.modules.hierarchy import UnlockedLevels

SIGNATURE = "Written by hpcpkg, which replaces and removes this file."
OWNER = "Package:"
STORE = "Store:"

_IN_LMOD = "[info exists ::env(LMOD_VERSION)]"
# With pushenv, unlike setenv, an unload keeps a variable that another loaded module also sets.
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
    """The content of a module file."""

    name: str  # the package's
    version: str
    summary: str
    ops: Sequence[EnvOp]
    owner: str  # NAME/HASH
    unlocked: UnlockedLevels = UnlockedLevels()
    store: str = ""  # as `store_id` gives it


def store_id(store: Path, modules: Path) -> str:
    """The id by which a file under ``modules`` names the store that wrote it.

    It has a checksum of the store's absolute path and one of its path relative to ``modules``, so
    it still matches after both folders move together, or the modules alone.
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


def _unsupported_message(ops: Iterable[EnvOp], where: str) -> str:
    names = ", ".join(sorted({op.name for op in ops}))
    return names and f"a module cannot pass the value of {names} {where}; use hpcpkg load"


def _csh_error(module: Module) -> str:
    """An error for values that Lmod or Environment Modules garbles for csh, however quoted."""
    garbled = (op for op in module.ops if re.search(r"[{}!\[\]]| $", op.value))
    return _unsupported_message(garbled, "into csh")


def _is_garbled_by_lmod(op: EnvOp) -> bool:
    """Whether Lmod trims, re-encodes or misquotes the value as it turns Tcl into Lua."""
    pattern = " $" if op.action == "set" else r'["\\]'
    return not op.value.isascii() or bool(re.search(pattern, op.value))


def _tcl(module: Module) -> list[str]:
    lines = _heading("tcl", module.owner, module.store)
    lines += [f"module-whatis {_tcl_string(line)}" for line in _whatis(module)]
    lines.append(f"conflict {_tcl_string(module.name)}")
    errors = {
        '[module-info shelltype] eq "csh"': _csh_error(module),
        _IN_LMOD: _unsupported_message(
            filter(_is_garbled_by_lmod, module.ops), "from Tcl into Lmod"
        ),
    }
    lines += [
        f"if {{[module-info mode load] && {condition}}} {{error {_tcl_string(error)}}}"
        for condition, error in errors.items()
        if error
    ]
    if any(op.action == "set" for op in module.ops):
        lines.append(_TCL_SET)
    return lines + [_tcl_command(op) for op in module.ops]


def _tcl_command(op: EnvOp) -> str:
    if op == DEFAULT_MANPATH:
        # Lmod does not count the users of an empty entry, and would remove it while they need it.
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
    if error := _csh_error(module):
        condition = 'mode() == "load" and myShellType() == "csh"'
        lines.append(f"if {condition} then LmodError({_lua_string(error)}) end")
    return lines + _lua_hierarchy(module.unlocked) + [_lua_command(op) for op in module.ops]


def _lua_hierarchy(unlocked: UnlockedLevels) -> list[str]:
    lines = [f'family("{family}")' for family in unlocked.families]
    lines += [f'prepend_path("MODULEPATH", {_lua_string(path)})' for path in unlocked.folders]
    for before, variable, after in unlocked.conditional_folders:
        value = f'os.getenv("{variable}")'
        folder = f"{_lua_string(before)} .. {value} .. {_lua_string(after)}"
        lines.append(f'if {value} then prepend_path("MODULEPATH", {folder}) end')
    return lines + [f'setenv("{name}", {_lua_string(value)})' for name, value in unlocked.variables]


def _lua_command(op: EnvOp) -> str:
    if op == DEFAULT_MANPATH:
        # As in Tcl, except that Lua can remove the empty entry once it is the last one.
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
