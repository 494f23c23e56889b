"""Puts constraints into words, and lays the sentences out."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from hpcpkg.model.concrete import Concrete
from hpcpkg.model.graph import RUNTIME_TYPES
from hpcpkg.model.origin import Origin
from hpcpkg.model.policy import Requirement
from hpcpkg.model.spec import Edge, Spec, VariantRequest, When, value_words
from hpcpkg.recipe.formats import BrokenRecipe
from hpcpkg.recipe.info import ConflictDecl, DependencyDecl, ProvidesDecl
from hpcpkg.solver.errors import InvalidRequest
from hpcpkg.solver.explain.reasons import BuiltinRule, Reason, RequestPart
from hpcpkg.solver.explain.request_parts import edge_at, parts_of
from hpcpkg.solver.pool import PackagePool

NO_EXTERNAL = "has no external in packages.yaml; `hpcpkg external find` looks for one"
_NO_DECLARED_EXTERNAL = "has no external in packages.yaml; declare one there, under `externals`"


class Line(NamedTuple):
    """A sentence of an explanation."""

    subject: str
    text: str
    origins: tuple[Origin, ...] = ()


def format_lines(lines: Iterable[Line]) -> list[str]:
    """The lines as text, with their subjects in a column and their origins at the end."""
    lines = list(lines)
    width = max((len(line.subject) for line in lines if len(line.subject) <= 40), default=0)
    return [f"{line.subject:<{width}}  {line.text}{_origins_text(line.origins)}" for line in lines]


def _origins_text(origins: tuple[Origin, ...]) -> str:
    origins = tuple(origin for origin in dict.fromkeys(origins) if origin.file or origin.key)
    if not origins:
        return ""
    first = origins[0]
    with suppress(OSError):  # the current folder may have been removed
        first = first._replace(file=first.file.removeprefix(os.path.join(os.getcwd(), "")))
    brief = (o._replace(file="/".join(o.file.split("/")[-2:])) for o in origins[1:6])
    return f"  ({', '.join(map(str, [first, *brief, *(['...'] if origins[6:] else [])]))})"


def join_words(words: Iterable[str], last: str = "and") -> str:
    """``a, b and c``."""
    *rest, final = dict.fromkeys(words)
    return f"{', '.join(rest)} {last} {final}" if rest else final


def subject(name: str, when: When) -> str:
    """A package under a directive's conditions, as one spec."""
    text = name
    for condition in sorted(when, key=lambda spec: bool(spec.edges)):
        part = str(condition._replace(name="") if condition.name == name else condition)
        text += part if part[:1] in "@+~" and " " not in text else f" {part}"
    return text


def part_text(pool: PackagePool, asked: RequestPart) -> str:
    """One attribute of the request, with the name of the package that it is about."""
    specs = pool.problem.specs
    edge = edge_at(specs[asked.root], asked.path)
    named = asked.part._replace(name=edge.spec.name)
    if asked.path:
        return str(edge._replace(spec=named)) if asked.is_edge or edge.direct else str(named)
    return str(
        named
        if len(specs) > 1 or asked.part.has_git or not asked.part.versions.is_any
        else asked.part
    )


def describe(pool: PackagePool, reason: Reason) -> Line:
    """The sentence for one constraint."""
    name, what = reason
    if isinstance(what, RequestPart):
        return Line("you asked for", part_text(pool, what))
    if isinstance(what, BuiltinRule):
        return _describe_rule(pool, name, what)
    if isinstance(what, DependencyDecl):
        text = _with_reason(f"needs {what.spec}{_missing(pool, what.spec)}", what.reason)
    elif isinstance(what, ConflictDecl):
        text = _with_reason(
            f"conflicts with {what.spec}" if str(what.spec) else "fails", what.message
        )
    elif isinstance(what, ProvidesDecl):
        text = f"provides {join_words(virtual.name for virtual in what.virtuals)} only together"
    else:
        text = _requirement(what)
        if what.policy != "none_of" and len(what.specs) == 1 and not what.specs[0].name:
            only = what.specs[0]
            git = only._replace(name=name) if only.has_git else None
            text += _missing(pool, git or Spec(name, variants=only.variants))
        if what.policy != "none_of" and pool.is_virtual(name):
            text += _no_provider(pool, name, what.specs)
        text = _with_reason(text, what.message)
    return Line(subject(name, what.when), text, (what.origin,))


def _with_reason(text: str, reason: str) -> str:
    return f"{text}: {' '.join(reason.split())}" if reason else text


def _requirement(rule: Requirement) -> str:
    choices = join_words(map(_as_written, rule.specs), "or")
    if rule.policy == "none_of":
        return f"must not be {choices}"
    several = rule.policy == "one_of" and len(rule.specs) > 1
    return f"is required to be {'exactly one of ' if several else ''}{choices}"


def _as_written(spec: Spec) -> str:
    """``spec`` without the conditions that were added to adapt a rule of ``all``."""

    def is_adapted(edge: Edge) -> bool:
        names = edge.virtuals or (edge.spec.name,)
        return edge.when == Spec(edges=tuple(Edge(Spec(name), edge.direct) for name in names))

    edges = (Edge(edge.spec, edge.direct) if is_adapted(edge) else edge for edge in spec.edges)
    return str(spec._replace(edges=tuple(dict.fromkeys(edges))))


