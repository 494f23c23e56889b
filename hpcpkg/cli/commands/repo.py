"""Add, list or remove repositories of recipes."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.units import counted
from hpcpkg.cli.tables import print_table
from hpcpkg.cli.terminal import say
from hpcpkg.ops.repos import add_repo, open_repository, remove_repo
from hpcpkg.workspace import Workspace


def configure(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", metavar="ACTION", required=True)
    add = actions.add_parser("add", help="add a repository: first, or last if it is Spack's")
    add.add_argument("folder", metavar="DIR", help="the folder that holds repo.yaml")
    add.add_argument(
        "--first",
        action="store_true",
        help="put it first even if it is in Spack's format, which otherwise goes last",
    )
    actions.add_parser("list", aliases=["ls"], help="list the repositories; the first one wins")
    remove = actions.add_parser("remove", aliases=["rm"], help="stop using a repository")
    remove.add_argument("name", metavar="NAMESPACE_OR_DIR", help="the repository")


def run(args: Namespace, workspace: Workspace) -> None:
    if args.action == "add":
        added = add_repo(workspace, args.folder, first=args.first)
        recipes = counted(len(added.names()), "recipe")
        say(f"added {added.namespace}, with {recipes}, from {added.root}")
    elif args.action in ("remove", "rm"):
        say(f"removed {remove_repo(workspace, args.name)}")
    else:
        _list(workspace)


def _list(workspace: Workspace) -> None:
    rows = []
    for entry in workspace.config.repo_entries:
        try:
            repository = open_repository(workspace, entry.path)
            rows.append((repository.namespace, repository.format.name, str(entry.path)))
        except HpcpkgError as error:
            workspace.reporter.warn(f"{entry.origin}: {error.cause}")
            rows.append(("?", "?", str(entry.path)))
    print_table(rows)
