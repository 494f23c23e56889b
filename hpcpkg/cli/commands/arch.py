"""Print the platform, operating system and CPU target that hpcpkg builds for.

That is this node's, unless --machine or config:machine names a profile.
"""

from __future__ import annotations

import textwrap
from argparse import ArgumentParser, Namespace

from hpcpkg.cli.parser import add_machine
from hpcpkg.host.target_names import generic_target, targets_by_vendor
from hpcpkg.model.host import target_lineage
from hpcpkg.workspace import Workspace


def configure(parser: ArgumentParser) -> None:
    for group in (
        [
            (("-p", "--platform"), "only the platform"),
            (("-o", "--operating-system"), "only the operating system"),
            (("-t", "--target"), "only the target"),
            (("-g", "--generic-target"), "the same as --target --generic"),
            (("--known-targets",), "list every target"),
        ],
        [
            (("--family",), "with the target's family, such as x86_64"),
            (("--generic",), "with the best target of no vendor, such as x86_64_v3"),
        ],
        [
            (("-f", "--frontend"), "of this node, whatever the profile"),
            (("-b", "--backend"), "of the profile's compute nodes (the default)"),
        ],
    ):
        add = parser.add_mutually_exclusive_group().add_argument
        for flags, purpose in group:
            add(*flags, action="store_true", help=purpose)
    add_machine(parser)


def run(args: Namespace, workspace: Workspace) -> None:
    if args.known_targets:
        for heading, names in targets_by_vendor().items():
            print(heading)
            print(textwrap.indent(textwrap.fill("  ".join(names), 76), "    "))
        return
    platform = (workspace.local_host if args.frontend else workspace.host).platform
    if args.family:
        platform = platform._replace(target=target_lineage(platform.target)[-1])
    elif args.generic or args.generic_target:
        platform = platform._replace(target=generic_target(platform.target))
    if args.target or args.generic_target:
        print(platform.target)
    else:
        print(
            platform.system if args.platform else platform.os if args.operating_system else platform
        )