def _missing(pool: PackagePool, spec: Spec) -> str:
    """A remark if ``spec`` names a version or variant that its recipe does not have."""
    package = pool[spec.name]
    if pool.is_virtual(spec.name) or not package.versions:
        return ""
    if spec.has_git:
        try:
            package.git_version(spec)
        except InvalidRequest as error:
            return f", but {error.cause}: {error.hint}"
    if not package.has_version(spec.versions):
        return _deprecated_elsewhere(pool, spec) or ", and its recipe has no such version"
    unknown = [r.name for r in spec.variants if r.name not in package.variants and not r.propagate]
    return f", and its recipe has no variant {unknown[0]}" if unknown else ""


def _deprecated_elsewhere(pool: PackagePool, spec: Spec) -> str:
    """A remark if the recipe behind the shipped one has the versions of ``spec``, as deprecated."""
    catalog = pool.problem.catalog
    with suppress(KeyError, BrokenRecipe):
        info = catalog.info(spec.name, catalog.hidden[spec.name].namespace)
        matching = [decl for decl in info.versions if decl.version in spec.versions]
        if matching and all(decl.deprecated for decl in matching):
            return f", which only {info.namespace}.{info.name} has, and only with --deprecated"
    return ""


def _no_provider(pool: PackagePool, virtual: str, specs: Iterable[Spec]) -> str:
    """A remark if a requirement on a virtual names none of its providers."""
    names = [spec.name for spec in specs]
    if any(name in ("", virtual) or virtual in pool.virtuals_of(name) for name in names):
        return ""
    has_recipe = any(name in pool.problem.catalog for name in names)
    return ", which does not provide it" if has_recipe else ", which has no recipe here"


def _describe_rule(pool: PackagePool, name: str, rule: BuiltinRule) -> Line:
    origins = (rule.origin,) if rule.origin else ()
    if rule.kind == "compilers":
        found = [
            f"{each.name}@{each.version}"
            for provider in pool.providers(name)
            for each in pool[provider].candidates
            if name in each.node.provides
        ]
        known = f"comes only from {join_words(found)} here" if found else "has no compiler here"
        return Line(name, f"{known}; another is built only if it is named, as in %gcc")
    if rule.kind == "deprecated":
        old = [decl for decl in reversed(pool[name].versions) if decl.deprecated]
        which = "" if old[1:] else f" ({old[0].version})"
        return Line(name, f"would have to be a deprecated version{which}", (old[0].origin,))
    if virtual := banned_virtual(pool, rule):
        return Line(f"a provider of {virtual}", rule.text, origins)
    return Line(f"{name}'s {rule.about}" if rule.about else name, rule.text, origins)


def banned_virtual(pool: PackagePool, rule: BuiltinRule) -> str:
    """The virtual whose ``buildable: false`` is the origin of ``rule``; empty if there is none."""
    for name, entry in pool.problem.policy.packages.items():
        is_the_ban = entry.buildable is False and entry.buildable_origin == rule.origin
        if is_the_ban and name in pool.problem.catalog.providers:
            return name
    return ""


def external_mismatches(pool: PackagePool, name: str, wanted: list[Spec]) -> Iterator[Line]:
    """For each external of a package, the first of the attributes ``wanted`` that it lacks."""
    package = pool[name]
    parts = [asked.part for spec in wanted for asked in parts_of(0, spec) if not asked.path]
    for decl, external in (*package.site_externals, *package.imported_externals):
        missed = next((part for part in parts if not external.satisfies(part)), None)
        text = f"at {decl.external.prefix}"
        text += f" is {actual_value(external, missed)}, not {missed}" if missed else " does not fit"
        if not missed and (below := external.graph.children(external.node, RUNTIME_TYPES)):
            text += (
                f": it is bound to {join_words(f'{each.name}@{each.version}' for each in below)}"
            )
        yield Line(f"external {name}@{external.version}", text, (decl.origin,))
    passed_over = [(decl, spec, why) for decl, spec, why in package.site_installs if why]
    for decl, external, why in passed_over:
        text = f"at {decl.external.prefix} is passed over: {why}"
        yield Line(f"external {name}@{external.version}", text, (decl.origin,))
    if not (package.externals or passed_over) and (package.site_ban or not package.info.buildable):
        can_be_found = package.info.executables or package.info.libraries
        yield Line(name, NO_EXTERNAL if can_be_found else _NO_DECLARED_EXTERNAL)


def actual_value(node: Concrete, part: Spec) -> str:
    """What ``node`` has in place of the one attribute in ``part``."""
    for request in part.variants:
        if request.name not in node.variants:
            return f"without the variant {request.name}"
        return str(VariantRequest(request.name, value_words(node.variants[request.name])))
    if part.machine:
        return f"for {node.node.platform}"
    if part.flags:
        words = node.node.flags.get(part.flags[0].name, ())
        return f"built with {' '.join(words) or 'no such flags'}"
    return f"/{node.node.short_hash}" if part.hash else f"@{node.node.version_text}"
