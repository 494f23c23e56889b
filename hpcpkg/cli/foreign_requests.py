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


def refuse_foreign_request(args: Namespace, workspace: Workspace) -> None:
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
    # `remove` is how such a pin leaves a manifest.
    if is_suspect and args.command_name != "remove":
        from hpcpkg.cli.hints.pip_list import is_for_pip
        from hpcpkg.cli.hints.specs import request_error

        if not is_for_pip(args) and (error := request_error(args, workspace, args.specs)):
            raise error
