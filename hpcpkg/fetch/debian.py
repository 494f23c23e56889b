"""The ``debian`` kind of source: a source package's archive, from apt with private state."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any
from urllib.parse import unquote, urlsplit

from hpcpkg.base.files import write_atomically
from hpcpkg.fetch.download_session import Session
from hpcpkg.fetch.errors import FetchError, NotFound, client_failure
from hpcpkg.fetch.layout import filename_of
from hpcpkg.model.source import Source

Stanza = dict[str, str]  # by field name, in lower case

_APT_HELPER = "/usr/lib/apt/apt-helper"
# The machine's apt hooks are disabled, since they act on its own lists and cache.
_NO_HOOKS = "".join(
    f"#clear APT::Update::{hook};\n"
    for hook in ("Pre-Invoke", "Post-Invoke", "Post-Invoke-Success")
)


def download(source: Source, folder: Path, session: Session) -> Path:
    """Download ``source.filename``, from the suite that it names or else the machine's own."""
    _fetch(source, folder, session, complete=True)
    return folder / filename_of(source)


def probe(source: Source, session: Session) -> int | None:
    """The size in apt's lists. It starts the download, since a listed file may be gone."""
    with session.scratch() as folder:
        return _fetch(source, folder, session, complete=False)


def _fetch(source: Source, folder: Path, session: Session, complete: bool) -> int | None:
    if source.alternates:  # found by its checksum
        _fetch_listed(source, folder, session, complete)
        return None
    if not re.fullmatch(r"[a-z0-9][a-z0-9+.-]*", source.location):
        raise FetchError("that is not the name of a Debian package")
    if not re.fullmatch(r"([a-z0-9][\w.-]*)?", source.ref):
        raise FetchError(f"{source.ref!r} is not the name of a suite")
    try:
        return _Suite(session, source.ref, complete).download(source, folder)
    except FetchError:
        if source.ref:
            with suppress(FetchError):
                return _Suite(session, "", complete).download(source, folder)
        raise


def _fetch_listed(source: Source, folder: Path, session: Session, complete: bool) -> None:
    """Download a file whose URL is known, with apt's proxies and credentials and no list."""
    file, url = folder / filename_of(source), urlsplit(source.alternates[0])
    # For `file:`, apt would leave the file where it is.
    public = url._replace(netloc=url.netloc.rpartition("@")[2]).geturl()
    public = re.sub("^file:", "copy:", public)
    with session.scratch() as state:
        options = [_timeout_option(session)]
        if url.username:  # other users can read a command line
            login = f"login {unquote(url.username)} password {unquote(url.password or '')}"
            machine = f"{url.scheme}://{urlsplit(public).netloc}"
            write_atomically(state / "auth.conf", f"machine {machine} {login}\n", mode=0o600)
            options.append(f"-oDir::Etc::netrc={state}/auth.conf")
        command = [_APT_HELPER, "-q", *options, "download-file", public, str(file)]
        try:
            session.run(command, cwd=state, until=lambda: not complete and _has_started(file))
        except FetchError as error:
            if re.search("404 +Not Found|Failed to stat", error.cause):
                raise NotFound(f"{public.rpartition('/')[2]} is listed, but absent") from None
            raise


def _has_started(download: Path) -> bool:
    return download.exists() and download.stat().st_size > 0


def _timeout_option(session: Session) -> str:
    return f"-oAcquire::http::Timeout={max(1, round(session.timeout))}"


