"""Finds out whether sources can be had, and downloads none."""

from __future__ import annotations

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.fetch import Fetcher, FetchError
from hpcpkg.fetch.digests import verify
from hpcpkg.fetch.errors import NotFound, title_of
from hpcpkg.fetch.fetcher import Candidate
from hpcpkg.fetch.kinds import KINDS, kind_named
from hpcpkg.fetch.layout import filename_of
from hpcpkg.fetch.session import Session
from hpcpkg.fetch.urls import local_path, redact
from hpcpkg.host.commands import run_briefly
from hpcpkg.model.source import Artifact
from hpcpkg.ops.doctor.findings import Case, Finding, ok, problem, warning

_THREADS = 6


def check(case: Case) -> Iterator[Finding]:
    """Check the places that sources come from, and each source that the plan needs."""
    fetcher = case.workspace.fetcher
    for mirror in fetcher.mirrors if "mirror" in fetcher.settings.sources else ():
        if (folder := local_path(mirror.url)) and not os.path.isdir(folder):
            fix = f"mount it, or run `hpcpkg mirror remove {mirror.name}`"
            yield warning(f"the mirror {mirror.name} is not there: {folder}", fix)
    if case.plan is None:
        yield ok(f"allowed: {_places(fetcher)}; give a spec to have its sources looked for")
        return
    needed = (artifact for step in case.plan.steps for artifact in step.ingredients.artifacts)
    session = Session(fetcher.downloads, fetcher.environ, fetcher.settings.connect_timeout)
    artifacts = [artifact for artifact in dict.fromkeys(needed) if artifact.sources]
    with ThreadPoolExecutor(_THREADS) as pool:
        yield from pool.map(lambda artifact: _sought(fetcher, session, artifact), artifacts)
    if not artifacts:
        yield ok("none is needed")


def _places(fetcher: Fetcher) -> str:
    indexes = (name for name, kind in KINDS.items() if kind.place == "index")
    clients = ", ".join(name for name in indexes if KINDS[name].has_client(fetcher.environ))
    index = f"index (clients: {clients or 'none'})"
    return ", ".join(index if place == "index" else place for place in fetcher.settings.sources)


def _sought(fetcher: Fetcher, session: Session, artifact: Artifact) -> Finding:
    title, failures = title_of(artifact), []
    for candidate in fetcher.candidates(artifact):
        try:
            return ok(redact(f"{title} {_probe(candidate, session)}"))
        except HpcpkgError as error:
            if candidate.place != "cache" or not isinstance(error, NotFound):
                place = f"mirror {candidate.mirror}" if candidate.mirror else candidate.url
                failures.append(redact(f"{place}: {error.cause}"))
    primary = artifact.sources[0]
    if not any(source.digest for source in fetcher.sources_of(artifact)):
        return problem(f"{title} has no checksum, so it is never built", "pin it in its recipe")
    fix = "run `hpcpkg mirror create` on a machine that can reach it"
    if primary.kind != "git":
        fix = f"put {filename_of(primary)} in {fetcher.by_hand}, or {fix}"
    if fetcher.offline and primary.kind != "manual":
        failures.append("upstream is not tried, as config:sources lacks it")
    details = dict.fromkeys([redact(f"it is published at {primary.location}"), *failures])
    return problem(f"{title} cannot be had", fix, details)


def _probe(candidate: Candidate, session: Session) -> str:
    """What is known of a candidate that there is hope for. For any other, raise an error."""
    place, source, url, mirror = candidate
    kind = "url" if mirror else source.kind
    path = Path(url) if url.startswith("/") else local_path(url)
    if path and not os.path.exists(path):
        raise NotFound("not there")
    if kind == "git" and place != "cache" and not (path and path.is_file()):
        _ask_git(url, session)
        return f"is in the repository {url}, which answers"
    if path:
        verify(path, source, session)
        return f"is in hand, with the right checksum: {path}"
    if kind == "url":
        _ask_server(url, session)
        return f"is offered at {url}"
    if not kind_named(kind).has_client(session.environ):
        raise FetchError(f"no client for {kind} is installed")
    return f"is left to the {kind} client, which was not asked for {url}"


def _ask_server(url: str, session: Session) -> None:
    # Not HEAD, which many servers and signed redirects refuse. The body is never read.
    with session.http.request("GET", url, headers={"Range": "bytes=0-0"}, stream=True) as response:
        if not response.ok:
            raise FetchError(f"HTTP {response.status_code} {response.reason or ''}".rstrip())
        if response.headers.get("Content-Type", "").startswith("text/html"):
            raise FetchError("the answer is a web page, as from a proxy or a login form")


def _ask_git(url: str, session: Session) -> None:
    environ = {**session.environ, "GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"}
    status, _, stderr = run_briefly(
        ["git", "ls-remote", "--", url, "HEAD"], environ, session.timeout
    )
    if status != 0:
        raise FetchError(stderr.strip().partition("\n")[0] or "git gave no answer")
