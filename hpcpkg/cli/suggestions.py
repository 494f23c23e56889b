"""Makes the command that an error suggests one that works here."""

from __future__ import annotations

import shlex
from argparse import Namespace
from contextlib import suppress

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.secrets import redact
from hpcpkg.store.errors import NotInstalled
from hpcpkg.workspace import Workspace

_MACHINE = "config:machine:"
# The other commands are suggested to mend an option such as `-e` or `--machine`, not to go on.
_GOING_ON = {"add", "build-env", "find", "graph", "info", "install", "mirror", "sbom", "spec"}


def fit_advice(error: HpcpkgError, args: Namespace, workspace: Workspace) -> None:
    """Correct the next step of ``error`` by what only the whole program knows."""
    if isinstance(error, NotInstalled):
        from hpcpkg.ops.not_installed import mend_advice

        # A fault in the recipes must not hide the error, and nor must a wish to wait no longer.
        with suppress(HpcpkgError, OSError, KeyboardInterrupt):
            mend_advice(workspace, error)
    error.command = _with_global_options(error.command, args)


def _with_global_options(suggestion: str, args: Namespace) -> str:
    """``suggestion``, for the machine, the configuration and the environment that ``args`` name."""
    program, _, rest = suggestion.partition(" ")
    if program != "hpcpkg" or rest.partition(" ")[0] not in _GOING_ON or rest.endswith("--help"):
        return suggestion
    words = ["-E"] * args.no_env + (["-e", args.env] if args.env else [])
    for override in args.overrides:
        is_machine = override.startswith(_MACHINE)
        words += ["--machine" if is_machine else "-c", redact(override.removeprefix(_MACHINE))]
    return f"{shlex.join([program, *words])} {rest}"
