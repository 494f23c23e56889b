"""Reads the module sets, and the names and layout of their files."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from hpcpkg.base import limits
from hpcpkg.base.errors import UsageError
from hpcpkg.base.suggest import NEAR_MISS, did_you_mean, nearest
from hpcpkg.config.context import Context
from hpcpkg.config.entry import Entry
from hpcpkg.config.layers import merge
from hpcpkg.config.modules.rules import (
    RULE_KEYS,
    Inspections,
    Rule,
    read_condition,
    read_inspections,
    read_name,
    read_rule,
)
from hpcpkg.model.node import HASH_LENGTH, SHORT_HASH_LENGTH
from hpcpkg.model.spec import LANGUAGES, Spec
from hpcpkg.model.template import Template

KINDS = ("tcl", "lmod")
DEFAULT_SET = "default"
COMPILER = "compiler"  # the first layer of every hierarchy

_SET_KEYS = ("roots", "enable", "arch_folder", "use_view", "prefix_inspections", *KINDS)
_SCHEME_KEYS = (
    *("projections", "hash_length", "defaults", "verbose"),
    *("hide_implicits", "exclude_implicits", "exclude", "include"),
)
_HIERARCHY_KEYS = ("hierarchy", "core_compilers", "core_specs", "filter_hierarchy_specs")
_OLD_SPELLINGS = {
    "blacklist": "exclude",
    "whitelist": "include",
    "blacklist_implicits": "exclude_implicits",
    "naming_scheme": "projections",
}


class Hierarchy(NamedTuple):
    """How Lmod's modules are spread over levels."""

    virtuals: tuple[str, ...] = ("mpi",)  # each of their providers has a level
    core_compilers: tuple[Spec, ...] | None = None  # None: the operating system's own
    core_specs: tuple[Spec, ...] = ()
    skipped_layers: tuple[tuple[Spec, tuple[str, ...]], ...] = ()  # filter_hierarchy_specs


class Scheme(NamedTuple):
    """Which packages get a module of one kind, under what names, and with what in it."""

    projections: tuple[tuple[Spec, Template], ...] = ()  # the first that matches counts
    hash_length: int = SHORT_HASH_LENGTH
    defaults: tuple[Spec, ...] = ()  # the best first
    hide_implicits: bool = False
    exclude_implicits: bool = False
    exclude: tuple[Spec, ...] = ()
    include: tuple[Spec, ...] = ()  # overrides exclude and exclude_implicits
    hierarchy: Hierarchy | None = None
    rules: tuple[Rule, ...] = ()  # as written
    verbose: bool = False  # whether a module says what it loads


class ModuleSet(NamedTuple):
    """One named set of module files. The mappings are by kind: "tcl", "lmod"."""

    name: str
    roots: Mapping[str, Path]
    enable: tuple[str, ...]
    schemes: Mapping[str, Scheme]
    inspections: Inspections = Inspections()
    arch_folder: bool = False
    use_view: Entry | None = None  # its value is the view's name


class ModuleSettings(NamedTuple):
    """modules.yaml."""

    sets: Mapping[str, ModuleSet]  # by name, the default first

    @property
    def default(self) -> ModuleSet:
        """The set that commands use unless they are given another."""
        return self.sets[DEFAULT_SET]

    def named(self, name: str) -> ModuleSet:
        """The set ``name``, which a user asked for."""
        if name not in self.sets:
            hint = did_you_mean(name, self.sets) or f"the sets are {', '.join(self.sets)}"
            raise UsageError(f"there is no module set named {name!r}", hint=hint)
        return self.sets[name]


def read_modules(section: Entry, context: Context) -> ModuleSettings:
    """Read the ``modules`` section.

    A set's keys may also stand directly in the section. They then count for the set ``default``,
    below its own, and ``prefix_inspections`` for every set.
    """
    keys = section.value if section.mapping() else {}
    named = {name: entry for name, entry in keys.items() if _is_set(name, entry)}
    for name in (name for name in named if DEFAULT_SET not in name or name == "defaults"):
        if nearest(name, [DEFAULT_SET], cutoff=NEAR_MISS):
            raise named[name].error(f"unknown key {name!r}", did_you_mean(name, [DEFAULT_SET]))
    outer = _set_keys(section._replace(value={k: v for k, v in keys.items() if k not in named}))
    shared = {key: entry for key, entry in outer.items() if key == "prefix_inspections"}
    return ModuleSettings(
        {
            name: _set(name, outer if name == DEFAULT_SET else shared, _set_keys(entry), context)
            for name, entry in {DEFAULT_SET: Entry(), **named}.items()
        }
    )


def _is_set(name: str, entry: Entry) -> bool:
    """Whether a key of the section names a set. Any other that is not known is misspelt."""
    if name in _SET_KEYS or not re.fullmatch(r"(?a)\w[\w-]*", name):
        return False
    keys = entry.value.keys() if isinstance(entry.value, dict) else set()
    is_misspelt = did_you_mean(name, _SET_KEYS) and keys <= set(KINDS)
    return name == DEFAULT_SET or bool(keys & set(_SET_KEYS) and not is_misspelt)


def _set_keys(entry: Entry) -> dict[str, Entry]:
    """The keys of a set. One with ``::`` counts even without a value."""
    given = entry.fields(_SET_KEYS)
    return {k: each for k, each in (entry.value or {}).items() if k in given or each.overrides}


