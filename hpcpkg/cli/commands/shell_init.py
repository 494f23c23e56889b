"""Print the shell function that load and unload need, and Tab completion."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from hpcpkg.cli.program import program_for_function
from hpcpkg.cli.shell import print_code
from hpcpkg.shell.code import LANGUAGES, completion_code, function_code
from hpcpkg.workspace import Workspace


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("shell", choices=list(LANGUAGES), help="the shell that reads the code")


def run(args: Namespace, workspace: Workspace) -> None:
    print_code(function_code(args.shell, program_for_function()) + completion_code(args.shell))
