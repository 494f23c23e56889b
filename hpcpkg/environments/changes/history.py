"""Keeps the last states of an environment, for `rollback`.

A state is a lockfile that was wholly installed, with the manifest that asked for it. The states are
numbered files in the environment's folder, and name no path, so they move with it. After a rollback
a further file says which is the present one; those after it last until the next change.
"""

from __future__ import annotations

import json
import os
import re
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from hpcpkg.base import limits, ownership
from hpcpkg.base.errors import FormatError
from hpcpkg.base.files import write_atomically
from hpcpkg.base.locks.exclusive import exclusive
from hpcpkg.base.modes import copy_mode
from hpcpkg.base.records import decode_record, read_bounded, read_record, texts
from hpcpkg.environment_files.environment import STATE_FOLDER, Environment
from hpcpkg.environment_files.lockfile import Lockfile, parse_lockfile
from hpcpkg.model.graph import RUNTIME_TYPES, Graph
from hpcpkg.model.node import Node
from hpcpkg.store import Store
from hpcpkg.store.coordination import is_read_only
from hpcpkg.store.needs import hashes_used_as_externals, needed_hashes
from hpcpkg.workspace import Workspace

STATE_FORMAT = 1
POSITION_FORMAT = 1

_STATE_NAME = re.compile(r"([1-9][0-9]{0,8})\.json")
_REMEDY = "`rollback --to N` passes over it, and `rollback --forget` drops the history"


class State(NamedTuple):
    """A lockfile that was installed."""

    time: float  # when it was first recorded
    hashes: list[str]  # the packages that it needs in order to run
    lockfile: str  # the file's text
    manifest: str  # empty if no manifest was seen that asked for this lockfile

    def parsed(self) -> Lockfile:
        """The lockfile."""
        return parse_lockfile(as_bytes(self.lockfile), "the lockfile of an earlier state")


class Position(NamedTuple):
    """The state that the last rollback went to."""

    number: int
    leaving: str = ""  # until that rollback has finished, the digest of the lockfile that it found


class History:
    """The recorded states of the environment in a folder."""

    def __init__(self, environment_folder: Path) -> None:
        self.folder = environment_folder / STATE_FOLDER / "history"
        self._position = self.folder / "position.json"

    def lock(self) -> AbstractContextManager[None]:
        """The lock to hold while changing the history."""
        ownership.claim(self.folder)
        return exclusive(self.folder / "states")

    def numbers(self) -> list[int]:
        """The numbers of the states, oldest first."""
        try:
            names = os.listdir(self.folder)
        except FileNotFoundError:
            return []
        return sorted(int(found[1]) for found in map(_STATE_NAME.fullmatch, names) if found)

    def path(self, number: int) -> Path:
        """The file of a state."""
        return self.folder / f"{number}.json"

    def read(self, number: int) -> State:
        """One state. Damage is a ``FormatError``."""
        path = self.path(number)
        return parse_state(read_bounded(path, 2 * limits.JSON_BYTES), path)

    def write(self, number: int, state: State, mode: int) -> None:
        """Add or replace a state."""
        text = json.dumps({"format": STATE_FORMAT, **state._asdict()}, indent=1)
        write_atomically(self.path(number), text, durable=True, mode=mode)

    def position(self) -> Position:
        """The present state: the last, unless a rollback has left it. Its number is 0 if none."""
        numbers = self.numbers()
        with suppress(FileNotFoundError):
            hint = "remove that file, which makes the last state the present one"
            with read_record(self._position, POSITION_FORMAT, hint=hint, max_bytes=4096) as data:
                position = Position(int(data["number"]), *texts([data["leaving"]]))
            if position.number in numbers:
                return position
        return Position(max(numbers, default=0))

    def move_to(self, position: Position) -> None:
        """Say which state is the present one."""
        text = json.dumps({"format": POSITION_FORMAT, **position._asdict()})
        write_atomically(self._position, text, durable=True)

    def keep_only(self, numbers: list[int]) -> None:
        """Remove all other states, and make the last one that stays the present one."""
        for number in set(self.numbers()).difference(numbers):
            ownership.remove_within(self.folder, self.path(number))
        ownership.remove_within(self.folder, self._position)

    def keep_copy(self, path: Path) -> Path:
        """Copy a file that a rollback is about to change, unless there is such a copy already."""
        content, name = read_bounded(path), self.folder / path.name
        for copy in self.folder.glob(f"{path.name}.kept*"):
            with suppress(OSError):
                if copy.read_bytes() == content:
                    return copy
        ownership.claim(self.folder)
        copy = ownership.backup_name(name)
        write_atomically(copy, content, durable=True, mode=copy_mode(path, copy))
        return copy

    def held_hashes(self) -> tuple[set[str], bool]:
        """The packages that the states need, and whether every state could be read."""
        hashes: set[str] = set()
        is_whole = True
        try:
            numbers = self.numbers()
        except OSError:
            return hashes, False
        for number in numbers:
            try:
                hashes.update(self.read(number).hashes)
            except (OSError, FormatError):
                is_whole = False
        return hashes, is_whole


