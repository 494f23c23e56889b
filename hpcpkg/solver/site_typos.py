"""Finds the versions, variants, values and targets in packages.yaml that do not exist.

A site's file outlives releases of the recipes, so a mistake is only a warning, unless it is
certain to make the solve fail.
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
    """Raise if a requirement on the request offers only targets that do not exist."""
    for name in ("all", *(spec.name for root in problem.specs for spec in root.walk())):
        if name == "all" and all(problem.policy.of(s.name).requirements for s in problem.specs):
            continue  # a package's own rules replace these
        for rule in problem.policy.of(name).requirements:
            errors = [next(_unknown_targets(problem, spec), None) for spec in rule.specs]
            if rule.policy != "none_of" and not rule.when and all(errors) and errors[0]:
                raise InvalidRequest(f"{rule.origin}: {errors[0].cause}", hint=errors[0].hint)


def site_typos(problem: Problem, names: Collection[str]) -> Iterator[str]:
    """A warning for each mistake in the entries for ``all`` and for the packages ``names``."""
    pool = Universe(problem)
    packages = [pool[name] for name in sorted(names) if name in problem.catalog]
    for name, entry in problem.policy.packages.items():
        for spec, origin in _statements(entry):
            errors = list(_unknown_targets(problem, spec))
            if name == "all":
                errors += [error for each in spec.variants for error in _all_typos(packages, each)]
            elif name in names and name in problem.catalog and not pool.is_virtual(name):
                parts = _parts(pool[name], spec)
                errors += [error for part in parts for error in _typos(pool[name], part)]
            for error in errors:
                yield "; ".join(filter(None, [f"{origin}: {error.cause}", error.hint]))


def _statements(entry: PackagePolicy) -> Iterator[tuple[Spec, Origin]]:
    yield from entry.wishes
    for rule in (*entry.requirements, *entry.preferences):
        yield from ((spec, rule.origin) for spec in (*rule.specs, *rule.when))


def _parts(package: Package, spec: Spec) -> Iterator[Spec]:
    yield Spec(versions=spec.versions)
    for request in spec.variants:
        # A near miss under `variants` is already reported before every solve.
        reported = request in package.policy.variants and request.name not in package.variants
        if not (reported and nearest(request.name, package.variants, cutoff=NEAR_MISS)):
            yield Spec(variants=(request,))


def _unknown_targets(problem: Problem, spec: Spec) -> Iterator[HpcpkgError]:
    for wanted in (each for part in spec.walk() for each in part.machine):
        try:
            check_targets(problem.targets, wanted)
        except UnknownTarget as error:
            yield error


def _typos(package: Package, part: Spec) -> Iterator[HpcpkgError]:
    try:
        check_package(package, part)
    except InvalidRequest as error:
        yield error.replace(hint=error.hint or "".join(error.details))


def _all_typos(packages: Collection[Package], request: VariantRequest) -> Iterator[HpcpkgError]:
    """The typos of a variant under ``all``, which is wrong only if it fits no package."""
    having = [package for package in packages if request.name in package.variants]
    part = Spec(variants=(request,))
    if having and all(any(_typos(package, part)) for package in having):
        yield from _typos(having[0], part)
    known = () if having else {name for package in packages for name in package.variants}
    for meant in nearest(request.name, known, limit=1, cutoff=NEAR_MISS):
        cause = f"no package in this solve has the variant {request.name}"
        yield InvalidRequest(cause, hint=f"did you mean {meant}?")
