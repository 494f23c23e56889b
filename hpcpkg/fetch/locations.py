"""Lists the locations that each source may come from, in the configured order."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.report import Reporter
from hpcpkg.config.values import Mirror, Settings
from hpcpkg.fetch import layout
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
    ) -> None:
        self.downloads = downloads
        self.by_hand = by_hand  # outside the cache, since these cannot be downloaded again
        self.settings = settings
        self.mirrors = [mirror for mirror in mirrors if mirror.source]
        self.environ = environ
        self.reporter = reporter
        self.silent_repositories: set[str] = set()  # those that timed out are not asked again
        self._site_repository = site_repository  # the git URL that packages.yaml gives, if any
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
        if any(s.kind == "git" and local_path(s.location) for s in self.sources_of(artifact)):
            return True  # also where a tag has yet to be resolved
        for place, source, url, _ in self.candidates(artifact):
            if place == "file" or (place == "index" and self._has_client(source.kind)):
                return True
            if place != "index" and (os.path.isfile(url) if url[0] == "/" else is_reachable(url)):
                return True
        return False

    def sources_of(self, artifact: Artifact) -> tuple[Source, ...]:
        """The recipe's sources, then those that the site declares equivalent."""
        declared = self.settings.equivalent_sources.get(artifact.key, ())
        expand = all(source.expand for source in artifact.sources[:1])
        extra = (source._replace(expand=expand) for source in declared)
        own = artifact.sources
        is_checkout = not artifact.name and any(source.kind == "git" for source in own[:1])
        if is_checkout and (url := self._site_repository(artifact.package)):
            # Under the recipe's file name, a mirror also serves sites that lack this setting.
            fork = own[0]._replace(location=url, filename=layout.filename_of(own[0]))
            own = (fork, *(each for each in own if each.location))
        return tuple(dict.fromkeys((*own, *extra)))

    def candidates(self, artifact: Artifact, upstream_last: bool = False) -> Iterator[Candidate]:
        """The allowed locations, in the configured order. A source with no checksum has none."""
        sources = [source for source in self.sources_of(artifact) if source.digest]
        places = list(self.settings.sources)
        places.insert(1 if places[:1] == ["cache"] else 0, "file")
        if upstream_last:
            places.sort(key=lambda place: place == "upstream")
        for place in places:
            if place == "mirror":
                for mirror in self.mirrors:
                    for source in sources:
                        yield from _mirror_candidates(mirror, artifact, source)
                continue
            for source in sources:
                for url in self._urls(place, artifact, source):
                    yield Candidate(place, source, url)

    def _urls(self, place: str, artifact: Artifact, source: Source) -> list[str]:
        if place == "cache":
            return [f"{self.downloads}/{layout.stored_path(source)}"]
        urls = [url for url in (source.location, *source.alternates) if url]
        urls = [url for url in urls if place_of(source, url) == place]
        if place == "file":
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
