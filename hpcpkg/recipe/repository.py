"""One repository of recipes, in any format, read through its index."""

from __future__ import annotations

import os
import zlib
from collections.abc import Collection, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.report import Reporter
from hpcpkg.recipe.catalog import BrokenRecipe
from hpcpkg.recipe.formats import Location, RecipeFormat, format_named, recognise
from hpcpkg.recipe.index import Index, Stamps, stamps
from hpcpkg.recipe.info import RecipeInfo

if TYPE_CHECKING:
    from hpcpkg.recipe.package import Package

# Below this many recipes, starting processes costs more than it saves.
_PARALLEL_FROM = 200


class _Listing(NamedTuple):
    format: str
    location: Location
    files: dict[str, str]
    sources: Stamps


class _Brief(NamedTuple):
    """What the summary needs of one recipe."""

    sources: Stamps
    virtuals: tuple[str, ...] = ()
    detection_tags: tuple[str, ...] | None = None


class _Summary(NamedTuple):
    providers: dict[str, list[str]]
    detectable: dict[str, tuple[str, ...]]


class Repository:
    """Answers from the index where it can, so that a warm solve imports no recipe."""

    def __init__(self, path: Path, index_dir: Path, reporter: Reporter | None = None) -> None:
        self.path = Path(path)
        self._index_dir = index_dir
        self._index = Index(index_dir / f"{self.path.name}-{zlib.crc32(bytes(self.path)):08x}")
        self._reporter = reporter or Reporter()
        self._entries: dict[str, RecipeInfo | BrokenRecipe] = {}
        self._listing = self._index.get("listing") or self._list()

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
        return name in self._listing.files

    def names(self) -> Collection[str]:
        """Every package's name."""
        return self._listing.files.keys()

    def info(self, name: str) -> RecipeInfo:
        """A recipe's directives."""
        if name not in self._entries:
            cached = self._index.get(f"recipes/{name}") or self._read(name)
            self._entries[name] = cached[0]
        entry = self._entries[name]
        if isinstance(entry, BrokenRecipe):
            raise entry
        return entry

    def load(self, name: str) -> Package:
        """Import a recipe, to build with it."""
        try:
            return self.format.load(self._listing.location, name)
        except Exception as error:
            raise _broken(name, self._listing.files[name], error) from error

    def providers(self) -> Mapping[str, Collection[str]]:
        """For each virtual, the packages that may provide it."""
        return self._summary.providers

    def detectable(self) -> Mapping[str, Collection[str]]:
        """The tags of each package whose recipe can recognise an install."""
        return self._summary.detectable

    def _list(self) -> _Listing:
        self.format, location = recognise(self.path)
        watched = stamps([location.root / "repo.yaml", location.packages])
        files = {}
        for name, path in sorted(self.format.recipe_files(location)):
            if path.is_file():
                files[name] = str(path)
            else:
                watched.update(stamps([path]))
        listing = _Listing(self.format.name, location, files, watched)
        self._index.put("listing", listing, watched)
        return listing

    def _read(self, name: str) -> tuple[RecipeInfo | BrokenRecipe, Stamps]:
        file = self._listing.files[name]
        sources = stamps([file])
        try:
            info = self.format.read(self._listing.location, name)
        except (Exception, SystemExit) as error:
            # Never cached: the cause may lie in a file that is not known to be involved.
            return _broken(name, file, error), sources
        sources = {**stamps(info.inherited_files), **sources}
        self._index.put(f"recipes/{name}", (info, sources), sources)
        return info, sources

    def _brief(self, name: str) -> _Brief:
        info, sources = self._index.get(f"recipes/{name}") or self._read(name)
        if isinstance(info, BrokenRecipe):
            return _Brief(sources)
        virtuals = {virtual.name for decl in info.provides for virtual in decl.virtuals}
        tags = info.tags if info.executables or info.libraries else None
        return _Brief(sources, tuple(sorted(virtuals)), tags)

    @cached_property
    def _summary(self) -> _Summary:
        cached: _Summary | None = self._index.get("summary")
        if cached:
            return cached
        sources = dict(self._listing.sources)
        briefs: dict[str, _Brief] = self._index.get("briefs") or {}
        briefs = {n: b for n, b in briefs.items() if n in self and self._index.fresh(b.sources)}
        briefs.update(self._briefs([name for name in self.names() if name not in briefs]))
        summary = _Summary({}, {})
        for name, brief in sorted(briefs.items()):
            sources.update(brief.sources)
            for virtual in brief.virtuals:
                summary.providers.setdefault(virtual, []).append(name)
            if brief.detection_tags is not None:
                summary.detectable[name] = brief.detection_tags
        self._index.put("briefs", briefs, {})
        self._index.put("summary", summary, sources)
        return summary

    def _briefs(self, names: list[str]) -> Iterator[tuple[str, _Brief]]:
        if len(names) < _PARALLEL_FROM:
            yield from ((name, self._brief(name)) for name in names)
            return
        from concurrent.futures import ProcessPoolExecutor
        from multiprocessing import get_context

        batches = [names[start : start + 50] for start in range(0, len(names), 50)]
        workers = min(len(os.sched_getaffinity(0)), 16)
        with ProcessPoolExecutor(workers, get_context("fork")) as pool:
            try:
                work = pool.map(_read_batch, [(self.path, self._index_dir, b) for b in batches])
                label = f"indexing {len(names)} recipes of {self.namespace}"
                with self._reporter.progress(label, len(names)) as advance:
                    for batch in work:
                        yield from batch.items()
                        advance(len(batch))
            finally:
                pool.shutdown(cancel_futures=True)


def _read_batch(work: tuple[Path, Path, list[str]]) -> dict[str, _Brief]:
    path, index_dir, names = work
    repository = Repository(path, index_dir)
    return {name: repository._brief(name) for name in names}


def _broken(name: str, file: str, error: BaseException) -> BrokenRecipe:
    import traceback

    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.lineno for frame in frames if frame.filename == file]
    if isinstance(error, SyntaxError) and error.filename == file:
        lines.append(error.lineno)
    place = f"{file}:{lines[-1]}" if lines else file
    cause = f"the recipe of {name} cannot be read"
    if isinstance(error, HpcpkgError):
        details = [f"{place}: {error.cause}", *error.details]
        return BrokenRecipe(cause, details=details, hint=error.hint)
    message = error.msg if isinstance(error, SyntaxError) else error
    return BrokenRecipe(cause, details=[f"{place}: {type(error).__name__}: {message}"])
