"""Finds which location has a source, and its size, without downloading it."""

from __future__ import annotations

import os
import threading
from contextlib import nullcontext
from itertools import groupby
from typing import NamedTuple

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.fetch.download_session import Session
from hpcpkg.fetch.errors import (
    ChecksumMismatch,
    FetchError,
    NotFound,
    ServerFailed,
    TimedOut,
    Unreachable,
)
from hpcpkg.fetch.kinds import kind_named
from hpcpkg.fetch.locations import Candidate, SourceLocations
from hpcpkg.fetch.urls import local_path
from hpcpkg.model.source import Artifact

_HEAD_START = 1.0  # seconds to wait for one upstream URL before the next is probed too
_MAX_CLIENTS = 4  # runs of apt, pip or micromamba at a time


class Located(NamedTuple):
    """The first location that says it has an artifact. Its checksum is not yet verified."""

    candidate: Candidate
    size: int | None  # in bytes; None if unknown
    is_local: bool  # whether it is on this machine already


class Prober:
    """Probes each candidate at most once. Its methods may be called from several threads."""

    def __init__(self, locations: SourceLocations, session: Session) -> None:
        self._locations, self._session = locations, session
        self._results: dict[Candidate, Located | HpcpkgError] = {}
        self._locks: dict[Candidate, threading.Lock] = {}
        self._clients = threading.Semaphore(_MAX_CLIENTS)

    @property
    def is_upstream_silent(self) -> bool:
        """Whether an upstream server has timed out and none has answered, as behind a firewall."""
        results = [each for tried, each in self._results.items() if tried.place == "upstream"]
        timed_out = any(isinstance(each, TimedOut) for each in results)
        return timed_out and all(isinstance(each, Unreachable) for each in results)

    def locate(self, artifact: Artifact, upstream_last: bool = False) -> Located | None:
        """The first candidate that has ``artifact``. For None, ``failure_of`` has the reasons."""
        candidates = self._locations.candidates(artifact, upstream_last)
        for (place, _), group in groupby(candidates, lambda each: (each.place, each.mirror)):
            in_place = list(group)
            if place == "upstream":
                self._probe_overlapping(in_place)
            for candidate in in_place:
                result = self._probe_once(candidate)
                if isinstance(result, Located):
                    return result
                if candidate.mirror and isinstance(result, ServerFailed):
                    break
        return None

    def failure_of(self, candidate: Candidate) -> HpcpkgError | None:
        """Why a probe of ``candidate`` failed; None if it did not, or there was none."""
        result = self._results.get(candidate)
        return result if isinstance(result, HpcpkgError) else None

    def _probe_overlapping(self, candidates: list[Candidate]) -> None:
        """Probe until one has the file. A slow probe does not delay the next."""
        threads = []
        for candidate in candidates:
            if any(isinstance(self._results.get(each), Located) for each in candidates):
                break
            threads.append(threading.Thread(target=self._probe_once, args=[candidate], daemon=True))
            threads[-1].start()
            threads[-1].join(min(_HEAD_START, self._session.timeout / 10))
        for thread in threads:
            thread.join()

    def _probe_once(self, candidate: Candidate) -> Located | HpcpkgError:
        with self._locks.setdefault(candidate, threading.Lock()):
            if candidate not in self._results:
                self._results[candidate] = self._probe(candidate)
            return self._results[candidate]

    def _probe(self, candidate: Candidate) -> Located | HpcpkgError:
        place, source, url, mirror = candidate
        if place not in ("upstream", "index") and (path := local_path(url)):
            if not os.path.exists(path):
                return NotFound("no such file" if place == "file" else "not there")
            return Located(candidate, path.stat().st_size if path.is_file() else None, True)
        probe = kind_named("url" if mirror else source.kind).probe
        try:
            with self._clients if place == "index" else nullcontext():
                size = probe(source._replace(location=url), self._session)
        except (NotFound, ServerFailed, ChecksumMismatch) as error:
            return error
        except FetchError as error:  # a refusal, a certificate, a client that is not installed
            return Unreachable(error.cause)
        except KeyboardInterrupt:
            return FetchError("interrupted")
        except OSError:  # a cache that cannot be written; the download will say so
            size = None
        if size is None and place == "index":
            size = next((each.size for each in self._locations.listed_in_debian(source)), None)
        return Located(candidate, size, False)
