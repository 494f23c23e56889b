"""Reads modules.yaml."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from hpcpkg.base.suggest import did_you_mean
from hpcpkg.config.context import Context
from hpcpkg.config.entry import Entry
from hpcpkg.config.layers import merge
from hpcpkg.model.node import HASH_LENGTH, SHORT_HASH_LENGTH
from hpcpkg.model.parser import parse_spec
from hpcpkg.model.spec import Spec

KINDS = ("tcl", "lmod")
# A field of a name's template.
FIELD = re.compile(
    r"\{(?:(?P<compiler>compiler)\.|\^(?P<dependency>[\w-]+)\.)?"
    r"(?:(?P<plain>name|target|os)|version(?:\.up_to_(?P<parts>[1-9]))?"
    r"|(?P<hash>hash)(?::(?P<length>\d\d?))?|variants\.(?P<variant>[\w-]+)\.value)\}",
    re.ASCII,
)

_SET_KEYS = ("roots", "enable", *KINDS)
_NAMING_KEYS = (
    *("projections", "hash_length", "defaults"),
    *("hide_implicits", "exclude_implicits", "exclude", "include"),
)
_HIERARCHY_KEYS = ("hierarchy", "core_compilers", "core_specs")
# Keys of Spack's that have no effect here, at each depth.
_IGNORED_IN_SET = ("prefix_inspections", "arch_folder", "use_view")
_IGNORED_IN_KIND = ("verbose", "filter_hierarchy_specs")
_IGNORED_IN_RULE = (
    *("autoload", "prerequisites", "load", "conflict", "environment", "filter", "template"),
)


class Hierarchy(NamedTuple):
    """How Lmod's modules are spread over levels."""

    mpi: bool = True  # whether each MPI has a level
    core_compilers: tuple[Spec, ...] | None = None  # None: the operating system's own
    core_specs: tuple[Spec, ...] = ()


class NamingScheme(NamedTuple):
    """Which packages get a module of one kind, and under what names."""

    projections: tuple[tuple[Spec, str], ...] = ()  # the first that matches gives the template
    suffixes: tuple[tuple[Spec, Spec, str], ...] = ()  # each is added if both specs match
    hash_length: int = SHORT_HASH_LENGTH
    defaults: tuple[Spec, ...] = ()  # the best first
    hide_implicits: bool = False
    exclude_implicits: bool = False
    exclude: tuple[Spec, ...] = ()
    include: tuple[Spec, ...] = ()  # overrides exclude and exclude_implicits
    hierarchy: Hierarchy | None = None


class ModuleSettings(NamedTuple):
    """modules.yaml. The mappings are by kind: "tcl", "lmod"."""

    roots: Mapping[str, Path]
    enable: tuple[str, ...]
    schemes: Mapping[str, NamingScheme]


def read_modules(section: Entry, context: Context) -> ModuleSettings:
    """Read the ``modules`` section. Keys under Spack's ``default`` override those outside it."""
    outer = context.fields(section, [*_SET_KEYS, "default"], _IGNORED_IN_SET)
    inner = context.fields(outer.get("default", Entry()), _SET_KEYS, _IGNORED_IN_SET)
    roots = {kind: context.root / "modules" / kind for kind in KINDS}
    for keys in (outer, inner):
        for kind, entry in keys.get("roots", Entry()).fields(KINDS).items():
            roots[kind] = context.path(entry)
    given = {**outer, **inner}
    enabled = given["enable"].choices(KINDS) if "enable" in given else KINDS
    schemes = {
        kind: _scheme(kind, merge(outer.get(kind, Entry()), inner.get(kind, Entry())), context)
        for kind in KINDS
    }
    return ModuleSettings(roots, enabled, schemes)


def _scheme(kind: str, entry: Entry, context: Context) -> NamingScheme:
    known = (*_NAMING_KEYS, *(_HIERARCHY_KEYS if kind == "lmod" else ()))
    # Any other key with a mapping is a spec, with rules for the packages that match it.
    rules = {
        key: value
        for key, value in entry.mapping().items()
        if isinstance(value.value, dict) and key not in (*known, *_IGNORED_IN_KIND)
    }
    rest = {key: value for key, value in entry.mapping().items() if key not in rules}
    given = context.fields(entry._replace(value=rest), known, _IGNORED_IN_KIND)
    templates = given.get("projections", Entry()).mapping()
    return NamingScheme(
        projections=tuple(
            (_spec(key, templates[key]), _template(templates[key]))
            for key in sorted(templates, key=lambda key: key == "all")
        ),
        suffixes=tuple(
            (_spec(key, rule), _spec(condition, suffix), _template(suffix))
            for key, rule in rules.items()
            for condition, suffix in _suffixes(key, rule, known, context).items()
        ),
        hash_length=_hash_length(given.get("hash_length")),
        defaults=_specs(given.get("defaults")),
        hide_implicits="hide_implicits" in given and given["hide_implicits"].flag(),
        exclude_implicits="exclude_implicits" in given and given["exclude_implicits"].flag(),
        exclude=_specs(given.get("exclude")),
        include=_specs(given.get("include")),
        hierarchy=_hierarchy(given),
    )


def _suffixes(key: str, rule: Entry, known: tuple[str, ...], context: Context) -> dict[str, Entry]:
    if key != "all" and not rule.mapping().keys() & {"suffixes", *_IGNORED_IN_RULE}:
        raise rule.error(f"unknown key {key!r}", did_you_mean(key, known))
    return context.fields(rule, ["suffixes"], _IGNORED_IN_RULE).get("suffixes", Entry()).mapping()


def _hierarchy(given: Mapping[str, Entry]) -> Hierarchy | None:
    if not given.keys() & set(_HIERARCHY_KEYS):
        return None
    levels = given["hierarchy"].choices(["compiler", "mpi"]) if "hierarchy" in given else ["mpi"]
    compilers = _specs(given["core_compilers"]) if "core_compilers" in given else None
    return Hierarchy("mpi" in levels, compilers, _specs(given.get("core_specs")))


def _hash_length(entry: Entry | None) -> int:
    if entry and entry.number() > HASH_LENGTH:
        raise entry.expected(f"a length of at most {HASH_LENGTH}")
    return entry.number() if entry else SHORT_HASH_LENGTH


def _specs(entry: Entry | None) -> tuple[Spec, ...]:
    return tuple(_spec(item.text(), item) for item in entry.items()) if entry else ()


def _spec(text: str, entry: Entry) -> Spec:
    with entry.locating_errors():
        return Spec() if text == "all" else parse_spec(text)


def _template(entry: Entry) -> str:
    if isinstance(entry.value, dict):
        raise entry.expected("a template", "put quotes around a value that begins with {")
    shape = FIELD.sub("x", entry.text())
    if unknown := re.search(r"\{[^}]*\}?", shape):
        raise entry.error(
            f"{unknown[0]} is not a field of a module's name",
            "use name, version, version.up_to_N, hash, hash:N, target, os or variants.NAME.value, "
            "alone or after `compiler.` or `^DEPENDENCY.`",
        )
    if not all(re.fullmatch(r"\w[\w.+-]*", part, re.ASCII) for part in shape.split("/")):
        raise entry.error(
            f"{entry.text()!r} cannot name a module",
            "each part between slashes begins with a letter or digit, and may also contain . _ + -",
        )
    return entry.text()
