"""Finds what packages.yaml says in vain: versions, variants, values and targets that do not exist.

A site's file outlives releases of the recipes, so a fault here is a warning, unless it is sure to
make the solve fail.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.suggest import NEAR_MISS, nearest
from hpcpkg.model.host import UnknownTarget
from hpcpkg.model.origin import Origin
from hpcpkg.model.policy import PackagePolicy
from hpcpkg.model.spec import Spec, VariantRequest
from hpcpkg.solver.errors import InvalidRequest
from hpcpkg.solver.problem import Problem
from hpcpkg.solver.typos import check_package, check_targets
from hpcpkg.solver.universe import Package, Universe


def check_required_targets(problem: Problem) -> None:
    """Raise if a requirement that binds the request offers only targets that do not exist."""
    for name in ("all", *(spec.name for root in problem.specs for spec in root.walk())):
        if name == "all" and all(problem.policy.of(s.name).requirements for s in problem.specs):
            continue  # a package's own rules replace these
        for rule in problem.policy.of(name).requirements:
            faults = [next(_unknown_targets(problem, spec), None) for spec in rule.specs]
            if rule.policy != "none_of" and not rule.when and all(faults) and faults[0]:
                raise InvalidRequest(f"{rule.origin}: {faults[0].cause}", hint=faults[0].hint)


def site_typos(problem: Problem, names: Collection[str]) -> Iterator[str]:
    """A message for each fault in what the site says of ``all``, and of the packages ``names``."""
    universe = Universe(problem)
    packages = [universe[name] for name in sorted(names) if name in problem.catalog]
    for name, entry in problem.policy.packages.items():
        for spec, origin in _statements(entry):
            faults = list(_unknown_targets(problem, spec))
            if name == "all":
                faults += [fault for each in spec.variants for fault in _in_all(packages, each)]
            elif name in names and name in problem.catalog and not universe.is_virtual(name):
                parts = _parts(universe[name], spec)
                faults += [fault for part in parts for fault in _in(universe[name], part)]
            for fault in faults:
                yield "; ".join(filter(None, [f"{origin}: {fault.cause}", fault.hint]))


def _statements(entry: PackagePolicy) -> Iterator[tuple[Spec, Origin]]:
    yield from entry.wishes
    for rule in (*entry.requirements, *entry.preferences):
        yield from ((spec, rule.origin) for spec in (*rule.specs, *rule.when))


def _parts(package: Package, spec: Spec) -> Iterator[Spec]:
    yield Spec(versions=spec.versions)
    for request in spec.variants:
        # A near miss under `variants` is told before every solve.
        is_told = request in package.policy.variants and request.name not in package.variants
        if not (is_told and nearest(request.name, package.variants, cutoff=NEAR_MISS)):
            yield Spec(variants=(request,))


def _unknown_targets(problem: Problem, spec: Spec) -> Iterator[HpcpkgError]:
    for wanted in (each for part in spec.walk() for each in part.machine):
        try:
            check_targets(problem.targets, wanted)
        except UnknownTarget as error:
            yield error


def _in(package: Package, part: Spec) -> Iterator[HpcpkgError]:
    try:
        check_package(package, part)
    except InvalidRequest as error:
        yield error.replace(hint=error.hint or "".join(error.details))


def _in_all(packages: Collection[Package], request: VariantRequest) -> Iterator[HpcpkgError]:
    """``all`` speaks to those that it fits, so it is at fault only if it fits none."""
    having = [package for package in packages if request.name in package.variants]
    part = Spec(variants=(request,))
    if having and all(any(_in(package, part)) for package in having):
        yield from _in(having[0], part)
    known = () if having else {name for package in packages for name in package.variants}
    for meant in nearest(request.name, known, limit=1, cutoff=NEAR_MISS):
        cause = f"no package in this solve has the variant {request.name}"
        yield InvalidRequest(cause, hint=f"did you mean {meant}?")
