"""Add, list, update or remove repositories of recipes."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from hpcpkg.base.errors import HpcpkgError, UsageError
from hpcpkg.base.units import counted
from hpcpkg.cli.tables import print_table
from hpcpkg.cli.terminal import say
from hpcpkg.config.remotes import REF_KEYS, is_url
from hpcpkg.config.repos import RepoEntry, locate_repos
from hpcpkg.ops.repos import add_git_repo, add_repo, open_repository, remove_repo
from hpcpkg.workspace import Workspace


def configure(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", metavar="ACTION", required=True)
    add = actions.add_parser("add", help="add a repository: first, or last if it is Spack's")
    option = add.add_argument
    option("folder", metavar="DIR_OR_URL", help="the folder that holds repo.yaml, or a git URL")
    option("destination", metavar="DESTINATION", nargs="?", default="", help="a clone of your own")
    option("--name", default="", help="its name in repos.yaml (default: its namespace)")
    option(
        "--path",
        action="append",
        default=[],
        help="a repository inside the git repository; may be repeated",
    )
    option(
        "--first",
        action="store_true",
        help="put it first even if it is in Spack's format, which otherwise goes last",
    )
    _add_ref_options(add, "take this")
    actions.add_parser("list", aliases=["ls"], help="list the repositories; the first one wins")
    update = actions.add_parser("update", help="move git repositories to their newest commits")
    update.add_argument("names", metavar="NAME", nargs="*", help="by default all, and the includes")
    _add_ref_options(update, "from now on, take this")
    remove = actions.add_parser("remove", aliases=["rm"], help="stop using a repository")
    remove.add_argument("name", metavar="NAME_OR_DIR", help="the repository")


def _add_ref_options(parser: ArgumentParser, verb: str) -> None:
    group = parser.add_mutually_exclusive_group()
    for key in reversed(REF_KEYS):
        group.add_argument(f"--{key}", help=f"{verb} {key}")


def run(args: Namespace, workspace: Workspace) -> None:
    ref = {key: vars(args)[key] for key in REF_KEYS if vars(args).get(key) is not None}
    if args.action == "add":
        _add(args, workspace, ref)
    elif args.action == "update":
        _update(args, workspace, ref)
    elif args.action in ("remove", "rm"):
        say(f"removed {remove_repo(workspace, args.name)}")
    else:
        _list(workspace)


def _add(args: Namespace, workspace: Workspace, ref: dict[str, str]) -> None:
    if is_url(args.folder) or ref or args.path or args.destination:
        keys = {"name": args.name, "paths": args.path, "destination": args.destination}
        added, commit = add_git_repo(workspace, args.folder, ref=ref, first=args.first, **keys)
    else:
        added, commit = [add_repo(workspace, args.folder, first=args.first, name=args.name)], ""
    for each in added:
        origin = f"at commit {commit[:7]}" if commit else f"from {each.root}"
        say(f"added {each.namespace}, with {counted(len(each.names()), 'recipe')}, {origin}")


def _update(args: Namespace, workspace: Workspace, ref: dict[str, str]) -> None:
    from hpcpkg.cli.solving import say_what_changed
    from hpcpkg.concretize.options import SolveOptions
    from hpcpkg.environments.changes.rollback import finish_rollback
    from hpcpkg.environments.locking import lock
    from hpcpkg.ops.repo_updates import update_repos

    if ref and len(args.names) != 1:
        raise UsageError(f"--{min(ref)} goes with the name of one repository")
    if workspace.environment:
        finish_rollback(workspace)
    moved, updated = update_repos(workspace, args.names, ref)
    if not updated:
        say("no repository or include is given by git or URL")
    elif moved.environment:
        say_what_changed(result := lock(moved, SolveOptions(command=("add",))))
        if result.remote_moves:
            return
    for remote, old, new in (each for each in updated if each.new):
        change = f"moved from {old[:7]} to" if old not in ("", new) else "is at"
        say(f"{remote} {change} {new[:7]}")


def _list(workspace: Workspace) -> None:
    config, rows = workspace.config, {}
    for decl in config.repo_decls:
        try:
            entries = locate_repos([decl], config.context, workspace.remotes)
        except HpcpkgError as error:
            workspace.reporter.warn(error.cause)
            rows[str(decl.git)] = (decl.name or "?", "?", "not fetched", "", str(decl.git))
            continue
        for entry in entries:
            rows.setdefault(str(entry.path), _row(workspace, entry))
    print_table(rows.values())


def _row(workspace: Workspace, entry: RepoEntry) -> tuple[str, str, str, str, str]:
    try:
        repository = open_repository(workspace, entry.path)
        namespace, format = repository.namespace, repository.format.name
    except HpcpkgError as error:
        workspace.reporter.warn(f"{entry.origin}: {error.cause}")
        namespace = format = "?"
    return namespace, format, str(entry.path), entry.commit[:12], str(entry.decl.git or "")
