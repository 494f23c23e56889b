"""Pins the repositories and includes that an environment takes by git or URL, and moves them."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from hpcpkg.base.errors import Command, HpcpkgError
from hpcpkg.config.remotes import DEFAULT_BRANCH, Remote, ref_as_written
from hpcpkg.environment_files.environment import Environment
from hpcpkg.environment_files.lockfile import LOCKFILE, Lockfile, read_lockfile
from hpcpkg.environments.changes.history import History
from hpcpkg.environments.group_solving import workspace_for
from hpcpkg.environments.registry import known_folders
from hpcpkg.model.remote_pin import RemotePin
from hpcpkg.store import Store
from hpcpkg.workspace import Workspace


class RemoteMove(NamedTuple):
    """A repository or include whose pin differs between two lockfiles."""

    old: RemotePin | None
    new: RemotePin | None

    @property
    def name(self) -> str:
        """The name of a repository's entry, or the URL of an include."""
        pin = self.new or self.old
        assert pin
        return pin.name or pin.url

    def __str__(self) -> str:
        states = (_state_of(pin) for pin in self if pin)
        return " -> ".join(states) + ("" if self.new else ", no longer used")


def for_solving(
    workspace: Workspace,
    moves: Callable[[Remote], bool] = lambda remote: False,
    *,
    is_strict: bool = False,
) -> Workspace:
    """A workspace that looks up the refs that have no pin, and those that ``moves`` picks.

    With ``is_strict``, a repository that is out of reach is an error, and not a warning.
    """
    choice = workspace.remotes.choice._replace(is_solving=True, moves=moves, is_strict=is_strict)
    return workspace.with_remotes(choice)


def for_upgrading(workspace: Workspace, names: Collection[str] = ()) -> Workspace:
    """As ``for_solving``, moving all remotes, or only the repositories of the named packages."""
    lockfile = workspace.require_environment().lockfile
    if not (names and lockfile and lockfile.remotes):
        return for_solving(workspace, lambda remote: not names)
    namespaces = {node.namespace for node in lockfile.graph.nodes.values() if node.name in names}
    paths = {each.path for each in workspace.catalog.repositories if each.namespace in namespaces}
    keys = {e.decl.git.key for e in workspace.config.repo_entries if e.decl.git and e.path in paths}
    return for_solving(workspace, lambda remote: remote.key in keys)


def at_pins(workspace: Workspace, lockfile: Lockfile) -> Workspace:
    """A workspace that has the repositories and includes of ``lockfile``."""
    return workspace.with_remotes(workspace.remotes.choice._replace(pins=lambda: lockfile.remotes))


def pins_in_use(workspace: Workspace) -> tuple[RemotePin, ...]:
    """The pins of all that the settings name: the repositories in order, then the includes."""
    scopes = [workspace_for(workspace, each) for each in workspace.require_environment().groups]
    pins = {}
    for entry in (each for scope in (workspace, *scopes) for each in scope.config.repo_entries):
        if (git := entry.decl.git) and entry.commit:
            name, paths = entry.decl.name or git.label, tuple(e.value for e in entry.decl.paths)
            pins[RemotePin(*git.key, entry.commit, name, paths, entry.decl.last)] = git.key
    used = workspace.remotes.used
    includes = (RemotePin(*key, used[key].digest) for key in sorted(used.keys() - pins.values()))
    return (*pins, *includes)


def lacks_pins(environment: Environment, lockfile: Lockfile) -> bool:
    """Whether the settings name a remote that ``lockfile`` should pin, and does not.

    One that only this user's or site's settings name counts if it is pinned at another ref.
    """
    files, keys = environment.manifest.files, {pin.key for pin in lockfile.remotes}
    urls = {pin.url for pin in lockfile.remotes}
    return any(
        remote.key not in keys and (Path(remote.origin.file) in files or remote.label in urls)
        for remote in environment.named_remotes()
    )


def with_missing_repo(workspace: Workspace, error: HpcpkgError) -> HpcpkgError | None:
    """``error``, with the command that adds a pinned repository; None if the settings lack none."""
    for pin in workspace.environment.remote_pins() if workspace.environment else ():
        if pin.name and all(pin.url != each.label for each in workspace.named_remotes()):
            key, ref = ref_as_written(pin.ref)
            words = [] if pin.ref == DEFAULT_BRANCH else [f"--{key}", ref]
            words += (word for path in pin.paths for word in ("--path", path))
            hint = f"the lockfile pins the repository {pin.name}, which no setting here names"
            return error.replace(hint=hint, command=Command("repo", "add", *words, pin.url))
    return None


def remote_moves(old: Sequence[RemotePin], new: Sequence[RemotePin]) -> list[RemoteMove]:
    """How the pins ``new`` differ from ``old``."""
    gone, moves = [pin for pin in old if pin not in new], []
    for pin in (pin for pin in new if pin not in old):
        before = next((each for each in gone if (each.name, each.url) == (pin.name, pin.url)), None)
        gone = [each for each in gone if each is not before]
        if not before or (before.ref, before.digest) != (pin.ref, pin.digest):
            moves.append(RemoteMove(before, pin))
    return [*moves, *(RemoteMove(pin, None) for pin in gone)]


def pinned_digests(store: Store) -> set[str]:
    """The commits and checksums that the store's environments pin, or did in a kept state.

    Raises ``OSError`` or ``FormatError`` if one of them cannot be read.
    """
    lockfiles = []
    for folder in known_folders(store):
        history = History(folder)
        lockfiles.append(read_lockfile(folder / LOCKFILE))
        lockfiles += (history.read(number).parsed() for number in history.numbers())
    return {pin.digest for lockfile in lockfiles for pin in lockfile.remotes}


def _state_of(pin: RemotePin) -> str:
    key, name = ref_as_written(pin.ref)
    return (pin.digest[:7] or "left out") + ("" if key == "commit" else f" ({name})")
