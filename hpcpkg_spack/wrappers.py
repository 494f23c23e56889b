"""Gives hpcpkg's compiler wrappers the names and the ``SPACK_*`` variables of Spack's."""

from __future__ import annotations

import os
import re
import shlex
import shutil
from collections.abc import Mapping
from pathlib import Path

from hpcpkg.formats import Wrappers
from hpcpkg_spack.api.spec import ConcreteSpec

Flags = Mapping[str, list[str]]  # by name, such as cflags

COMPILER_VARIABLES = {"c": ("CC",), "cxx": ("CXX",), "fortran": ("FC", "F77")}
_FLAGS_OF = {"c": "cflags", "cxx": "cxxflags", "fortran": "fflags"}
_MORE_NAMES = {"c": ("c89", "c99"), "fortran": ("f90", "fc", "ftn")}
_LINKERS = ("ld", "ld.gold", "ld.lld")

# A variable that a recipe has changed wins, and one that a build tool has dropped keeps its value.
_HOOK = """\
compiler=${SPACK_@COMPILER:-$compiler}
[ $# = 0 ] || [ "$*" = -v ] && return
spack_flags=${SPACK_CPPFLAGS-@cppflags}\\ ${SPACK_@FLAGS-@flags}\\ $SPACK_ALWAYS_@FLAGS
spack_ldflags=${SPACK_LDFLAGS-@ldflags} spack_ldlibs=${SPACK_LDLIBS-@ldlibs}
for word do
    case $word in
        --version | -V | -dumpversion | -dumpfullversion) return ;;
        -c | -S | -E | -M | -MM | -fsyntax-only) spack_ldflags= spack_ldlibs= ;;
    esac
done
set -f
set -- $spack_flags $spack_ldflags "$@" $spack_ldlibs
set +f
spack_includes=${SPACK_INCLUDE_DIRS-@includes}
if [ "$spack_includes" != @includes ]; then
    with_includes= rest=$spack_includes:
    while [ "$rest" ]; do
        folder=${rest%%:*} rest=${rest#*:}
        [ "$folder" ] && set -- "$@" "-I$folder"
    done
fi
"""
_PREPROCESSOR = """\
#!/bin/sh
exec @command @flags "$@" @includes
"""
_LINKER = """\
#!/bin/sh
[ $# -le 1 ] && exec @command "$@"
for word do
    case $word in
        -r | -i | -Ur | --relocatable | -static | --static) exec @command "$@" @folders ;;
    esac
done
exec @command --disable-new-dtags "$@" @folders @run_path
"""


def wrapper_variables(wrappers: Wrappers, spec: ConcreteSpec, injected: Flags) -> dict[str, str]:
    """The variables by which Spack's wrappers are set up, which recipes read and change."""
    values = {
        "SPACK_SHORT_SPEC": spec.short_spec,
        "SPACK_INCLUDE_DIRS": ":".join(wrappers.include_dirs),
        "SPACK_LINK_DIRS": ":".join(wrappers.library_dirs),
        "SPACK_RPATH_DIRS": ":".join(wrappers.run_path),
        **{f"SPACK_{name.upper()}": " ".join(flags) for name, flags in injected.items() if flags},
    }
    extra_rpaths: list[str] = []
    for language, compiler in wrappers.compilers.items():
        package, names = spec[language].package, COMPILER_VARIABLES[language]
        for name in names:
            values[f"SPACK_{name}"] = compiler.command
            values[f"SPACK_{name}_RPATH_ARG"] = getattr(package, "rpath_arg", "-Wl,-rpath,")
            values[f"SPACK_{name}_LINKER_ARG"] = getattr(package, "linker_arg", "-Wl,")
        suffix = "CC" if language == "c" else language.upper()
        values[f"SPACK_TARGET_ARGS_{suffix}"] = " ".join(compiler.target_flags)
        values["SPACK_COMPILER_WRAPPER_PATH"] = str(wrappers.folder)
        extra_rpaths += package.spec.extra_attributes.get("extra_rpaths", ())
    implicit = [folder for folder in wrappers.runtime_dirs if folder not in extra_rpaths]
    for kind, folders in (("EXTRA", extra_rpaths), ("IMPLICIT", implicit)):
        if folders:
            values[f"SPACK_COMPILER_{kind}_RPATHS"] = ":".join(dict.fromkeys(folders))
    return values


def adapt_wrappers(wrappers: Wrappers, injected: Flags) -> None:
    """Make the wrappers obey those variables and add the flags ``injected``, and add the names."""
    for language, compiler in wrappers.compilers.items():
        own = _FLAGS_OF[language]
        texts = {name: " ".join(flags) for name, flags in injected.items()}
        texts.update(flags=texts[own], includes=":".join(wrappers.include_dirs))
        fields = {name: [text] for name, text in texts.items()}
        fields.update(COMPILER=[COMPILER_VARIABLES[language][0]], FLAGS=[own.upper()])
        compiler.hook.parent.mkdir(exist_ok=True)
        compiler.hook.write_text(_filled(_HOOK, fields), "utf-8")
        for name in _MORE_NAMES.get(language, ()):
            _add(wrappers, name, compiler.wrapper.read_text("utf-8"), compiler.command)
    if wrappers.compilers:
        _wrap_preprocessor_and_linkers(wrappers, injected)


def _wrap_preprocessor_and_linkers(wrappers: Wrappers, injected: Flags) -> None:
    fields = {
        "flags": " ".join(injected["cppflags"]).split(),
        "includes": [f"-I{folder}" for folder in wrappers.include_dirs],
        "folders": [f"-L{folder}" for folder in wrappers.library_dirs],
        "run_path": [f"-rpath={folder}" for folder in wrappers.run_path],
    }
    path = ":".join(each for each in os.get_exec_path() if Path(each) != wrappers.folder)
    for name, template in {"cpp": _PREPROCESSOR, **dict.fromkeys(_LINKERS, _LINKER)}.items():
        if command := shutil.which(name, path=path):
            _add(wrappers, name, _filled(template, {**fields, "command": [command]}), command)


def _add(wrappers: Wrappers, name: str, script: str, command: str) -> None:
    path = wrappers.folder / name
    if str(path) not in wrappers.unwrapped:  # a compiler may have this name, as Cray's ftn does
        path.write_text(script, "utf-8")
        path.chmod(0o755)
        wrappers.unwrapped[str(path)] = command


def _filled(template: str, fields: Mapping[str, list[str]]) -> str:
    """``template`` with the quoted words of a field in place of each ``@name``."""
    return re.sub(r"@([A-Za-z_]+)", lambda name: shlex.join(fields[name[1]]), template)
