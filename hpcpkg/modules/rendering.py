"""Renders the text of module files, in Tcl and in Lua."""

from __future__ import annotations

import os
import re
import zlib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from hpcpkg.config.modules.sets import DEFAULT_SET
from hpcpkg.model.envops import DEFAULT_MANPATH, EnvOp, check_variable
from hpcpkg.modules.hierarchy import UnlockedLevels, Variable
from hpcpkg.modules.variables import Removal

SIGNATURE = "Written by hpcpkg, which replaces and removes this file."
OWNER = "Package:"
STORE = "Store:"
BLOCKS = ("header", "provides", "autoloads", "prerequisite", "conflict", "environment", "footer")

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
# Lmod's spider reads each file by itself, so it never learns of another provider's variable.
_LUA_SPIDER = """\
local function show_to_spider(folder, part, ...)
    if mode() ~= "spider" or not isDir(folder) then return end
    if not part then return prepend_path("MODULEPATH", folder) end
    if part ~= "*" then return show_to_spider(pathJoin(folder, part), ...) end
    for name in lfs.dir(folder) do
        if name:sub(1, 1) ~= "." then show_to_spider(pathJoin(folder, name), ...) end
    end
end"""


class Module(NamedTuple):
    """The content of a module file."""

    name: str  # the package's
    version: str
    summary: str
    ops: Sequence[EnvOp]
    owner: str  # NAME/HASH
    unlocked: UnlockedLevels = UnlockedLevels()
    store: str = ""  # as `store_id` gives it
    removals: Sequence[Removal] = ()
    autoloads: Sequence[str] = ()  # these three are names of modules
    prerequisites: Sequence[str] = ()
    conflicts: Sequence[str] = ()
    verbose: bool = False  # whether it says what it loads
    description: str = ""  # the recipe's
    homepage: str = ""
    joint_layers: Sequence[str] = ()  # as `Levels.joint_layers` gives them

    @property
    def short_description(self) -> str:
        """The first paragraph of the description."""
        return _prose(re.split(r"\n\s*\n", self.description.strip())[0])

    @property
    def long_description(self) -> str:
        """The whole description, on one line."""
        return _prose(self.description)


def store_id(store: Path, modules: Path, module_set: str = DEFAULT_SET) -> str:
    """The id by which a file under ``modules`` names the store and the module set that wrote it.

    It has a checksum of the store's absolute path and one of its path relative to ``modules``, so
    it still matches after both folders move together, or the modules alone.
    """
    real, suffix = os.path.realpath(store), "" if module_set == DEFAULT_SET else f"\0{module_set}"
    paths = (real, os.path.relpath(real, os.path.realpath(modules)))
    return ",".join(f"{zlib.crc32(os.fsencode(path + suffix)):08x}" for path in paths)


def module_text(kind: str, module: Module, body: str | None = None) -> str:
    """The file of ``module`` for ``kind``, which is ``tcl`` or ``lmod``.

    ``body`` is what a site's template has made of the ``blocks``.
    """
    for op in module.ops:
        check_variable(op.name, op.value + op.separator, "\n\r", "a module file")
    for name, value in module.removals:
        check_variable(name, value, "\n\r", "a module file")
    guards = _tcl_guards(module) if kind == "tcl" else _lua_guards(module)
    start = _text([*_heading(kind, module.owner, module.store), *guards])
    return start + ("".join(blocks(kind, module).values()) if body is None else f"\n{body}")


def blocks(kind: str, module: Module) -> dict[str, str]:
    """The text of each part of a file that a template can replace, in the order of ``BLOCKS``."""
    lines = _tcl_blocks(module) if kind == "tcl" else _lua_blocks(module)
    return {name: _text(lines.get(name, ())) for name in BLOCKS}


def escaped(kind: str, text: str) -> str:
    """``text`` as it is written between double quotes."""
    special = r'[\\"$\[\]{}]' if kind == "tcl" else r'[\\"]'
    return re.sub(special, r"\\\g<0>", text)


def lua_folder(parts: Sequence[str | Variable]) -> tuple[str, str]:
    """A shared level's folder in Lua: the condition that it is known, and pathJoin's arguments."""
    words = [f'os.getenv("{p.name}")' if isinstance(p, Variable) else _lua_string(p) for p in parts]
    unknown = (word for word, part in zip(words, parts) if isinstance(part, Variable))
    arguments = ", ".join(words)
    return " and ".join([*unknown, f"isDir(pathJoin({arguments}))"]), arguments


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


def _text(lines: Iterable[str]) -> str:
    return "".join(f"{line}\n" for line in lines)


