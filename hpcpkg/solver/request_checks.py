"""Finds the names, versions, variants and targets in a request that do not exist."""

from __future__ import annotations

import re
from collections.abc import Iterable

from hpcpkg.base.errors import Command
from hpcpkg.base.suggest import did_you_mean, nearest
from hpcpkg.base.units import abridged
from hpcpkg.model.graph import Graph
from hpcpkg.model.spec import ANY_VALUE, MachineRequest, Spec, VariantRequest
from hpcpkg.model.version import VersionSet
from hpcpkg.recipe.gpus import GPU_KINDS
from hpcpkg.solver.errors import InvalidRequest
from hpcpkg.solver.pool import Package, PackagePool
from hpcpkg.solver.targets import Targets

_MAX_LISTED = 12


def check_request(pool: PackagePool) -> None:
    """Raise unless every name, version, variant, value and target in the request exists."""
    for root in pool.problem.specs:
        if not root.name:
            cause = f"the spec {str(root)!r} names no package"
            raise InvalidRequest(cause, command=Command("list"))
        for spec in root.walk():
            for wanted in spec.machine:
                _check_machine(pool, wanted)
            if not pool.is_virtual(spec.name):
                check_package(pool[spec.name], spec)
            elif spec.has_git:
                raise InvalidRequest(
                    f"{spec.name} is a virtual package, and has no git repository",
                    hint=f"name one of its providers: {_listed(pool.providers(spec.name))}",
                )
        for edge in (edge for spec in root.walk() for edge in spec.edges):
            for virtual in edge.virtuals:
                _check_provider(pool, virtual, edge.spec.name)


def check_propagated(specs: Iterable[Spec], graph: Graph) -> None:
    """Raise if the request propagates a variant that no node of ``graph`` has."""
    known = {name for node in graph.nodes.values() for name in node.variants}
    for request in (each for root in specs for spec in root.walk() for each in spec.variants):
        if request.propagate and request.name not in known:
            cause = f"{request} has no effect: no package in the graph has that variant"
            raise InvalidRequest(cause, hint=did_you_mean(request.name, known))


def check_package(package: Package, spec: Spec) -> None:
    """Raise unless ``package`` has the versions, variants and values that ``spec`` names."""

    def exists(part: Spec) -> bool:
        return any(candidate.satisfies(part) for candidate in package.candidates)

    if not exists(Spec(namespace=spec.namespace)):
        package.problem.catalog.info(package.name, spec.namespace)
    if spec.has_git:
        if not exists(Spec(versions=spec.versions, ref=spec.ref, commit=spec.commit)):
            package.git_version(spec)
    elif not (spec.versions.is_any or exists(Spec(versions=spec.versions))):
        _check_version(package, spec.versions)
    for request in spec.variants:
        is_own = request.name in package.variants
        if (is_own or not request.propagate) and not exists(Spec(variants=(request,))):
            _check_variant(package, request)


def _check_version(package: Package, wanted: VersionSet) -> None:
    # If the package cannot be built, the explanation of the failed solve lists its externals.
    if package.build_blocker() or package.has_version(wanted):
        return
    versions = sorted({decl.version for decl in package.versions}.union(package.candidate_versions))
    below = [version for version in versions if version.key < wanted.ranges[0].lower]
    closest = [*below[-2:], *versions[len(below) :][:2]]
    raise InvalidRequest(
        f"{package.name} has no version {wanted}",
        hint=f"the nearest are {_listed(map(str, reversed(closest)))}",
        command=Command("info", package.name),
    )


def _check_variant(package: Package, request: VariantRequest) -> None:
    name, decls = package.name, package.variants.get(request.name)
    if not decls:
        fitting = [
            each
            for each, own in package.variants.items()
            if request.is_boolean or not isinstance(own[0].default, bool)
        ]
        close = nearest(request.name, fitting)
        meant = " or ".join(str(request._replace(name=each)) for each in close)
        known = f"its variants are {_listed(package.variants)}" if package.variants else ""
        raise InvalidRequest(
            f"{name} has no variant {request.name}",
            hint=f"did you mean {meant}?" if close else known or "it has none",
        )
    values = list(dict.fromkeys(each.value for decl in decls for each in decl.values or ()))
    for word in request.values:
        if word != ANY_VALUE and not package.has_value(request.name, word):
            raise InvalidRequest(
                f"{word} is not a value of {name}'s variant {request.name}",
                details=[f"its values are {_listed(values, 40)}"],
                hint=_nearest_values(package.gpu_of(request.name), word, values),
            )
    if len(request.values) > 1 and not any(decl.multi for decl in decls):
        raise InvalidRequest(f"{name}'s variant {request.name} takes one value, not {request}")


def _nearest_values(gpu: str, word: str, values: list[str]) -> str:
    if (kind := GPU_KINDS.get(gpu)) and not re.match(kind.pattern, word):
        # By spelling, V100 is nearest to 100, which is another GPU.
        return f"name the GPU by its {kind.naming}: {kind.examples}"
    numbers = [value for value in values if value.isdecimal()]
    if word.isdecimal() and len(word) < 100 and numbers:
        closest = sorted(numbers, key=lambda value: abs(int(value) - int(word)))[:2]
        return f"did you mean {' or '.join(sorted(closest, key=int))}?"
    alike = [value for value in values if value.lower() == word.lower()]
    return did_you_mean(alike[0], alike) if alike else did_you_mean(word, values)


def check_targets(targets: Targets, wanted: MachineRequest) -> None:
    """Raise if ``wanted`` names a CPU target that does not exist."""
    for name in wanted.value.replace(",", ":").split(":") if wanted.key == "target" else ():
        if name not in ("", ANY_VALUE):
            targets.lineage(name)


def _check_machine(pool: PackagePool, wanted: MachineRequest) -> None:
    problem = pool.problem
    platform = problem.host.platform
    if wanted.key == "target":
        check_targets(problem.targets, wanted)
        if not any(problem.targets.matches(each, wanted.value) for each in pool.lineage):
            raise InvalidRequest(
                f"{wanted} does not run on {pool.lineage[0]}, the target of this solve",
                hint="describe the other machine in machines.yaml, and solve for that profile",
            )
    elif not problem.host.meets(wanted):
        driver = problem.host.cuda_driver or "unknown"
        raise InvalidRequest(
            f"{wanted} does not hold on this machine",
            details=[f"it is {platform}, with glibc {platform.libc} and CUDA driver {driver}"],
        )


def _check_provider(pool: PackagePool, virtual: str, name: str) -> None:
    providers = pool.problem.catalog.providers
    if virtual not in providers:
        hint = did_you_mean(virtual, providers)
        raise InvalidRequest(f"there is no virtual package named {virtual}", hint=hint)
    if name != virtual and virtual not in pool.virtuals_of(name):
        hint = f"its providers are {_listed(providers[virtual])}"
        raise InvalidRequest(f"{name} does not provide {virtual}", hint=hint)


def _listed(words: Iterable[str], most: int = _MAX_LISTED) -> str:
    return abridged(words, most)
