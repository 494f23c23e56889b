"""List the packages that may need a package, or the installs that need an install.

In an environment, -i looks only at what is locked.
"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from hpcpkg.cli.arguments import spec_of
from hpcpkg.cli.relations import add_relation_options, print_nodes
from hpcpkg.cli.screens.names import print_names
from hpcpkg.ops.relations import Reach, installed_dependents, possible_dependents
from hpcpkg.workspace import Workspace


def configure(parser: ArgumentParser) -> None:
    add_relation_options(parser)


def run(args: Namespace, workspace: Workspace) -> None:
    spec, reach = spec_of(args), Reach(args.transitive, args.deptype)
    if args.installed or spec.hash:
        if nodes := installed_dependents(workspace, spec, reach):
            print_nodes(workspace.store, nodes)
        else:
            workspace.reporter.note(f"no install needs {spec}")
    elif names := possible_dependents(workspace, spec, reach):
        print_names(names)
    else:
        workspace.reporter.note(f"no recipe needs {spec}")
