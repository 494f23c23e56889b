"""Expands a manifest's lists of specs: references, matrices, conditions and groups."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from itertools import product
from typing import NamedTuple

from hpcpkg.base import limits
from hpcpkg.base.suggest import did_you_mean
from hpcpkg.config.entry import Entry
from hpcpkg.config.layers import SECTIONS, as_top_level
from hpcpkg.config.packages import read_spec
from hpcpkg.environment_files.manifest import Holds, Manifest
from hpcpkg.model.merging import implies, merge_specs
from hpcpkg.model.spec import Spec


class Group(NamedTuple):
    """Roots that are solved under one configuration. Those of no group have the name ""."""

    name: str
    specs: tuple[Spec, ...]
    needs: tuple[str, ...]  # the groups whose nodes this one takes where it can
    override: Entry  # sections of the configuration


Expand = Callable[[Spec, Entry], Spec]  # gives a root its meaning, under a group's `override`


def read_groups(manifest: Manifest, holds: Holds, expand_root: Expand) -> list[Group]:
    """The groups whose conditions hold, each after those that it needs."""
    lists = _ListExpander(holds, expand_root)
    for definition in manifest.items("definitions"):
        lists.define(definition)
    items = manifest.items("specs")
    loose = lists.roots((item for item in items if not _has_key(item, "group")), Entry())
    groups = {"": Group("", loose, (), Entry())}
    written = [item for item in items if _has_key(item, "group") and lists.applies(item)]
    for item in written:
        group = _group(item, lists)
        if groups.setdefault(group.name, group) is not group:
            raise item.error(f"there is a group named {group.name!r} already")
    return _in_order(groups, written)


def _group(item: Entry, lists: _ListExpander) -> Group:
    known = ["group", "specs", "matrix", "exclude", "when", "needs", "override"]
    given = item.fields([*known, "explicit"])
    if "explicit" in given:
        given["explicit"].flag()  # `Environment.explicit_roots` reads it
    override = given.get("override", Entry())
    if solving := override.fields(SECTIONS).get("concretizer"):
        # Merged with the manifest's, a group's `reuse` could never allow what that excludes.
        keys = {key: each._replace(overrides=True) for key, each in solving.mapping().items()}
        sections = {**override.value, "concretizer": solving._replace(value=keys)}
        override = override._replace(value=sections)
    content = {key: given[key] for key in ("specs", "matrix", "exclude") if key in given}
    return Group(
        item.required("group").text(),
        lists.roots([item._replace(value=content)], override),
        tuple(each.text() for each in given.get("needs", Entry()).items()),
        as_top_level(override),
    )


def _in_order(groups: dict[str, Group], written: Sequence[Entry]) -> list[Group]:
    ordered = {"": groups[""]}
    waiting = dict(zip(list(groups)[1:], written))
    while waiting:
        ready = next((n for n in waiting if all(each in ordered for each in groups[n].needs)), None)
        if ready is None:
            name, item = next(iter(waiting.items()))
            needed = next(each for each in groups[name].needs if each not in ordered)
            problem = "can never be solved before it" if needed in groups else "is not a group here"
            hint = "" if needed in groups else did_you_mean(needed, groups)
            raise item.error(f"{name} needs {needed!r}, which {problem}", hint)
        ordered[ready] = groups[ready]
        del waiting[ready]
    return list(ordered.values())


def _has_key(item: Entry, key: str) -> bool:
    return isinstance(item.value, dict) and key in item.value


class _ListExpander:
    """Expands items into specs, and keeps the named lists that they may refer to."""

    def __init__(self, holds: Holds, expand_root: Expand) -> None:
        self.holds, self.expand_root = holds, expand_root
        self.named: dict[str, list[Spec]] = {}
        self.steps = 0

    def count_steps(self, item: Entry, steps: int) -> None:
        """Count work before it is done, so that what is far too much is refused at once."""
        self.steps += steps
        if self.steps > limits.EXPANSION_STEPS:
            raise item.error(
                f"the lists of specs take over {limits.EXPANSION_STEPS:,} steps to expand",
                "use smaller matrices or fewer exclusions, or split the environment",
            )

    def applies(self, item: Entry) -> bool:
        return "when" not in item.mapping() or self.holds(item.mapping()["when"])

    def define(self, definition: Entry) -> None:
        applies = self.applies(definition)
        for name, listed in definition.value.items():
            if name != "when":
                specs = self.expand(listed.items()) if applies else []
                self.named.setdefault(name, []).extend(specs)

    def roots(self, items: Iterable[Entry], override: Entry) -> tuple[Spec, ...]:
        found: dict[Spec, None] = {}
        for item in items:
            for spec in self.expand([item]):
                if not (spec.name or spec.hash):
                    raise item.error(f"'{spec}' names no package")
                with item.locating_errors():
                    found[self.expand_root(spec, override)] = None
            _check_count(item, len(found))
        return tuple(found)

    def expand(self, items: Iterable[Entry]) -> list[Spec]:
        specs: list[Spec] = []
        for item in items:
            specs += self._item(item)
            _check_count(item, len(specs))
        return specs

    def _item(self, item: Entry) -> list[Spec]:
        if isinstance(item.value, list):
            return self.expand(item.items())
        if isinstance(item.value, dict):
            return self._mapping(item)
        return self._reference(item) if item.text().startswith("$") else [read_spec(item)]

    def _mapping(self, item: Entry) -> list[Spec]:
        if len(item.value) == 1 and "@" in (key := next(iter(item.value))):
            raise item.error(f"YAML takes '{key}:' for a key", "put the spec in quotes")
        given = item.fields(["specs", "matrix", "exclude", "when"])
        if not self.applies(item):
            return []
        specs = self.expand(given.get("specs", Entry()).items())
        if "matrix" in given:
            specs += self._matrix(given["matrix"])
        excluded = self.expand(given.get("exclude", Entry()).items())
        self.count_steps(item, len(specs) * len(excluded))
        return [spec for spec in specs if not any(implies(spec, each) for each in excluded)]

    def _matrix(self, matrix: Entry) -> list[Spec]:
        rows = [self.expand(row.items()) for row in matrix.items()]
        count = math.prod(map(len, rows))
        _check_count(matrix, count)
        self.count_steps(matrix, count * len(rows))
        with matrix.locating_errors():
            return [reduce(merge_specs, cells) for cells in product(*rows) if cells]

    def _reference(self, item: Entry) -> list[Spec]:
        text = item.text()[1:]
        sigil = text[:1] if text[:1] in ("%", "^") else ""
        name = text.removeprefix(sigil)
        if name not in self.named:
            hint = did_you_mean(name, self.named) or "a list is defined above its first use"
            raise item.error(f"no list is named {name!r}", hint)
        self.count_steps(item, len(self.named[name]))
        if not sigil:
            return self.named[name]
        return [read_spec(item._replace(value=f"{sigil}{spec}")) for spec in self.named[name]]


def _check_count(item: Entry, count: int) -> None:
    if count > limits.LISTED_SPECS:
        raise item.error(f"this comes to over {limits.LISTED_SPECS:,} specs")
