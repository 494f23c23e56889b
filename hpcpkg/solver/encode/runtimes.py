"""The facts of compilers' runtime libraries, such as libstdc++ and libgfortran."""

from __future__ import annotations

import re
from collections.abc import Container, Iterable, Iterator
from typing import NamedTuple

from hpcpkg.model.spec import Spec
from hpcpkg.model.version import Version, VersionSet
from hpcpkg.solver.encode.matching import Matcher
from hpcpkg.solver.encode.slots import Slot, Slots

# C's runtime is the host's glibc, which a node's platform records.
_LANGUAGES = ("cxx", "fortran")


class _Use(NamedTuple):
    """That a node is compiled by one major release of a compiler."""

    language: str
    compiler: str
    major: Version
    slot: Slot
    causes: tuple[int, int]  # both hold
    is_reused: bool


def encode_runtimes(matcher: Matcher) -> None:
    """Add which runtime each node needs, unless only one is available."""
    facts, slots = matcher.facts, list(matcher.slots.nodes.values())
    releases: dict[Slot, dict[Version, int]] = {}
    uses: list[_Use] = []
    for slot in slots:
        uses += (*_built_uses(matcher, slot, releases), *_reused_uses(slot))
    majors = _mixed_majors(use[:3] for use in uses)
    if not majors:
        return
    for compiler in sorted({compiler for _, compiler in majors}):
        text = "cannot link what a newer release of it compiled: its runtime libraries are too old"
        facts.add(f'compatible("{compiler}",{facts.builtin(compiler, "runtime", text)}).')
    for use in uses:
        if (use.language, use.compiler) in majors:
            age = sorted(majors[use.language, use.compiler]).index(use.major)
            runtime = f'runtime({use.language},"{use.compiler}",{age})'
            relation = "was_compiled" if use.is_reused else "is_compiled"
            facts.add(f"{relation}({facts.both(*use.causes)},{use.slot.present},{runtime}).")
    for slot in slots:
        for link in slot.links.values():
            linked = facts.any_of(kind for types, kind in link.kinds.items() if "link" in types)
            for place, end in link.ends.items() if linked else ():
                facts.add(f"link_edge({facts.both(end, linked)},{slot.present},{place.present}).")


def mixes_runtimes(slots: Slots, true: Container[int]) -> bool:
    """Whether a model has several runtimes of a language, so that ``encode_runtimes`` matters."""
    used = []
    for slot in slots.nodes.values():
        used += [use[:3] for use in _reused_uses(slot) if use.causes[0] in true]
        for language, compiler, offer in slot.compilers():
            if language in _LANGUAGES and offer in true and (version := compiler.version_in(true)):
                used.append((language, compiler.name, version.up_to(1)))
    return bool(_mixed_majors(used))


def _mixed_majors(uses: Iterable[tuple[str, str, Version]]) -> dict[tuple[str, str], set[Version]]:
    """By language and compiler, the major releases, wherever one may meet another runtime."""
    majors: dict[tuple[str, str], set[Version]] = {}
    for language, compiler, major in uses:
        majors.setdefault((language, compiler), set()).add(major)
    mixes_fortran = len({compiler for language, compiler in majors if language == "fortran"}) > 1
    return {k: v for k, v in majors.items() if len(v) > 1 or (mixes_fortran and k[0] == "fortran")}


def _built_uses(
    matcher: Matcher, slot: Slot, releases: dict[Slot, dict[Version, int]]
) -> Iterator[_Use]:
    for language, compiler, offer in slot.compilers():
        if language in _LANGUAGES and _may_compile(compiler, language):
            if compiler not in releases:
                releases[compiler] = _releases(matcher, compiler)
            for major, test in releases[compiler].items():
                yield _Use(language, compiler.name, major, slot, (offer, test), False)


def _may_compile(compiler: Slot, language: str) -> bool:
    named = compiler.name in compiler.package.pool.buildable_compilers
    return named or any(language in candidate.node.provides for _, candidate in compiler.picks)


def _releases(matcher: Matcher, compiler: Slot) -> dict[Version, int]:
    """For each major release that ``compiler`` may be, the condition that it is."""
    found: dict[Version, list[int]] = {}
    for pick, candidate in compiler.picks:
        found.setdefault(candidate.version.up_to(1), []).append(pick)
    if compiler.has_versions and compiler.name in matcher.pool.buildable_compilers:
        for major in sorted({decl.version.up_to(1) for decl in compiler.package.versions}):
            test = matcher.built(compiler, Spec(versions=VersionSet.parse(major.text)))
            found.setdefault(major, []).append(test)
    return {major: matcher.facts.any_of(tests) for major, tests in found.items()}


def _reused_uses(slot: Slot) -> Iterator[_Use]:
    for pick, candidate in slot.picks:
        if candidate.node.compiler and candidate.variants.get("fortran", True):
            name, _, release = candidate.node.compiler.partition("@")
            number = re.match(r"=?(\d+)", release)
            # A release that is not known counts as the oldest, which any other can link.
            major = Version(number[1] if number else "0")
            yield _Use("fortran", name, major, slot, (pick, pick), True)
        for edge in candidate.node.dependencies:
            for language in (name for name in _LANGUAGES if name in edge.virtuals):
                major = candidate.across(edge).version.up_to(1)
                yield _Use(language, edge.name, major, slot, (pick, pick), True)
