"""Tells a conflict as a short chain that starts at the request."""

from __future__ import annotations

from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from itertools import groupby

from hpcpkg.model.policy import Requirement
from hpcpkg.model.spec import Spec
from hpcpkg.recipe.info import DependencyDecl
from hpcpkg.solver.explain.request_parts import edge_at
from hpcpkg.solver.explain.wording import (
    NO_EXTERNAL,
    Line,
    aligned,
    asked_text,
    banned_virtual,
    describe,
    external_misses,
    joined,
    subject,
)
from hpcpkg.solver.reasons import Asked, Limit, Reason
from hpcpkg.solver.routes import route
from hpcpkg.solver.universe import Universe

# With the error's first line, a hint and a command to try, that makes twelve.
MOST_LINES = 9


def tell(universe: Universe, conflict: list[Reason], asked_only: bool = False) -> list[str]:
    """The lines that explain why the constraints in ``conflict`` cannot all hold.

    The first names the request; with ``asked_only``, only if part of that is to blame.
    """
    asked = [each for _, each in conflict if isinstance(each, Asked)]
    specs = universe.problem.specs
    words = [asked_text(universe, each) for each in asked] or [spec.name for spec in specs]
    head = [Line("you asked for", joined(words))] if asked or not asked_only else []
    reasons = [reason for reason in conflict if not isinstance(reason.constraint, Asked)]
    chain = _in_order(universe, [*_connections(universe, reasons), *reasons])
    tail = [*_remarks(universe, conflict), *_absences(universe, conflict), *_cycle(reasons)]
    if not conflict:
        tail.append(Line(specs[0].name, "would have to depend on itself, or be two nodes at once"))
    lines = [describe(universe, reason) for reason in chain]
    if len(head + lines + tail) > MOST_LINES:
        lines = _folded(universe, chain)
    lines = list(dict.fromkeys(head + lines + tail))
    if len(lines) > MOST_LINES:
        start, cut = MOST_LINES // 2, len(lines) - MOST_LINES + 1
        lines[start : start + cut] = [Line("...", f"and {cut} more constraints")]
    return aligned(lines)


def _connections(universe: Universe, reasons: list[Reason]) -> Iterator[Reason]:
    """The dependencies that lead to the constrained packages, if the conflict lacks them."""
    led_to = {*map(_dependency_name, reasons), *universe.roots}
    for name in [*filter(universe.is_virtual, led_to)]:
        led_to.update(universe.providers(name))
    for name in dict.fromkeys(r.package for r in reasons if not isinstance(r.constraint, Limit)):
        routes = (route(universe, spec.name, name) for spec in universe.problem.specs)
        for user, decl in next(filter(None, routes), ()) if name not in led_to else ():
            if decl and decl.spec.name not in led_to:
                led_to.add(decl.spec.name)
                yield Reason(user, decl)


def _in_order(universe: Universe, reasons: list[Reason]) -> list[Reason]:
    """Depth first from the roots, so that each chain reads from top to bottom."""
    waiting = list({(r.package, repr(r.constraint)): r for r in reasons}.values())
    ordered: list[Reason] = []

    def descend(name: str) -> None:
        own = [reason for reason in waiting if reason.package == name]
        edges = [r for r in own if isinstance(r.constraint, DependencyDecl)]
        waiting[:] = [reason for reason in waiting if not any(reason is r for r in edges)]
        for other, group in groupby(edges, key=_dependency_name):
            ordered.extend(group)
            for end in (other, *(universe.providers(other) if universe.is_virtual(other) else ())):
                descend(end)

    for spec in universe.problem.specs:
        descend(spec.name)
    return ordered + waiting


def _dependency_name(reason: Reason) -> str:
    what = reason.constraint
    return what.spec.name if isinstance(what, DependencyDecl) else ""


def _folded(universe: Universe, chain: list[Reason]) -> list[Line]:
    """Fewer lines: one for a package's like constraints, and one for a run of plain steps."""
    folded: list[Line] = []
    reached = ""  # where the last line ends, if it is a run of plain steps
    for (package, other, _), group in groupby(
        chain, key=lambda r: (r.package, _dependency_name(r), type(r.constraint))
    ):
        reasons = list(group)
        lines = [describe(universe, reason) for reason in reasons]
        origins = tuple(origin for line in lines for origin in line.origins)
        line = lines[0]._replace(origins=origins)
        if len(lines) > 1:
            texts = list(dict.fromkeys(each.text for each in lines))
            more = f"; or {len(texts) - 2} more" if texts[2:] else ""
            line = Line(package, f"{'; or '.join(texts[:2])}{more}, depending on its spec", origins)
        is_plain = line.text == f"needs {other}" and line.subject == package
        if is_plain and package == reached:
            run = folded.pop()
            line = Line(run.subject, f"{run.text} > {other}", (*run.origins, *origins))
        folded.append(line)
        reached = other if is_plain else ""
    return folded