class Apt:
    """Runs apt without root on the source lists of one suite; for "", of the machine's own."""

    def __init__(self, session: Session, suite: str, state: Path) -> None:
        self._session, self._suite, self._state = session, suite, state

    def update(self, *options: str) -> None:
        """Fetch the lists. It raises ``NotFound`` if a server lacks them; others may have come."""
        stanzas = source_stanzas(list(machine_stanzas(self._session, self._state)), self._suite)
        if not stanzas:
            raise NotFound("this machine's apt has no sources")
        for name in ("lists/partial", "cache/archives/partial"):
            (self._state / name).mkdir(parents=True, exist_ok=True)
        (self._state / "sources").mkdir(mode=0o700, exist_ok=True)  # URLs may hold passwords
        text = "\n".join("".join(f"{k}: {v}\n" for k, v in entry.items()) for entry in stanzas)
        write_atomically(self._state / "sources" / "hpcpkg.sources", text)
        write_atomically(self._state / "apt.conf", _NO_HOOKS)
        with TemporaryFile(dir=self._state) as log:
            try:
                self.run("apt-get", "update", "-oAPT::Update::Error-Mode=any", *options, stdout=log)
            except FetchError as error:
                # Whatever a server answered, apt's error says that there is no Release file.
                log.seek(0)
                reasons = re.findall(r"(?m)^Err:.*\n +(.*)", log.read().decode(errors="replace"))
                others = [each for each in reasons if not re.match("404 |File not found", each)]
                if others:
                    raise client_failure(f"{error.cause} ({others[0]})") from None
                raise NotFound(error.cause) if reasons else error from None

    def source_lists(self) -> list[tuple[str, str]]:
        """The repository's URL and the local path of each list that has arrived."""
        if not (self._state / "apt.conf").exists():
            return []
        targets = parse_stanzas(self.run("apt-get", "indextargets", "Created-By: Sources"))
        return [(target["repo-uri"], target["filename"]) for target in targets]

    def run(self, program: str, *arguments: str, cwd: Path | None = None, **options: Any) -> str:
        """Run one of apt's programs, and return its output."""
        settings = {
            "Dir::State::Lists": self._state / "lists",
            "Dir::State::status": os.devnull,
            "Dir::Cache": self._state / "cache",
            "Dir::Cache::pkgcache": "",
            "Dir::Cache::srcpkgcache": "",
            "Dir::Etc::SourceList": os.devnull,
            "Dir::Etc::SourceParts": self._state / "sources",
            "Acquire::Languages": "none",
        }
        overrides = [f"-o{key}={value}" for key, value in settings.items()]
        overrides.append(_timeout_option(self._session))
        command = [program, "-q", "-c", str(self._state / "apt.conf"), *overrides, *arguments]
        return self._session.run(command, cwd=cwd or self._state, **options)


class _Suite:
    """Gets files by the name of their package, from lists that are kept between runs."""

    def __init__(self, session: Session, suite: str, complete: bool) -> None:
        self._session = session
        self._complete = complete  # otherwise a download stops at its first bytes
        self._name = f"apt-{suite}" if suite else "apt"
        self._state = session.state(self._name)
        self._apt = Apt(session, suite, self._state)

    def download(self, source: Source, folder: Path) -> int | None:
        """Put the file in ``folder``, and return the size that the lists give it."""
        if (self._state / "updated").exists():
            with suppress(FetchError):
                return self._download(source, folder)
        update_error = self._update()
        try:
            return self._download(source, folder)
        except NotFound:
            if update_error:
                raise client_failure(update_error) from None
            raise

    def _download(self, source: Source, folder: Path) -> int | None:
        name, file = source.location, folder / filename_of(source)
        records = self._records(name)
        listings = [
            (record["version"], int(entry[1]))
            for record in records
            for field in ("checksums-sha256", "files")
            if (entry := re.search(rf" (\d+) {re.escape(file.name)}(?!\S)", record.get(field, "")))
        ]
        if not listings:
            others = ", ".join(dict.fromkeys(record["version"] for record in records))
            raise NotFound(f"apt has {others}, without {file.name}" if others else "not in apt")
        version, size = listings[0]
        command = ["apt-get", "source", "--download-only", "--only-source", "--tar-only"]

        def may_stop() -> bool:
            return not self._complete and _has_started(file)

        try:
            self._apt.run(*command, f"{name}={version}", cwd=folder, until=may_stop)
        except FetchError:
            if not file.exists():  # apt may have failed on another file of the package
                raise
        if not file.exists():
            raise NotFound(f"apt did not download {file.name}")
        return size

    def _records(self, name: str) -> list[Stanza]:
        """The records of a source package, cached until the lists are updated."""
        stamp, query_cache = self._state / "updated", self._session.query_cache
        key = (self._name, name, stamp.exists() and stamp.stat().st_mtime_ns)
        if key not in query_cache:
            with suppress(FetchError):
                query_cache[key] = self._apt.run("apt-cache", "showsrc", "--only-source", name)
        return parse_stanzas(query_cache.get(key, ""))

    def _update(self) -> str:
        """Refresh the lists, at most once in a run. Return what went wrong, if anything."""
        with self._session.lock(self._name):
            stamp = self._state / "updated"
            if self._name not in self._session.query_cache:
                self._session.query_cache[self._name] = "updated"
                try:
                    self._apt.update()
                    write_atomically(stamp, "")
                except FetchError as error:  # the lists that did arrive may be enough
                    write_atomically(stamp, error.cause)
            return stamp.read_text() if stamp.exists() else ""


