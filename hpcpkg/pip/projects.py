"""Reads a Python project's source for its version and for the tools that build it."""

from __future__ import annotations

import os
import sys
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from subprocess import CalledProcessError

import tomli
from packaging.version import Version

from build import BuildBackendException, BuildException, ProjectBuilder
from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.programs import run_program
from hpcpkg.fetch.python_index.uv import Uv

UNSTATED_VERSION = "0+local"


def stated_version(folder: Path) -> str:
    """The version in a project's pyproject.toml, if only a build could tell it otherwise."""
    with suppress(OSError, KeyError, TypeError, ValueError):
        project = tomli.loads((folder / "pyproject.toml").read_text(encoding="utf-8"))["project"]
        return str(Version(project["version"]))
    return UNSTATED_VERSION


def build_requirements(
    source: Path, editable: bool, uv: Uv, folder: Path, constraints: str, env: Mapping[str, str]
) -> list[str]:
    """What building a wheel of the project needs, as it states and as its backend says.

    ``folder`` is scratch space that holds the file ``constraints``. ``env`` is as in ``Resolver``.
    """
    tools = folder / "tools"
    search_path = os.pathsep.join(filter(None, [str(tools), env.get("PYTHONPATH")]))
    # As bare as a build's, since a backend asks for the programs that it does not find.
    environ = {"PATH": "/usr/bin:/bin", **env, "HOME": str(folder), "PYTHONPATH": search_path}

    def run(
        cmd: Sequence[str], cwd: str | None = None, extra_environ: Mapping[str, str] | None = None
    ) -> None:
        python, *rest = cmd
        words = [python, "-S", "-c", _WITH_TOOLS, str(tools), *rest]
        if status := run_program(words, {**environ, **(extra_environ or {})}, cwd=cwd).status:
            raise CalledProcessError(status, cmd)

    try:
        builder = ProjectBuilder(source, env.get("UV_PYTHON", sys.executable), runner=run)
    except BuildException as error:
        raise HpcpkgError(f"cannot build the project: {error}") from None
    stated = builder.build_system_requires
    install = ["install", f"--target={tools}", f"--constraints={constraints}", "--requirements"]
    uv.run(folder, install, sorted(stated), env)
    # A backend that cannot answer here gets what the project states, and the build shows the rest.
    with suppress(BuildBackendException, BuildException), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the backend's, which the log of the build will have
        return sorted(stated | builder.get_requires_for_build("editable" if editable else "wheel"))
    return sorted(stated)


# Runs a script with one folder of packages in place of the interpreter's own.
_WITH_TOOLS = """
import runpy, site, sys
site.addsitedir(sys.argv[1])
del sys.argv[:2], sys.path[0]
runpy.run_path(sys.argv[0], run_name="__main__")
"""
