"""Runs a recipe's flag handler, and passes the flags on as it directs."""

from __future__ import annotations

import os
import shlex
from collections.abc import Mapping
from pathlib import Path
from string import Template

from hpcpkg.formats import FLAG_NAMES
from hpcpkg_spack.api.environment import EnvironmentModifications
from hpcpkg_spack.api.host import filter_system_paths
from hpcpkg_spack.api.packages import PackageBase

COMPILER_VARIABLES = {"c": "CC", "cxx": "CXX", "fortran": "FC"}
_FLAGS_OF = {"c": "cflags", "cxx": "cxxflags", "fortran": "fflags"}

_WRAPPER_SCRIPT = Template("""\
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
    """Pass flags to ``env`` and to the build system, and return those for the compiler wrapper."""
    injected, arguments = {}, {}
    for name in FLAG_NAMES:
        requested = package.spec.compiler_flags[name]
        to_inject, to_set, to_pass = package.flag_handler(name, list(requested))
        # hpcpkg's wrapper already adds the requested flags.
        injected[name] = [flag for flag in to_inject or () if flag not in requested]
        arguments[name] = list(to_pass or ())
        if to_set:
            env.set(name.upper(), " ".join(to_set))
    package.flags_to_build_system_args(arguments)
    return injected


def keep_run_paths(package: PackageBase, env: EnvironmentModifications) -> None:
    """Add the run paths to LDFLAGS, since Meson strips all others when it installs."""
    if package.spec.satisfies("%meson"):
        for folder in filter_system_paths(package.rpath):
            env.append_flags("LDFLAGS", shlex.quote(f"-Wl,-rpath,{folder}"))


def inject_into_wrappers(flags: Mapping[str, list[str]], stage: Path) -> None:
    """Replace each compiler wrapper in ``stage`` with a script that adds ``flags``."""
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
            path.write_text(
                _WRAPPER_SCRIPT.substitute(quoted, wrapper=shlex.quote(str(inner))), "utf-8"
            )
