"""Describes a conflict as a short chain of constraints that starts at the request."""

from __future__ import annotations

from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from itertools import groupby

from hpcpkg.model.policy import Requirement
from hpcpkg.model.spec import Spec
from hpcpkg.recipe.info import DependencyDecl
from hpcpkg.solver.dependency_paths import shortest_path
from hpcpkg.solver.explain.reasons import BuiltinRule, Reason, RequestPart
from hpcpkg.solver.explain.request_parts import edge_at
from hpcpkg.solver.explain.wording import (
    NO_EXTERNAL,
    Line,
    banned_virtual,
    describe,
    external_mismatches,
    format_lines,
    join_words,
    part_text,
    subject,
)
from hpcpkg.solver.pool import PackagePool

# With the error's first line, a hint and a command to try, a whole error has at most twelve lines.
MAX_LINES = 9


def describe_conflict(
    pool: PackagePool, conflict: list[Reason], asked_only: bool = False
) -> list[str]:
    """The lines that explain why the constraints in ``conflict`` cannot all hold.

    The first names the request; with ``asked_only``, only if part of it is in the conflict.
    """
    asked = [each for _, each in conflict if isinstance(each, RequestPart)]
    specs = pool.problem.specs
    words = [part_text(pool, each) for each in asked] or [spec.name for spec in specs]
    head = [Line("you asked for", join_words(words))] if asked or not asked_only else []
    reasons = [reason for reason in conflict if not isinstance(reason.constraint, RequestPart)]
    chain = _in_order(pool, [*_connecting_edges(pool, reasons), *reasons])
    tail = [*_external_notes(pool, conflict), *_missing_dependencies(pool, conflict)]
    tail += _cycle(reasons)
    if not conflict:
        tail.append(Line(specs[0].name, "would have to depend on itself, or be in the graph twice"))
    lines = [describe(pool, reason) for reason in chain]
    if len(head + lines + tail) > MAX_LINES:
        lines = _condensed(pool, chain)
    lines = list(dict.fromkeys(head + lines + tail))
    if len(lines) > MAX_LINES:
        start, cut = MAX_LINES // 2, len(lines) - MAX_LINES + 1
        lines[start : start + cut] = [Line("...", f"and {cut} more constraints")]
    return format_lines(lines)


def _connecting_edges(pool: PackagePool, reasons: list[Reason]) -> Iterator[Reason]:
    """The dependencies that lead to the constrained packages and are not in the conflict."""
    reached = {*map(_dependency_name, reasons), *pool.roots}
    for name in [*filter(pool.is_virtual, reached)]:
        reached.update(pool.providers(name))
    for name in dict.fromkeys(reason.package for reason in reasons if not reason.kind):
        paths = (shortest_path(pool, spec.name, name) for spec in pool.problem.specs)
        for user, decl in next(filter(None, paths), ()) if name not in reached else ():
            if decl and decl.spec.name not in reached:
                reached.add(decl.spec.name)
                yield Reason(user, decl)


def _in_order(pool: PackagePool, reasons: list[Reason]) -> list[Reason]:
    """``reasons`` depth first from the roots, so that each chain reads from top to bottom."""
    waiting = list({(r.package, repr(r.constraint)): r for r in reasons}.values())
    ordered: list[Reason] = []

    def descend(name: str) -> None:
        own = [reason for reason in waiting if reason.package == name]
        edges = [r for r in own if isinstance(r.constraint, DependencyDecl)]
        waiting[:] = [reason for reason in waiting if not any(reason is r for r in edges)]
        for other, group in groupby(edges, key=_dependency_name):
            ordered.extend(group)
            for end in (other, *(pool.providers(other) if pool.is_virtual(other) else ())):
                descend(end)

    for spec in pool.problem.specs:
        descend(spec.name)
    return ordered + waiting


def _dependency_name(reason: Reason) -> str:
    what = reason.constraint
    return what.spec.name if isinstance(what, DependencyDecl) else ""


def _condensed(pool: PackagePool, chain: list[Reason]) -> list[Line]:
    """A shorter chain: one line for similar constraints, and one for a run of plain edges."""
    condensed: list[Line] = []
    reached = ""  # where the last line ends, if it is a run of plain steps
    for (package, other, _), group in groupby(
        chain, key=lambda r: (r.package, _dependency_name(r), type(r.constraint))
    ):
        reasons = list(group)
        lines = [describe(pool, reason) for reason in reasons]
        origins = tuple(origin for line in lines for origin in line.origins)
        line = lines[0]._replace(origins=origins)
        if len(lines) > 1:
            texts = list(dict.fromkeys(each.text for each in lines))
            more = f"; or {len(texts) - 2} more" if texts[2:] else ""
            line = Line(package, f"{'; or '.join(texts[:2])}{more}, depending on its spec", origins)
        is_plain = line.text == f"needs {other}" and line.subject == package
        if is_plain and package == reached:
            run = condensed.pop()
            line = Line(run.subject, f"{run.text} > {other}", (*run.origins, *origins))
        condensed.append(line)
        reached = other if is_plain else ""
    return condensed


