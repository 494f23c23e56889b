"""Run a command with installed packages loaded: run SPEC -- COMMAND."""

from __future__ import annotations

import os
import signal
from argparse import ArgumentParser, Namespace

from hpcpkg.base.errors import HpcpkgError, UsageError
from hpcpkg.cli.arguments import add_specs, specs_of
from hpcpkg.ops.loading import load
from hpcpkg.ops.workspace import Workspace


def configure(parser: ArgumentParser) -> None:
    parser.usage = "hpcpkg run SPEC [SPEC ...] -- COMMAND [ARGUMENT ...]"
    add_specs(parser, "the packages to load")
    parser.set_defaults(command_line=[])


def run(args: Namespace, workspace: Workspace) -> None:
    if not args.command_line or not args.command_line[0]:
        raise UsageError("the command goes after --", hint="as in `hpcpkg run hwloc -- lstopo`")
    environ = load(workspace.store, specs_of(args), workspace.environ)
    # Python ignores these, and the command would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    program = args.command_line[0]
    try:
        os.execvpe(program, args.command_line, environ)
    except OSError as error:
        raise HpcpkgError(
            f"cannot run {program}: {error.strerror}",
            hint="`hpcpkg location -i SPEC` shows where a package's programs are",
        ) from error
