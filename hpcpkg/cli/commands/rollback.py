"""Return the environment to the state before its last change.

The lockfile and the view go back in seconds: nothing is solved, built or
downloaded. Run it again to go further back.
"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from hpcpkg.base.errors import HpcpkgError, UsageError
from hpcpkg.base.units import counted
from hpcpkg.cli.arguments import positive_int
from hpcpkg.cli.moves import print_moves, print_remote_moves, say_wrapped
from hpcpkg.cli.screens.history import edit_sentences, print_states, time_of
from hpcpkg.cli.terminal import say
from hpcpkg.concretize.moves import moves_between
from hpcpkg.environments.activation import note_outdated_shell
from hpcpkg.environments.changes import rollback
from hpcpkg.environments.changes.remote_pins import remote_moves
from hpcpkg.environments.locking import NO_LOCKFILE, is_current
from hpcpkg.workspace import Workspace


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("-n", "--dry-run", action="store_true", help="show the difference, and change nothing")
    add("-f", "--force", action="store_true", help="even if that state is no longer installed")
    add = parser.add_mutually_exclusive_group().add_argument
    add("--to", type=positive_int, default=0, metavar="N", help="go to this state of --list")
    add("-l", "--list", action="store_true", help="list the states that are kept")
    add("--forget", action="store_true", help="drop the other states, so that gc can free them")


def run(args: Namespace, workspace: Workspace) -> None:
    environment = workspace.require_environment()
    if args.list:
        print_states(workspace)
        return
    if args.forget:
        if args.dry_run:
            raise UsageError(
                "--forget has no dry run", command=environment.command("rollback", "-l")
            )
        count = rollback.forget_states(workspace)
        say(f"forgot {counted(count, 'state')}; `hpcpkg gc` removes what only they needed")
        return
    if args.dry_run:
        _print_difference(plan := rollback.plan_rollback(workspace, args.to, force=args.force))
    else:
        plan = rollback.roll_back(workspace, args.to, force=args.force, announce=_print_difference)
    workspace = workspace.replace()  # with the includes that the lockfile pins now
    environment = workspace.require_environment()
    undone = [] if args.dry_run else plan.edits_left(environment)
    made = [each for each in plan.edits if each not in undone]
    for sentence in edit_sentences(made, args.dry_run):
        say_wrapped(f"{sentence} in {environment.manifest_path.name}")
    if not plan.is_of_edits:
        went = "would roll" if args.dry_run else "rolled"
        say(f"{went} back to state {plan.number}, of {time_of(plan.state)}")
    elif undone:
        raise HpcpkgError(
            "the last change is not locked, and is in files that rollback does not edit",
            details=[f"{'put' if each.is_added else 'take'} {each}" for each in undone],
            hint="edit them yourself; `rollback --to N` goes to an earlier state all the same",
            command=environment.command("rollback", "--list"),
        )
    else:
        say(f"that change was never locked; what is installed stays, as state {plan.number}")
    if not args.dry_run:
        note_outdated_shell(workspace)
    if undone:
        lines = (f"  {'put' if each.is_added else 'take'} {each}" for each in undone)
        remark = "the next install redoes the change, unless you edit your files"
        workspace.reporter.warn("\n".join([f"{remark}:", *lines]))
    elif not args.dry_run and not is_current(environment):
        say("the manifest asks for what is not locked; the next install applies that")


def _print_difference(plan: rollback.Rollback) -> None:
    print_remote_moves(remote_moves((plan.old or NO_LOCKFILE).remotes, plan.new.remotes))
    moves = moves_between((plan.old or NO_LOCKFILE).graph, plan.new.graph)
    print_moves(moves, is_back=not plan.is_forward)
