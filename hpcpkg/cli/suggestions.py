"""Completes the command that an error suggests, with what only the command line knows."""

from __future__ import annotations

from argparse import Namespace
from contextlib import suppress

from hpcpkg.base.errors import Command, HpcpkgError
from hpcpkg.base.secrets import redact
from hpcpkg.store.errors import NotInstalled
from hpcpkg.workspace import Workspace

_MACHINE = "config:machine:"
# The commands that carry on the user's work. Others are suggested to correct `-e` or `--machine`.
_CONTINUING = {"add", "build-env", "find", "graph", "info", "install", "mirror", "sbom", "spec"}


def with_usable_command(error: HpcpkgError, args: Namespace, workspace: Workspace) -> HpcpkgError:
    """``error``, with a suggested command that is spelt right and has the user's global options."""
    if isinstance(error, NotInstalled):
        from hpcpkg.ops.not_installed import with_spelling_hints

        # Neither a broken recipe nor Ctrl-C may hide the error.
        with suppress(HpcpkgError, OSError, KeyboardInterrupt):
            error = with_spelling_hints(workspace, error)
    command = error.suggestion
    if not command or command.global_options or command.words[0] not in _CONTINUING:
        return error
    if command.words[-1] == "--help":
        return error
    options = _global_options(args)
    return error.replace(
        command=Command(*command.words, specs=command.specs, global_options=options)
    )


def _global_options(args: Namespace) -> list[str]:
    """The options in ``args`` that choose the environment, the machine and the settings."""
    words = ["-E"] if args.no_env else []
    if args.env:
        words += ["-e", args.env]
    for override in args.overrides:
        is_machine = override.startswith(_MACHINE)
        words += ["--machine" if is_machine else "-c", redact(override.removeprefix(_MACHINE))]
    return words
