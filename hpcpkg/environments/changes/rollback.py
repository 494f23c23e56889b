"""Returns an environment to an earlier state, with no solve, build or download.

The history says where a rollback is going before anything else changes, and that it has arrived
after all else has. Each step between can be repeated, so the next command finishes a killed one.
"""

from __future__ import annotations

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from hpcpkg.base.errors import FormatError, HpcpkgError
from hpcpkg.base.files import write_atomically
from hpcpkg.base.locks.exclusive import exclusive
from hpcpkg.base.records import read_bounded
from hpcpkg.config.entry import ConfigError, Entry
from hpcpkg.environment_files.environment import Environment
from hpcpkg.environment_files.lockfile import Lockfile, refuse_newer
from hpcpkg.environment_files.pip_list import parse_item
from hpcpkg.environments.changes.history import (
    History,
    Position,
    State,
    as_bytes,
    missing_nodes,
    record_state,
)
from hpcpkg.environments.changes.remote_pins import at_pins
from hpcpkg.environments.changes.reverting import (
    ManifestEdit,
    asks_as,
    edits_between,
    revert_manifest,
    unlocked_edits,
)
from hpcpkg.environments.locking import is_current
from hpcpkg.environments.pip_pins import locked_distributions
from hpcpkg.environments.registry import register
from hpcpkg.environments.views import check_views, update_views
from hpcpkg.model.origin import Origin
from hpcpkg.workspace import Workspace


class Rollback(NamedTuple):
    """A move to a recorded state."""

    number: int
    state: State
    old: Lockfile | None  # None if it is missing or damaged
    new: Lockfile
    edits: list[ManifestEdit]
    is_of_edits: bool = False  # it undoes edits that were never locked, and the state stays
    is_forward: bool = False  # it goes to a state that was undone

    def edits_left(self, environment: Environment) -> list[ManifestEdit]:
        """The edits that the environment's files still lack."""
        if self.is_of_edits:
            return unlocked_edits(environment, self.new)
        return edits_between(environment, self.old or self.new, self.new)


def plan_rollback(workspace: Workspace, number: int = 0, *, force: bool = False) -> Rollback:
    """The move to the state ``number``, or the one that undoes the last change. Nothing is written.

    Without ``force``, the packages and editable projects of that state must still be there.
    """
    environment = workspace.require_environment()
    history, old = History(environment.folder), readable_lockfile(environment)
    number = number or _unfinished(environment)
    if not number and (plan := _undoing_edits(environment, old)):
        return plan
    number = number or _previous(environment, old)
    if number not in history.numbers():
        raise HpcpkgError(
            f"the environment {environment.name} has no state {number}",
            command=environment.command("rollback", "--list"),
        )
    state = history.read(number)
    new = state.parsed()
    install = environment.command("install")
    forced = environment.command("rollback", "--force", "--to", str(number), then=install)
    if not force and (missing := missing_nodes(workspace.store, new.graph)):
        raise HpcpkgError(
            f"state {number} is no longer wholly installed",
            details=[f"{node.label} is missing" for node in missing],
            hint="take its lockfile all the same, and build what is missing",
            command=forced,
        )
    if not force and (lost := _lost_projects(environment, new)):
        raise HpcpkgError(
            f"state {number} has editable projects that have moved, or are gone",
            details=lost,
            hint="take its lockfile all the same, and install them from where they are now",
            command=forced,
        )
    if old and old.remotes != new.remotes:  # the roots that an include brought go with it
        environment = at_pins(workspace, new).require_environment()
    check_views(workspace)
    edits, is_forward = edits_between(environment, old or new, new), False
    with suppress(FormatError):  # `--to` passes over a damaged position
        is_forward = number > history.position().number
    return Rollback(number, state, old, new, edits, is_forward=is_forward)


def roll_back(
    workspace: Workspace,
    number: int = 0,
    *,
    force: bool = False,
    announce: Callable[[Rollback], None] | None = None,
) -> Rollback:
    """Carry out ``plan_rollback``. ``announce`` gets the plan before anything changes."""
    environment = workspace.require_environment()
    history = History(environment.folder)
    with exclusive(environment.state_folder / "solve"):
        environment.reload()
        plan = plan_rollback(workspace, number, force=force)
        if announce:
            announce(plan)
        if plan.is_of_edits:
            revert_manifest(workspace, plan.edits, plan.new, plan.state.manifest)
            return plan
        with workspace.store.pin(plan.new.graph):
            _keep_present(workspace, plan)
            with history.lock():
                history.move_to(Position(plan.number, _digest(_content(environment))))
            revert_manifest(workspace, plan.edits, plan.new, plan.state.manifest)
            real = Path(os.path.realpath(environment.lockfile_path))
            write_atomically(real, as_bytes(plan.state.lockfile), durable=True)
            environment.reload()
            missing = missing_nodes(workspace.store, plan.new.graph)
            if missing or _lost_projects(environment, plan.new):  # the views go on working
                register(workspace.store, environment.folder, plan.new.graph)
            else:
                update_views(at_pins(workspace, plan.new))
            with history.lock():
                history.move_to(Position(plan.number))
    return plan


