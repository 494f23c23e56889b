"""Runs recipes' ``detect`` methods on candidate files, and merges the results into installs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.programs import TIME_LIMIT, run_briefly
from hpcpkg.base.report import Reporter
from hpcpkg.host.search import Search, prefix_of
from hpcpkg.model.node import External
from hpcpkg.model.parser import parse_spec
from hpcpkg.model.spec import Spec, VariantRequest
from hpcpkg.model.version import Version, VersionSet
from hpcpkg.recipe.package import Package


class DetectedInstall(NamedTuple):
    """Software that a recipe recognised."""

    spec: Spec
    external: External
    files: tuple[Path, ...]  # from which it was detected


class Detector:
    """Runs recipes' ``detect`` methods against this node."""

    def __init__(
        self, environ: Mapping[str, str], reporter: Reporter, time_limit: float = TIME_LIMIT
    ) -> None:
        self.environ = {**environ, "LC_ALL": "C"}
        self.reporter = reporter
        self.time_limit = time_limit
        self.hung: set[Path] = set()
        self.failures: dict[Path, str] = {}  # the first line of each failed command's stderr

    def installs(
        self, name: str, recipe: Package, searches: Sequence[Search]
    ) -> list[DetectedInstall]:
        """Each install of a package, in the order of the searches."""
        found = (search.matching(recipe.executables, recipe.libraries) for search in searches)
        files = dict.fromkeys(path for paths in found for path in paths)
        with ThreadPoolExecutor(8) as pool:
            answers = list(pool.map(lambda path: self.detect_from(name, recipe, path), files))
        merged: dict[tuple[str, VersionSet], DetectedInstall] = {}
        for install in filter(None, answers):
            key = (install.external.prefix, install.spec.versions)
            merged[key] = _merge_installs(merged[key], install) if key in merged else install
        return list(merged.values())

    def output(self, command: Path, args: Sequence[str]) -> str:
        """What a command prints; empty if it fails or hangs."""
        if command in self.hung:
            return ""
        outcome = run_briefly([str(command), *args], self.environ, self.time_limit)
        if outcome.status is None:
            self.hung.add(command)
            self.reporter.warn(f"{command} gave no answer in {self.time_limit:g} s, and is skipped")
        elif outcome.status:
            message = outcome.stderr.strip().partition("\n")[0][:200]
            self.failures[command] = message or f"exit status {outcome.status}"
        return outcome.stdout + outcome.stderr if outcome.status == 0 else ""

    def detect_from(self, name: str, recipe: Package, path: Path) -> DetectedInstall | None:
        """The install that the recipe detects from one file, if any."""
        probe = _Probe(path, prefix_of(path.parent), self)
        try:
            found = recipe.detect(probe)
            if found is None:
                return None
            versions = VersionSet.parse(Version(found.version).text)
            spec = Spec(name, versions, parse_spec(found.variants).variants)
            attributes = _as_text(found.attributes)
        except Exception as error:
            cause = error.cause if isinstance(error, HpcpkgError) else repr(error)
            self.reporter.warn(f"the recipe of {name} failed to examine {path}: {cause}")
            return None
        return DetectedInstall(
            spec, External(str(found.prefix or probe.prefix), (), attributes), (path,)
        )


class _Probe(NamedTuple):
    path: Path
    prefix: Path
    detector: Detector

    def output(self, *args: str, command: Path | None = None) -> str:
        return self.detector.output(command or self.path, args)


def _as_text(value: Any) -> Any:
    """``value`` as it is read back from packages.yaml, so that recording it changes no hash."""
    if isinstance(value, Mapping):
        return {str(key): _as_text(item) for key, item in value.items() if item is not None}
    if isinstance(value, (list, tuple)):
        return list(map(_as_text, value))
    return str(value).lower() if isinstance(value, bool) else str(value)


def _merge_installs(first: DetectedInstall, second: DetectedInstall) -> DetectedInstall:
    """Merge what was detected from two commands of one install, such as gcc and gfortran."""
    variants = {request.name: request for request in first.spec.variants}
    for request in second.spec.variants:
        variants[request.name] = _merge_variant(variants.get(request.name, request), request)
    attributes = _merge_attributes(first.external.attributes, second.external.attributes)
    return DetectedInstall(
        first.spec._replace(variants=tuple(sorted(variants.values()))),
        first.external._replace(attributes=attributes),
        first.files + second.files,
    )


def _merge_variant(first: VariantRequest, second: VariantRequest) -> VariantRequest:
    """A feature that either command has is enabled. Only ``:=`` marks a set that may grow."""
    if first.is_boolean and second.is_boolean:
        return max(first, second, key=lambda request: request.accepts(True))
    if first.exact or len(first.values) > 1 or len(second.values) > 1:
        return first._replace(values=tuple(sorted({*first.values, *second.values})))
    return first


def _merge_attributes(first: Any, second: Any) -> Any:
    if not isinstance(first, dict) or not isinstance(second, dict):
        return first
    both = {**first, **second}
    return {
        key: _merge_attributes(first[key], both[key]) if key in first else both[key] for key in both
    }
