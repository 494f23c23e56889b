"""Create, activate, list and remove environments."""

from __future__ import annotations

import os
from argparse import SUPPRESS, ArgumentParser, Namespace

from hpcpkg.base.errors import HpcpkgError, UsageError
from hpcpkg.cli.arguments import add_yes
from hpcpkg.cli.shell import add_shell_options, change_shell
from hpcpkg.cli.terminal import confirm_removal, say
from hpcpkg.environment_files.environment import NoEnvironment, names_in
from hpcpkg.environments import activation, views
from hpcpkg.workspace import Workspace


def configure(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", metavar="ACTION", required=True)

    def action(name: str, run: object, summary: str, *aliases: str) -> ArgumentParser:
        added = actions.add_parser(name, aliases=aliases, help=summary, description=summary)
        added.set_defaults(act=run)
        return added

    add = action("create", _create, "make an environment").add_argument
    add("place", metavar="NAME|DIR", help="its name, or its folder")
    add("origin", metavar="FROM", nargs="?", default="", help="a manifest, lockfile or environment")
    add("-d", "--dir", action="store_true", help="read the name as a folder")
    add("--with-view", dest="view", metavar="DIR", help="where its view goes")
    add("--without-view", dest="view", action="store_const", const=False, help="make no view")
    activate = action("activate", _activate, "use an environment in this shell")
    add = activate.add_argument
    add("place", metavar="NAME|DIR", nargs="?", help="default: that of -e, or the current folder")
    add("-d", "--dir", action="store_true", help="read the name as a folder")
    add(
        "-v",
        "--with-view",
        dest="view",
        metavar="NAME",
        default=views.DEFAULT_VIEW,
        help="use this view",
    )
    add("-V", "--without-view", dest="view", action="store_const", const=None, help="use no view")
    add("--create", action="store_true", help="make it first, if there is none")
    add("--refresh", action="store_true", help="only update the variables of the active one")
    add("-p", "--prompt", action="store_true", help=SUPPRESS)
    add_shell_options(activate)
    add_shell_options(action("deactivate", _deactivate, "put the shell back as it was"))
    action("list", _list, "list the named environments", "ls")
    action("status", _status, "print the environment in use", "st")
    remove = action("remove", _remove, "delete named environments", "rm")
    remove.add_argument("names", metavar="NAME", nargs="+", help="the environments")
    add_yes(remove)
    forget = action("forget", _forget, "let gc remove the packages of deleted environments")
    forget.add_argument("folders", metavar="DIR", nargs="+", help="the folders that they were in")
    add = action("kernel", _kernel, "register the environment as a Jupyter kernel").add_argument
    add("--name", help="what Jupyter calls it (default: hpcpkg-ENV)")
    add("--display-name", metavar="TEXT", help="what Jupyter's menus show")
    add("--prefix", metavar="DIR", help="put it in DIR/share/jupyter, and not in your own folder")
    add(
        "--with-view", dest="view", metavar="NAME", default=views.DEFAULT_VIEW, help="use this view"
    )
    add("--remove", action="store_true", help="remove its kernels, or the one of --name")
    view = action("view", _view, "make the views again")
    view.add_argument("what", choices=["regenerate"], help="the only action")
    view.add_argument(
        "--restore", action="store_true", help="put back locked packages that pip has changed"
    )


def run(args: Namespace, workspace: Workspace) -> None:
    args.act(args, workspace)


def _create(args: Namespace, workspace: Workspace) -> None:
    from hpcpkg.environments.lifecycle import create, folder_for

    workspace = workspace.in_environment(None)
    folder = folder_for(workspace, args.place, is_folder=args.dir)
    environment = create(workspace, folder, args.origin, args.view)
    say(f"created {environment.manifest_path}")


def _activate(args: Namespace, workspace: Workspace) -> None:
    if args.refresh:
        if args.place:
            raise UsageError("give either an environment or --refresh")
        change_shell(args, os.environ, activation.refresh(workspace, os.environ))
        return
    place = args.place or args.env or "."
    place = os.path.abspath(place) if args.dir else place
    try:
        chosen = workspace.in_environment(place)
    except NoEnvironment:
        if not args.create:
            raise
        _create(Namespace(place=place, dir=args.dir, origin="", view=None), workspace)
        chosen = workspace.in_environment(place)
    if args.prompt:
        workspace.reporter.warn("hpcpkg leaves the prompt alone; put $HPCPKG_ENV in yours")
    change_shell(args, os.environ, activation.activate(chosen, os.environ, args.view))


def _deactivate(args: Namespace, workspace: Workspace) -> None:
    change_shell(args, os.environ, activation.deactivate(os.environ))


def _list(args: Namespace, workspace: Workspace) -> None:
    for name in names_in(workspace.root):
        print(name)


def _status(args: Namespace, workspace: Workspace) -> None:
    if workspace.environment:
        print(workspace.environment.name)
    else:
        say("no environment is active")


def _remove(args: Namespace, workspace: Workspace) -> None:
    from hpcpkg.environments.lifecycle import removable, remove

    confirm_removal(args, [str(removable(workspace, name)) for name in args.names])
    for name in dict.fromkeys(args.names):
        remove(workspace, name)
        say(f"removed the environment {name}")


def _forget(args: Namespace, workspace: Workspace) -> None:
    from hpcpkg.environments.lifecycle import forget_environment

    for place in args.folders:
        say(f"forgot the environment {forget_environment(workspace, place)}")


def _kernel(args: Namespace, workspace: Workspace) -> None:
    from hpcpkg.cli.program import program_for_function
    from hpcpkg.environments.own_code.kernels import register_kernel, remove_kernels

    environment = workspace.require_environment()
    if not args.remove:
        kernel = register_kernel(
            workspace,
            program_for_function(),
            name=args.name,
            display_name=args.display_name,
            prefix=args.prefix,
            view_name=args.view,
        )
        say(f"registered the kernel {kernel.name} in {kernel}")
    elif removed := remove_kernels(environment.folder, workspace.environ, args.name, args.prefix):
        for kernel in removed:
            say(f"removed the kernel {kernel}")
    else:
        named = f" named {args.name}" if args.name else ""
        raise HpcpkgError(
            f"the environment {environment.name} has no kernel{named}",
            hint="`jupyter kernelspec list` shows all kernels",
        )


def _view(args: Namespace, workspace: Workspace) -> None:
    if not views.read_views(workspace.require_environment()):
        say("the environment has no view")
    views.update_views(workspace, force=True, restore=args.restore)
    activation.note_outdated_shell(workspace)
