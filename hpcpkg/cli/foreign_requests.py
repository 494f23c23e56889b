"""Catches the requests in the syntax of pip or conda on which a command would not fail.

Every command passes through here, so the hints are imported only for a suspect.
"""

from __future__ import annotations

import os
import re
import sys
from argparse import Namespace
from contextlib import suppress

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.cli.terminal import say, styled
from hpcpkg.workspace import Workspace


def check_before(args: Namespace, workspace: Workspace) -> None:
    """Raise if the command would go on, and do something else than was meant."""
    if not getattr(args, "specs", None):
        return
    file = ""
    with suppress(OSError):
        file = os.path.basename(os.readlink("/proc/self/fd/1"))
    if file[:1] == "=" and file[1:2].isdecimal():
        from hpcpkg.cli.hints.redirection import redirection_error

        raise redirection_error(args, workspace, file)
    # To the parser torch==2.10 is a variant for every node that has it, so any install matches.
    has_pin = any(word.partition("==")[2][:1].isdecimal() for word in args.specs)
    # Nothing solves what is added before it is kept. A definition may hold variants alone.
    is_suspect = args.list_name == "specs" if args.command_name == "add" else has_pin
    if is_suspect:
        from hpcpkg.cli.hints.pip_list import is_for_pip
        from hpcpkg.cli.hints.specs import request_error

        if not is_for_pip(args) and (error := request_error(args, workspace, args.specs)):
            raise error


def advise_after(args: Namespace, workspace: Workspace) -> None:
    """Name the package that `find` was meant for. It succeeds even if it finds nothing."""
    if args.command_name != "find":
        return
    names = (re.match(r"[A-Za-z][\w-]*", word) for word in args.specs)
    if all(workspace.store.homes(name[0].lower()) for name in names if name):
        return
    from hpcpkg.cli.hints.specs import request_error

    with suppress(HpcpkgError):
        if error := request_error(args, workspace, args.specs):
            for label, text in (("hint:", error.hint), ("try:", error.command)):
                say(f"{styled(label, 'cyan', sys.stderr)} {text}")
