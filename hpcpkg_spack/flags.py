"""Runs a recipe's flag handler, and delivers the flags where it wants them."""

from __future__ import annotations

import os
import shlex
from collections.abc import Mapping
from pathlib import Path
from string import Template

from hpcpkg.model.spec import FLAG_NAMES
from hpcpkg_spack.api.environment import EnvironmentModifications
from hpcpkg_spack.api.host import filter_system_paths
from hpcpkg_spack.api.packages import PackageBase

COMPILER_VARIABLES = {"c": "CC", "cxx": "CXX", "fortran": "FC"}
_FLAGS_OF = {"c": "cflags", "cxx": "cxxflags", "fortran": "fflags"}

_LAYER = Template("""\
#!/bin/sh
[ $$# = 0 ] || [ "$$*" = -v ] && exec $wrapper "$$@"
for word do
    case $$word in
        --version | -V | -dumpversion | -dumpfullversion) exec $wrapper "$$@" ;;
        -c | -S | -E | -M | -MM | -fsyntax-only) exec $wrapper $flags "$$@" ;;
    esac
done
exec $wrapper $flags $ldflags "$$@" $ldlibs
""")


def handle_flags(package: PackageBase, env: EnvironmentModifications) -> dict[str, list[str]]:
    """Give flags to ``env`` and to the build system, and return those to inject."""
    injected, arguments = {}, {}
    for name in FLAG_NAMES:
        asked = package.spec.compiler_flags[name]
        to_inject, to_set, to_pass = package.flag_handler(name, list(asked))
        # hpcpkg's wrapper has the flags that were asked for already.
        injected[name] = [flag for flag in to_inject or () if flag not in asked]
        arguments[name] = list(to_pass or ())
        if to_set:
            env.set(name.upper(), " ".join(to_set))
    package.flags_to_build_system_args(arguments)
    return injected


def keep_run_paths(package: PackageBase, env: EnvironmentModifications) -> None:
    """At install, Meson strips its dependencies' folders from run paths unless LDFLAGS has them."""
    if package.spec.satisfies("%meson"):
        for folder in filter_system_paths(package.rpath):
            env.append_flags("LDFLAGS", shlex.quote(f"-Wl,-rpath,{folder}"))


def inject(flags: Mapping[str, list[str]], stage: Path) -> None:
    """Put a script that adds ``flags`` in the place of each compiler wrapper in ``stage``."""
    for language, variable in COMPILER_VARIABLES.items():
        wrapper = Path(os.environ.get(variable, ""))
        words = {
            "flags": [*flags["cppflags"], *flags[_FLAGS_OF[language]]],
            "ldflags": flags["ldflags"],
            "ldlibs": flags["ldlibs"],
        }
        if not any(words.values()) or not wrapper.is_relative_to(stage):
            continue
        inner = wrapper.parent / "plain" / wrapper.name
        inner.parent.mkdir(exist_ok=True)
        script = wrapper.read_bytes()
        aliases = [p for p in wrapper.parent.iterdir() if p.is_file() and p.read_bytes() == script]
        inner.write_bytes(script)
        inner.chmod(0o755)
        # One item of a handler's list may hold several flags.
        quoted = {key: shlex.join(" ".join(given).split()) for key, given in words.items()}
        for path in aliases:
            path.write_text(_LAYER.substitute(quoted, wrapper=shlex.quote(str(inner))), "utf-8")