def _wanted_of(
    universe: Universe, name: str, conflict: list[Reason], by_name: bool = False
) -> list[Spec]:
    """What ``conflict`` asks of the package ``name``; unless ``by_name``, as a provider too."""
    found: list[Spec] = []
    for package, what in conflict:
        if isinstance(what, Asked):
            owner = edge_at(universe.problem.specs[what.root], what.path).spec.name
            found.append(what.part._replace(name=owner))
        elif isinstance(what, DependencyDecl):
            found += what.spec.walk()
        elif isinstance(what, Requirement) and what.policy != "none_of":
            found += (spec._replace(name=spec.name or package) for spec in what.specs)
    providers = universe.problem.catalog.providers
    return [
        spec if spec.name == name else Spec(variants=spec.variants)
        for spec in found
        if spec.name == name or (not by_name and name in providers.get(spec.name, ()))
    ]


def _remarks(universe: Universe, conflict: list[Reason]) -> Iterator[Line]:
    banned = {reason.package for reason in conflict if reason.kind == "unbuildable"}
    for name, what in conflict:
        if isinstance(what, Asked) and not what.part.versions.is_any:
            owner = edge_at(universe.problem.specs[what.root], what.path).spec.name
            if owner not in banned and not universe.is_virtual(owner):
                yield from _unbuildable_version(universe, owner, what.part, conflict)
        if not (isinstance(what, Limit) and what.kind == "unbuildable"):
            continue
        names = [name]
        virtual = banned_virtual(universe, what)
        if virtual and not _wanted_of(universe, name, conflict, by_name=True):
            # The solver blames any one provider, and the site may never have heard of it.
            providers = (universe[each] for each in universe.providers(virtual))
            names = [each.name for each in providers if each.externals or each.site_installs]
            if not names:
                yield Line(virtual, NO_EXTERNAL)
        for each in names:
            yield from external_misses(universe, each, _wanted_of(universe, each, conflict))


def _unbuildable_version(
    universe: Universe, name: str, asked: Spec, conflict: list[Reason]
) -> Iterator[Line]:
    """For a version that only an external or an install has, why none of those will do."""
    package = universe[name]
    if package.obstacle(read=True) or any(d.version in asked.versions for d in package.versions):
        return
    yield Line(f"{name}@{asked.versions}", "cannot be built: its recipe has no such version")
    yield from external_misses(universe, name, _wanted_of(universe, name, conflict))


def _cycle(reasons: list[Reason]) -> Iterator[Line]:
    """Says so, if the conflict is nothing but dependencies that lead round in a circle."""
    if not all(map(_dependency_name, reasons)):
        return
    order: TopologicalSorter[str] = TopologicalSorter()
    for reason in reasons:
        order.add(_dependency_name(reason), reason.package)
    try:
        order.prepare()
    except CycleError as error:
        circle = error.args[1]
        yield Line(circle[0], f"would have to depend on itself: {' > '.join(circle)}")


def _absences(universe: Universe, conflict: list[Reason]) -> Iterator[Line]:
    """For a dependency that is asked for and that nothing brings in, what would."""
    specs = universe.problem.specs
    brought = {_dependency_name(reason) for reason in conflict}
    asked = [each for _, each in conflict if isinstance(each, Asked)]
    owners = {each: edge_at(specs[each.root], each.path).spec.name for each in asked}
    constrained = {owner for each, owner in owners.items() if not each.is_edge}
    constrained.update(name for name, what in conflict if not isinstance(what, Asked))
    providing: dict[str, list[str]] = {}
    for each, name in owners.items():
        if not each.path or name in brought or (each.is_edge and name in constrained):
            continue
        above = edge_at(specs[each.root], each.path[:-1]).spec.name
        edge = edge_at(specs[each.root], each.path)
        is_direct = edge.direct and not universe.is_virtual(above)
        if is_direct and (idle := [v for v in edge.virtuals if v not in universe[above].routes]):
            yield Line(above, f"has no direct dependency on {joined(idle, 'or')}")
            continue
        if is_direct and name not in universe[above].routes:
            yield Line(above, f"has no direct dependency on {name}; ^{name} looks further down")
            continue
        steps = route(universe, specs[each.root].name, name) or []
        if not steps and len(conflict) == 1:
            yield Line(above, f"cannot depend on {name}, whatever its version and variants")
        for user, decl in steps:
            if decl and (user in constrained or len(conflict) == 1):
                yield from _condition(universe, user, decl.spec.name)
        if steps and steps[-1].user not in brought and universe.is_virtual(steps[-1].user):
            providing.setdefault(steps[-1].user, []).append(name)
    for virtual, names in providing.items():
        rivalry = ", and a graph has one" if len(set(names)) > 1 else ""
        yield Line(joined(names), f"would come in as the provider of {virtual}{rivalry}")


def _condition(universe: Universe, user: str, name: str) -> Iterator[Line]:
    decl = min(universe[user].dependencies[name], key=lambda d: len(subject("", d.when)))
    if decl.when:
        text = f"depends on {name} only when {subject('', decl.when).strip()}"
        yield Line(user, text, (decl.origin,))
