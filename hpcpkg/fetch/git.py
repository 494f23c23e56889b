"""The ``git`` kind of source: a commit and its submodules, fetched into a snapshot file.

Nothing is checked out: files come straight from git's objects, so no hook, filter or line-ending
setting can run or change them.
"""

from __future__ import annotations

import io
import os
import re
import tarfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any

from hpcpkg.fetch import git_snapshot as snapshot
from hpcpkg.fetch.download_session import Session
from hpcpkg.fetch.errors import FetchError, NotFound
from hpcpkg.fetch.urls import local_path
from hpcpkg.model.source import Source


def download(source: Source, folder: Path, session: Session) -> Path:
    """Write the snapshot of a commit, or of a tag or branch that is pinned by a tree digest."""
    is_commit = source.algorithm == "commit"
    top = _Commit(session, folder / "0.git", source.location, "")
    top.fetch(source.digest if is_commit else "", source.ref)
    commits = [top]
    for parent in commits:  # grows as submodules are found
        for path, entry in parent.entries.items():
            if entry.kind == "submodule" and snapshot.wants_submodule(source, parent.prefix + path):
                url, prefix = parent.submodule_url(path), f"{parent.prefix}{path}/"
                if session.offline and not local_path(url):
                    reason = "not tried, as config:sources lacks upstream"
                    raise FetchError(f"submodule {prefix[:-1]}: {url}: {reason}")
                commits.append(_Commit(session, folder / f"{len(commits)}.git", url, prefix))
                try:
                    commits[-1].fetch(entry.id, "")
                except FetchError as error:
                    raise FetchError(f"submodule {prefix[:-1]}: {error.cause}") from None

    file = folder / "snapshot.tar.gz"
    with tarfile.open(file, "w:gz", compresslevel=3) as archive:
        if is_commit:
            data = f"format {snapshot.FORMAT}\n".encode() + b"".join(c.objects for c in commits)
            member = _tar_member(snapshot.OBJECTS_FILE, "file", top.time, len(data))
            archive.addfile(member, io.BytesIO(data))
        archive.addfile(_tar_member(snapshot.TOP, "submodule", top.time))
        fetched = {commit.prefix for commit in commits}
        for commit in commits:
            for member, content in commit.members(top.time, fetched):
                archive.addfile(member, content)
    return file


def probe(source: Source, session: Session) -> None:
    """Check that the repository answers. The size of a checkout is not known beforehand."""
    command = ["git", "ls-remote", "--", source.location, "HEAD"]
    session.run(command, cwd=Path("/"), env={"GIT_TERMINAL_PROMPT": "0"}, timeout=session.timeout)


