"""Chooses the commit or checksum of each remote, and gives the copy of that on this machine.

What is pinned or recorded, and is on disk, costs no program, no request and no further import.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.report import Reporter
from hpcpkg.config.entry import ConfigError
from hpcpkg.config.remotes import DEFAULT_BRANCH, Remote, ref_as_written
from hpcpkg.model.remote_pin import RemotePin
from hpcpkg.remotes.storage import IN_USE, SEEN, Storage, file_name

if TYPE_CHECKING:
    from hpcpkg.fetch.locations import SourceLocations

Key = tuple[str, str, str]


class Choice(NamedTuple):
    """How the commits and checksums of remotes are chosen."""

    # The lockfile's pins. None outside environments, where the root's records take their place.
    pins: Callable[[], Sequence[RemotePin]] | None = None
    is_solving: bool = False  # ask for a ref that has no pin, though it was seen before
    moves: Callable[[Remote], bool] = lambda remote: False  # ask, though it has a pin
    # One that moves and cannot be asked is an error, and nothing is recorded before ``record``.
    is_strict: bool = False
    may_fetch: bool = True  # if not, an include that is not on disk is left out


class Used(NamedTuple):
    """A remote that settings have named, and its content."""

    remote: Remote
    digest: str  # empty if it was left out


class Copies:
    """The copies of remotes for one command. Each remote keeps the content that it first had.

    ``locations`` gives the places to fetch from, as the settings that are on disk have them.
    """

    def __init__(
        self,
        root: Path,
        reporter: Reporter,
        locations: Callable[[], SourceLocations],
        choice: Choice,
    ) -> None:
        self.storage, self.choice = Storage(root), choice
        self.used: dict[Key, Used] = {}
        self._reporter, self._locations = reporter, locations
        self._clones: dict[Path, Path] = {}  # the folder to read for each destination
        self._unrecorded: list[Used] = []

    def without_fetching(self) -> Copies:
        """These copies as far as they are on disk."""
        choice = self.choice._replace(may_fetch=False)
        copies = Copies(self.storage.folder.parent, Reporter(), self._locations, choice)
        copies.used.update(self.used)
        return copies

    def copy_of(self, remote: Remote, optional: bool = False) -> Path | None:
        """The folder of a repository's files, or a file. None if it is left out."""
        if remote.key in self.used and (self.digest_of(remote) or optional):
            digest = self.digest_of(remote)
        elif self.choice.may_fetch:
            digest = self._settle(remote, optional)
            self.used[remote.key] = Used(remote, digest)
        else:
            digest = self.known(remote) or ""
        folder = self.storage.folder_of(remote, digest)
        if digest and self.choice.may_fetch:
            self._fetch(remote, digest)  # it is there, unless it was chosen for another entry
        if not (digest and os.path.isdir(folder)):
            return None
        return folder if remote.kind == "git" else folder / file_name(remote)

    def clone_of(self, remote: Remote, destination: Path) -> Path:
        """``destination``, cloned if it is missing; or a copy, if it has left its pinned commit."""
        if not self.choice.may_fetch:
            return destination
        if destination not in self._clones:
            self._clones[destination] = self._open_clone(remote, destination)
        return self._clones[destination]

    def digest_of(self, remote: Remote) -> str:
        """The commit or checksum of the copy that was given; empty if there is none."""
        return self.used[remote.key].digest if remote.key in self.used else ""

    def record(self) -> None:
        """Write down what the refs were found to name. Outside environments, that is then used."""
        while self._unrecorded:
            remote, digest = self._unrecorded.pop()
            self.storage.record(remote, SEEN if self.choice.pins else IN_USE, digest)
            if digest and not self.choice.pins:
                self.storage.record(remote, SEEN, digest)

    @cached_property
    def _pinned(self) -> dict[Key, str]:
        pins = self.choice.pins() if self.choice.pins else ()
        return {pin.key: pin.digest for pin in pins}

    def known(self, remote: Remote, *, seen: bool = True) -> str | None:
        """The content that is pinned, written or recorded; empty if it is known to be left out."""
        if remote.key in self._pinned:
            return self._pinned[remote.key]
        if remote.is_fixed and os.path.isdir(self.storage.folder_of(remote, remote.ref)):
            return remote.ref
        digest = self.storage.recorded(remote, IN_USE)
        if seen and not digest and (digest is None or self.choice.pins):
            last = self.storage.recorded(remote, SEEN)
            return digest if last is None else last
        return digest

    def _settle(self, remote: Remote, optional: bool) -> str:
        """Choose the content of a remote, and have it on disk."""
        choice, is_pinned = self.choice, remote.key in self._pinned
        known = self.known(remote, seen=bool(choice.pins) and not choice.is_solving)
        if known and not (choice.moves(remote) and not remote.is_fixed):
            return self._fetch(remote, known)
        if known == "" and optional and not choice.moves(remote):
            if is_pinned:
                return ""
            if not choice.is_solving:
                advice = "`hpcpkg repo update` tries again"
                self._reporter.warn(f"{remote.origin}: {remote} is left out, as before; {advice}")
                return ""
        digest = self._ask(remote, optional)
        self._unrecorded.append(Used(remote, digest))
        if not choice.is_strict:
            self.record()
        return digest

    def _ask(self, remote: Remote, optional: bool) -> str:
        """Fetch what the ref names now. If that fails, what it named before may have to do."""
        from hpcpkg.fetch.errors import FetchError, NotFound, Unreachable
        from hpcpkg.remotes.downloading import look_up, make_copy

        locations, digest = self._locations(), remote.ref if remote.is_fixed else ""
        try:
            digest = digest or look_up(locations, remote)
            if not os.path.isdir(self.storage.folder_of(remote, digest)):
                make_copy(self.storage, locations, remote, digest)
            return digest
        except FetchError as error:
            before = None if remote.is_fixed else self.known(remote)
            if before and not self.choice.is_strict:
                self._reporter.warn(f"{remote} stays at {before[:7]}: {error.cause}")
                return self._fetch(remote, before)
            is_absent = isinstance(error, (NotFound, Unreachable))
            is_absent = is_absent or remote.kind == "git" or (locations.offline and not digest)
            if before or not (optional and is_absent):
                raise _unavailable(remote, error) from None
            self._reporter.warn(f"{remote.origin}: {remote} is left out: {error.cause}")
            return ""
        except HpcpkgError as error:
            raise error if isinstance(error, ConfigError) else _unavailable(remote, error) from None

    def _fetch(self, remote: Remote, digest: str, clone: Path | None = None) -> str:
        if not os.path.isdir(self.storage.folder_of(remote, digest)):
            from hpcpkg.remotes.downloading import make_copy

            locations = self._locations()
            try:
                make_copy(self.storage, locations, remote, digest, clone)
            except HpcpkgError as error:
                raise _unavailable(remote, error) from None
        return digest

    def _open_clone(self, remote: Remote, destination: Path) -> Path:
        from hpcpkg.fetch.errors import FetchError
        from hpcpkg.remotes.clones import Git, is_occupied

        git, warn = Git(self._locations()), self._reporter.warn
        pinned = "" if self.choice.moves(remote) else self._pinned.get(remote.key, "")
        if not is_occupied(destination):
            if not git.can_ask(remote):  # a mirror may have the commit, though no history
                digest = self._settle(remote, False)
                self.used[remote.key] = Used(remote, digest)
                return self.storage.folder_of(remote, digest)
            self._reporter.note(f"cloning {remote} into {destination}")
            try:
                git.clone(remote, destination, pinned)
            except FetchError as error:
                raise _unavailable(remote, error) from None
        head = git.commit_in(destination)
        if commit := pinned or head:
            self.used[remote.key] = Used(remote, commit)
        if commit != head:
            warn(
                f"{destination} is not at {commit[:7]}, which the lockfile pins, so a copy of that"
                " commit is used; `hpcpkg concretize --force` pins the clone's"
            )
            clone = destination if head else None
            return self.storage.folder_of(remote, self._fetch(remote, commit, clone))
        key, name = ref_as_written(remote.ref)
        if head and key != "branch" and remote.ref != DEFAULT_BRANCH:
            names = (remote.ref, f"refs/hpcpkg/tags/{name}")
            if all(git.commit_in(destination, each) != head for each in names):
                warn(f"{destination} is not at the {key} {name}; `hpcpkg repo update` moves it")
        if head and self.choice.is_solving and git.has_edits(destination):
            warn(f"{destination} has edits, which the lockfile cannot pin")
        return destination


def is_plain_folder(destination: Path | None) -> bool:
    """Whether a destination has files and is no clone, so that it has no commit to pin."""
    return bool(destination and any(destination.glob("*")) and not (destination / ".git").exists())


def _unavailable(remote: Remote, error: HpcpkgError) -> ConfigError:
    cause = f"cannot get {remote}: {error.cause}"
    is_barred = "config:sources" in " ".join([error.cause, *error.details])
    first = "list upstream in config:sources" if is_barred else "check the address"
    hint = error.hint or f"{first}, or add a mirror that `hpcpkg -e ENV mirror create` has filled"
    return ConfigError(remote.origin, cause, hint=hint, details=error.details)