def _specs_asked_of(
    pool: PackagePool, name: str, conflict: list[Reason], by_name: bool = False
) -> list[Spec]:
    """The specs that ``conflict`` asks of ``name``; unless ``by_name``, of its virtuals too."""
    found: list[Spec] = []
    for package, what in conflict:
        if isinstance(what, RequestPart):
            owner = edge_at(pool.problem.specs[what.root], what.path).spec.name
            found.append(what.part._replace(name=owner))
        elif isinstance(what, DependencyDecl):
            found += what.spec.walk()
        elif isinstance(what, Requirement) and what.policy != "none_of":
            found += (spec._replace(name=spec.name or package) for spec in what.specs)
    providers = pool.problem.catalog.providers
    return [
        spec if spec.name == name else Spec(variants=spec.variants)
        for spec in found
        if spec.name == name or (not by_name and name in providers.get(spec.name, ()))
    ]


def _external_notes(pool: PackagePool, conflict: list[Reason]) -> Iterator[Line]:
    """For each package or version that cannot be built, why its externals do not fit."""
    banned = {reason.package for reason in conflict if reason.kind == "unbuildable"}
    for name, what in conflict:
        if isinstance(what, RequestPart) and not what.part.versions.is_any:
            owner = edge_at(pool.problem.specs[what.root], what.path).spec.name
            if owner not in banned and not pool.is_virtual(owner):
                yield from _unbuildable_version(pool, owner, what.part, conflict)
        if not (isinstance(what, BuiltinRule) and what.kind == "unbuildable"):
            continue
        names = [name]
        virtual = banned_virtual(pool, what)
        if virtual and not _specs_asked_of(pool, name, conflict, by_name=True):
            # The solver blames any one provider, and the site may not use that one.
            providers = (pool[each] for each in pool.providers(virtual))
            names = [each.name for each in providers if each.externals or each.site_installs]
            if not names:
                yield Line(virtual, NO_EXTERNAL)
        for each in names:
            yield from external_mismatches(pool, each, _specs_asked_of(pool, each, conflict))


def _unbuildable_version(
    pool: PackagePool, name: str, asked: Spec, conflict: list[Reason]
) -> Iterator[Line]:
    """For a version that only externals or installs have, why none of them fits."""
    package = pool[name]
    if package.build_blocker() or package.has_version(asked.versions):
        return
    yield Line(f"{name}@{asked.versions}", "cannot be built: its recipe has no such version")
    yield from external_mismatches(pool, name, _specs_asked_of(pool, name, conflict))


def _cycle(reasons: list[Reason]) -> Iterator[Line]:
    """A line that names the cycle, if the conflict is only a cycle of dependencies."""
    if not all(map(_dependency_name, reasons)):
        return
    order: TopologicalSorter[str] = TopologicalSorter()
    for reason in reasons:
        order.add(_dependency_name(reason), reason.package)
    try:
        order.prepare()
    except CycleError as error:
        cycle = error.args[1]
        yield Line(cycle[0], f"would have to depend on itself: {' > '.join(cycle)}")


def _missing_dependencies(pool: PackagePool, conflict: list[Reason]) -> Iterator[Line]:
    """For each requested dependency that nothing brings in, what would bring it in."""
    specs = pool.problem.specs
    depended_on = {_dependency_name(reason) for reason in conflict}
    asked = [each for _, each in conflict if isinstance(each, RequestPart)]
    owners = {each: edge_at(specs[each.root], each.path).spec.name for each in asked}
    constrained = {owner for each, owner in owners.items() if not each.is_edge}
    constrained.update(name for name, what in conflict if not isinstance(what, RequestPart))
    providing: dict[str, list[str]] = {}
    for each, name in owners.items():
        if not each.path or name in depended_on or (each.is_edge and name in constrained):
            continue
        above = edge_at(specs[each.root], each.path[:-1]).spec.name
        edge = edge_at(specs[each.root], each.path)
        if edge.direct and not pool.is_virtual(above):
            direct = pool[above].dependency_names
            if unused := [virtual for virtual in edge.virtuals if virtual not in direct]:
                yield Line(above, f"has no direct dependency on {join_words(unused, 'or')}")
                continue
            if name not in direct:
                yield Line(above, f"has no direct dependency on {name}; ^{name} looks further down")
                continue
        steps = shortest_path(pool, specs[each.root].name, name) or []
        if not steps and len(conflict) == 1:
            yield Line(above, f"cannot depend on {name}, whatever its version and variants")
        for user, decl in steps:
            if decl and (user in constrained or len(conflict) == 1):
                yield from _condition_line(pool, user, decl.spec.name)
        if steps and steps[-1].user not in depended_on and pool.is_virtual(steps[-1].user):
            providing.setdefault(steps[-1].user, []).append(name)
    for virtual, names in providing.items():
        only_one = ", and a graph has one" if len(set(names)) > 1 else ""
        yield Line(join_words(names), f"would come in as the provider of {virtual}{only_one}")


def _condition_line(pool: PackagePool, user: str, name: str) -> Iterator[Line]:
    decl = min(pool[user].dependencies[name], key=lambda d: len(subject("", d.when)))
    if decl.when:
        text = f"depends on {name} only when {subject('', decl.when).strip()}"
        yield Line(user, text, (decl.origin,))
