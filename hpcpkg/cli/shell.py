"""Passes changes of the environment to the shell that ran the command.

With ``--sh``, ``--csh`` or ``--fish`` the code is printed, for ``eval``. Otherwise the shell
function says in HPCPKG_SHELL, as ``LANGUAGE:DESCRIPTOR`` or ``LANGUAGE:FILE``, where it waits for
the code. So the function knows nothing of options, and stdout stays free for results and help.
"""

from __future__ import annotations

import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Mapping

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.shell.code import LANGUAGES, shell_code


def add_shell_options(parser: ArgumentParser) -> None:
    """Add the options ``--sh``, ``--csh`` and ``--fish``."""
    group = parser.add_mutually_exclusive_group()
    for language in dict.fromkeys(LANGUAGES.values()):
        group.add_argument(
            f"--{language}",
            dest="shell",
            action="store_const",
            const=language,
            help=f"print {language} code for eval",
        )


def change_shell(args: Namespace, before: Mapping[str, str], after: Mapping[str, str]) -> None:
    """Change the environment of the user's shell from ``before`` to ``after``."""
    if args.shell:
        print_code(shell_code(args.shell, before, after))
        return
    shell, _, place = before.get("HPCPKG_SHELL", "").partition(":")
    if shell not in LANGUAGES or not place:
        raise _not_set_up(os.path.basename(before.get("SHELL", "")))
    code = os.fsencode(shell_code(shell, before, after))
    with open(int(place) if place.isdecimal() else place, "wb") as channel:
        channel.write(code)


def print_code(code: str) -> None:
    """Print ``code``, with any bytes that are not text as they were in the environment."""
    sys.stdout.buffer.write(os.fsencode(code))


def _not_set_up(shell: str) -> HpcpkgError:
    shell = shell if shell in LANGUAGES else "sh"
    setup = {
        "sh": f'eval "$(hpcpkg shell-init {shell})"',
        "csh": 'eval "`hpcpkg shell-init csh`"',
        "fish": "hpcpkg shell-init fish | source",
    }
    return HpcpkgError(
        "this command changes your shell, which needs the hpcpkg shell function",
        hint="define it with the line below, or print the code with --sh, --csh or --fish",
        command=setup[LANGUAGES[shell]],
    )
