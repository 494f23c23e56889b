"""Move the environment's packages to newer versions, and install them.

With names, only those move, and what must move with them. It does not ask:
`hpcpkg rollback` undoes it.
"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from hpcpkg.cli.install_options import add_install_options, install_options
from hpcpkg.cli.install_progress import install_progress
from hpcpkg.cli.moves import print_moves, print_remote_moves
from hpcpkg.cli.screens.upgrade import say_steps, say_what_stays
from hpcpkg.cli.terminal import say
from hpcpkg.concretize.moves import moves_between
from hpcpkg.concretize.options import SolveOptions
from hpcpkg.environments.activation import note_outdated_shell
from hpcpkg.environments.changes import upgrading
from hpcpkg.environments.changes.remote_pins import for_upgrading, remote_moves
from hpcpkg.environments.changes.rollback import finish_rollback
from hpcpkg.fetch import MissingSources
from hpcpkg.fetch.retriever import Retriever
from hpcpkg.install.installer import caches_for, install_graph, plan_install, solver_for
from hpcpkg.model.graph import Graph
from hpcpkg.workspace import Workspace


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    purpose = "the names of packages; by default, all that the roots use"
    add("specs", metavar="NAME", nargs="*", default=[], help=purpose)
    add("-n", "--dry-run", action="store_true", help="show the difference, and change nothing")
    add_install_options(parser)
    add("--deprecated", action="store_true", help="allow deprecated versions")


def run(args: Namespace, workspace: Workspace) -> None:
    options = install_options(args)
    if not args.dry_run:
        finish_rollback(workspace)
    names = upgrading.names_to_upgrade(workspace, args.specs)
    workspace = for_upgrading(workspace, names)
    environment = workspace.require_environment()
    retriever, caches = Retriever(workspace.sources), caches_for(workspace, options)
    solving = SolveOptions(deprecated=args.deprecated, caches=caches)

    def install_first(graph: Graph) -> None:
        say("installing `specs` first, since a project in the pip list may need them")
        with install_progress() as observer:
            whole = options._replace(explicit=False)
            install_graph(workspace, graph, whole, observer, caches, retriever)

    while True:
        solver, install = solver_for(options, retriever), None if args.dry_run else install_first
        plan = upgrading.plan_upgrade(workspace, names, solving, solver, install=install)
        print_remote_moves(remote_moves(plan.old.remotes, plan.new.remotes))
        print_moves(moves_between(plan.old.graph, plan.new.graph))
        say_what_stays(workspace, plan)
        steps = plan_install(workspace, plan.new.graph, options, caches)
        say_steps(steps, "would" if args.dry_run else "will")
        if plan.new == plan.old:
            say("nothing to upgrade" + ("" if names else "; `outdated` lists what is held back"))
        if args.dry_run:
            _, missing = retriever.locate_all(steps.artifacts)
            if missing:
                error = MissingSources(missing)
                workspace.reporter.warn("\n  ".join([error.cause, *error.details, error.hint]))
            return
        try:
            with install_progress() as observer:
                upgrading.install_upgrade(workspace, plan, options, observer, retriever)
            break
        except BaseException as error:
            if isinstance(error, MissingSources) and retriever.take_download_miss():
                continue
            if plan.new != plan.old == environment.lockfile:
                say("the lockfile and the view are as they were")
            raise
    note_outdated_shell(workspace)
    if plan.new != plan.old and workspace.config.settings.rollback_states:
        say(f"upgraded; to undo it: {environment.command('rollback')}")