def finish_rollback(workspace: Workspace) -> None:
    """Finish a rollback that was interrupted, if there is one."""
    environment = workspace.require_environment()
    history = History(environment.folder)
    try:
        number, position = _unfinished(environment), history.position()
    except (OSError, FormatError):
        return  # `rollback` reports that
    if not position.leaving or not os.access(history.folder, os.W_OK):
        return
    if number:
        workspace.reporter.note(f"finishing the interrupted rollback to state {number}")
        roll_back(workspace, number, force=True)
    else:
        with history.lock():
            history.move_to(Position(position.number))


def forget_states(workspace: Workspace) -> int:
    """Drop every state but the present one, so that gc may take their packages. Count them."""
    environment = workspace.require_environment()
    history, lockfile = History(environment.folder), readable_lockfile(environment)
    if not (numbers := history.numbers()):
        return 0
    with history.lock():
        kept = [number for number in numbers if _is_state(history, number, lockfile)][-1:]
        history.keep_only(kept)
    if lockfile:
        register(workspace.store, environment.folder, lockfile.graph)
    return len(numbers) - len(kept)


def readable_lockfile(environment: Environment) -> Lockfile | None:
    """The lockfile, or None if it is missing or damaged. One of a later release is an error."""
    refuse_newer(environment.lockfile_path)
    with suppress(FormatError, FileNotFoundError):
        return environment.lockfile
    return None


def _undoing_edits(environment: Environment, lockfile: Lockfile | None) -> Rollback | None:
    """The plan that undoes what was asked for since the present state, and never locked."""
    history = History(environment.folder)
    present = history.position().number
    if not (present and lockfile and (state := history.read(present)).parsed() == lockfile):
        return None
    edits = unlocked_edits(environment, lockfile)
    if asks_as(environment, state.manifest):
        if present < max(history.numbers()):
            return None  # they are what the last rollback had to leave in other files
        edits = [edit for edit in edits if edit.key != "develop"]  # the folder is a copy
    return Rollback(present, state, lockfile, lockfile, edits, is_of_edits=True) if edits else None


def _lost_projects(environment: Environment, lockfile: Lockfile) -> list[str]:
    """A line for each editable project that is not where ``lockfile`` has it."""
    editable = [each for each in locked_distributions(lockfile).values() if each.editable]
    folders = {each.folder: each.project for each in editable if each.folder}
    lost = [f"{name} was in {path}" for path, name in folders.items() if not os.path.isdir(path)]
    # In a copy of the environment's folder, the state still names the original's projects.
    for line in () if lost else lockfile.pip.requirements:
        with suppress(ConfigError):
            entry = Entry(line, Origin(str(environment.manifest_path)))
            path = line.startswith("-e .") and parse_item(entry, environment.context).path
            if path and str(path) not in folders:
                lost.append(f"{line} was another folder than {path}")
    return lost


def _previous(environment: Environment, lockfile: Lockfile | None) -> int:
    """The state before the present. That is the last recorded, if the lockfile has left it."""
    history = History(environment.folder)
    present = history.position().number
    if present and history.read(present).parsed() != lockfile:
        return present
    if earlier := [number for number in history.numbers() if number < present]:
        return earlier[-1]
    raise HpcpkgError(
        f"the environment {environment.name} has no earlier state",
        hint="each install keeps a state, and config:rollback_states says how many",
    )


def _unfinished(environment: Environment) -> int:
    """The state that an interrupted rollback was going to; 0 if none, or if it was overtaken."""
    history = History(environment.folder)
    number, leaving = history.position()
    if not leaving:
        return 0
    content = _content(environment)
    is_on_the_way = _digest(content) == leaving
    return number if is_on_the_way or content == as_bytes(history.read(number).lockfile) else 0


def _keep_present(workspace: Workspace, plan: Rollback) -> None:
    """Keep a lockfile that is in no state, as one from version control or of a failed install."""
    environment = workspace.require_environment()
    history = History(environment.folder)
    if any(_is_state(history, number, plan.old) for number in reversed(history.numbers())):
        return
    if plan.old and not missing_nodes(workspace.store, plan.old.graph):
        record_state(workspace, with_manifest=is_current(environment), keep_all=True)
    elif environment.lockfile_path.exists():
        copy = history.keep_copy(environment.lockfile_path)
        workspace.reporter.note(f"the lockfile was not installed, and is kept as\n  {copy}")


def _is_state(history: History, number: int, lockfile: Lockfile | None) -> bool:
    with suppress(OSError, FormatError):
        return history.read(number).parsed() == lockfile
    return False


def _content(environment: Environment) -> bytes:
    with suppress(FileNotFoundError):
        return read_bounded(environment.lockfile_path)
    return b""


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
