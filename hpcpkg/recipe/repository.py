"""One repository of recipes, in any format, read through its index."""

from __future__ import annotations

import os
import zlib
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.report import Reporter
from hpcpkg.recipe.catalog import BrokenRecipe
from hpcpkg.recipe.formats import Location, RecipeFormat, format_named, recognise
from hpcpkg.recipe.index import Index, Stamps, stamps
from hpcpkg.recipe.info import RecipeInfo
from hpcpkg.recipe.survey import Brief, survey

if TYPE_CHECKING:
    from hpcpkg.recipe.package import Package

# Below this many recipes, starting processes costs more than it saves.
_PARALLEL_FROM = 200
# Below this many, looking at every file costs too little to be worth skipping.
_SKIMMED_FROM = 500
_BUCKETS = 512


class _Listing(NamedTuple):
    format: str
    location: Location
    # The names, each between newlines, spread by checksum: a set would be slow to load.
    buckets: tuple[str, ...]
    size: int
    sources: Stamps


class _Summary(NamedTuple):
    providers: dict[str, list[str]]
    detectable: dict[str, tuple[str, ...]]

    def agrees_with(self, name: str, brief: Brief) -> bool:
        virtuals = tuple(sorted(v for v, names in self.providers.items() if name in names))
        return (virtuals, self.detectable.get(name)) == (brief.virtuals, brief.detection_tags)


class Repository:
    """Answers from the index where it can, so that a warm solve imports no recipe."""

    def __init__(
        self,
        path: Path,
        index_dir: Path,
        reporter: Reporter | None = None,
        neighbours: tuple[Path, ...] = (),
    ) -> None:
        self.path = Path(path)
        self._neighbours = neighbours
        self._index_dir = index_dir
        self._index = Index(index_dir / f"{self.path.name}-{zlib.crc32(bytes(self.path)):08x}")
        self._reporter = reporter or Reporter()
        self._entries: dict[str, RecipeInfo | BrokenRecipe] = {}
        self._skimming = self._outdated = False
        self._listing: _Listing = self._index.get("listing") or self._list()

    @property
    def root(self) -> Path:
        """The folder that holds repo.yaml."""
        return self._listing.location.root

    @property
    def namespace(self) -> str:
        """The repository's name."""
        return self._listing.location.namespace

    @cached_property
    def format(self) -> RecipeFormat:
        """The format that its recipes are in."""
        return format_named(self._listing.format) or recognise(self.path)[0]

    def __contains__(self, name: str) -> bool:
        return "\n" not in name and f"\n{name}\n" in self._listing.buckets[_bucket(name)]

    def names(self) -> Collection[str]:
        """Every package's name."""
        return self._files.keys()

    def info(self, name: str) -> RecipeInfo:
        """A recipe's directives."""
        if name not in self._entries:
            cached = self._index.get(f"recipes/{name}")
            read = self._entries[name] = (cached or self._read(name))[0]
            if not cached and isinstance(read, RecipeInfo):
                self._notice(name, read)
        entry = self._entries[name]
        if isinstance(entry, BrokenRecipe):
            raise entry
        return entry

    def load(self, name: str) -> Package:
        """Import a recipe, to build with it."""
        try:
            with _clean_environ():
                return self.format.load(self._location, name)
        except Exception as error:
            raise _broken(name, self._files[name], error) from error

    def providers(self) -> Mapping[str, Collection[str]]:
        """For each virtual, the packages that may provide it."""
        return self._summary.providers

    def detectable(self) -> Mapping[str, Collection[str]]:
        """The tags of each package whose recipe can recognise an install."""
        return self._summary.detectable

    def skim(self) -> None:
        """Until ``settle``, look for changes only in the recipes that are asked for."""
        self._skimming = self._listing.size >= _SKIMMED_FROM

    def settle(self, thorough: bool) -> bool:
        """Whether the summary has turned out wrong. If ``thorough``, every file is looked at."""
        skimmed, self._skimming = self._skimming, False
        if not (self._outdated or (skimmed and thorough)):
            return False
        before, self._outdated = vars(self).pop("_summary", None), False
        return before is not None and before != self._summary

    @property
    def _location(self) -> Location:
        return self._listing.location._replace(neighbours=self._neighbours)

    @cached_property
    def _files(self) -> dict[str, str]:
        files: dict[str, str] | None = self._index.get("files")
        if files is None:
            self._list()
            return self._files
        return files

    def _list(self) -> _Listing:
        self.format, location = recognise(self.path)
        watched = stamps([location.root / "repo.yaml", location.packages])
        self._files = {}
        for name, path in sorted(self.format.recipe_files(location)):
            if os.path.isfile(path):
                self._files[name] = str(path)
            else:
                watched.update(stamps([path]))
        buckets = ["\n"] * _BUCKETS
        for name in self._files:
            buckets[_bucket(name)] += f"{name}\n"
        listing = _Listing(self.format.name, location, tuple(buckets), len(self._files), watched)
        self._index.put("files", self._files, watched)
        self._index.put("listing", listing, watched)
        return listing

    def _read(self, name: str) -> tuple[RecipeInfo | BrokenRecipe, Stamps]:
        file = self._files[name]
        sources = stamps([file])
        try:
            with _clean_environ():
                info = self.format.read(self._location, name)
        except (Exception, SystemExit) as error:
            # Never cached: the cause may lie in a file that is not known to be involved.
            return _broken(name, file, error), sources
        sources = {**stamps(info.inherited_files), **sources}
        self._index.put(f"recipes/{name}", (info, sources), sources)
        return info, sources

    def _notice(self, name: str, info: RecipeInfo) -> None:
        """Drop a summary that a recipe, just read, contradicts."""
        summary = vars(self).get("_summary") or self._index.get("summary")
        if summary and not summary.agrees_with(name, Brief.of(info, {}, "")):
            briefs = self._index.get("briefs") or {}
            self._index.put("briefs", {**briefs, name: self._brief(name)}, {})
            self._index.put("summary", None, {})
            self._outdated = True

    def _brief(self, name: str) -> Brief:
        info, sources = self._index.get(f"recipes/{name}") or self._read(name)
        if isinstance(info, BrokenRecipe):
            return Brief(sources[self._files[name]], is_broken=True)
        return Brief.of(info, sources, self._files[name])

    @cached_property
    def _summary(self) -> _Summary:
        cached: _Summary | None = self._index.get("summary")
        if cached and (self._skimming or self._index.get("unchanged")):
            return cached
        known: dict[str, Brief] = self._index.get("briefs") or {}
        briefs = {
            name: known[name]
            for name, file in self._files.items()
            if name in known and self._index.fresh({file: known[name].own, **known[name].inherited})
        }
        stale = {name: file for name, file in self._files.items() if name not in briefs}
        briefs.update(survey(stale, self._briefs))
        summary, sources = _Summary({}, {}), dict(self._listing.sources)
        for name, brief in sorted(briefs.items()):
            sources.update({self._files[name]: brief.own, **brief.inherited})
            for virtual in brief.virtuals:
                summary.providers.setdefault(virtual, []).append(name)
            if brief.detection_tags is not None:
                summary.detectable[name] = brief.detection_tags
        # A pull or a checkout rewrites git's index, which gives it away even to a skim.
        checkout = stamps(
            folder / ".git/index" for folder in (self.root, *[*self.root.parents][:3])
        )
        self._index.put("briefs", briefs, {})
        self._index.put("summary", summary, {**self._listing.sources, **checkout})
        self._index.put("unchanged", True, sources)
        return summary

    def _briefs(self, names: list[str]) -> Iterator[tuple[str, Brief]]:
        if len(names) < _PARALLEL_FROM:
            yield from ((name, self._brief(name)) for name in names)
            return
        from concurrent.futures import ProcessPoolExecutor
        from multiprocessing import get_context

        batches = [names[start : start + 50] for start in range(0, len(names), 50)]
        workers = min(len(os.sched_getaffinity(0)), 16)
        with ProcessPoolExecutor(workers, get_context("fork")) as pool:
            try:
                read = partial(_read_batch, self.path, self._index_dir, self._neighbours)
                work = pool.map(read, batches)
                label = f"indexing the recipes of {self.namespace}"
                with self._reporter.progress(label, len(names)) as advance:
                    for batch in work:
                        yield from batch.items()
                        advance(len(batch))
            finally:
                pool.shutdown(cancel_futures=True)


