"""Reads toolchains.yaml, and puts a toolchain's constraints in the place of ``%NAME``."""

from __future__ import annotations

import re
from collections.abc import Mapping

from hpcpkg.base import limits
from hpcpkg.config.entry import Entry
from hpcpkg.config.packages import read_spec
from hpcpkg.model.merging import merge_specs
from hpcpkg.model.parser import COMPILER_ALIASES
from hpcpkg.model.spec import LANGUAGES, Edge, Spec

Toolchains = Mapping[str, Spec]  # by the name that the parser makes of ``%NAME``


def read_toolchains(section: Entry) -> Toolchains:
    """Each toolchain as one spec without a name, whose edges carry the conditions."""
    toolchains: dict[str, Spec] = {}
    for written, entry in section.mapping().items():
        if not re.fullmatch(r"\w[\w-]*(\.\w[\w-]*)*", written, re.ASCII):
            raise entry.error(f"{written!r} cannot name a toolchain", "use letters, digits, . _ -")
        name = COMPILER_ALIASES.get(written.lower(), written.lower())
        if name in toolchains:
            raise entry.error(f"%{written} is also the name of another toolchain")
        if len(entry.items()) > limits.TOOLCHAIN_ITEMS:
            raise entry.error(f"a toolchain may have at most {limits.TOOLCHAIN_ITEMS} items")
        toolchains[name] = Spec()
        # Two layers may both define a toolchain, and its flags must not be doubled.
        for part, item in {_constraint(item): item for item in entry.items()}.items():
            with item.locating_errors():
                toolchains[name] = merge_specs(toolchains[name], part, _CLASH_HINT)
    return toolchains


_CLASH_HINT = "a toolchain in a later layer adds to one of that name, unless it is written NAME::"


def _constraint(item: Entry) -> Spec:
    given = item.fields(["spec", "when"]) if isinstance(item.value, dict) else {"spec": item}
    written = given.get("spec") or item.required("spec")
    spec = read_spec(written)
    if spec.name or spec.hash:
        raise written.expected("a spec without a name", f"for a compiler, write %c={spec}")
    if not all(edge.direct for edge in spec.edges):
        raise written.error("a toolchain has only direct dependencies", "write % in place of ^")
    if "when" not in given:
        return spec
    when = read_spec(given["when"])
    # Flags do nothing to a package that does not use their language.
    is_language = when in [Spec(edges=(Edge(Spec(name), direct=True),)) for name in LANGUAGES]
    if spec != Spec(edges=spec.edges, flags=spec.flags if is_language else ()):
        raise given["when"].error(
            "a condition applies only to dependencies, or to flags if it names a language",
            "put the rest under `require` in packages.yaml, with the same `when`",
        )
    with given["when"].locating_errors():
        edges = (e._replace(when=merge_specs(when, e.when or Spec())) for e in spec.edges)
        return spec._replace(edges=tuple(edges))


def expand_toolchains(spec: Spec, toolchains: Toolchains) -> Spec:
    """``spec`` with each ``%NAME`` of a toolchain replaced. Options after it are the package's."""
    if not (toolchains and spec.edges):
        return spec
    edges, added = [], []
    for edge in spec.edges:
        other = edge.spec
        name = f"{other.namespace}.{other.name}".lstrip(".")
        is_plain = edge == Edge(other, direct=True) and other.versions.is_any and not other.hash
        if is_plain and name in toolchains:
            added += [toolchains[name], Spec(variants=other.variants, flags=other.flags)]
        else:
            edges.append(edge._replace(spec=expand_toolchains(other, toolchains)))
    expanded = spec._replace(edges=tuple(edges))
    for part in added:
        expanded = merge_specs(expanded, part, "`hpcpkg config blame toolchains` shows each one")
    return expanded


def abbreviate_toolchains(text: str, toolchains: Toolchains) -> str:
    """``text`` with ``%NAME`` in the place of each toolchain that it spells out."""
    spelled = {str(spec): name for name, spec in toolchains.items() if spec.edges}
    for long in sorted(spelled, key=len, reverse=True):
        # What follows must not be a version or an option of the last dependency.
        whole = rf"(?<!\S){re.escape(long)}(?![\w@+~/.-]| [\w-]+:?=)"
        text = re.sub(whole, f"%{spelled[long]}", text)
    return text
