"""Print the code that makes Tab complete commands, options, packages and variants.

`hpcpkg shell-init` includes it. That code calls `hpcpkg completion SHELL -- LINE` for the words.
"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from hpcpkg.base.report import Reporter
from hpcpkg.shell.code import COMPLETED_SHELLS, completion_code
from hpcpkg.workspace import Workspace


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("shell", choices=COMPLETED_SHELLS, help="the shell that reads the code")
    parser.set_defaults(command_line=[])


def run(args: Namespace, workspace: Workspace) -> None:
    if not args.command_line:
        print(completion_code(args.shell), end="")
        return
    from hpcpkg.cli.completion import completions

    for word in completions(workspace.replace(reporter=Reporter()), *args.command_line[:2]):
        print(word)
