"""Registers an environment as a Jupyter kernel, and removes such kernels.

A kernel starts through ``hpcpkg run``, so it holds no variables that could go out of date.
"""

from __future__ import annotations

import json
import os
import re
import shlex
import zlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from hpcpkg.base import ownership
from hpcpkg.base.errors import HpcpkgError, UsageError
from hpcpkg.base.files import write_atomically
from hpcpkg.base.programs import run_briefly
from hpcpkg.base.records import parse_json, read_bounded
from hpcpkg.environment_files.environment import STATE_FOLDER
from hpcpkg.environment_files.manifest import manifest_in
from hpcpkg.environments.running import run_environ
from hpcpkg.environments.views import DEFAULT_VIEW, read_views
from hpcpkg.workspace import Workspace

_SPEC, _SCRIPT = "kernel.json", "hpcpkg-start.sh"
_LINKS = f"{STATE_FOLDER}/kernels"  # to each of the environment's kernels, wherever it is
_HAS_IPYKERNEL = "import importlib.util as u; print(bool(u.find_spec('ipykernel')))"
_START = """\
# Starts the Jupyter kernel of an hpcpkg environment. `hpcpkg env kernel` wrote this file.
{exports}
# What Jupyter's own Python needs would hide the environment's packages.
[ "${{HPCPKG_LOADED-}}" ] || unset PYTHONPATH PYTHONHOME
set -- {python} -m ipykernel_launcher "$@"
if {program} --version >/dev/null 2>&1; then
    exec {program} {run} -- "$@"
elif command -v hpcpkg >/dev/null; then
    exec hpcpkg {run} -- "$@"
fi
echo "warning: hpcpkg is gone, so the kernel lacks its variables: run hpcpkg env kernel again" >&2
exec "$@"
"""


def register_kernel(
    workspace: Workspace,
    program: Sequence[str],
    *,
    name: str | None = None,
    display_name: str | None = None,
    prefix: str | None = None,
    view_name: str = DEFAULT_VIEW,
) -> Path:
    """Write the environment's kernel, and return its folder. ``program`` starts hpcpkg."""
    environment = workspace.require_environment()
    title = environment.folder.name + (f"-{view_name}" if view_name != DEFAULT_VIEW else "")
    if name is None:
        name = "hpcpkg-" + re.sub(r"[^a-z0-9._-]+", "-", title.lower())[:90]
    kernel = _kernels_folder(workspace.environ, prefix) / _checked(name)
    _check_free(kernel, environment.folder)
    python = _python_with_ipykernel(workspace, view_name)

    kept = {"HPCPKG_ROOT": str(workspace.root)}
    if launcher := workspace.environ.get("HPCPKG_LAUNCHER_DIR"):
        kept["HPCPKG_LAUNCHER_DIR"] = os.path.abspath(launcher)
    script = _START.format(
        exports="\n".join(f"export {key}={shlex.quote(value)}" for key, value in kept.items()),
        python=shlex.quote(str(python)),
        program=shlex.join(program),
        run=shlex.join(["-e", str(environment.folder), "run", f"--with-view={view_name}"]),
    )
    spec = {
        "argv": ["/bin/sh", str(kernel / _SCRIPT), "-f", "{connection_file}"],
        "display_name": display_name or f"Python ({title})",
        "language": "python",
        "metadata": {"debugger": True, "hpcpkg": {"environment": str(environment.folder)}},
    }
    write_atomically(kernel / _SCRIPT, script)
    write_atomically(kernel / _SPEC, json.dumps(spec, indent=1) + "\n")
    link = environment.folder / _LINKS / f"{zlib.crc32(os.fsencode(kernel)):08x}"
    with suppress(OSError), ownership.replacing(link) as draft:  # it may be another user's
        draft.symlink_to(kernel)
    return kernel


def remove_kernels(
    folder: Path, environ: Mapping[str, str], name: str | None = None, prefix: str | None = None
) -> list[Path]:
    """Remove the kernels of the environment in ``folder``, or those of that name or prefix."""
    searched = _kernels_folder(environ, prefix)
    links = [link for link in (folder / _LINKS).glob("*") if link.is_symlink()]
    known = [*searched.glob("*"), *(link.readlink() for link in links if prefix is None)]
    wanted = (each for each in known if name is None or each.name == _checked(name))
    kernels = [each for each in dict.fromkeys(wanted) if _environment_of(each) == folder]
    for kernel in kernels:
        for file in (_SCRIPT, _SPEC):
            ownership.remove_if(kernel / file, Path.is_file)
        ownership.remove_if_empty(kernel)
    for link in links:
        with suppress(PermissionError):
            ownership.remove_if(link, lambda each: _environment_of(each) != folder)
    ownership.remove_if_empty(folder / _LINKS)
    return kernels


def _kernels_folder(environ: Mapping[str, str], prefix: str | None) -> Path:
    """Where Jupyter looks for the kernels of this user, or for those of a prefix."""
    if prefix == "":
        raise UsageError("the prefix is empty")
    shared = environ.get("XDG_DATA_HOME") or f"{environ.get('HOME') or '~'}/.local/share"
    data = environ.get("JUPYTER_DATA_DIR") or f"{shared}/jupyter"
    folder = f"{prefix}/share/jupyter" if prefix else data
    return Path(os.path.abspath(os.path.expanduser(folder)), "kernels")


def _checked(name: str) -> str:
    """The name as Jupyter spells it."""
    if not re.fullmatch(r"\w[\w.-]{0,99}", name, re.ASCII):
        hint = "a name has up to 100 letters, digits, '.', '-' and '_'; --display-name takes any"
        raise UsageError(f"{name!r} cannot name a kernel", hint=hint)
    return name.lower()


def _environment_of(kernel: Path) -> Path | None:
    """The environment whose kernel this is; None if hpcpkg did not write it."""
    try:
        spec = parse_json(read_bounded(kernel / _SPEC), kernel)
        return Path(spec["metadata"]["hpcpkg"]["environment"])
    except (OSError, HpcpkgError, ValueError, LookupError, TypeError):
        return None


def _check_free(kernel: Path, folder: Path) -> None:
    """Raise if the name is taken, except by this environment or by one that is gone."""
    hint = "choose another name with --name"
    # Jupyter ignores case in names.
    for other in (each for each in kernel.parent.glob("*") if each.name.lower() == kernel.name):
        owner = _environment_of(other)
        if owner is None and os.path.lexists(other / _SPEC):
            raise ownership.NotOwned(other, hint)
        if owner and owner != folder and manifest_in(owner):
            raise HpcpkgError(f"{other} is the kernel of the environment {owner}", hint=hint)


def _python_with_ipykernel(workspace: Workspace, view_name: str) -> Path:
    environment = workspace.require_environment()
    environ = run_environ(workspace, workspace.environ, view_name)
    view = read_views(environment).get(view_name)
    if view is None:
        raise HpcpkgError(
            f"a kernel needs a view, and the environment {environment.name} has no default one",
            hint="remove `view: false` from the manifest, or name a view with --with-view",
        )
    python = view.root / "bin/python"
    environ.pop("PYTHONPATH", None)  # the kernel starts without the shell's
    if not python.exists() or "True" not in (
        run_briefly([str(python), "-c", _HAS_IPYKERNEL], environ).stdout
    ):
        raise HpcpkgError(
            f"the environment {environment.name} has no ipykernel, which a kernel needs",
            command=environment.command(
                "add", "--pip", "ipykernel", then=environment.command("install")
            ),
        )
    return python