def _bucket(name: str) -> int:
    return zlib.crc32(name.encode("utf-8", "surrogateescape")) % _BUCKETS


def _read_batch(
    path: Path, index_dir: Path, neighbours: tuple[Path, ...], names: list[str]
) -> dict[str, Brief]:
    repository = Repository(path, index_dir, neighbours=neighbours)
    return {name: repository._brief(name) for name in names}


def _broken(name: str, file: str, error: BaseException) -> BrokenRecipe:
    import traceback

    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.lineno for frame in frames if frame.filename == file]
    if isinstance(error, SyntaxError) and error.filename == file:
        lines.append(error.lineno)
    place = f"{file}:{lines[-1]}" if lines else file
    place = str(getattr(error, "origin", None) or place)
    cause = f"the recipe of {name} cannot be read"
    if isinstance(error, HpcpkgError):
        details = [f"{place}: {error.cause}", *error.details]
        return BrokenRecipe(cause, details=details, hint=error.hint)
    message = error.msg if isinstance(error, SyntaxError) else error
    return BrokenRecipe(cause, details=[f"{place}: {type(error).__name__}: {message}"])


@contextmanager
def _clean_environ() -> Iterator[None]:
    """Hide the user's variables from the code that a recipe runs on import. No hash covers them."""
    own = dict(os.environ)
    os.environ.clear()
    os.environ.update(
        {name: own[name] for name in ("USER", "HOME") if name in own}, PATH=os.defpath
    )
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(own)
