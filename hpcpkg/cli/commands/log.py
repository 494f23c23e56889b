"""Print the log of a build, finished or not."""

from __future__ import annotations

import shutil
import sys
from argparse import ArgumentParser, Namespace

from hpcpkg.cli.arguments import add_specs, spec_of
from hpcpkg.ops.diagnosis import find_log
from hpcpkg.ops.environments.scope import narrowed
from hpcpkg.ops.workspace import Workspace


def configure(parser: ArgumentParser) -> None:
    add_specs(parser, "the package")
    parser.add_argument("--path", action="store_true", help="print where the log is")


def run(args: Namespace, workspace: Workspace) -> None:
    path = find_log(workspace, narrowed(workspace, spec_of(args)))
    if args.path:
        print(path)
        return
    with open(path, "rb") as log:
        shutil.copyfileobj(log, sys.stdout.buffer)
