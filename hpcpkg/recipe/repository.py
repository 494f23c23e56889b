"""One repository of recipes, in any format, read through its index."""

from __future__ import annotations

import os
import sys
import zlib
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.plugins import load_plugin, plugin_names
from hpcpkg.base.report import Reporter
from hpcpkg.recipe.formats import NATIVE, BrokenRecipe, Location, NotARepository, RecipeFormat
from hpcpkg.recipe.indexing.index import Index, Stamps, checksum, module_files, stamps
from hpcpkg.recipe.indexing.scan import RecipeFacts, scan_recipes
from hpcpkg.recipe.info import RecipeInfo

if TYPE_CHECKING:
    from hpcpkg.recipe.package import Package

# Below this many recipes, indexing is over before a progress bar could be read.
_PROGRESS_FROM = 200
# Below this many, checking every file for changes is too cheap to be worth skipping.
_QUICK_CHECKS_FROM = 500
_BUCKETS = 512
_PLUGIN_GROUP = "hpcpkg.formats"


def format_named(name: str) -> RecipeFormat | None:
    """hpcpkg's own format or a plugin's; None if there is none of that name."""
    if name == NATIVE:
        from hpcpkg.recipe.native import NativeFormat

        return NativeFormat()
    factory = load_plugin(_PLUGIN_GROUP, name)
    return None if factory is None else factory()


def _detect_format(folder: Path) -> tuple[RecipeFormat, Location]:
    for name in (NATIVE, *plugin_names(_PLUGIN_GROUP)) if folder.is_dir() else ():
        candidate = format_named(name)
        if candidate and (location := candidate.locate(folder)):
            return candidate, location
    raise NotARepository(
        f"{folder} is not a recipe repository" if folder.exists() else f"{folder} does not exist",
        hint="a repository is a folder with repo.yaml and packages/; "
        "`hpcpkg repo remove` forgets one that is gone",
    )


def _plugin_files(recipe_format: RecipeFormat) -> list[str]:
    """The source files of the package, or the single module, that defines a plugin's format."""
    top = sys.modules[type(recipe_format).__module__.partition(".")[0]]
    files = [file for folder in getattr(top, "__path__", ()) for file in module_files(folder)]
    return files or [getattr(top, "__file__", None) or ""]


class _Listing(NamedTuple):
    format: str
    location: Location
    # A hash table of the names, each between newlines. A set would be slow to load.
    buckets: tuple[str, ...]
    size: int
    sources: Stamps
    format_checksum: int


class _Summary(NamedTuple):
    providers: dict[str, list[str]]
    detectable: dict[str, tuple[str, ...]]
    corrected: list[str]  # the recipes that were found to contradict an earlier summary

    def agrees_with(self, name: str, facts: RecipeFacts) -> bool:
        virtuals = tuple(sorted(v for v, names in self.providers.items() if name in names))
        return (virtuals, self.detectable.get(name)) == (facts.virtuals, facts.detection_tags)


