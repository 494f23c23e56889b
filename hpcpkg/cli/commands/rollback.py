"""Return the environment to the state before its last change.

The lockfile and the view go back in seconds: nothing is solved, built or
downloaded. Run it again to go further back.
"""

from __future__ import annotations

import re
import sys
import textwrap
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence

from hpcpkg.base.errors import FormatError, HpcpkgError, UsageError
from hpcpkg.base.units import counted
from hpcpkg.cli.arguments import positive_int
from hpcpkg.cli.moves import print_moves, say_wrapped
from hpcpkg.cli.terminal import say, screen_width, styled
from hpcpkg.concretize.moves import Move, moves_between, version_of
from hpcpkg.environment_files.lockfile import Lockfile
from hpcpkg.environments.activation import note_outdated_shell
from hpcpkg.environments.changes import rollback
from hpcpkg.environments.changes.history import History, State, missing_nodes
from hpcpkg.environments.changes.reverting import ManifestEdit
from hpcpkg.environments.locking import NO_LOCKFILE, is_current
from hpcpkg.model.pip import PREFIX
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
        _print_states(workspace)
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
    undone = [] if args.dry_run else plan.edits_left(environment)
    made = [each for each in plan.edits if each not in undone]
    for sentence in _sentences(made, args.dry_run):
        say_wrapped(f"{sentence} in {environment.manifest_path.name}")
    if not plan.is_of_edits:
        went = "would roll" if args.dry_run else "rolled"
        say(f"{went} back to state {plan.number}, of {_time_of(plan.state)}")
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
    moves = moves_between((plan.old or NO_LOCKFILE).graph, plan.new.graph)
    print_moves(moves, is_back=not plan.is_forward)


def _sentences(edits: Sequence[ManifestEdit], dry_run: bool) -> Iterator[str]:
    """The edits in words. Two that are of one package are one replacement."""

    def subject(edit: ManifestEdit) -> tuple[str, str, str]:
        return edit.key, edit.group, re.split(r"(?<=\w)[@+~%^=<>!;\[ ]", edit.text.lower())[0]

    put, took = ("would put", "would take") if dry_run else ("put", "took")
    leaving = [edit for edit in edits if not edit.is_added]
    for edit in (each for each in edits if each.is_added):
        same = (each for each in leaving if subject(each) == subject(edit))
        if edit.text[0] != "-" and (replaced := next(same, None)):
            leaving.remove(replaced)
            yield f"{put} {edit.text} back in place of {replaced.text}"
        else:
            yield f"{put} {edit}"
    yield from (f"{took} {edit}" for edit in leaving)


def _print_states(workspace: Workspace) -> None:
    environment = workspace.require_environment()
    history, lockfile = History(environment.folder), rollback.readable_lockfile(environment)
    numbers, present, before = history.numbers(), history.position().number, None
    for number in numbers:
        try:
            state = history.read(number)
            locked = state.parsed()
        except FormatError as error:
            print(f"  {number:>3}  damaged")
            workspace.reporter.warn(error.cause)
            continue
        is_present = number == present and locked == lockfile
        words = _summary(before, locked) + (["(undone)"] if number > present else [])
        words += ["(not installed)"] if missing_nodes(workspace.store, locked.graph) else []
        head = f"{'*' if is_present else ' '} {number:>3}  {_time_of(state)}  "
        line = textwrap.fill(
            " ".join(words), screen_width(), initial_indent=head, subsequent_indent=" " * len(head)
        )
        print(styled(line, "bold", sys.stdout) if is_present else line)
        before = locked
    if not numbers:
        say("no state is kept yet; an install keeps the first")


def _summary(old: Lockfile | None, new: Lockfile) -> list[str]:
    """A few words on how a state differs from the one before, or on its roots."""
    if old is None:
        pip = f", {counted(len(new.pip.installs), 'pip package')}" if new.pip.installs else ""
        return [counted(len(new.roots), "root") + pip]
    asked = {root.hash for each in (old, new) for root in each.roots}
    asked.update(pin.hash for each in (old, new) for pin in each.pip.packages if "" in pin.via)
    moves = moves_between(old.graph, new.graph)
    moves.sort(
        key=lambda move: (move.is_same_version, not any(n and n.hash in asked for n in move))
    )
    words = list(map(_word_for, moves[:3]))
    more = f" and {len(moves) - 3} more" if moves[3:] else ""
    return [(", ".join(words) or "the same packages") + more]


def _word_for(move: Move) -> str:
    name, sign = (move.name.removeprefix(PREFIX), "==") if move.is_from_pip else (move.name, "@")
    if move.new is None:
        return f"-{name}"
    return f"{'' if move.old else '+'}{name}{sign}{version_of(move.new)}"


def _time_of(state: State) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(state.time))
