"""Reads concretizer.yaml. A key that would change the result is obeyed or refused, not ignored."""

from __future__ import annotations

from typing import Literal, NamedTuple

from hpcpkg.config.context import Context
from hpcpkg.config.entry import Entry
from hpcpkg.config.packages import read_spec
from hpcpkg.model.policy import Reuse, ReuseFilter, TargetRules
from hpcpkg.model.spec import Spec

Unify = Literal["together", "apart", "when_possible"]

# These tune Spack's own solver. hpcpkg reuses across systems by their glibc, and needs no list.
_IGNORED = (
    *("static_analysis", "timeout", "error_on_timeout", "concretization_cache", "force"),
    "os_compatible",
)
# Keys of Spack's for which hpcpkg supports only one value.
_SUPPORTED_VALUES: dict[str, dict[str, object]] = {
    "duplicates": {"strategy": "minimal"},
    "splice": {"automatic": "false", "explicit": []},
}
_SOURCES = ("local", "buildcache", "external")


class SolveSettings(NamedTuple):
    """What is reused, which targets are allowed, and how an environment's roots are grouped."""

    unify: Unify = "together"
    reuse: Reuse = Reuse()
    targets: TargetRules = TargetRules()


def read_solve_settings(entry: Entry, context: Context) -> SolveSettings:
    """Read the ``concretizer`` section."""
    readers = {"unify": _unify, "reuse": _reuse, "targets": _targets}
    given = context.fields(entry, [*readers, *_SUPPORTED_VALUES, "compiler_mixing"], _IGNORED)
    if "compiler_mixing" in given and str(given["compiler_mixing"].value).lower() != "true":
        raise given["compiler_mixing"].error(
            "hpcpkg cannot forbid mixing compilers", "name one with packages:all:require"
        )
    for key in _SUPPORTED_VALUES.keys() & given.keys():
        # Spack's own file lists the tools that may appear twice. Here, recipes' tags say so.
        for name, value in context.open_fields(given[key], ["max_dupes"]).items():
            if str(value.plain()).lower() != str(_SUPPORTED_VALUES[key].get(name)):
                raise value.error(f"hpcpkg cannot solve with this {key}:{name}", "remove it")
    values = {key: read(given[key]) for key, read in readers.items() if key in given}
    return SolveSettings(**values)  # type: ignore[arg-type]


def _unify(entry: Entry) -> Unify:
    if entry.choice(["true", "false", "when_possible", "yes", "no"]) == "when_possible":
        return "when_possible"
    return "together" if entry.flag() else "apart"


def _targets(entry: Entry) -> TargetRules:
    given = entry.fields(["granularity", "host_compatible"])
    kinds = ["generic", "microarchitectures"]
    return TargetRules(
        generic="granularity" in given and given["granularity"].choice(kinds) == "generic",
        host_compatible="host_compatible" in given and given["host_compatible"].flag(),
    )


def _reuse(entry: Entry) -> Reuse:
    if entry.value == "dependencies":
        return Reuse(roots=False)
    if not isinstance(entry.value, dict):
        return Reuse() if entry.flag() else Reuse(filters=())
    given = entry.fields(["roots", "include", "exclude", "from"])
    include, exclude = _specs(given, "include"), _specs(given, "exclude")
    # As in Spack, externals are filtered only where `from` lists them.
    filters = [ReuseFilter(source, include, exclude) for source in ("local", "buildcache")]
    if "from" in given:
        filters = [
            ReuseFilter(
                item.required("type").choice(_SOURCES),
                _specs(own, "include") if "include" in own else include,
                _specs(own, "exclude") if "exclude" in own else exclude,
            )
            for item in given["from"].items()
            for own in [item.fields(["type", "include", "exclude"])]
        ]
    return Reuse("roots" not in given or given["roots"].flag(), tuple(filters))


def _specs(given: dict[str, Entry], key: str) -> tuple[Spec, ...]:
    return tuple(map(read_spec, given.get(key, Entry()).items()))
