"""Gets the sources of one command: probes their locations, then downloads and verifies them."""

from __future__ import annotations

import os
import shutil
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import count
from pathlib import Path
from typing import TypeVar

from hpcpkg.base import ownership
from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.secrets import redact
from hpcpkg.base.transfers import Transfer, TransferWatcher
from hpcpkg.fetch.download_cache import adding_to_cache
from hpcpkg.fetch.download_session import Session
from hpcpkg.fetch.errors import (
    FetchError,
    NotFound,
    ServerFailed,
    Unavailable,
    Unreachable,
    title_of,
)
from hpcpkg.fetch.kinds import kind_named
from hpcpkg.fetch.layout import filename_of, stored_path
from hpcpkg.fetch.locations import Candidate, SourceLocations, place_of
from hpcpkg.fetch.probing import Located, Prober
from hpcpkg.fetch.urls import local_path, without_credentials
from hpcpkg.fetch.verification import verify
from hpcpkg.model.source import Artifact, Fetched, Source

T = TypeVar("T")
_MAX_DOWNLOADS = 6
_MAX_PROBES = 128  # probes mostly wait, and their time-outs must overlap


class Retriever:
    """Locates and downloads sources for one command, and caches the results.

    Artifacts with no sources are ignored. No thread outlives a call.
    """

    def __init__(self, locations: SourceLocations) -> None:
        self.locations = locations
        timeout = locations.settings.connect_timeout
        self.session = Session(locations.downloads, locations.environ, timeout, locations.offline)
        self.prober = Prober(locations, self.session)
        self.located: dict[Artifact, Located] = {}
        self.unavailable: dict[Artifact, Unavailable] = {}
        self.has_new_lists = False  # whether Debian's lists have changed during this run
        self._has_checked_lists = False
        self._has_download_miss = False

    def locate_all(
        self, artifacts: Iterable[Artifact]
    ) -> tuple[dict[Artifact, Located], list[Unavailable]]:
        """Find each artifact's location and size, or why it is unavailable, without fetching."""
        wanted = [artifact for artifact in dict.fromkeys(artifacts) if artifact.sources]
        new = [each for each in wanted if each not in self.located and each not in self.unavailable]
        results = self._probe_all(new) if new else {}
        if self._update_lists_for(lacking := [each for each in new if not results[each]]):
            results.update(self._probe_all(lacking))
        for artifact, found in results.items():
            if found:
                self.located[artifact] = found
            else:
                self.unavailable[artifact] = _Fetch(self, artifact).probe_failures()
        missing = [self.unavailable[each] for each in wanted if each in self.unavailable]
        return {each: self.located[each] for each in wanted if each in self.located}, missing

    def fetch_all(
        self, artifacts: Iterable[Artifact]
    ) -> tuple[dict[Artifact, Fetched], list[Unavailable]]:
        """Download and verify the artifacts. Return those fetched, and those unavailable."""
        wanted = [artifact for artifact in dict.fromkeys(artifacts) if artifact.sources]
        pending = [artifact for artifact in wanted if artifact not in self.unavailable]
        if pending:
            self.session.remove_abandoned_scratch()
        located = filter(None, map(self.located.get, pending))
        sizes = {each.candidate.source.digest: each.size for each in located if not each.is_local}
        with self.locations.reporter.downloads(list(sizes.values())) as watcher:

            def fetch(artifact: Artifact) -> Fetched | Unavailable:
                return _Fetch(self, artifact).run(watcher)

            results = self._in_threads(fetch, pending, _MAX_DOWNLOADS)
            lacking = [each for each in pending if isinstance(results[each], Unavailable)]
            if self._update_lists_for(lacking):
                results.update(self._in_threads(fetch, lacking, _MAX_DOWNLOADS))
        fetched = {}
        for artifact, result in results.items():
            if isinstance(result, Fetched):
                fetched[artifact] = result
                is_file = os.path.isfile(result.path)
                size = os.path.getsize(result.path) if is_file else None
                self.located[artifact] = Located(Candidate("cache", *result), size, is_local=True)
            else:
                self.located.pop(artifact, None)
                self.unavailable[artifact] = result
                self._has_download_miss |= result.is_absent
        return fetched, [self.unavailable[each] for each in wanted if each not in fetched]

    def take_download_miss(self) -> bool:
        """Whether a download failed on an absent source that probes had missed. Resets the flag."""
        found, self._has_download_miss = self._has_download_miss, False
        return found

    def may_be_available(self, artifact: Artifact) -> bool:
        """Whether ``artifact`` may be available, judged without any new request."""
        return artifact not in self.unavailable and self.locations.might_have(
            artifact, is_reachable=lambda url: not self.session.http.is_unreachable(url)
        )

    def _update_lists_for(self, lacking: Sequence[Artifact]) -> bool:
        """Update Debian's lists if they could help, once in a run. True if they changed."""
        locations, lists = self.locations, self.locations.debian_lists
        sources = (source for artifact in lacking for source in locations.sources_of(artifact))
        if (
            self._has_checked_lists
            or not lists
            or not any(map(locations.may_be_in_debian, sources))
        ):
            return False
        from hpcpkg.fetch.debian_update import update_lists

        self._has_checked_lists = True
        self.has_new_lists = update_lists(lists, self.session, locations.reporter)
        return self.has_new_lists

    def _probe_all(self, artifacts: Sequence[Artifact]) -> dict[Artifact, Located | None]:
        upstream_last, done = self.prober.is_upstream_silent, count(1)

        def locate(artifact: Artifact) -> Located | None:
            found = self.prober.locate(artifact, upstream_last=upstream_last)
            watcher.locating(next(done), len(artifacts))
            return found

        with self.locations.reporter.downloads([]) as watcher:
            watcher.locating(0, len(artifacts))
            return self._in_threads(locate, artifacts, _MAX_PROBES)

    def _in_threads(
        self, function: Callable[[Artifact], T], artifacts: Sequence[Artifact], limit: int
    ) -> dict[Artifact, T]:
        waiting, stopping = iter(artifacts), self.session.stopping
        results: dict[Artifact, T] = {}
        crashes: list[BaseException] = []

        def work() -> None:
            for artifact in waiting:  # shared, so each artifact goes to one thread
                if stopping.is_set():
                    return
                try:
                    results[artifact] = function(artifact)
                except BaseException as error:
                    crashes.append(error)
                    stopping.set()

        # Daemons, so that Ctrl-C need not wait for a stalled connection to time out.
        threads = [
            threading.Thread(target=work, name="fetch", daemon=True) for _ in artifacts[:limit]
        ]
        try:
            for thread in threads:
                thread.start()
            for thread in threads:
                thread.join()
        except BaseException:
            stopping.set()
            deadline = time.monotonic() + 1
            for thread in filter(threading.Thread.is_alive, threads):
                thread.join(max(0, deadline - time.monotonic()))
            raise
        if crashes:
            raise crashes[0]
        return {artifact: results[artifact] for artifact in artifacts}