def parse_state(content: bytes, what: object) -> State:
    """Parse the file of a state."""
    with decode_record(content, what, STATE_FORMAT, hint=_REMEDY) as data:
        lockfile, manifest = texts([data["lockfile"], data["manifest"]])
        as_bytes(lockfile + manifest)
        time.gmtime(data["time"] + 0.0)
        return State(data["time"], texts(data["hashes"]), lockfile, manifest)


def as_text(content: bytes) -> str:
    """A file's bytes as a state holds them, whatever their encoding."""
    return content.decode("utf-8", "surrogateescape")


def as_bytes(text: str) -> bytes:
    """The inverse of ``as_text``."""
    return text.encode("utf-8", "surrogateescape")


def missing_nodes(store: Store, graph: Graph) -> list[Node]:
    """What the roots of ``graph`` link or run, and is not installed."""
    used = graph.closure(graph.root_nodes, RUNTIME_TYPES)
    return [node for node in used if not node.external and not store.receipt(node)]


def record_state(
    workspace: Workspace, *, with_manifest: bool = False, keep_all: bool = False
) -> None:
    """Make the lockfile the present state if it is wholly installed, and drop the oldest.

    ``with_manifest`` says that the manifest asks for this lockfile. With ``keep_all``, it is
    only added after the others. Call ``register`` afterwards, so that the store knows of it.
    """
    environment = workspace.require_environment()
    with _unless_unwritable(workspace):
        if not os.path.lexists(environment.lockfile_path):
            return
        content = read_bounded(environment.lockfile_path)
        try:
            lockfile = environment.parse_lockfile(content)
        except FormatError:
            return
        if missing_nodes(workspace.store, lockfile.graph):
            return
        graph = lockfile.graph
        hashes = sorted(needed_hashes(graph) | hashes_used_as_externals(graph.nodes.values()))
        manifest = as_text(environment.manifest_path.read_bytes()) if with_manifest else ""
        history = History(environment.folder)
        with history.lock():
            state = State(time.time(), hashes, as_text(content), manifest)
            if keep_all:
                history.move_to(history.position())
                history.write(max(history.numbers(), default=0) + 1, state, _mode(environment))
            else:
                _add(history, state, _mode(environment), workspace.config.settings.rollback_states)


def _add(history: History, state: State, mode: int, kept: int) -> None:
    (number, leaving), numbers = history.position(), history.numbers()
    if leaving:
        return
    present = None
    with suppress(OSError, FormatError):  # a damaged state stays until it is the oldest
        found = history.read(number)
        if found.lockfile == state.lockfile or found.parsed() == state.parsed():
            present = found
    if present:
        state = state._replace(time=present.time, manifest=state.manifest or present.manifest)
    else:
        history.keep_only(numbers := [each for each in numbers if each <= number])
        number += 1
    if state != present:
        history.write(number, state, mode)
    earlier = [each for each in numbers if each < number]
    for oldest in earlier[: max(0, len(earlier) - kept)]:
        ownership.remove_within(history.folder, history.path(oldest))
    for path in map(history.path, history.numbers()):
        if (old := path.stat().st_mode & 0o777) & ~mode:  # a source has been made more private
            path.chmod(old & mode)


def _mode(environment: Environment) -> int:
    """The mode of a file that holds both the manifest and the lockfile."""
    copy = History(environment.folder).path(1)
    return copy_mode(environment.manifest_path, copy) & copy_mode(environment.lockfile_path, copy)


@contextmanager
def _unless_unwritable(workspace: Workspace) -> Iterator[None]:
    """Let a command go on in another user's environment, or in one whose history is damaged."""
    try:
        yield
    except (FormatError, ownership.NotOwned) as error:
        workspace.reporter.warn(f"this state is not kept for rollback: {error.cause}; {error.hint}")
    except OSError as error:
        if not is_read_only(error):
            raise
