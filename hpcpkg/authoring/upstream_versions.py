"""Lists a package's versions upstream: from a folder's listing, a web page or git's tags."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import nullcontext, suppress
from urllib.parse import unquote, urlsplit

from hpcpkg.authoring.urls import forge_repository
from hpcpkg.fetch.download_session import Session
from hpcpkg.fetch.errors import FetchError
from hpcpkg.fetch.urls import local_path
from hpcpkg.model.version import Version

_NUMBERS = r"\d{1,20}(?:[._-]\d{1,20}){0,9}"
_VERSION = rf"{_NUMBERS}(?:[._-]?(?:alpha|beta|rc)\d{{0,9}}|[a-z]\d{{0,9}})?"
_FIELD = r"\{version\}|\{series\}"


def listed_versions(session: Session, template: str, homepage: str = "") -> set[Version]:
    """The versions that upstream has a file for. ``template`` is a URL with ``{version}``."""
    if repository := forge_repository(template):
        with suppress(FetchError):  # a plain server may have a folder called "archive" too
            tag = re.search(r"/(?:archive|download)/(?:refs/tags/)?([^/]+)", template)
            form = re.sub(r"\.(tar\.\w+|zip)$", "", tag[1] if tag else "")
            return set(_versions_in(tags_of(session, repository), form))
    *folders, filename = template.partition("?")[0].split("/")
    with suppress(FetchError) if homepage else nullcontext():
        if found := set(_walk(session, folders, filename)):
            return found
    # A server that hides its folders has the links on the project's page.
    return set(_versions_in(_list_entries(session, homepage) if homepage else (), filename))


def tagged_versions(session: Session, repository: str, form: str) -> dict[Version, tuple[str, str]]:
    """The tag and the commit of each version whose tag looks like ``form``."""
    tags = tags_of(session, repository)
    return {version: (tag, tags[tag]) for tag in tags for version in _versions_in([tag], form)}


def tags_of(session: Session, repository: str) -> dict[str, str]:
    """The commit of each tag."""
    with session.scratch() as folder:
        command = ["git", "ls-remote", "--tags", "--", repository]
        listing = session.run(command, cwd=folder, env={"GIT_TERMINAL_PROMPT": "0"})
    # An annotated tag has a second line, ending in ^{}, with the commit that it points at.
    lines = re.findall(r"(?m)^(\w+)\trefs/tags/(.+?)(?:\^\{\})?$", listing)
    return {tag: commit for commit, tag in lines}


def _walk(session: Session, folders: list[str], filename: str) -> Iterator[Version]:
    """The versions of ``filename``, found by listing each folder named for a version or series."""
    at = next((n for n, folder in enumerate(folders) if re.search(_FIELD, folder)), len(folders))
    names = _list_entries(session, "/".join([*folders[:at], ""]))
    if at == len(folders):
        yield from _versions_in(names, filename)
    elif "{version}" in folders[at]:
        yield from _versions_in(names, folders[at])
    else:
        for name in filter(_regex_for(folders[at]).fullmatch, names):
            with suppress(FetchError):
                yield from _walk(session, [*folders[:at], name, *folders[at + 1 :]], filename)


def _list_entries(session: Session, url: str) -> list[str]:
    """The last part of each link on a page, or the entries of a local folder."""
    if folder := local_path(url):
        return os.listdir(folder) if folder.is_dir() else []
    try:
        page = session.http.read(url).decode(errors="replace")
    except FetchError as error:
        raise FetchError(f"cannot list {url}: {error.cause}") from None
    links = re.findall(r"""(?i)href\s*=\s*["']?([^"'\s>\[\]]+)""", page)
    names = (unquote(urlsplit(link).path).rstrip("/").rpartition("/")[2] for link in links)
    return list(dict.fromkeys(names))


def _regex_for(form: str) -> re.Pattern[str]:
    escaped = re.escape(unquote(form)).replace(re.escape("{series}"), _NUMBERS)
    return re.compile(escaped.replace(re.escape("{version}"), f"({_VERSION})"))


def _versions_in(names: Iterable[str], form: str) -> Iterator[Version]:
    for found in map(_regex_for(form).fullmatch, names):
        if found and found.groups():
            yield Version(found[1])
