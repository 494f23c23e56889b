"""Print a package's build environment, or run a command in it."""

from __future__ import annotations

import shlex
from argparse import ArgumentParser, Namespace

from hpcpkg.base.secrets import masked_value
from hpcpkg.cli.arguments import add_specs, spec_of
from hpcpkg.cli.processes import replace_process
from hpcpkg.cli.solving import add_solve_options, solve_options
from hpcpkg.concretize.solving import concretize
from hpcpkg.ops.diagnosis import build_environment
from hpcpkg.workspace import Workspace


def configure(parser: ArgumentParser) -> None:
    parser.usage = "hpcpkg build-env SPEC [-- COMMAND [ARGUMENT ...]]"
    add_specs(parser, "the package")
    add_solve_options(parser)
    parser.set_defaults(command_line=[])


def run(args: Namespace, workspace: Workspace) -> None:
    spec = spec_of(args)
    if locked := workspace.locked_subgraph(spec):
        graph = locked.below(locked.root_nodes[-1])
    else:
        graph = concretize(workspace, [spec], solve_options(args))
    environ = build_environment(workspace, graph).env
    if args.command_line:
        workspace.reporter.warn_of_ignored_keys()
        replace_process(
            args.command_line, {**environ, "TERM": workspace.environ.get("TERM", "")}, args.umask
        )
    for name, value in sorted(environ.items()):
        print(f"{name}={shlex.quote(masked_value(name, value))}")
