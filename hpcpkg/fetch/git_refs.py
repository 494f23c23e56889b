"""Asks git repositories which commits their branches and tags name."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping
from typing import NamedTuple

from hpcpkg.base.programs import run_briefly
from hpcpkg.base.secrets import mask
from hpcpkg.fetch.clients import find_program
from hpcpkg.fetch.locations import SourceLocations
from hpcpkg.fetch.urls import local_path
from hpcpkg.model.spec import is_commit

_PARALLEL = 16


class Listing(NamedTuple):
    """What one repository answered."""

    commits: Mapping[str, str] = {}  # by the whole name of each ref; tags are peeled
    failure: str = ""  # why the repository is out of reach

    def commit_of(self, ref: str, is_branch: bool = False) -> str:
        """The commit that ``ref`` names; empty if none. As in git, a tag hides a branch."""
        folders = ("refs/heads/",) if is_branch else ()
        names = (f + ref for f in (*folders, "", "refs/", "refs/tags/", "refs/heads/"))
        return next((self.commits[name] for name in names if name in self.commits), "")

    @property
    def names(self) -> list[str]:
        """The branches and the tags."""
        parts = (name.split("/", 2) for name in self.commits)
        return [part[2] for part in parts if part[1:2] in (["heads"], ["tags"]) and part[2:]]


def list_refs(
    locations: SourceLocations, wanted: Mapping[str, Collection[str]]
) -> dict[str, Listing]:
    """Ask each URL of ``wanted`` for those refs, or for all if there are none, side by side."""
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(_PARALLEL) as pool:
        return dict(zip(wanted, pool.map(lambda url: _ask(locations, url, wanted[url]), wanted)))


def _ask(locations: SourceLocations, url: str, refs: Collection[str]) -> Listing:
    if locations.offline and not local_path(url):
        return Listing(failure="config:sources does not list upstream")
    git = find_program("git", locations.environ)
    if git is None:
        return Listing(failure="git is not installed")
    patterns = [name for ref in refs for name in (ref, f"{ref}^{{}}")]
    command = [os.path.abspath(git), "ls-remote", *([] if refs else ["--heads", "--tags"])]
    limit = locations.settings.connect_timeout
    # It runs with no terminal, so ssh cannot ask for anything there either.
    silent = {"GIT_TERMINAL_PROMPT": "0", "GIT_ASKPASS": "", "SSH_ASKPASS_REQUIRE": "never"}
    environ = {**locations.environ, **silent, "LC_ALL": "C"}
    status, output, errors = None, "", ""
    if url not in locations.silent_repositories:
        status, output, errors = run_briefly([*command, "--", url, *patterns], environ, limit)
    if status is None:
        locations.silent_repositories.add(url)
        return Listing(failure=f"no answer in {limit:g} s (config:connect_timeout)")
    if status:
        lines = [line for line in errors.splitlines() if line.strip()]
        reason = next((line for line in lines if not line.lower().startswith("warning")), "")
        return Listing(failure=mask(reason.removeprefix("fatal: "))[:300] or "git failed")
    pairs = (line.partition("\t") for line in output.splitlines())
    # A tag's "^{}" line comes after the tag's own, and has the commit.
    return Listing({name.removesuffix("^{}"): id for id, _, name in pairs if is_commit(id)})