def _whatis(module: Module) -> list[str]:
    summary = " ".join(module.summary.splitlines())
    lines = [f"Name: {module.name}", f"Version: {module.version}"]
    if module.description:
        lines += [f"Description: {module.short_description}", f"Spec: {summary}"]
    else:
        lines.append(f"Description: {summary}")
    return lines + ([f"URL: {_prose(module.homepage)}"] if module.homepage else [])


def _help(module: Module) -> list[str]:
    import textwrap

    lines = textwrap.wrap(module.long_description, 72, break_long_words=False)
    if module.joint_layers:
        lines.append(f"First load one module of each kind: {', '.join(module.joint_layers)}.")
    return lines


def _prose(text: str) -> str:
    """A recipe's text on one line, without what would end one of Lua's long strings."""
    return re.sub(r"\](?==*\])", "] ", " ".join(text.replace("\0", "").split()))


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


def _tcl_guards(module: Module) -> list[str]:
    errors = {
        '[module-info shelltype] eq "csh"': _csh_error(module),
        _IN_LMOD: _unsupported_message(
            filter(_is_garbled_by_lmod, module.ops), "from Tcl into Lmod"
        ),
    }
    return [
        f"if {{[module-info mode load] && {condition}}} {{error {_tcl_string(error)}}}"
        for condition, error in errors.items()
        if error
    ]


def _tcl_blocks(module: Module) -> dict[str, list[str]]:
    header = [f"module-whatis {_tcl_string(line)}" for line in _whatis(module)]
    if lines := [f"    puts stderr {_tcl_string(line)}" for line in _help(module)]:
        header += ["proc ModulesHelp {} {", *lines, "}"]
    autoloads = []
    for name in map(_tcl_string, module.autoloads):
        if module.verbose:
            condition = f"[module-info mode load] && ![is-loaded {name}]"
            autoloads.append(f'if {{{condition}}} {{puts stderr "Autoloading {name[1:]}}}')
        # Each of these keeps the module loaded for as long as another one needs it.
        autoloads.append(f"if {{{_IN_LMOD}}} {{depends-on {name}}} else {{module load {name}}}")
    environment = [_TCL_SET] if any(op.action == "set" for op in module.ops) else []
    environment += [f"remove-path {name} {_tcl_string(value)}" for name, value in module.removals]
    return {
        "header": header,
        "autoloads": autoloads,
        "prerequisite": [f"prereq {_tcl_string(name)}" for name in module.prerequisites],
        "conflict": [f"conflict {_tcl_string(name)}" for name in module.conflicts],
        "environment": environment + [_tcl_command(op) for op in module.ops],
    }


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
    return f'"{escaped("tcl", text)}"'


def _lua_guards(module: Module) -> list[str]:
    condition, error = 'mode() == "load" and myShellType() == "csh"', _csh_error(module)
    return [f"if {condition} then LmodError({_lua_string(error)}) end"] if error else []


def _lua_blocks(module: Module) -> dict[str, list[str]]:
    header = [f"whatis({_lua_string(line)})" for line in _whatis(module)]
    if lines := [escaped("lmod", line) for line in _help(module)]:
        header.append('help("{}")'.format("\\n".join(lines)))
    autoloads = []
    for name in map(_lua_string, module.autoloads):
        if module.verbose:
            condition = f'mode() == "load" and not isloaded({name})'
            autoloads.append(f'if {condition} then LmodMessage("Autoloading {name[1:]}) end')
        autoloads.append(f"depends_on({name})")
    removals = [f'remove_path("{name}", {_lua_string(value)})' for name, value in module.removals]
    return {
        "header": header,
        "provides": _lua_hierarchy(module.unlocked),
        "autoloads": autoloads,
        "prerequisite": [f"prereq({_lua_string(name)})" for name in module.prerequisites],
        "conflict": [f"conflict({_lua_string(name)})" for name in module.conflicts],
        "environment": removals + [_lua_command(op) for op in module.ops],
    }


def _lua_hierarchy(unlocked: UnlockedLevels) -> list[str]:
    lines = [f'family("{family}")' for family in unlocked.families]
    lines += [f'prepend_path("MODULEPATH", {_lua_string(path)})' for path in unlocked.folders]
    for condition, arguments in map(lua_folder, unlocked.shared_folders):
        lines.append(f'if {condition} then prepend_path("MODULEPATH", pathJoin({arguments})) end')
    # The provider of a level's last layer shows it. Each other provider is a name and a version.
    shown = [parts for parts in unlocked.shared_folders if isinstance(parts[-1], str)]
    lines += [_LUA_SPIDER] if shown else []
    for parts in shown:
        words = ('"*", "*"' if isinstance(part, Variable) else _lua_string(part) for part in parts)
        lines.append(f"show_to_spider({', '.join(words)})")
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
    return f'"{escaped("lmod", text)}"'
