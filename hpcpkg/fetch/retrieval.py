"""Tries the candidates of each artifact until one is verified."""

from __future__ import annotations

import os
import shutil
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.fetch.digests import verify
from hpcpkg.fetch.errors import FetchError, NotFound, ServerFailed, Unavailable, title_of
from hpcpkg.fetch.fetcher import Candidate, Fetcher, place_of
from hpcpkg.fetch.kinds import kind_named
from hpcpkg.fetch.layout import filename_of, stored_path
from hpcpkg.fetch.session import Session
from hpcpkg.fetch.urls import local_path, redact, without_credentials
from hpcpkg.model.source import Artifact, Fetched, Source

_THREADS = 6


def retrieve_all(fetcher: Fetcher, artifacts: Sequence[Artifact]) -> list[Fetched | Unavailable]:
    """The outcome for each artifact, in order."""
    session = Session(fetcher.downloads, fetcher.environ, fetcher.settings.connect_timeout)
    session.sweep()
    waiting = deque(artifacts)
    results: dict[Artifact, Fetched | Unavailable] = {}
    crashes: list[BaseException] = []

    def work() -> None:
        while not session.stopping.is_set():
            try:
                artifact = waiting.popleft()
            except IndexError:
                return
            try:
                results[artifact] = _Retrieval(fetcher, session, artifact).run()
            except BaseException as error:
                crashes.append(error)
                session.stopping.set()

    # Daemons, so that Ctrl-C need not wait for a stalled connection to time out.
    count = min(_THREADS, len(artifacts))
    threads = [threading.Thread(target=work, name="fetch", daemon=True) for _ in range(count)]
    try:
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    finally:
        session.stopping.set()
        for thread in filter(threading.Thread.is_alive, threads):
            thread.join(0.5)
    if crashes:
        raise crashes[0]
    return [results[artifact] for artifact in artifacts]


class _Retrieval:
    """The search for one artifact."""

    def __init__(self, fetcher: Fetcher, session: Session, artifact: Artifact) -> None:
        self._fetcher = fetcher
        self._session = session
        self._artifact = artifact
        self._failures: list[str] = []
        self._suspicious: list[str] = []  # files that were there, and wrong
        self._failing_mirrors: set[str] = set()
        self._announced = False

    def run(self) -> Fetched | Unavailable:
        sources = self._fetcher.sources_of(self._artifact)
        reporter, title = self._fetcher.reporter, title_of(self._artifact)
        waiting = partial(self._say, reporter.note, f"waiting for another run to fetch {title}")
        with self._session.lock(sources[0].digest or "unverified", waiting):
            for candidate in self._fetcher.candidates(self._artifact):
                if path := self._try(candidate):
                    for failure in self._suspicious:
                        self._say(reporter.warn, f"{title}: {failure}")
                    return Fetched(without_credentials(candidate.source), str(path))
        untried = [reason for source in sources for reason in self._why_untried(source)]
        failures = tuple(dict.fromkeys(map(redact, [*self._failures, *untried])))
        public = tuple(map(without_credentials, sources))
        return Unavailable(self._artifact, public, failures, str(self._fetcher.by_hand))

    def _try(self, candidate: Candidate) -> Path | None:
        if candidate.mirror in self._failing_mirrors:
            return None
        try:
            if candidate.place in ("cache", "mirror") and candidate.url.startswith("/"):
                return self._use_in_place(candidate)
            return self._download(candidate)
        except HpcpkgError as error:
            if candidate.mirror and isinstance(error, ServerFailed):
                self._failing_mirrors.add(candidate.mirror)
            if candidate.place != "cache" or not isinstance(error, NotFound):
                self._failures.append(f"{_label(candidate)}: {error.cause}")
            return None

    def _use_in_place(self, candidate: Candidate) -> Path:
        path = Path(candidate.url)
        if not os.path.isfile(path):
            raise NotFound("not there")
        try:
            self._verify(path, candidate)
        except HpcpkgError:
            if candidate.place == "cache" and os.access(path.parent, os.W_OK):
                path.unlink(missing_ok=True)
            raise
        return path

    def _download(self, candidate: Candidate) -> Path:
        source = candidate.source
        local = local_path(candidate.url) if candidate.place == "file" else None
        if local and not os.path.exists(local):
            raise NotFound("no such file")
        is_repository = source.kind == "git" and local and local.is_dir()
        if local and not is_repository and (local.is_dir() or self._was_put_by_hand(local)):
            self._verify(local, candidate)
            return local
        with self._session.scratch() as folder:
            if local and not is_repository:
                file = _copy(local, folder)
            else:
                self._announce()
                kind = kind_named("url" if candidate.mirror else source.kind)
                file = kind.download(source._replace(location=candidate.url), folder, self._session)
            self._verify(file, candidate)
            kept = self._fetcher.downloads / stored_path(source)
            kept.parent.mkdir(parents=True, exist_ok=True)
            os.replace(file, kept)
        return kept

    def _was_put_by_hand(self, path: Path) -> bool:
        return self._fetcher.by_hand in path.parents

    def _verify(self, path: Path, candidate: Candidate) -> None:
        try:
            verify(path, candidate.source, self._session)
        except HpcpkgError as error:
            # A mirror may well have another package's file under a name such as v1.0.tar.gz.
            if not candidate.mirror or candidate.source.digest in candidate.url:
                self._suspicious.append(redact(f"passed over {candidate.url}: {error.cause}"))
            if candidate.mirror:
                raise FetchError(f"{candidate.url}: {error.cause}") from None
            raise

    def _announce(self) -> None:
        if not self._announced:
            self._announced = True
            self._say(self._fetcher.reporter.note, f"fetching {title_of(self._artifact)}")

    def _say(self, report: Callable[[str], None], message: str) -> None:
        with self._session.speaking:
            report(message)

    def _why_untried(self, source: Source) -> Iterator[str]:
        place = place_of(source, source.location)
        if not source.digest:
            pin = "commit=, as `git ls-remote` shows it" if source.kind == "git" else "sha256="
            what = f"{source.location} {source.ref}".strip()
            yield f"{what}: unverified, so never built; pin it in the recipe with {pin}"
        elif source.kind == "manual":
            yield f"download {filename_of(source)} by hand from {source.location or 'its vendor'}"
        elif not source.location:
            yield "the recipe gives no URL"
        elif not place:
            try:
                kind_named(source.kind)
            except HpcpkgError as error:
                yield error.cause
        elif place not in (*self._fetcher.settings.sources, "file"):
            label = f"the {source.kind} index" if place == "index" else source.location
            yield f"{label}: not tried, as config:sources lacks {place}"


def _label(candidate: Candidate) -> str:
    if candidate.mirror:
        return f"mirror {candidate.mirror}"
    if candidate.place == "index":
        return f"{candidate.source.kind} package {candidate.url}"
    return "the cached copy" if candidate.place == "cache" else candidate.url


def _copy(file: Path, folder: Path) -> Path:
    if not os.access(file, os.R_OK):
        raise FetchError("permission denied")
    return Path(shutil.copyfile(file, folder / "download"))
