"""Prints an environment's kept states, and the edits of its manifest that a rollback undoes."""

from __future__ import annotations

import re
import sys
import textwrap
import time
from collections.abc import Iterator, Sequence

from hpcpkg.base.errors import FormatError
from hpcpkg.base.units import counted
from hpcpkg.cli.terminal import say, screen_width, styled
from hpcpkg.concretize.moves import Move, moves_between, version_of
from hpcpkg.environment_files.lockfile import Lockfile
from hpcpkg.environments.changes import rollback
from hpcpkg.environments.changes.history import History, State, missing_nodes
from hpcpkg.environments.changes.remote_pins import remote_moves
from hpcpkg.environments.changes.reverting import ManifestEdit
from hpcpkg.model.pip import PREFIX
from hpcpkg.workspace import Workspace


def edit_sentences(edits: Sequence[ManifestEdit], dry_run: bool) -> Iterator[str]:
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


def print_states(workspace: Workspace) -> None:
    """Print a line for each kept state, and mark the present one."""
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
        head = f"{'*' if is_present else ' '} {number:>3}  {time_of(state)}  "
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
    words = words or [f"{each.name} {each}" for each in remote_moves(old.remotes, new.remotes)[:1]]
    more = f" and {len(moves) - 3} more" if moves[3:] else ""
    return [(", ".join(words) or "the same packages") + more]


def _word_for(move: Move) -> str:
    name, sign = (move.name.removeprefix(PREFIX), "==") if move.is_from_pip else (move.name, "@")
    if move.new is None:
        return f"-{name}"
    return f"{'' if move.old else '+'}{name}{sign}{version_of(move.new)}"


def time_of(state: State) -> str:
    """When a state was recorded, in local time."""
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(state.time))
