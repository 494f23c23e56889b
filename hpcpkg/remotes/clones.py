"""Makes and updates the clone that an entry's ``destination`` names. The clone is the user's."""

from __future__ import annotations

import os
from pathlib import Path

from hpcpkg.base import ownership
from hpcpkg.base.locks.exclusive import holding_lock_file
from hpcpkg.base.secrets import has_credential
from hpcpkg.config.remotes import DEFAULT_BRANCH, Remote, ref_as_written, without_login
from hpcpkg.fetch.download_session import Session
from hpcpkg.fetch.errors import FetchError, NotFound
from hpcpkg.fetch.locations import SourceLocations
from hpcpkg.fetch.urls import local_path

# Inside a git hook, these would send every command to the hook's own repository.
_REDIRECTING = (
    *("GIT_DIR", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY"),
    *("GIT_WORK_TREE", "GIT_INDEX_FILE"),
)


class Git:
    """Runs git with the site's settings. Failures are ``FetchError``s."""

    def __init__(self, locations: SourceLocations) -> None:
        timeout = locations.settings.connect_timeout
        environ = {
            **{name: text for name, text in locations.environ.items() if name not in _REDIRECTING},
            "GIT_TERMINAL_PROMPT": "0",
            "GIT_OPTIONAL_LOCKS": "0",
            "GIT_HTTP_LOW_SPEED_LIMIT": "1",
            "GIT_HTTP_LOW_SPEED_TIME": str(max(1, round(4 * timeout))),
        }
        self._session = Session(locations.downloads, environ, timeout, locations.offline)

    def can_ask(self, remote: Remote) -> bool:
        """Whether ``config:sources`` allows the repository to be contacted."""
        return not self._session.offline or local_path(remote.url) is not None

    def commit_in(self, clone: Path, ref: str = "HEAD") -> str:
        """The commit that ``ref`` names in a clone; empty if none, or if it is no clone."""
        try:
            is_clone = os.path.lexists(clone / ".git")
            return self._commit(clone, ref) if is_clone else ""
        except FetchError:
            return ""

    def has_edits(self, clone: Path) -> bool:
        """Whether files that a clone tracks differ from its commit."""
        return bool(self._run(clone, "status", "--porcelain", "--untracked-files=no"))

    def whole_commit(self, remote: Remote) -> str:
        """The commit whose first digits are the ref of ``remote``. That takes its history."""
        self._check_allowed(remote)
        with self._session.scratch() as folder:
            self._run(folder, "clone", "-q", "--bare", "--template=", "--", remote.url, ".")
            try:
                return self._commit(folder, remote.ref)
            except FetchError:
                raise NotFound(f"not exactly one commit begins with {remote.ref}") from None

    def clone(self, remote: Remote, destination: Path, commit: str) -> None:
        """Clone into a missing or empty folder, in one step, at ``commit`` or else at the ref."""
        self._check_allowed(remote)
        destination = Path(os.path.realpath(destination))
        partial = destination.with_name(f".{destination.name}.cloning")
        with holding_lock_file(destination.with_name(f".{destination.name}.lock")):
            if is_occupied(destination):  # another process was quicker
                return
            with ownership.scratch_folder(partial):
                (draft := partial / "clone").mkdir(0o700 if has_credential(remote.url) else 0o777)
                key, name = ref_as_written(remote.ref)
                branch = ["--branch", name] if key == "branch" else []
                self._run(draft, "clone", "-q", "--no-checkout", *branch, "--", remote.url, ".")
                self._run(draft, "remote", "set-url", "origin", "--", without_login(remote.url))
                if key == "branch" or remote.ref == DEFAULT_BRANCH:
                    self._run(draft, "reset", "-q", "--hard", commit or "HEAD", "--")
                else:
                    self._run(draft, "checkout", "-q", "--detach", commit or remote.ref, "--")
                ownership.move(draft, destination)

    def update(self, remote: Remote, clone: Path) -> None:
        """Bring a clone to the ref of ``remote``. No edit and no commit of the user's is lost."""
        self._check_allowed(remote)
        if not self.commit_in(clone):
            raise FetchError(f"{clone} is not a clone that git can read")
        if self.has_edits(clone):
            raise FetchError(f"{clone} has edits", hint="commit or stash them")
        key, name = ref_as_written(remote.ref)
        is_commit = key == "commit" and remote.ref != DEFAULT_BRANCH
        if not (is_commit and self.commit_in(clone, name)):
            # A ref holds what is fetched, so that it does not count as the user's work next time.
            origin = "refs/heads/*" if is_commit else remote.ref
            refs = f"{origin}:refs/hpcpkg/{origin.removeprefix('refs/')}"
            self._run(clone, "fetch", "-q", "--force", "--no-tags", "--", remote.url, refs)
        wanted = self._commit(clone, name if is_commit else "FETCH_HEAD")
        if self._run(clone, "rev-list", "-1", "HEAD", "--not", "--glob=refs/*", wanted):
            raise FetchError(f"{clone} has commits that are on no branch", hint="put them on one")
        if key == "branch":
            start = [name] if self.commit_in(clone, remote.ref) else ["-b", name, wanted]
            self._run(clone, "checkout", "-q", "--no-overwrite-ignore", *start, "--")
        if key == "branch" or remote.ref == DEFAULT_BRANCH:
            self._run(clone, "merge", "-q", "--ff-only", "--no-overwrite-ignore", wanted)
        else:
            self._run(clone, "checkout", "-q", "--no-overwrite-ignore", "--detach", wanted, "--")

    def _check_allowed(self, remote: Remote) -> None:
        if not self.can_ask(remote):
            raise FetchError("config:sources does not list upstream")

    def _commit(self, folder: Path, ref: str) -> str:
        return self._run(folder, "rev-parse", "--verify", f"{ref}^{{commit}}")

    def _run(self, folder: Path, *arguments: str) -> str:
        return self._session.run(["git", *arguments], cwd=folder).strip()


def is_occupied(destination: Path) -> bool:
    """Whether there is anything at ``destination`` but an empty folder."""
    return destination.exists() and not (destination.is_dir() and not os.listdir(destination))
