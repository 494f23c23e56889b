"""List the packages that a package may need, or those that an install was built with.

In an environment, -i takes the install that is locked.
"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from hpcpkg.cli.arguments import spec_of
from hpcpkg.cli.relations import add_relation_options, print_nodes
from hpcpkg.cli.screens.names import print_names
from hpcpkg.ops.relations import Reach, installed_dependencies, possible_dependencies
from hpcpkg.workspace import Workspace


def configure(parser: ArgumentParser) -> None:
    add_relation_options(parser)
    purpose = "list a virtual, and not its providers"
    parser.add_argument("-V", "--no-expand-virtuals", action="store_true", help=purpose)


def run(args: Namespace, workspace: Workspace) -> None:
    spec, reach = spec_of(args), Reach(args.transitive, args.deptype)
    if args.installed or spec.hash:
        print_nodes(workspace.store, nodes := installed_dependencies(workspace, spec, reach))
        count = len(nodes)
    else:
        print_names(
            names := possible_dependencies(workspace, spec, reach, not args.no_expand_virtuals)
        )
        count = len(names)
    if not count:
        workspace.reporter.note(f"{spec} has no such dependency")
