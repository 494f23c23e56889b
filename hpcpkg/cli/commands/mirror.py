"""Gather sources in a folder, or add, list and remove mirrors."""

from __future__ import annotations

import re
import shlex
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from functools import partial
from pathlib import Path

from hpcpkg.base.errors import UsageError
from hpcpkg.base.secrets import redact
from hpcpkg.cli.arguments import add_specs, specs_of
from hpcpkg.cli.solving import say_what_changed
from hpcpkg.cli.tables import print_table
from hpcpkg.cli.terminal import say, say_prose
from hpcpkg.concretize.options import SolveOptions
from hpcpkg.environment_files.lockfile import LOCKFILE, Lockfile, read_lockfile
from hpcpkg.environment_files.manifest import MANIFESTS
from hpcpkg.environments.changes.upgrading import locked
from hpcpkg.environments.locking import is_current, lock
from hpcpkg.environments.mirroring import add_environment
from hpcpkg.fetch import MissingSources
from hpcpkg.fetch.retriever import Retriever
from hpcpkg.mirrors.configure import add_mirror, remove_mirror
from hpcpkg.mirrors.create import MirrorSolver, mirror_graph
from hpcpkg.mirrors.remotes import mirror_remotes
from hpcpkg.model.remote_pin import RemotePin
from hpcpkg.workspace import Workspace


def configure(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", metavar="ACTION", required=True)
    create = actions.add_parser("create", help="gather all the sources that packages need")
    add_specs(create, "the packages; by default, all that the environment locks", required=False)
    option = create.add_argument
    option("-d", "--directory", type=Path, required=True, metavar="DIR", help="the mirror's folder")
    option("-a", "--all", action="store_true", help="all of the environment (the default)")
    option("-D", "--dependencies", action="store_true", help="dependencies too (the default)")
    option("--lockfile", type=Path, metavar="FILE", help="all that this lockfile pins")
    option("--deprecated", action="store_true", help="allow deprecated versions")
    option("--private", action="store_true", help="include sources that may not be redistributed")
    option("--with-hpcpkg", action="store_true", help="add hpcpkg's wheels and a set-up script")
    option(
        "--python-version",
        action="append",
        default=[],
        type=_python_version,
        metavar="3.X",
        help="a Python that the wheels must fit; may be repeated (default: this one)",
    )
    add = actions.add_parser("add", help="put a mirror ahead of the known ones")
    add.add_argument("name", metavar="NAME", help="a name for the mirror")
    add.add_argument("url", metavar="URL", help="a folder or a URL")
    add.add_argument(
        "--type", choices=["source", "binary"], default="", help="use it only for this"
    )
    actions.add_parser("list", aliases=["ls"], help="list the mirrors, in the order tried")
    remove = actions.add_parser("remove", aliases=["rm"], help="stop using a mirror")
    remove.add_argument("name", metavar="NAME", help="the mirror")


def run(args: Namespace, workspace: Workspace) -> None:
    if args.action == "create":
        _create(args, workspace)
    elif args.action == "add":
        added = add_mirror(workspace, args.name, args.url, only=args.type)
        say(f"added the mirror {added.name}, at {redact(added.url)}")
    elif args.action in ("remove", "rm"):
        remove_mirror(workspace, args.name)
        say(f"removed the mirror {args.name}")
    else:
        print_table(
            (
                m.name,
                ",".join(use for use in ("source", "binary") if getattr(m, use)),
                redact(m.url),
            )
            for m in workspace.config.mirrors
        )


def _create(args: Namespace, workspace: Workspace) -> None:
    if args.python_version and not args.with_hpcpkg:
        raise UsageError("--python-version goes with --with-hpcpkg")
    specs, folder = specs_of(args), args.directory.expanduser()
    flags = {"--with-hpcpkg": args.with_hpcpkg, "--private": args.private}
    command = ("mirror", "create", "-d", str(folder), *filter(flags.get, flags))
    retriever = Retriever(workspace.sources)
    options = SolveOptions(deprecated=args.deprecated, command=command)
    solver = MirrorSolver(workspace, options, retriever)
    if specs and (args.lockfile or args.all):
        raise UsageError("give either specs, or --all or --lockfile")
    pins: tuple[RemotePin, ...]
    if specs:
        graph, pins = solver.graph_for(specs), ()
    else:
        origin, lockfile = _locked(args, workspace)
        graph, pins = lockfile.graph, lockfile.remotes
    add = partial(mirror_graph, workspace, folder=folder, retriever=retriever, private=args.private)
    result = add(graph)
    say(f"sources in {folder}: {result.added} added, {result.present} there already")
    unavailable = [*result.unavailable, *mirror_remotes(workspace, pins, folder, retriever)]
    if specs:
        solver.add_site_stack(specs, graph, add)
    copy = None if specs else add_environment(workspace, origin, graph, folder)
    if args.with_hpcpkg:
        from hpcpkg.mirrors.wheels import add_hpcpkg

        platform = workspace.host.platform
        if specs:
            solver.add_build_tools(specs, add)
        elif graph.roots:
            platform = graph.root_nodes[0].platform
        script = add_hpcpkg(workspace, folder, platform, args.python_version)
        say(f"on the other machine, run: sh {shlex.quote(str(script))}")
    if copy:
        say_prose(f"the environment is in {copy}: there, give it to `hpcpkg env create NAME`")
    if unavailable:
        raise MissingSources(unavailable)


def _locked(args: Namespace, workspace: Workspace) -> tuple[Path, Lockfile]:
    """The lockfile that was named, or the folder of the environment, and what it pins."""
    if args.lockfile:
        path = args.lockfile.expanduser()
        if path.is_dir() or path.name in MANIFESTS:
            hint = f"name its {LOCKFILE}, or put `-e DIR` before the command"
            raise UsageError(f"{path} is not a lockfile", hint=hint)
        return path, read_lockfile(path)
    environment = workspace.environment
    if environment is None:
        raise UsageError("give specs, --lockfile, or an environment with -e")
    old = environment.lockfile
    if old is None or any(node.is_unresolved for node in old.graph.nodes.values()):
        options = SolveOptions(deprecated=args.deprecated, command=("add",))
        say_what_changed(lock(workspace, options))
    elif not is_current(environment):
        workspace.reporter.warn(
            "the manifest asks for other roots than the lockfile has, and only those that are"
            f" locked are gathered; `{environment.command('concretize')}` locks the rest"
        )
    return environment.folder, locked(workspace)


def _python_version(text: str) -> str:
    if not re.fullmatch(r"3\.(9|[1-9]\d)", text):
        raise ArgumentTypeError(f"{text!r} is not a Python version from 3.9 on, such as 3.11")
    return text
