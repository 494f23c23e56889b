"""Predicts, without running the solver, which packages a request's defaults lead to."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable

from hpcpkg.model.spec import ANY_VALUE, LANGUAGES, Edge, Spec, When
from hpcpkg.model.version import Version, VersionSet
from hpcpkg.solver.git_versions import offers_git
from hpcpkg.solver.pool import Package, PackagePool


class LikelyNode:
    """The version and variants that a package is likely to get."""

    def __init__(self, prediction: Prediction, package: Package, specs: list[Spec]) -> None:
        self.prediction = prediction
        self.version = _likely_version(package, specs)
        self.variants: dict[str, tuple[str, ...]] = {}
        self._known: dict[int, bool] = {}
        given: dict[str, tuple[str, ...]] = {}
        for request in (request for spec in specs for request in spec.variants):
            if request.values != (ANY_VALUE,):
                given[request.name] = (*given.get(request.name, ()), *request.values)
        wished = _site_wishes(package)
        # Twice, since a variant may be declared before the one that it is conditional on.
        for decl in package.info.variants * 2:
            if all(map(self._satisfies, decl.when)):
                words = given.get(decl.name) or prediction.root_archs.get(decl.gpu)
                words = words or prediction.propagated.get(decl.name) or wished.get(decl.name)
                self.variants[decl.name] = words or package.default(decl)

    def holds(self, when: When) -> bool:
        """Whether the conditions of a directive are likely to hold."""
        for spec in when:
            key = id(spec)
            if key not in self._known:
                self._known[key] = self._satisfies(spec)
            if not self._known[key]:
                return False
        return True

    def _satisfies(self, spec: Spec) -> bool:
        for request in spec.variants:
            held = self.variants.get(request.name)
            if held is None or not request.accepts(held):
                return False
        return (
            (self.version is not None and self.version in spec.versions)
            and all(map(self.prediction.pool.meets, spec.machine))
            and all(map(self.prediction.expects, spec.edges))
        )


def _needs_of(package: Package, node: LikelyNode) -> list[Spec]:
    return [d.spec for decls in package.dependencies.values() for d in decls if node.holds(d.when)]


def _site_wishes(package: Package) -> dict[str, tuple[str, ...]]:
    """The values that the site prefers for ``package``, or requires of all packages."""
    own, shared = package.policy, package.problem.policy.of("all")
    rules = [
        *(own.preferences or shared.preferences),
        *(() if own.requirements else shared.requirements),
    ]
    firsts = (rule.specs[0] for rule in rules if rule.policy != "none_of" and not rule.when)
    return {
        request.name: request.values
        for spec in firsts
        for request in spec.variants
        if all(package.has_value(request.name, word) for word in request.values)
    }


def _likely_version(package: Package, specs: list[Spec]) -> Version | None:
    versions = [package.versions[index].version for index in package.version_order]
    for spec in specs:
        if spec.has_git:
            versions = [d.version for d in package.versions if offers_git(d, spec)] or versions
        if not spec.versions.is_any:
            versions = [version for version in versions if version in spec.versions] or versions
    return versions[0] if versions else None


class Prediction:
    """The packages that default variants, best versions and preferred providers lead to."""

    def __init__(self, pool: PackagePool) -> None:
        self.pool = pool
        self.likely: dict[str, LikelyNode] = {}  # the packages that are likely to be built
        self.reached: set[str] = set()  # their names, and those of virtuals and externals
        requests = [(root, each) for root in pool.problem.specs for each in root.variants]
        self.propagated = {each.name: each.values for _, each in requests if each.propagate}
        self.root_archs = {  # by kind of GPU
            gpu: each.values
            for root, each in requests
            if (gpu := pool[root.name].gpu_of(each.name))
        }
        self._needs: dict[str, list[Spec]] = {}  # what each likely package depends on
        self._specs: dict[str, list[Spec]] = {}

    def follow(self, specs: Iterable[Spec]) -> None:
        """Add the packages that ``specs`` are likely to bring into the graph."""
        waiting = deque(name for spec in specs for name in self._add(spec))
        while waiting:
            name = waiting.popleft()
            if name not in waiting:
                waiting.extend(self._visit(self.pool[name]))

    def expects(self, edge: Edge) -> bool:
        """Whether a condition on a dependency is likely to hold."""
        name = edge.spec.name
        guess = self.likely.get(name)
        if guess is None:
            return name in self.reached and edge.spec.versions.is_any and not edge.spec.variants
        return guess.holds((edge.spec,))

    def _add(self, spec: Spec) -> list[str]:
        """Record the constraints of ``spec``; return the packages whose prediction may change."""
        pool, name = self.pool, spec.name
        changed = [each for edge in spec.edges if not edge.when for each in self._add(edge.spec)]
        self.reached.add(name)
        if pool.is_virtual(name):
            chosen = self._provider(name)
            return changed + (self._add(Spec(chosen, variants=spec.variants)) if chosen else [])
        if name not in self._specs:
            self._specs[name] = [*pool[name].requested, *pool[name].policy.required_specs]
        elif (spec.versions.is_any and not spec.variants) or spec in self._specs[name]:
            return changed
        self._specs[name].append(spec)
        return [*changed, name]

    def _provider(self, virtual: str) -> str:
        pool = self.pool
        names = pool.providers(virtual)
        rules = pool.problem.policy.of(virtual).requirements
        required = [rule.specs[0].name for rule in rules if rule.policy != "none_of"]
        preferred = [*pool.requested, *required, *pool.site_providers(virtual)]
        present = [name for name in names if pool[name].externals]
        if virtual not in LANGUAGES:
            present += [name for name in names if name in self.reached]
        return next((name for name in (*preferred, *present, *names) if name in names), "")

    def _visit(self, package: Package) -> list[str]:
        name, specs = package.name, self._specs[package.name]
        guess = self.likely.get(name)
        if guess is None:
            bare = [spec._replace(edges=()) for spec in specs] if package.externals else []
            if package.site_ban or any(all(map(e.satisfies, bare)) for e in package.externals):
                return []
        new = self.likely[name] = LikelyNode(self, package, specs)
        if guess and (guess.version, guess.variants) == (new.version, new.variants):
            return []
        self._needs[name] = _needs_of(package, new)
        return [changed for spec in self._needs[name] for changed in self._add(spec)]

    def likely_detours(self) -> set[str]:
        """What the next older version needs, of each package that alone holds another back.

        The solver is likely to weigh one against the other.
        """
        found: set[str] = set()
        for name, needs in self._needs.items():
            package, version = self.pool[name], self.likely[name].version
            if version and any(map(self._is_only_bound, needs)):
                older = [each.version for each in package.versions if each.version < version]
                specs = [Spec(versions=VersionSet.exactly(each)) for each in older[-1:]]
                node = LikelyNode(self, package, [*specs, *self._specs[name]])
                found.update(spec.name for spec in _needs_of(package, node))
        return found - self.reached

    def _is_only_bound(self, spec: Spec) -> bool:
        """Whether a package would be likely to get a better version without ``spec``."""
        node = self.likely.get(spec.name)
        if node is None or spec.versions.is_any:
            return False
        package = self.pool[spec.name]
        if (
            node.version is None
            or package.versions[package.version_order[0]].version in spec.versions
        ):
            return False
        others = [each for each in self._specs[spec.name] if each != spec]
        return _likely_version(package, others) != node.version

    def needs_second_node(self, name: str) -> bool:
        """Whether a tool is likely to be needed twice: at two versions, or to build itself."""
        package, version = self.pool[name], self.likely[name].version
        if not package.is_tool or version is None:
            return False
        if not all(version in spec.versions for spec in self._specs[name]):
            return True
        seen: set[str] = set()
        waiting = [name]
        while waiting and name not in seen:
            fresh = {spec.name for spec in self._needs.get(waiting.pop(), ())} - seen
            seen |= fresh
            waiting += fresh
        return name in seen
