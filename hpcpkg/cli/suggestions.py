"""Keeps the options that were typed in the command that an error suggests."""

from __future__ import annotations

import shlex
from argparse import Namespace

from hpcpkg.fetch.urls import redact

_MACHINE = "config:machine:"
# The other commands are suggested to mend an option such as `-e` or `--machine`, not to go on.
_GOING_ON = {"add", "build-env", "find", "graph", "info", "install", "mirror", "sbom", "spec"}


def with_global_options(suggestion: str, args: Namespace) -> str:
    """``suggestion``, for the machine, the configuration and the environment that ``args`` name."""
    program, _, rest = suggestion.partition(" ")
    if program != "hpcpkg" or rest.partition(" ")[0] not in _GOING_ON or rest.endswith("--help"):
        return suggestion
    words = ["-E"] * args.no_env + (["-e", args.env] if args.env else [])
    for override in args.overrides:
        is_machine = override.startswith(_MACHINE)
        words += ["--machine" if is_machine else "-c", redact(override.removeprefix(_MACHINE))]
    return f"{shlex.join([program, *words])} {rest}"
