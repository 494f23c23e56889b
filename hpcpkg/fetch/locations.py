"""Lists the locations that each source may come from, in the configured order."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.report import Reporter
from hpcpkg.config.values import Mirror, Settings
from hpcpkg.fetch import layout
from hpcpkg.fetch.debian_lists import DebianLists, Listed
from hpcpkg.fetch.kinds import kind_named
from hpcpkg.fetch.urls import local_path
from hpcpkg.model.source import Artifact, Source


class Candidate(NamedTuple):
    """One location to try for an artifact."""

    place: str  # "cache", "mirror", "file", "upstream" or "index"
    source: Source
    url: str  # a path or a URL; for an index, the package's name
    mirror: str = ""


class SourceLocations:
    """Where sources can come from: the cache, mirrors, upstream and package indexes."""

    def __init__(
        self,
        downloads: Path,
        by_hand: Path,
        settings: Settings,
        mirrors: Sequence[Mirror],
        environ: Mapping[str, str],
        reporter: Reporter,
        site_repository: Callable[[str], str] = lambda package: "",
        cache_dir: Path | None = None,
    ) -> None:
        self.downloads = downloads
        self.by_hand = by_hand  # outside the cache, since these cannot be downloaded again
        self.settings = settings
        self.mirrors = [mirror for mirror in mirrors if mirror.source]
        self.environ = environ
        self.reporter = reporter
        self.silent_repositories: set[str] = set()  # those that timed out are not asked again
        self._site_repository = site_repository  # the git URL that packages.yaml gives, if any
        self.debian_lists: DebianLists | None = None  # None if they are not searched
        if cache_dir and settings.debian_suites and "index" in settings.sources:
            self.debian_lists = DebianLists(cache_dir / "debian", settings.debian_suites)
        self._has_client = cache(lambda kind: kind_named(kind).has_client(environ))

    @property
    def offline(self) -> bool:
        """Whether the site forbids a recipe's own URLs."""
        return "upstream" not in self.settings.sources

    def might_have(
        self, artifact: Artifact, is_reachable: Callable[[str], bool] = lambda url: False
    ) -> bool:
        """Whether any location might have ``artifact``. Only local folders are read.

        Upstream and mirrors on the network count only if ``is_reachable`` accepts their URL.
        """
        if not artifact.sources:
            return True
        sources, lists = self.sources_of(artifact), self.debian_lists
        # A solve asks this of every version, so what needs no file comes first.
        for source in sources:
            if source.kind == "git" and local_path(source.location):
                return True  # also where a tag has yet to be resolved
            if source.kind != "url" and source.digest and self._is_in_an_index(artifact, source):
                return True
            if lists and lists.has(source.digest) and self.may_be_in_debian(source):
                return True
        places = [place for place in self._places if place != "index"]
        for place, _, url, _ in self._candidates(artifact, sources, places):
            if place == "file":
                return True
            if os.path.isfile(url) if url[0] == "/" else is_reachable(url):
                return True
        return False

    def may_be_in_debian(self, source: Source) -> bool:
        """Whether ``source`` is a published file to look for in Debian's lists, by its checksum."""
        if not self.debian_lists or source.kind not in ("url", "debian"):
            return False
        is_published = not source.location.startswith(("/", "file://"))
        has_sha256 = source.algorithm == "sha256" and bool(source.digest)
        return is_published and has_sha256 and self._has_client("debian")

    def listed_in_debian(self, source: Source) -> list[Listed]:
        """The files in Debian's lists that have the checksum of ``source``."""
        lists = self.debian_lists
        return lists.find(source.digest) if lists and self.may_be_in_debian(source) else []

    def why_not_in_debian(self, source: Source) -> str:
        """For an error, that Debian's lists lack ``source``; empty unless they were searched."""
        lists = self.debian_lists
        if lists and self.may_be_in_debian(source) and not lists.find(source.digest):
            return f"Debian's lists ({', '.join(lists.suites)}): no file has its checksum"
        return ""

    def sources_of(self, artifact: Artifact) -> tuple[Source, ...]:
        """The recipe's sources, then those that the site declares equivalent."""
        declared = self.settings.equivalent_sources.get(artifact.key, ())
        own = artifact.sources
        if len(own) == 1 and own[0].kind != "git" and not declared:
            return own
        expand = all(source.expand for source in own[:1])
        extra = (source._replace(expand=expand) for source in declared)
        is_checkout = not artifact.name and any(source.kind == "git" for source in own[:1])
        if is_checkout and (url := self._site_repository(artifact.package)):
            # Under the recipe's file name, a mirror also serves sites that lack this setting.
            fork = own[0]._replace(location=url, filename=layout.filename_of(own[0]))
            own = (fork, *(each for each in own if each.location))
        return tuple(dict.fromkeys((*own, *extra)))

    def candidates(self, artifact: Artifact, upstream_last: bool = False) -> Iterator[Candidate]:
        """The allowed locations, in the configured order. A source with no checksum has none."""
        places = sorted(self._places, key=lambda place: upstream_last and place == "upstream")
        return self._candidates(artifact, self.sources_of(artifact), places)

    @cached_property
    def _places(self) -> list[str]:
        places = list(self.settings.sources)
        places.insert(1 if places[:1] == ["cache"] else 0, "file")
        return places

    def _is_in_an_index(self, artifact: Artifact, source: Source) -> bool:
        urls = self._urls("index", artifact, source) if "index" in self._places else ()
        return bool(urls) and self._has_client(source.kind)

    def _candidates(
        self, artifact: Artifact, sources: Sequence[Source], places: Sequence[str]
    ) -> Iterator[Candidate]:
        sources = [source for source in sources if source.digest]
        for place in places:
            if place == "mirror":
                for mirror in self.mirrors:
                    for source in sources:
                        yield from _mirror_candidates(mirror, artifact, source)
                continue
            for source in sources:
                for url in self._urls(place, artifact, source):
                    yield Candidate(place, source, url)
            for source in sources if place == "index" else ():
                for _, _, package, url in self.listed_in_debian(source):
                    # It keeps the recipe's file name, under which builds and mirrors know it.
                    found = source._replace(kind="debian", location=package, alternates=(url,))
                    yield Candidate(place, found, package)

    def _urls(self, place: str, artifact: Artifact, source: Source) -> list[str]:
        if place == "cache":
            return [f"{self.downloads}/{layout.stored_path(source)}"]
        if place == "index" and source.kind == "url":
            return []
        given = (source.location, *source.alternates)
        urls = [url for url in given if url and place_of(source, url) == place]
        if place == "file" and os.access(self.by_hand, os.F_OK):
            by_hand = [f"{self.by_hand}/{p}" for p in layout.plain_paths(artifact, source)]
            return [*filter(os.path.isfile, by_hand), *urls]
        return urls


def place_of(source: Source, url: str) -> str:
    """The place ("file", "upstream", "index") of a source's URL; "" if nothing can fetch it."""
    if source.kind == "manual":
        return ""
    if source.kind in ("url", "git") and url.startswith(("/", "file://")):
        return "file"
    try:
        return kind_named(source.kind).place
    except HpcpkgError:
        return ""


def _mirror_candidates(mirror: Mirror, artifact: Artifact, source: Source) -> Iterator[Candidate]:
    folder = local_path(mirror.url)
    for path in layout.mirror_paths(artifact, source):
        if folder:
            url = f"{os.path.abspath(folder)}/{path}"
        else:
            from urllib.parse import quote

            base, mark, query = mirror.url.partition("?")
            url = f"{base.rstrip('/')}/{quote(path)}{mark}{query}"
        yield Candidate("mirror", source, url, mirror.name)
