"""Asks what a remote's ref names, and fetches a copy through the cache, mirrors or upstream."""

from __future__ import annotations

import hashlib
import os
from pathlib import Path

from hpcpkg.base import limits, modes, ownership
from hpcpkg.base.locks.exclusive import holding_lock_file
from hpcpkg.base.suggest import did_you_mean
from hpcpkg.config.remotes import DEFAULT_BRANCH, Remote, ref_as_written
from hpcpkg.fetch.download_cache import adding_to_cache, permission_limit
from hpcpkg.fetch.errors import FetchError, NotFound, WebPage
from hpcpkg.fetch.git_refs import list_refs
from hpcpkg.fetch.locations import SourceLocations
from hpcpkg.fetch.retriever import Retriever
from hpcpkg.fetch.unpacking import unpack
from hpcpkg.fetch.verification import is_html
from hpcpkg.model.source import Artifact, Source
from hpcpkg.remotes.clones import Git
from hpcpkg.remotes.storage import Storage, file_name


def artifact_of(remote: Remote, digest: str, clone: Path | None = None) -> Artifact:
    """One state of a remote, as caches and mirrors hold it. ``clone`` is tried before upstream."""
    name = file_name(remote)
    if remote.kind == "file":
        source = Source("url", remote.url, digest, filename=name, expand=False)
        return Artifact(name, digest[:7], (source,), "include")
    source = Source("git", remote.url, digest, "commit", f"{name}.tar.gz")
    own = (source._replace(location=str(clone)),) if clone else ()
    return Artifact(name, digest[:7], (*own, source), "repository")


def look_up(locations: SourceLocations, remote: Remote) -> str:
    """The commit or the checksum that ``remote`` has now. Raises ``FetchError``."""
    if remote.kind == "file":
        return _download_unchecked(locations, remote)
    key, name = ref_as_written(remote.ref)
    if key == "commit" and remote.ref != DEFAULT_BRANCH:
        return Git(locations).whole_commit(remote)
    listing = list_refs(locations, {remote.url: [remote.ref]})[remote.url]
    if listing.failure:
        raise FetchError(listing.failure)
    if remote.ref not in listing.commits:
        names = list_refs(locations, {remote.url: []})[remote.url].names
        hint = did_you_mean(name, set(names) - {name})
        what = "default branch" if remote.ref == DEFAULT_BRANCH else f"{key} {name}"
        raise NotFound(f"the repository has no {what}", hint=hint)
    if remote.url.startswith(("http://", "git://")):
        locations.reporter.warn(
            f"{remote.origin}: nothing proves that {remote.label} is the server that answered;"
            " use https or ssh, or give `commit`"
        )
    return listing.commits[remote.ref]


def _download_unchecked(locations: SourceLocations, remote: Remote) -> str:
    """Put a file that has no checksum yet in the download cache, and return its checksum."""
    if locations.offline:
        raise FetchError("config:sources does not list upstream")
    content = Retriever(locations).session.http.read(remote.url)
    if is_html(content[:1024]):
        raise WebPage
    if len(content) > limits.YAML_BYTES:
        raise FetchError(f"a file may hold at most {limits.YAML_BYTES // limits.MIB} MiB")
    digest = hashlib.sha256(content).hexdigest()
    source = artifact_of(remote, digest).sources[0]
    with adding_to_cache(locations.downloads, source, remote.url) as draft:
        draft.touch(0o600)
        draft.write_bytes(content)
    return digest


def make_copy(
    storage: Storage,
    locations: SourceLocations,
    remote: Remote,
    digest: str,
    clone: Path | None = None,
) -> None:
    """Fetch and verify one state of a remote, and unpack it into ``storage``.

    Raises ``NotFound`` if no place has it, and ``FetchError`` if a file was wrong or refused.
    """
    target, artifact = storage.folder_of(remote, digest), artifact_of(remote, digest, clone)
    fetched, unavailable = Retriever(locations).fetch_all([artifact])
    for missing in unavailable:
        kind = NotFound if missing.is_absent or remote.kind == "git" else FetchError
        what = "commit" if remote.kind == "git" else "sha256"
        raise kind(f"no place has its {what} {digest}").replace(details=missing.failures)
    storage.prepare()
    with holding_lock_file(storage.folder / f".{target.name}.lock"):
        if not os.path.isdir(target):  # another process may have been quicker
            with ownership.scratch_folder(storage.folder / f".{target.name}.partial") as scratch:
                scratch.chmod(modes.PRIVATE | scratch.stat().st_mode & 0o2000)
                unpack(fetched[artifact], draft := scratch / "copy")
                draft.mkdir(exist_ok=True)  # a commit may have no file
                mode = modes.folder_mode_in(storage.folder)
                draft.chmod(mode & (0o2000 | permission_limit(remote.url, target)))
                ownership.move(draft, target)
