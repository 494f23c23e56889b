"""Checks packages.yaml against a solve, for typos and for settings that cannot be followed.

A site's file outlives releases of the recipes, so a typo is only a warning, unless it is certain
to make the solve fail.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.suggest import NEAR_MISS, nearest
from hpcpkg.model.graph import Graph
from hpcpkg.model.host import UnknownTarget
from hpcpkg.model.origin import Origin
from hpcpkg.model.policy import PackagePolicy, UnusableExternal
from hpcpkg.model.spec import Spec, VariantRequest
from hpcpkg.recipe.catalog import Catalog
from hpcpkg.solver.errors import InvalidRequest, SolveError
from hpcpkg.solver.pool import Package, PackagePool
from hpcpkg.solver.problem import Problem
from hpcpkg.solver.request_checks import check_package, check_targets
from hpcpkg.solver.solve import solve


def check_required_targets(problem: Problem) -> None:
    """Raise if a requirement on the request offers only targets that do not exist."""
    for name in ("all", *(spec.name for root in problem.specs for spec in root.walk())):
        if name == "all" and all(problem.policy.of(s.name).requirements for s in problem.specs):
            continue  # a package's own rules replace these
        for rule in problem.policy.of(name).requirements:
            errors = [next(_unknown_targets(problem, spec), None) for spec in rule.specs]
            if rule.policy != "none_of" and not rule.when and all(errors) and errors[0]:
                raise InvalidRequest(f"{rule.origin}: {errors[0].cause}", hint=errors[0].hint)


def config_typos(problem: Problem, names: Collection[str]) -> Iterator[str]:
    """A warning for each mistake in the entries for ``all`` and for the packages ``names``."""
    pool = PackagePool(problem)
    packages = [pool[name] for name in sorted(names) if name in problem.catalog]
    for name, entry in problem.policy.packages.items():
        for spec, origin in _specs_with_origins(entry):
            errors = list(_unknown_targets(problem, spec))
            if name == "all":
                errors += [
                    error for each in spec.variants for error in _typos_under_all(packages, each)
                ]
            elif name in names and name in problem.catalog and not pool.is_virtual(name):
                parts = _parts(pool[name], spec)
                errors += [error for part in parts for error in _typos(pool[name], part)]
            for error in errors:
                yield "; ".join(filter(None, [f"{origin}: {error.cause}", error.hint]))


def _specs_with_origins(entry: PackagePolicy) -> Iterator[tuple[Spec, Origin]]:
    yield from entry.preference_origins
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
        name, catalog = package.name, package.problem.catalog
        if not _other_recipe_has(package, part):
            yield error.replace(hint=error.hint or "".join(error.details))
        elif name not in catalog.revealed and _is_own_preference(package, part):
            other = f"{catalog.hidden[name].namespace}.{name}"
            yield InvalidRequest(
                f"only {other} has {part}, and a preference does not pass over the shipped recipe",
                hint="put it under `require` to use that one",
            )


def _is_own_preference(package: Package, part: Spec) -> bool:
    return any(
        part.versions == spec.versions if not part.variants else part.variants[0] in spec.variants
        for spec, _ in package.policy.preference_origins
    )


def _other_recipe_has(package: Package, part: Spec) -> bool:
    """Whether ``part`` fits the shipped or hidden recipe that this solve does not use."""
    name, problem = package.name, package.problem
    if name not in problem.catalog.hidden:
        return False
    other = Catalog(problem.catalog.repositories, {name} - problem.catalog.revealed)
    try:
        check_package(PackagePool(problem._replace(catalog=other))[name], part)
    except InvalidRequest:
        return False
    return True


def _typos_under_all(
    packages: Collection[Package], request: VariantRequest
) -> Iterator[HpcpkgError]:
    """The typos of a variant under ``all``, which is wrong only if it fits no package."""
    having = [package for package in packages if request.name in package.variants]
    part = Spec(variants=(request,))
    if having and all(any(_typos(package, part)) for package in having):
        yield from _typos(having[0], part)
    known = () if having else {name for package in packages for name in package.variants}
    for meant in nearest(request.name, known, limit=1, cutoff=NEAR_MISS):
        cause = f"no package in this solve has the variant {request.name}"
        yield InvalidRequest(cause, hint=f"did you mean {meant}?")


def check_supported(problem: Problem, graph: Graph) -> None:
    """Raise if ``graph`` builds a package that has an unsupported setting or a broken external.

    Settings for packages outside the graph are ignored.
    """
    built = sorted({node.name for node in graph.nodes.values() if not node.external})
    for name in built and ("all", *built):
        for origin in problem.policy.of(name).changed_attributes:
            raise SolveError(
                f"{origin}: hpcpkg cannot change the attributes of a recipe",
                hint="make the change in a copy of the recipe, in a repository of your own",
            )
    if unusable := _replaced_external(problem, graph):
        decl, cause, details, hint = unusable
        raise SolveError(
            f"{decl.origin}: the external {decl.spec} cannot be used: {cause}",
            details=details,
            hint=f"{hint}; to do without it, remove the entry",
        )


def _replaced_external(problem: Problem, graph: Graph) -> UnusableExternal | None:
    """An unusable external that the solver would have chosen, unless another of its name is."""
    policy, providers = problem.policy, problem.catalog.providers
    wanted = {name for node in graph.nodes.values() for name in (node.name, *node.provides)}
    wanted |= {name for virtual in wanted for name in providers.get(virtual, ())}
    for node in graph.nodes.values():
        own = {decl.external.prefix for decl in policy.of(node.name).externals if not decl.found}
        if node.external and node.external.prefix in own:
            wanted.discard(node.name)
    # Solve again as if they were usable. A made-up prefix identifies each in the solution.
    by_prefix = {
        f"/unusable/{number}": each
        for number, each in enumerate(policy.unusable)
        if each.decl.spec.name in wanted
    }
    if not by_prefix:
        return None
    packages, declared = dict(policy.packages), dict(policy.declared_providers)
    for prefix, each in by_prefix.items():
        name, external = each.decl.spec.name, each.decl.external._replace(prefix=prefix)
        decl = each.decl._replace(external=external, id="", dependencies=())
        entry = packages.get(name, policy.of(name))
        packages[name] = entry._replace(externals=(decl, *entry.externals))
        for virtual in (virtual for virtual, names in providers.items() if name in names):
            declared[virtual] = (*declared.get(virtual, ()), name)
    policy = policy._replace(packages=packages, declared_providers=declared)
    nodes = solve(problem._replace(policy=policy)).graph.nodes.values()
    taken = {node.external.prefix for node in nodes if node.external}
    return next((each for prefix, each in by_prefix.items() if prefix in taken), None)
