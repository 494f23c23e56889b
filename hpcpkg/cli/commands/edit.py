"""Open recipes in $VISUAL or $EDITOR, and check that they can still be read.

It is the recipe that a solve would use: in an environment, the one that is locked.
"""

from __future__ import annotations

import os
from argparse import ArgumentParser, Namespace
from pathlib import Path

from hpcpkg.authoring.locating import repository_namespace, source_of_recipe
from hpcpkg.cli.arguments import add_specs, specs_of
from hpcpkg.cli.editor import open_editor
from hpcpkg.recipe.catalog import SHIPPED
from hpcpkg.workspace import Workspace


def configure(parser: ArgumentParser) -> None:
    add_specs(parser, "the packages")
    add = parser.add_mutually_exclusive_group().add_argument
    add("-N", "--namespace", default="", metavar="NAME", help="in the repository of this name")
    add("-r", "--repo", type=Path, metavar="DIR", help="in the repository in this folder")
    parser.add_argument("--print-file", action="store_true", help="only print the files' paths")


def run(args: Namespace, workspace: Workspace) -> None:
    wanted = repository_namespace(workspace, args.repo) if args.repo else args.namespace
    specs = [spec._replace(namespace=wanted or spec.namespace) for spec in specs_of(args)]
    files = {
        (name, namespace): Path(workspace.catalog.file_of(name, namespace))
        for name, namespace in (source_of_recipe(workspace, spec) for spec in specs)
    }
    if args.print_file:
        print(*files.values(), sep="\n")
        return
    for (_, namespace), file in files.items():
        workspace.remotes.storage.check_editable(file)
        if namespace == SHIPPED or not os.access(file, os.W_OK):
            why = "is replaced by an upgrade of hpcpkg" if namespace == SHIPPED else "is read-only"
            workspace.reporter.warn(f"{file} {why}; copy its folder into a repository of your own")
    open_editor(workspace.environ, *files.values())
    catalog = workspace.open_catalog()
    for name, namespace in files:
        catalog.info(name, namespace)