class _Commit:
    """One commit, in a bare repository of its own."""

    def __init__(self, session: Session, folder: Path, url: str, prefix: str) -> None:
        self._session = session
        self._folder = folder
        self._url = url
        self.prefix = prefix  # its path in the top commit's tree

    def fetch(self, commit: str, ref: str) -> None:
        self._folder.mkdir()
        self._git("init", "-q", "--bare", "--template=")
        if commit:
            self._fetch_pinned(commit, ref)
        else:
            self._fetch("--depth=1", ref or "HEAD")
        self._id = commit or self._git("rev-parse", "FETCH_HEAD^{commit}").strip()
        listing = self._git("ls-tree", "-r", "-d", "-z", self._id).split("\0")[:-1]
        trees = [line.split()[2] for line in listing if line.split()[1] == "tree"]
        with self._cat_objects([self._id, f"{self._id}^{{tree}}", *dict.fromkeys(trees)]) as stream:
            self.objects = stream.read()
        objects = snapshot.read_objects(io.BytesIO(self.objects))
        self.entries = dict(snapshot.entries_of(self._id, objects))
        stamp = re.search(rb"(?m)^committer .* (\d+) [+-]\d+$", objects[self._id])
        self.time = int(stamp[1]) if stamp else 0

    def _fetch_pinned(self, commit: str, ref: str) -> None:
        # Not every server serves a commit by its id, or a shallow history.
        for name in filter(None, (commit, ref)):
            try:
                self._fetch("--depth=1", name)
            except FetchError:
                continue
            if self._has(commit):
                return
        deepen = "--unshallow" if (self._folder / "shallow").exists() else "--force"
        self._fetch(deepen, "+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")
        if not self._has(commit):
            raise NotFound(f"the repository has no commit {commit}")

    def _fetch(self, option: str, *names: str) -> None:
        self._git("fetch", "-q", "--no-tags", option, "--", self._url, *names)

    def _has(self, commit: str) -> bool:
        try:
            return self._git("cat-file", "-t", commit).strip() == "commit"
        except FetchError:
            return False

    def submodule_url(self, path: str) -> str:
        """Where .gitmodules says that the submodule at ``path`` is."""
        listing = self._git("config", "-z", "--list", f"--blob={self._id}:.gitmodules")
        values = {k: v for k, _, v in (item.partition("\n") for item in listing.split("\0"))}
        keys = [key for key in values if key.endswith(".path") and values[key].strip("/") == path]
        url = values.get(f"{keys[0].removesuffix('.path')}.url") if keys else None
        if not url:
            raise FetchError(f".gitmodules gives no URL for {self.prefix}{path}")
        if url.startswith(("./", "../")):
            return resolve_relative(self._url, url)
        if not local_path(self._url) and (local_path(url) or ":" not in url):
            raise FetchError(f"the submodule {self.prefix}{path} has a local path as its URL")
        return url

    def members(
        self, time: int, fetched: set[str]
    ) -> Iterator[tuple[tarfile.TarInfo, IO[bytes] | None]]:
        """The tar members of this commit. Submodules not in ``fetched`` are empty folders."""
        blobs = [entry.id for entry in self.entries.values() if entry.kind != "submodule"]
        with self._cat_objects(blobs) as stream:
            for path, entry in self.entries.items():
                member = _tar_member(f"{snapshot.TOP}/{self.prefix}{path}", entry.kind, time)
                if entry.kind == "submodule":
                    if f"{self.prefix}{path}/" not in fetched:
                        yield member, None
                    continue
                size = int(stream.readline().split()[2])
                if entry.kind == "link":
                    member.linkname = os.fsdecode(stream.read(size))
                    yield member, None
                else:
                    member.size = size
                    yield member, stream
                stream.read(1)

    def _cat_objects(self, names: Iterable[str]) -> IO[bytes]:
        request, answer = self._folder / "request", self._folder / "answer"
        request.write_text("".join(f"{name}\n" for name in names))
        with open(request, "rb") as stdin, open(answer, "wb") as stdout:
            self._git("cat-file", "--batch", stdin=stdin, stdout=stdout)
        return open(answer, "rb")

    def _git(self, *arguments: str, **streams: Any) -> str:
        settings = {
            # Inside a git hook, these would send every command to the user's own repository.
            **dict.fromkeys(["GIT_DIR", "GIT_COMMON_DIR"], str(self._folder)),
            "GIT_OBJECT_DIRECTORY": str(self._folder / "objects"),
            "GIT_TERMINAL_PROMPT": "0",
            "GIT_HTTP_LOW_SPEED_LIMIT": "1",
            "GIT_HTTP_LOW_SPEED_TIME": str(max(1, round(4 * self._session.timeout))),
        }
        command = ["git", "-c", "gc.auto=0", "-c", "maintenance.auto=false", *arguments]
        return self._session.run(command, cwd=self._folder, env=settings, **streams)


def resolve_relative(base: str, relative: str) -> str:
    """Resolve a submodule URL such as ``../other.git`` against its parent's, as git does."""
    url = base.rstrip("/") + "/"
    while relative.startswith(("./", "../")):
        step, _, relative = relative.partition("/")
        if step == "..":
            url = re.sub(r"[^/:]+/$", "", url)
    return url + relative


def _tar_member(name: str, kind: str, time: int, size: int = 0) -> tarfile.TarInfo:
    member = tarfile.TarInfo(name)
    member.type = {"link": tarfile.SYMTYPE, "submodule": tarfile.DIRTYPE}.get(kind, tarfile.REGTYPE)
    member.mode = 0o644 if kind == "file" else 0o755
    member.mtime, member.size = time, size
    return member
