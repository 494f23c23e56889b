"""Runs a recipe's flag handler, and passes the flags on as it directs."""

from __future__ import annotations

import os
import re
import shlex
from pathlib import Path

from hpcpkg.formats import FLAG_NAMES
from hpcpkg_spack.api.environment import EnvironmentModifications
from hpcpkg_spack.api.host import filter_system_paths
from hpcpkg_spack.api.packages import PackageBase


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


def compile_r_through_wrappers(folder: Path) -> None:
    """Point R at a copy, in ``folder``, of its site's settings that names this build's wrappers.

    R's recipe keeps a Makeconf with the wrappers for its packages, which find their libraries only
    through those. But installed files name the real compilers, since a build's wrappers are gone.
    """
    settings = Path(os.environ.get("R_MAKEVARS_SITE", ""))
    if settings.is_file():
        text = re.sub(
            r"(?m)^((CC|CXX|FC|F77)\d* *= *)(\S+)",
            lambda line: line[1] + os.environ.get(line[2], line[3]),
            settings.read_text(errors="surrogateescape"),
        )
        (folder / "Makevars.site").write_text(text, errors="surrogateescape")
        os.environ["R_MAKEVARS_SITE"] = str(folder / "Makevars.site")