class Repository:
    """Reads from the index where it can, so that a warm solve imports no recipe."""

    def __init__(
        self,
        path: Path,
        index_dir: Path,
        reporter: Reporter | None = None,
        neighbours: tuple[Path, ...] = (),
    ) -> None:
        self.path = Path(path)
        self._neighbours = neighbours
        folder = index_dir / f"{self.path.name}-{zlib.crc32(bytes(self.path)):08x}"
        self._reporter = reporter or Reporter()
        self._entries: dict[str, RecipeInfo | BrokenRecipe] = {}
        self._sources: dict[str, Stamps] = {}  # of the recipes that were looked at
        self._quick_checks = self._outdated = False
        # The listing identifies the format's code, so that a warm run need not import the plugin.
        self._listing_index = Index(folder)
        self._listing: _Listing = self._listing_index.get("listing") or self._list()
        self._index = Index(folder, self._listing.format_checksum)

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
        return format_named(self._listing.format) or _detect_format(self.path)[0]

    def __contains__(self, name: str) -> bool:
        return "\n" not in name and f"\n{name}\n" in self._listing.buckets[_bucket(name)]

    def names(self) -> Collection[str]:
        """Every package's name."""
        return self._files.keys()

    @cached_property
    def names_checksum(self) -> int:
        """A number that changes when a recipe is added or removed."""
        return zlib.crc32(ascii(self._listing.buckets).encode())

    @property
    def index(self) -> Index:
        """The cache of what is read from the recipes."""
        return self._index

    def files(self) -> Mapping[str, str]:
        """The path of each package's recipe."""
        return self._files

    def info(self, name: str) -> RecipeInfo:
        """A recipe's directives."""
        entry = self._entry(name)
        if isinstance(entry, BrokenRecipe):
            raise entry
        return entry

    def state(self, name: str) -> object:
        """Plain data that changes whenever ``info(name)`` could. It decodes no indexed recipe."""
        if name not in self._sources:
            if sources := self._index.sources(f"recipes/{name}"):
                self._sources[name] = sources
            else:
                self._entry(name)
        entry = self._entries.get(name)
        fault = entry.details if isinstance(entry, BrokenRecipe) else None
        return self._index.key, self._sources[name], fault

    def sources_of(self, name: str) -> Stamps:
        """The files that ``info(name)`` was read from."""
        self._entry(name)
        return self._sources[name]

    def load(self, name: str) -> Package:
        """Import a recipe for a build."""
        try:
            with _clean_environ():
                return self.format.load(self._location, name)
        except Exception as error:
            raise _as_broken_recipe(name, self._files[name], error) from error

    def providers(self) -> Mapping[str, Collection[str]]:
        """For each virtual, the packages that may provide it."""
        return self._summary.providers

    def detectable(self) -> Mapping[str, Collection[str]]:
        """The tags of each package whose recipe can recognise an install."""
        return self._summary.detectable

    def begin_quick_checks(self) -> None:
        """Until ``end_quick_checks``, check only the recipes in use for changes."""
        self._quick_checks = self._listing.size >= _QUICK_CHECKS_FROM

    def end_quick_checks(self, thorough: bool) -> bool:
        """Return whether the summary has changed. ``thorough`` checks every file."""
        was_quick, self._quick_checks = self._quick_checks, False
        if not (self._outdated or (was_quick and thorough)):
            return False
        before, self._outdated = vars(self).pop("_summary", None), False
        return before is not None and before[:2] != self._summary[:2]

    @property
    def _location(self) -> Location:
        return self._listing.location._replace(neighbours=self._neighbours)

    @cached_property
    def _files(self) -> dict[str, str]:
        files: dict[str, str] | None = self._listing_index.get("files")
        if files is None:
            self._list()
            return self._files
        return files

    def _entry(self, name: str) -> RecipeInfo | BrokenRecipe:
        if name not in self._entries:
            cached = self._index.get(f"recipes/{name}")
            read, self._sources[name] = cached or self._read(name)
            self._entries[name] = read
            if not cached and isinstance(read, RecipeInfo):
                self._check_summary(name, read)
        return self._entries[name]

    def _list(self) -> _Listing:
        self.format, location = _detect_format(self.path)
        watched = stamps([location.root / "repo.yaml", location.packages])
        self._files = {}
        for name, path in sorted((n, str(p)) for n, p in self.format.recipe_files(location)):
            if os.path.isfile(path):
                self._files[name] = path
            else:
                watched.update(stamps([path]))
        buckets = ["\n"] * _BUCKETS
        for name in self._files:
            buckets[_bucket(name)] += f"{name}\n"
        code = {} if self.format.name == NATIVE else stamps(_plugin_files(self.format))
        name, size = self.format.name, len(self._files)
        listing = _Listing(name, location, tuple(buckets), size, watched, checksum(code))
        self._listing_index.put("files", self._files, watched)
        self._listing_index.put("listing", listing, {**watched, **code})
        return listing

    def _read(self, name: str, outline: bool = False) -> tuple[RecipeInfo | BrokenRecipe, Stamps]:
        """Import a recipe. With ``outline``, only what the summary needs has to be right."""
        file = self._files[name]
        sources = stamps([file])
        quicker = getattr(self.format, "outline", None) if outline else None
        try:
            with _clean_environ():
                info = (quicker or self.format.read)(self._location, name)
        except (Exception, SystemExit) as error:
            # Never cached: the cause may be in a file that is not among the known sources.
            return _as_broken_recipe(name, file, error), sources
        sources = {**stamps(info.inherited_files), **sources}
        if not quicker:
            self._index.put(f"recipes/{name}", (info, sources), sources)
        return info, sources

    def _check_summary(self, name: str, info: RecipeInfo) -> None:
        """Invalidate the summary if a recipe that was just read contradicts it."""
        summary = vars(self).get("_summary") or self._index.get("summary")
        if summary and not summary.agrees_with(name, RecipeFacts.of(info, {}, "")):
            # A file of its own, so that what other processes find at the same time is kept too.
            self._index.put(f"corrections/{name}", True, {})
            self._index.put("summary", None, {})
            self._outdated = True

    def _facts_of(self, name: str) -> RecipeFacts:
        info, sources = self._index.get(f"recipes/{name}") or self._read(name, outline=True)
        if isinstance(info, BrokenRecipe):
            return RecipeFacts(sources[self._files[name]], is_broken=True)
        return RecipeFacts.of(info, sources, self._files[name])

    @cached_property
    def _summary(self) -> _Summary:
        cached: _Summary | None = self._index.get("summary")
        corrected = self._index.names("corrections")
        is_current = cached and cached.corrected == corrected
        if cached and is_current and (self._quick_checks or self._index.get("unchanged")):
            return cached
        facts = self._all_facts(corrected)
        summary, sources = _Summary({}, {}, corrected), dict(self._listing.sources)
        for name, each in sorted(facts.items()):
            sources[self._files[name]] = each.own_stamp
            sources.update(each.inherited)
            for virtual in each.virtuals:
                summary.providers.setdefault(virtual, []).append(name)
            if each.detection_tags is not None:
                summary.detectable[name] = each.detection_tags
        # A pull or a checkout rewrites git's index, so even quick checks notice it.
        checkout = stamps(
            folder / ".git/index" for folder in (self.root, *[*self.root.parents][:3])
        )
        self._index.put("facts", facts, {})
        self._index.put("summary", summary, {**self._listing.sources, **checkout})
        self._index.put("unchanged", True, sources)
        return summary

    def _all_facts(self, corrected: Collection[str]) -> dict[str, RecipeFacts]:
        """The facts of every recipe. Those of ``corrected`` are not guessed from their text."""
        known: dict[str, RecipeFacts] = self._index.get("facts") or {}
        facts = {
            name: known[name]
            for name, file in self._files.items()
            if name in known
            and self._index.is_fresh({file: known[name].own_stamp, **known[name].inherited})
        }
        facts.update((name, self._facts_of(name)) for name in corrected if name in self._files)
        stale = {name: file for name, file in self._files.items() if name not in facts}
        reporter = self._reporter if len(stale) >= _PROGRESS_FROM else Reporter()
        with reporter.progress(f"indexing the recipes of {self.namespace}", len(stale)) as advance:
            for name, each in scan_recipes(stale, self._facts_of):
                facts[name] = each
                advance(1)
        return facts


def _bucket(name: str) -> int:
    return zlib.crc32(name.encode("utf-8", "surrogateescape")) % _BUCKETS


def _as_broken_recipe(name: str, file: str, error: BaseException) -> BrokenRecipe:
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
    """Hide the user's variables while a recipe is imported, since no hash covers them."""
    saved = dict(os.environ)
    _set_environ({**{n: saved[n] for n in ("USER", "HOME") if n in saved}, "PATH": os.defpath})
    try:
        yield
    finally:
        _set_environ(saved)


def _set_environ(variables: Mapping[str, str]) -> None:
    for name in set(os.environ).difference(variables):  # `clear` takes quadratic time
        del os.environ[name]
    os.environ.update(variables)
