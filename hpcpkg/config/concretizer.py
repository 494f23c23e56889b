"""Reads concretizer.yaml. A key that would change the result is obeyed or refused, not ignored."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple

from hpcpkg.config.context import Context
from hpcpkg.config.entry import Entry
from hpcpkg.config.packages import SpecReader, read_spec
from hpcpkg.model.policy import (
    CompilerMixing,
    GraphLimits,
    NodeLimit,
    Reuse,
    ReuseFilter,
    TargetRules,
)

Unify = Literal["together", "apart", "when_possible"]

# These only make Spack's own solver faster, or stop it.
_IGNORED = ("static_analysis", "timeout", "error_on_timeout", "concretization_cache")
_SOURCES = ("local", "buildcache", "external", "environment")


class SolveSettings(NamedTuple):
    """What is reused, which targets are allowed, and how an environment's roots are grouped."""

    unify: Unify = "together"
    reuse: Reuse = Reuse()
    targets: TargetRules = TargetRules()
    force: bool = False  # whether `concretize` keeps no pins
    graph_limits: GraphLimits = GraphLimits()
    os_compatible: Mapping[str, tuple[str, ...]] = {}  # the systems whose externals each can use


def read_solve_settings(
    entry: Entry, context: Context, spec_of: SpecReader = read_spec
) -> SolveSettings:
    """Read the ``concretizer`` section. ``spec_of`` reads the specs of its filters."""
    readers: dict[str, Callable[[Entry], Any]] = {
        "unify": _unify,
        "reuse": lambda reuse: _reuse(reuse, context, spec_of),
        "targets": lambda targets: _targets(targets, context),
        "force": Entry.flag,
        "os_compatible": lambda systems: {k: v.words() for k, v in systems.mapping().items()},
    }
    others = ("duplicates", "compiler_mixing", "splice", "externals")
    given = context.fields(entry, [*readers, *others], _IGNORED)
    _check_splice(given.get("splice", Entry()))
    _check_externals(given.get("externals", Entry()))
    values = {key: read(given[key]) for key, read in readers.items() if key in given}
    mixing = _compiler_mixing(given["compiler_mixing"]) if "compiler_mixing" in given else None
    limits = GraphLimits(_max_dupes(given.get("duplicates", Entry())), mixing)
    return SolveSettings(**values, graph_limits=limits)


def _unify(entry: Entry) -> Unify:
    if entry.choice(["true", "false", "when_possible", "yes", "no"]) == "when_possible":
        return "when_possible"
    return "together" if entry.flag() else "apart"


def _targets(entry: Entry, context: Context) -> TargetRules:
    # Sites' files have `compiler_mixing` here, where it does nothing in Spack either.
    given = context.fields(entry, ["granularity", "host_compatible"], ["compiler_mixing"])
    kinds = ["generic", "microarchitectures"]
    return TargetRules(
        generic="granularity" in given and given["granularity"].choice(kinds) == "generic",
        host_compatible="host_compatible" in given and given["host_compatible"].flag(),
    )


def _compiler_mixing(entry: Entry) -> CompilerMixing | None:
    if isinstance(entry.value, list):
        for item in entry.items():
            if not all(re.fullmatch(r"\w[\w-]*", word) for word in item.words()):
                raise item.expected("the name of a package, with no version or variant")
        return CompilerMixing(tuple(map(str.lower, entry.words())), entry.origin)
    return None if entry.flag() else CompilerMixing((), entry.origin)


def _max_dupes(entry: Entry) -> dict[str, NodeLimit]:
    given = entry.fields(["strategy", "max_dupes"])
    if "strategy" in given and given["strategy"].choice(["none", "minimal", "full"]) == "none":
        return {"default": NodeLimit(1, given["strategy"].origin)}
    limits = given.get("max_dupes", Entry()).mapping()
    for most in (each for each in limits.values() if each.number() < 1):
        raise most.expected("a number from 1 up")
    return {name.lower(): NodeLimit(most.number(), most.origin) for name, most in limits.items()}


def _check_splice(entry: Entry) -> None:
    for key, value in entry.fields(["automatic", "explicit"]).items():
        if value.flag() if key == "automatic" else value.items():
            hint = "remove it; `hpcpkg replace OLD NEW` relinks what is installed"
            raise value.error("hpcpkg does not splice during a solve", hint)


def _check_externals(entry: Entry) -> None:
    for value in entry.fields(["completion"]).values():
        if value.choice(["default_variants", "architecture_only"]) != "default_variants":
            hint = "remove it, and write the variants that differ into each external's spec"
            raise value.error("hpcpkg gives an external its recipe's default variants", hint)


def _reuse(entry: Entry, context: Context, spec_of: SpecReader) -> Reuse:
    if entry.value == "dependencies":
        return Reuse(roots=False)
    if not isinstance(entry.value, dict):
        return Reuse() if entry.flag() else Reuse(filters=())
    given = entry.fields(["roots", "include", "exclude", "from"])

    def filter_of(source: str, own: Mapping[str, Entry]) -> ReuseFilter:
        lists = (own.get(key) or given.get(key, Entry()) for key in ("include", "exclude"))
        include, exclude = (tuple(map(spec_of, each.items())) for each in lists)
        return ReuseFilter(source, include, exclude)

    def listed(item: Entry) -> ReuseFilter:
        source = item.required("type").choice(_SOURCES)
        own = item.fields(["type", "include", "exclude", *["path"] * (source == "environment")])
        if source != "environment":
            return filter_of(source, own)
        path = item.required("path")
        is_name = not set("/$~.") & set(path.text())
        place = path.text() if is_name else str(context.path(path))
        return filter_of(source, own)._replace(environment=place, origin=path.origin)

    # As in Spack, externals are filtered only where `from` lists them.
    filters = [filter_of(source, {}) for source in ("local", "buildcache")]
    if "from" in given:
        filters = list(map(listed, given["from"].items()))
    return Reuse("roots" not in given or given["roots"].flag(), tuple(filters))
