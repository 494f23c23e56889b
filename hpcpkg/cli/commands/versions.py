"""List the versions of a package: those of its recipe, and upstream's others.

Upstream is asked only if config:sources has it.
"""

from __future__ import annotations

import sys
from argparse import SUPPRESS, ArgumentParser, Namespace

from hpcpkg.base.errors import Command, HpcpkgError
from hpcpkg.cli.arguments import positive_int
from hpcpkg.cli.screens.names import print_names
from hpcpkg.cli.terminal import say
from hpcpkg.model.parser import parse_spec
from hpcpkg.workspace import Workspace


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("package", metavar="PACKAGE", help="its name, with a range or without")
    add = parser.add_mutually_exclusive_group().add_argument
    add("-s", "--safe", action="store_true", help="only those of the recipe")
    add("-r", "--remote", action="store_true", help="only those that the recipe lacks")
    add("-n", "--new", action="store_true", help="only those newer than any of the recipe's")
    parser.add_argument("-j", "--jobs", type=positive_int, help=SUPPRESS)


def run(args: Namespace, workspace: Workspace) -> None:
    spec = parse_spec(args.package)
    if workspace.catalog.is_virtual(spec.name):
        raise HpcpkgError(f"{spec.name} is a virtual", command=Command("providers", spec.name))
    info, is_only_remote = (
        workspace.catalog.info(spec.name, spec.namespace),
        args.remote or args.new,
    )
    if not is_only_remote:
        declared = sorted((decl.version for decl in info.versions), reverse=True)
        say("in the recipe:")
        print_names([str(version) for version in declared if version in spec.versions])
        sys.stdout.flush()
    if args.safe:
        return
    from hpcpkg.authoring.checksum import Upstream

    try:
        found = Upstream(workspace, info).undeclared(older=not args.new)
    except HpcpkgError as error:
        if is_only_remote:
            raise
        workspace.reporter.warn(f"upstream's versions are not listed: {error.cause}")
        return
    if names := [str(version) for version in found if version in spec.versions]:
        say(f"upstream, to be added by `{Command('checksum', args.package.partition('@')[0])}`:")
        print_names(names)
    else:
        say(f"upstream has no {'newer' if args.new else 'other'} version")