def machine_stanzas(session: Session, cwd: Path) -> Iterator[Stanza]:
    """The entries of the machine's own apt sources."""
    query = ["apt-config", "shell", "a", "Dir::Etc::SourceList/f", "b", "Dir::Etc::SourceParts/d"]
    for assignment in shlex.split(session.run(query, cwd=cwd)):
        place = Path(assignment.partition("=")[2])
        for file in sorted(place.iterdir()) if place.is_dir() else [place]:
            if file.suffix in (".list", ".sources") and os.access(file, os.R_OK):
                parse = parse_stanzas if file.suffix == ".sources" else parse_one_line_sources
                yield from parse(file.read_text(errors="replace"))


def parse_stanzas(text: str) -> list[Stanza]:
    """The paragraphs of a file in Debian's control format."""
    text = re.sub(r"(?m)^#.*\n?", "", text)
    paragraphs = re.split(r"\n\s*\n", text)
    fields = (re.findall(r"(?m)^([\w-]+):[ \t]*(.*(?:\n[ \t].*)*)", part) for part in paragraphs)
    return [{key.lower(): value.rstrip() for key, value in found} for found in fields if found]


def parse_one_line_sources(text: str) -> list[Stanza]:
    """The entries of a sources.list, as stanzas."""
    stanzas = []
    entry = r"(?m)^[ \t]*deb(?:-src)?[ \t]+(?:\[(.*?)\][ \t]*)?(\S+)[ \t]+(\S+)([^#\n]*)"
    for options, uri, suite, components in re.findall(entry, text):
        stanza = dict(re.findall(r"(signed-by|trusted|check-valid-until)=(\S+)", options))
        stanzas.append({**stanza, "uris": uri, "suites": suite, "components": components.strip()})
    return stanzas


def source_stanzas(machine: list[Stanza], suite: str) -> list[Stanza]:
    """The machine's entries as ``deb-src`` entries, switched to ``suite`` if one is given."""
    stanzas = []
    for stanza in machine:
        if stanza.get("enabled", "yes").lower() in ("no", "false") or "uris" not in stanza:
            continue
        # Security updates and flat repositories have servers that carry no other release.
        is_release = any(name.isalpha() for name in stanza.get("suites", "").split())
        if suite and not is_release:
            continue
        changed = {**stanza, "types": "deb-src"}
        if suite:
            # Free software that needs something unfree, as NCCL needs CUDA, is in contrib.
            own = stanza.get("components", "").split()
            components = dict.fromkeys([*own, "contrib", "non-free"])
            changed.update(suites=suite, components=" ".join(components))
        stanzas.append({key: value for key, value in changed.items() if value})
    return stanzas