def _set(
    name: str, outer: Mapping[str, Entry], inner: Mapping[str, Entry], context: Context
) -> ModuleSet:
    def merged(key: str) -> Entry:
        return merge(outer.get(key, Entry()), inner.get(key, Entry()))

    folder = context.root / "modules" / ("" if name == DEFAULT_SET else name)
    roots = {kind: folder / kind for kind in KINDS}
    roots.update({k: context.path(entry) for k, entry in merged("roots").fields(KINDS).items()})
    given = {**outer, **inner}
    usual = KINDS if name == DEFAULT_SET else ()
    inspections = merged("prefix_inspections")
    replaces = any(keys.get("prefix_inspections", Entry()).overrides for keys in (outer, inner))
    return ModuleSet(
        name=name,
        roots=roots,
        enable=given["enable"].choices(KINDS) if "enable" in given else usual,
        schemes={kind: _scheme(kind, merged(kind)) for kind in KINDS},
        inspections=read_inspections(inspections._replace(overrides=replaces)),
        arch_folder=_is_on(merged("arch_folder")),
        use_view=_view(merged("use_view")),
    )


def _view(entry: Entry) -> Entry | None:
    if entry.value is None or entry.is_flag:
        return entry._replace(value="default") if _is_on(entry) else None
    return entry._replace(value=entry.text())


def _scheme(kind: str, entry: Entry) -> Scheme:
    known = (*_SCHEME_KEYS, *(_HIERARCHY_KEYS if kind == "lmod" else ()))
    keys = _in_present_spelling(entry.value if entry.mapping() else {})
    rules = {key: value for key, value in keys.items() if _is_rule(key, value, known)}
    given = entry._replace(value={k: v for k, v in keys.items() if k not in rules}).fields(known)
    templates = given.get("projections", Entry()).mapping()
    return Scheme(
        projections=tuple(
            (read_condition(key, templates[key]), read_name(templates[key]))
            for key in sorted(templates, key=lambda key: key == "all")
        ),
        hash_length=_hash_length(given.get("hash_length")),
        defaults=_specs(given.get("defaults")),
        hide_implicits=_is_on(given.get("hide_implicits", Entry())),
        exclude_implicits=_is_on(given.get("exclude_implicits", Entry())),
        exclude=_specs(given.get("exclude")),
        include=_specs(given.get("include")),
        hierarchy=_hierarchy(given),
        rules=tuple(read_rule(key, rule) for key, rule in rules.items()),
        verbose=_is_on(given.get("verbose", Entry())),
    )


def _in_present_spelling(keys: Mapping[str, Entry]) -> dict[str, Entry]:
    present = {key: entry for key, entry in keys.items() if key not in _OLD_SPELLINGS}
    for old, new in _OLD_SPELLINGS.items():
        if (entry := keys.get(old)) and entry.value is not None:
            entry = entry._replace(value={"all": entry}) if old == "naming_scheme" else entry
            present[new] = merge(entry, present.get(new, Entry()))
    return present


def _is_rule(key: str, entry: Entry, known: tuple[str, ...]) -> bool:
    """Whether ``key`` is a spec with rules for the packages that match it, and not a mistake."""
    if key in known or not (entry.value is None or isinstance(entry.value, dict)):
        return False
    if key == "all" or entry.mapping().keys() & set(RULE_KEYS):
        return True
    return not did_you_mean(key, known)


def _hierarchy(given: Mapping[str, Entry]) -> Hierarchy | None:
    if not given.keys() & set(_HIERARCHY_KEYS):
        return None
    virtuals = {"mpi"}
    if entry := given.get("hierarchy"):
        virtuals = set(_layers(entry)) - {COMPILER}
        # Spack has `mpi` in its defaults, so a site that adds a layer need not repeat it.
        virtuals |= {"mpi"} if virtuals and not entry.overrides else set()
        if len(virtuals) > limits.HIERARCHY_LAYERS:
            raise entry.error(f"a hierarchy has at most {limits.HIERARCHY_LAYERS} virtuals")
    skipped = given.get("filter_hierarchy_specs", Entry()).mapping()
    return Hierarchy(
        tuple(sorted(virtuals, key=lambda name: (name != "mpi", name))),
        _specs(given["core_compilers"]) if "core_compilers" in given else None,
        _specs(given.get("core_specs")),
        tuple((read_condition(key, layers), _layers(layers)) for key, layers in skipped.items()),
    )


def _layers(entry: Entry) -> tuple[str, ...]:
    for item in entry.items():
        if not all(re.fullmatch(r"(?a)\w[\w-]*", word) for word in item.words()):
            raise item.expected("the name of a virtual, such as mpi or lapack")
    return tuple(COMPILER if name in LANGUAGES else name for name in map(str.lower, entry.words()))


def _hash_length(entry: Entry | None) -> int:
    if entry and entry.number() > HASH_LENGTH:
        raise entry.expected(f"a length of at most {HASH_LENGTH}")
    return entry.number() if entry else SHORT_HASH_LENGTH


def _specs(entry: Entry | None) -> tuple[Spec, ...]:
    return tuple(read_condition(item.text(), item) for item in entry.items()) if entry else ()


def _is_on(entry: Entry) -> bool:
    return entry.value is not None and entry.flag()