class _Fetch:
    """Tries the locations of one artifact in turn, and collects the failures."""

    def __init__(self, retriever: Retriever, artifact: Artifact) -> None:
        self._locations = retriever.locations
        self._session = retriever.session
        self._prober = retriever.prober
        self._located = retriever.located.get(artifact)
        self._artifact, self._title = artifact, title_of(artifact)
        self._failures: list[str] = []
        self._is_absent = True
        self._rejected: list[str] = []  # files that failed verification
        self._failing_mirrors: set[str] = set()

    def run(self, watcher: TransferWatcher) -> Fetched | Unavailable:
        primary = self._artifact.sources[0]
        reporter, title = self._locations.reporter, self._title
        waiting = partial(self._report, reporter.note, f"waiting for another run to fetch {title}")
        with self._session.lock(primary.digest or "unverified", waiting):
            upstream_last = bool(self._located and self._located.candidate.place == "index")
            for candidate in self._locations.candidates(self._artifact, upstream_last):
                if path := self._try(candidate, watcher):
                    for failure in self._rejected:
                        self._report(reporter.warn, f"{title}: {failure}")
                    return Fetched(without_credentials(candidate.source), str(path))
        return self._unavailable()

    def probe_failures(self) -> Unavailable:
        """The artifact as unavailable, with the reason that each probe failed."""
        for candidate in self._locations.candidates(self._artifact):
            if failure := self._prober.failure_of(candidate):
                self._note_failure(candidate, failure)
        return self._unavailable()

    def _unavailable(self) -> Unavailable:
        sources = self._locations.sources_of(self._artifact)
        untried = [reason for source in sources for reason in self._why_untried(source)]
        untried += filter(None, map(self._locations.why_not_in_debian, sources))
        failures = tuple(dict.fromkeys(map(redact, [*self._failures, *untried])))
        redacted = tuple(map(without_credentials, sources))
        is_absent = self._is_absent and any(source.digest for source in sources)
        folder = str(self._locations.by_hand)
        return Unavailable(self._artifact, redacted, failures, folder, is_absent)

    def _try(self, candidate: Candidate, watcher: TransferWatcher) -> Path | None:
        if candidate.mirror in self._failing_mirrors:
            return None
        try:
            if candidate.place in ("cache", "mirror") and candidate.url.startswith("/"):
                return self._use_in_place(candidate)
            if failure := self._prober.failure_of(candidate):
                raise failure
            return self._download(candidate, watcher)
        except HpcpkgError as error:
            self._note_failure(candidate, error)
            return None

    def _note_failure(self, candidate: Candidate, error: HpcpkgError) -> None:
        if candidate.mirror and isinstance(error, ServerFailed):
            self._failing_mirrors.add(candidate.mirror)
        if candidate.place != "cache" or not isinstance(error, NotFound):
            self._failures.append(f"{_label(candidate)}: {error.cause}")
        if candidate.place != "cache" and not isinstance(error, (NotFound, Unreachable)):
            self._is_absent = False

    def _use_in_place(self, candidate: Candidate) -> Path:
        path = Path(candidate.url)
        if not os.path.isfile(path):
            raise NotFound("not there")
        try:
            self._verify(path, candidate)
        except HpcpkgError:
            if candidate.place == "cache" and os.access(path.parent, os.W_OK):
                ownership.remove_if(path, Path.is_file)  # a new download replaces it
            raise
        return path

    def _download(self, candidate: Candidate, watcher: TransferWatcher) -> Path:
        source = candidate.source
        local = local_path(candidate.url) if candidate.place == "file" else None
        if local and not os.path.exists(local):
            raise NotFound("no such file")
        if local and source.kind == "git" and local.is_dir():
            local = None  # a repository is cloned, as a remote one is
        if local and (local.is_dir() or self._locations.by_hand in local.parents):
            self._verify(local, candidate)
            return local
        if local and not os.access(local, os.R_OK):
            raise FetchError("permission denied")
        with self._session.scratch() as folder:
            if local:
                file = Path(shutil.copyfile(local, folder / "download"))
                self._verify(file, candidate)
            else:
                kind = kind_named("url" if candidate.mirror else source.kind)
                located = self._located
                # An equivalent source is another file, of another size.
                is_probed = located and located.candidate.source.digest == source.digest
                size = located.size if located and is_probed else None
                transfer = Transfer(self._title, size, folder)
                with watcher.watching(transfer):
                    remote = source._replace(location=candidate.url)
                    file = kind.download(remote, folder, self._session)
                    self._verify(file, candidate)
                    transfer.finish(file)
            with adding_to_cache(self._locations.downloads, source, candidate.url) as draft:
                file.chmod(0o600)
                ownership.move(file, draft)
        return self._locations.downloads / stored_path(source)

    def _verify(self, path: Path, candidate: Candidate) -> None:
        try:
            verify(path, candidate.source, self._session)
        except HpcpkgError as error:
            # A mirror may have another package's file under a name such as v1.0.tar.gz.
            is_this_file = not candidate.mirror or candidate.source.digest in candidate.url
            if is_this_file:
                self._rejected.append(redact(f"skipped {candidate.url}: {error.cause}"))
            if candidate.mirror:
                kind = FetchError if is_this_file and not isinstance(error, NotFound) else NotFound
                raise kind(f"{candidate.url}: {error.cause}") from None
            raise

    def _report(self, report: Callable[[str], None], message: str) -> None:
        with self._session.report_lock:
            report(message)

    def _why_untried(self, source: Source) -> Iterator[str]:
        place = place_of(source, source.location)
        if source.kind == "git" and not source.digest and not self._artifact.name:
            yield (
                f"{source.location}: the git ref {source.ref} is unresolved, so it is never built"
                " unverified; solve where the repository can be reached, or give commit="
            )
        elif not source.digest:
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
        elif place not in (*self._locations.settings.sources, "file"):
            label = f"the {source.kind} index" if place == "index" else source.location
            yield f"{label}: not tried, as config:sources lacks {place}"


def _label(candidate: Candidate) -> str:
    if candidate.mirror:
        return f"mirror {candidate.mirror}"
    if candidate.place == "index":
        return f"{candidate.source.kind} package {candidate.url}"
    return "the cached copy" if candidate.place == "cache" else candidate.url
