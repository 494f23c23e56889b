"""Print the log of a build, finished or not."""

from __future__ import annotations

import os
import sys
from argparse import ArgumentParser, Namespace

from hpcpkg.base.secrets import credentials_in, mask
from hpcpkg.cli.arguments import add_specs, spec_of
from hpcpkg.config.site_environment import build_credentials
from hpcpkg.environments.spec_lookup import installed_in, resolve_in_environment
from hpcpkg.model.spec import Spec
from hpcpkg.ops.diagnosis import find_log
from hpcpkg.workspace import Workspace


def configure(parser: ArgumentParser) -> None:
    add_specs(parser, "the package")
    parser.add_argument("--path", action="store_true", help="print where the log is")


def run(args: Namespace, workspace: Workspace) -> None:
    spec = spec_of(args)
    if installed_in(workspace, [spec]):
        spec = resolve_in_environment(workspace, spec)
    elif locked := workspace.locked_subgraph(spec):  # its build may have failed
        spec = Spec(locked.root_nodes[0].name, hash=locked.roots[0])
    path = find_log(workspace, spec)
    if args.path:
        print(path)
        return
    secrets = build_credentials(workspace.config.settings.build, workspace.environ)
    secrets |= credentials_in(workspace.config.section("packages").plain())
    with open(path, "rb") as log:
        sys.stdout.buffer.writelines(os.fsencode(mask(os.fsdecode(line), secrets)) for line in log)
