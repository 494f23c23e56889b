"""Asks the site's Lmod or Environment Modules what loading modules changes."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.locations import is_system_path
from hpcpkg.base.programs import run_briefly
from hpcpkg.host.commands import find_command, is_command
from hpcpkg.model.envops import EnvOp

_TIME_LIMIT = 120.0
_USUAL_COMMANDS = ("/usr/share/lmod/lmod/libexec/lmod", "/usr/share/Modules/libexec/modulecmd.tcl")
# The module system's own records, and what a shell sets by itself.
_BOOKKEEPING = (
    r"_?_?(LMOD|MODULES)_.*|_ModuleTable.*|.*_modshare|.*_modquar|LOADEDMODULES|_LMFILES_.*"
    r"|MODULEPATH|BASH_FUNC_.*|_mlstatus|_|PWD|OLDPWD|SHLVL"
)
_MODULE_SYSTEM_PATHS = r"MODULE.*|LMOD_.*|LUA_.*|TCL.*"
# Not every *PATH is a list: CUDA_PATH and GCC_PATH name one folder.
_SEARCH_PATHS = (
    r"(MAN|INFO|PYTHON|CLASS|NLS|C|F)?PATH|PERL5LIB"
    r"|.*(LIBRARY|INCLUDE|PREFIX|CONFIG|RUN|ACLOCAL|MODULE)_PATH"
)
_PREFIX_PATHS = (
    *("PATH", "CMAKE_PREFIX_PATH", "CRAY_LD_LIBRARY_PATH", "LD_LIBRARY_PATH"),
    *("LIBRARY_PATH", "PKG_CONFIG_PATH", "CPATH", "MANPATH"),
)


class SiteModuleError(HpcpkgError):
    """The site's modules cannot be loaded."""


class LoadResult(NamedTuple):
    """The result of loading modules: the changes of variables, and the module files."""

    ops: list[EnvOp]
    files: tuple[str, ...]  # the module files that were read


def module_environment(modules: Sequence[str], environ: Mapping[str, str]) -> list[EnvOp]:
    """What loading ``modules`` changes, whether or not ``environ`` has them loaded already."""
    return load_modules(modules, environ).ops


def load_modules(modules: Sequence[str], environ: Mapping[str, str]) -> LoadResult:
    """Load ``modules`` in a shell of their own."""
    if not modules:
        return LoadResult([], ())
    for module in modules:
        if module.startswith("-"):
            raise SiteModuleError(f"{module!r} is not the name of a module")
    command = _module_command(modules, environ)
    try:
        return _load_after(["purge"], command, modules, environ)
    except SiteModuleError:
        if not environ.get("LOADEDMODULES"):
            raise
    # They may need one that the site loads at login, as cray-mpich needs a PrgEnv.
    return _load_after(["unload", *reversed(modules)], command, modules, environ)


def load_in_fresh_shell(modules: Sequence[str], environ: Mapping[str, str]) -> list[EnvOp]:
    """What ``modules`` change after a purge, which also resets MODULEPATH."""
    command = _module_command(modules, environ)
    return _load_after([], command, modules, _environ_after(["purge"], command, environ)).ops


def show_module(module: str, environ: Mapping[str, str]) -> str:
    """What ``module show`` prints; empty if no module system is set up."""
    try:
        command = _module_command([module], environ)
    except SiteModuleError:
        return ""
    return run_briefly([str(command), "sh", "show", module], environ).stderr


def _module_command(modules: Sequence[str], environ: Mapping[str, str]) -> Path:
    named = [
        environ.get("LMOD_CMD"),
        environ.get("MODULES_CMD"),
        find_command("modulecmd", environ),
    ]
    for candidate in (*named, *_USUAL_COMMANDS):
        if candidate and is_command(Path(candidate)):
            return Path(candidate)
    raise SiteModuleError(
        f"cannot load {' '.join(modules)}: neither Lmod nor Environment Modules is set up",
        hint="run hpcpkg from a shell in which `module` works",
    )


def _load_after(
    clearing: list[str], command: Path, modules: Sequence[str], environ: Mapping[str, str]
) -> LoadResult:
    before = _environ_after(clearing, command, environ)
    # Empty search paths show every entry that the modules add, even one that the user has.
    before = {
        name: value
        for name, value in before.items()
        if not name.endswith("PATH") or re.fullmatch(_MODULE_SYSTEM_PATHS, name)
    }
    before.update(PATH="/usr/bin:/bin", MODULEPATH=environ.get("MODULEPATH", ""))
    after, assigned = _evaluate(command, ["load", *modules], before)
    files = tuple(filter(None, after.get("_LMFILES_", "").split(":")))
    return LoadResult(_changes(before, after, assigned), files)


