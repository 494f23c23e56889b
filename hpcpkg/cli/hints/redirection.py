"""Explains an unquoted ``numpy>=2``, which to the shell is ``numpy`` with its output in ``=2``."""

from __future__ import annotations

import shlex
from argparse import Namespace

from hpcpkg.base.errors import Command, UsageError
from hpcpkg.cli.hints.pip_list import in_environment, is_for_pip
from hpcpkg.cli.hints.requirements import read_requirement
from hpcpkg.cli.hints.specs import NEXT_LINE, request_error
from hpcpkg.cli.hints.translation import translate
from hpcpkg.workspace import Workspace


class Redirected(UsageError):
    """The shell took a bound of a version for a redirection."""


def redirection_error(args: Namespace, workspace: Workspace, file: str) -> Redirected:
    """The error for a command whose standard output is ``file``, such as ``=2``."""
    arguments, bound, command = list(args.specs), f">{file}", None
    # The shell leaves no trace of which name the bound stood beside.
    named = [n for n, each in enumerate(arguments) if (r := read_requirement(each)) and r.is_name]
    hint = f"a spec writes {bound} as @{file[1:]}:"
    if is_for_pip(args):
        hint = "put a requirement in quotes"
        if len(named) == 1:
            arguments[named[0]] += bound
            command = in_environment(
                args, workspace, [args.command_name, *args.typed_options, *arguments]
            )
    elif named:
        fitting = [n for n in named if _has_series(workspace, arguments[n], file[1:])]
        arguments[(fitting or named)[-1]] += bound
        error = request_error(args, workspace, arguments)
        command = error.suggestion if error else None
    cleaning = f"nothing was done, and `rm {shlex.quote(f'./{file}')}` removes the file"
    return Redirected(
        f"the shell took {bound} for a redirection, and made a file named {file}",
        hint=hint + NEXT_LINE + cleaning,
        command=command or Command(args.command_name, "--help"),
    )


def _has_series(workspace: Workspace, name: str, version: str) -> bool:
    """Whether the package that ``name`` stands for has a version of the same major number."""
    words = translate(workspace, [f"{name}=={version.partition('.')[0]}.*"])
    return all(word.spec and word.is_foreign and not word.lacking for word in words)
