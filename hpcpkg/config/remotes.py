"""Reads the address of a git repository or of a file that settings name by its URL."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import NamedTuple, Protocol

from hpcpkg.base import limits
from hpcpkg.base.secrets import has_credential, redact
from hpcpkg.config.context import Context
from hpcpkg.config.entry import Entry
from hpcpkg.model.origin import Origin
from hpcpkg.model.remote_pin import is_digest

REF_KEYS = ("commit", "tag", "branch")  # of several, the first counts
REF_FOLDERS = {"tag": "refs/tags/", "branch": "refs/heads/"}
DEFAULT_BRANCH = "HEAD"

_SERVER = r"[A-Za-z][\w+.-]*://[^/]*|[\w.-]+@[\w.-]+:"  # the second is ssh's short form
_NOT_IN_A_REF = r"^-|[\x00-\x20\x7f~^:?*\[\\]|\.\.|@\{"


class Remote(NamedTuple):
    """A git repository at a ref, or one file on a server."""

    kind: str  # "git" or "file"
    url: str  # may hold a credential
    label: str  # the URL for messages and lockfiles. A local path is as it was written
    ref: str  # a commit, a ref's whole name or DEFAULT_BRANCH; of a file, its sha256 if given
    origin: Origin = Origin()

    @property
    def key(self) -> tuple[str, str, str]:
        """What a lockfile knows this by."""
        return self.kind, self.label, self.ref

    @property
    def is_fixed(self) -> bool:
        """Whether the ref is a whole commit or a checksum, and so cannot move."""
        return is_digest(self.kind, self.ref)

    def __str__(self) -> str:
        if self.kind == "file" or self.ref == DEFAULT_BRANCH or self.is_fixed:
            return self.label
        return "{} ({} {})".format(self.label, *ref_as_written(self.ref))


class Fetcher(Protocol):
    """Gives the local copies of remotes. The workspace has one, since fetching is above this."""

    def copy_of(self, remote: Remote, optional: bool = False) -> Path | None:
        """The folder of a repository's files, or a file. None if it is left out."""

    def clone_of(self, remote: Remote, destination: Path) -> Path:
        """The folder to read of a repository that the user keeps in ``destination``."""

    def digest_of(self, remote: Remote) -> str:
        """The commit or checksum of the copy that was given; empty if there is none."""


class NoFetcher:
    """A ``Fetcher`` that has no copy of anything."""

    def copy_of(self, remote: Remote, optional: bool = False) -> Path | None:
        return None

    def clone_of(self, remote: Remote, destination: Path) -> Path:
        return destination

    def digest_of(self, remote: Remote) -> str:
        return ""


def ref_as_written(ref: str) -> tuple[str, str]:
    """The key and the value with which settings ask for a git ``ref`` other than the default."""
    for key, folder in REF_FOLDERS.items():
        if ref.startswith(folder):
            return key, ref.removeprefix(folder)
    return "commit", ref


def is_url(text: str) -> bool:
    """Whether ``text`` is a URL, or ssh's ``USER@HOST:PATH``, and not a path."""
    return re.match(_SERVER, text) is not None


def without_login(url: str) -> str:
    """``url`` with no password or token. The user's name in an ssh URL stays."""
    return redact(url) if has_credential(url) else url


def read_git(given: Mapping[str, Entry], context: Context) -> Remote:
    """The repository that the keys ``git``, ``branch``, ``tag`` and ``commit`` name."""
    entry, ref = given["git"], DEFAULT_BRANCH
    if key := next((key for key in REF_KEYS if key in given), ""):
        name = given[key].text()
        if key == "commit" and not re.fullmatch("[0-9a-fA-F]{7,40}", name):
            raise given[key].expected("a commit, of 7 to 40 hexadecimal digits")
        if not name or len(name) > limits.GIT_REF_LENGTH or re.search(_NOT_IN_A_REF, name):
            raise given[key].expected(f"the name of a {key}")
        ref = name.lower() if key == "commit" else REF_FOLDERS[key] + name
    if url := url_in(entry, context):
        label = entry.text() if url.startswith("file:") else without_login(url)
        return Remote("git", url, label, ref, entry.origin)
    return Remote("git", str(context.path(entry)), entry.text(), ref, entry.origin)


def read_file_url(url: str, entry: Entry, sha256: Entry | None) -> Remote:
    """The file that the ``url`` in ``entry`` and the key ``sha256`` name."""
    scheme = url.partition("://")[0].lower()
    if scheme not in ("https", "http", "ftp"):
        hint = "a repository is written as `{git: URL, paths: [FILE]}`"
        raise entry.error("only https, http, ftp and file URLs can be included", hint)
    if sha256 is None and scheme != "https":
        hint = "add `sha256:`, with what `sha256sum` prints for the file"
        raise entry.error(f"a file that comes by {scheme} can be changed on the way", hint)
    if sha256 is not None and not re.fullmatch("[0-9a-fA-F]{64}", sha256.text()):
        raise sha256.expected("64 hexadecimal digits")
    digest = "" if sha256 is None else sha256.text().lower()
    return Remote("file", url, without_login(url), digest, entry.origin)


def read_inner_paths(entry: Entry, context: Context) -> tuple[Entry, ...]:
    """A list of paths inside a repository, with their variables filled in."""
    items = tuple(item._replace(value=context.expand(item)) for item in entry.items())
    for item in items:
        path = PurePosixPath(item.value)
        if path.is_absolute() or ".." in path.parts or not item.value.isprintable():
            raise item.expected("a path inside the repository")
    return items


def url_in(entry: Entry, context: Context) -> str:
    """The URL that ``entry`` gives, with its variables filled in; empty if it gives a path.

    A password may hold a dollar sign, so before the path only ``${NAME}`` is a variable.
    """
    text = entry.text()
    server = re.match(rf"file://|[^/]*://[^@]*@[^/]*|{_SERVER}", text) if is_url(text) else None
    head = server[0] if server else ""
    escaped = re.sub(r"\$(?!\{\w+\})", "$$", head)
    url = context.expand(entry._replace(value=escaped + text[len(head) :]))
    if not is_url(url):
        return ""
    if len(url) > limits.URL_LENGTH:
        raise entry.error(f"a URL may be at most {limits.URL_LENGTH:,} characters long")
    if not url.isprintable() or url.startswith("-"):
        raise entry.error("this is not a valid URL")
    return url