def _environ_after(
    clearing: list[str], command: Path, environ: Mapping[str, str]
) -> dict[str, str]:
    """``environ`` after the module command ``clearing``, or as it is if that fails."""
    if clearing and environ.get("LOADEDMODULES"):
        # Without --force, sticky modules stay; but the old C modulecmd does not know the option.
        for options in (["--force"], []):
            with suppress(SiteModuleError):
                return _evaluate(command, [*options, *clearing], environ)[0]
    return dict(environ)


def _evaluate(
    command: Path, arguments: Sequence[str], environ: Mapping[str, str]
) -> tuple[dict[str, str], set[str]]:
    """The environment after a module command, and the variables that it assigned."""
    printed = run_briefly([str(command), "sh", *arguments], environ, _TIME_LIMIT)
    outcome = printed
    if printed.status == 0:
        script = 'eval "$1" >&2 && exec /usr/bin/env -0'
        outcome = run_briefly(["/bin/sh", "-c", script, "sh", printed.stdout], environ, _TIME_LIMIT)
    if outcome.status != 0 or "ERROR:" in printed.stderr:
        lines = (printed.stderr or outcome.stderr).splitlines()
        raise SiteModuleError(
            f"`module {' '.join(arguments)}` {'hung' if outcome.status is None else 'failed'}",
            details=[line.strip() for line in lines if line.strip()][:6],
            hint="check the names with `module avail`, and list any module that these need first",
        )
    pairs = (entry.partition("=") for entry in outcome.stdout.split("\0") if entry)
    assigned = set(re.findall(r"\bexport (\w+)", printed.stdout))
    return {name: value for name, _, value in pairs}, assigned


def _changes(
    before: Mapping[str, str], after: Mapping[str, str], assigned: set[str]
) -> list[EnvOp]:
    ops = []
    for name in sorted({*before, *after}):
        if not name.isidentifier() or re.fullmatch(_BOOKKEEPING, name):
            continue
        old, new = before.get(name, ""), after.get(name)
        if new is None:
            ops.append(EnvOp("unset", name))
        elif _is_list(name, after):
            ops += _list_changes(name, old.split(":"), new.split(":"))
        elif new != before.get(name) or name in assigned:
            ops.append(EnvOp("set", name, new))
    return ops


def _is_list(name: str, after: Mapping[str, str]) -> bool:
    counted = f"__LMOD_REF_COUNT_{name}" in after or f"__MODULES_SHARE_{name}" in after
    return counted or re.fullmatch(_SEARCH_PATHS, name) is not None


def _list_changes(name: str, old: list[str], new: list[str]) -> list[EnvOp]:
    kept = [position for position, entry in enumerate(new) if entry and entry in old]
    split = kept[0] if kept else len(new)
    front, back = ([e for e in part if e and e not in old] for part in (new[:split], new[split:]))
    return [
        *(EnvOp("prepend_path", name, entry) for entry in reversed(front)),
        *(EnvOp("append_path", name, entry) for entry in back),
    ]


def prefix_from_changes(package: str, ops: Sequence[EnvOp]) -> Path | None:
    """Guess the prefix of ``package`` from the changes ``ops`` that its modules make."""
    word = re.sub(r"\W", "_", package).upper()
    named = [f"{word}_{end}" for end in ("ROOT", "PREFIX", "DIR", "HOME", "PATH")]
    values = {op.name: op.value for op in ops if op.action == "set"}
    for variable in (*named, f"EBROOT{word.replace('_', '')}"):
        if os.path.isabs(values.get(variable, "")) and os.path.isdir(values[variable]):
            return Path(values[variable])

    # The latest entry comes first: a module loads its dependencies before it adds its own.
    entries = [op.value for name in _PREFIX_PATHS for op in reversed(ops) if op.name == name]
    inside = r"(/(s?bin|lib(64)?|include|share|man|pkgconfig|[^/]*-linux-gnu)|/)+$"
    prefixes = [re.sub(inside, "", entry) for entry in entries if not is_system_path(entry)]
    existing = [
        Path(prefix) for prefix in prefixes if os.path.isabs(prefix) and os.path.isdir(prefix)
    ]
    return min(existing, key=lambda prefix: package not in str(prefix).lower(), default=None)
