"""Fetches the lists of source packages of several suites through apt, into ``DebianLists``."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from urllib.parse import quote

from hpcpkg.base.disk_cache import digest_of
from hpcpkg.base.report import Reporter
from hpcpkg.fetch.debian import Apt, machine_stanzas
from hpcpkg.fetch.debian_lists import DebianLists, Listed
from hpcpkg.fetch.download_session import Session
from hpcpkg.fetch.errors import FetchError, NotFound

LOCAL = "local"  # among the suites: the machine's own
_LIFETIME = 7 * 24 * 3600  # seconds
_LIFETIME_AFTER_FAILURE = 3600
_CHECKSUM_LINE = re.compile(r" ([0-9a-f]{64}) +(\d{1,18}) +([^\s/]+)\s*")


def update_lists(lists: DebianLists, session: Session, reporter: Reporter) -> bool:
    """Fetch the lists unless they are current, and return whether their content may be new.

    A suite that the site's servers lack is passed over.
    """
    with suppress(FetchError, OSError), session.scratch() as folder:
        stanzas = list(machine_stanzas(session, folder))
        if not stanzas or lists.is_current(origin := digest_of(stanzas)):
            return False
        with session.lock("debian-lists"):
            lists.reload()
            if not lists.is_current(origin):
                reporter.note("fetching Debian's lists of sources, to search them by checksum")
                _fetch_lists(lists, session, origin, reporter)
        return True
    return False


def _fetch_lists(lists: DebianLists, session: Session, origin: str, reporter: Reporter) -> None:
    files: list[Listed] = []
    failure = ""
    for suite in lists.suites:
        with session.scratch() as folder:
            apt = Apt(session, "" if suite == LOCAL else suite, folder)
            try:
                apt.update("-oAcquire::GzipIndexes=false")
            except NotFound:
                pass
            except FetchError as error:
                failure = error.cause
            for repository, path in apt.source_lists():
                with open(path, encoding="utf-8", errors="replace") as lines:
                    files += listed_files(lines, repository)
            if failure and not files:
                break  # each further suite would wait for the same servers
    if failure:
        reporter.warn(f"Debian's lists are incomplete, so a source may be missed: {failure}")
        lists.store([*files, *lists.files()], origin, _LIFETIME_AFTER_FAILURE)
    elif files:
        lists.store(files, origin, _LIFETIME)
    else:
        suites = ", ".join(lists.suites)
        reporter.warn(f"apt's servers list no sources for config:debian_suites ({suites})")


def listed_files(lines: Iterable[str], repository: str) -> Iterator[Listed]:
    """The files of a ``Sources`` index, without signatures and the packages' descriptions."""
    package, directory, rows = "", ".", []
    for line in _with_last_blank(lines):
        if line.startswith(" "):
            if (row := _CHECKSUM_LINE.fullmatch(line)) and not row[3].endswith((".dsc", ".asc")):
                rows.append(row)
        elif line.startswith("Package:"):
            package = line[8:].strip()
        elif line.startswith("Directory:"):
            directory = line[10:].strip()
        elif line.isspace():
            for row in rows:
                path = quote(f"{directory}/{row[3]}".removeprefix("./"), errors="replace")
                yield Listed(row[1], int(row[2]), package, f"{repository.rstrip('/')}/{path}")
            package, directory, rows = "", ".", []


def _with_last_blank(lines: Iterable[str]) -> Iterator[str]:
    yield from lines
    yield "\n"
