"""Guesses, without the solver, which packages a request's defaults lead to."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable

from hpcpkg.model.spec import ANY_VALUE, LANGUAGES, Edge, Spec, When
from hpcpkg.model.version import Version
from hpcpkg.solver.universe import Package, Universe


class Guess:
    """The version and variants that a package is likely to get."""

    def __init__(self, forecast: Forecast, package: Package, asks: list[Spec]) -> None:
        self.forecast = forecast
        self.version = _likely_version(package, asks)
        self.variants: dict[str, tuple[str, ...]] = {}
        self._known: dict[int, bool] = {}
        given: dict[str, tuple[str, ...]] = {}
        for request in (request for ask in asks for request in ask.variants):
            if request.values != (ANY_VALUE,):
                given[request.name] = (*given.get(request.name, ()), *request.values)
        # Twice, since a variant may be declared before the one that it is conditional on.
        for decl in package.info.variants * 2:
            if all(map(self._satisfies, decl.when)):
                inherited = forecast.root_archs.get(decl.gpu) or forecast.propagated.get(decl.name)
                self.variants[decl.name] = (
                    given.get(decl.name) or inherited or package.default(decl)
                )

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
            and all(map(self.forecast.universe.meets, spec.machine))
            and all(map(self.forecast.expects, spec.edges))
        )


def _likely_version(package: Package, asks: list[Spec]) -> Version | None:
    versions = [package.versions[index].version for index in package.version_order]
    for ask in asks:
        if not ask.versions.is_any:
            versions = [version for version in versions if version in ask.versions] or versions
    return versions[0] if versions else None


class Forecast:
    """Follows default variants, best versions and preferred providers from some specs."""

    def __init__(self, universe: Universe) -> None:
        self.universe = universe
        self.guesses: dict[str, Guess] = {}  # for the packages that are likely to be built
        self.reached: set[str] = set()  # those, and the virtuals and externals on the way
        requests = [(root, each) for root in universe.problem.specs for each in root.variants]
        self.propagated = {each.name: each.values for _, each in requests if each.propagate}
        self.root_archs = {  # by kind of GPU
            gpu: each.values
            for root, each in requests
            if (gpu := universe[root.name].gpu_variants.get(each.name))
        }
        self._needs: dict[str, set[str]] = {}
        self._asks: dict[str, list[Spec]] = {}

    def follow(self, specs: Iterable[Spec]) -> None:
        """Add all that ``specs`` are likely to bring into the graph."""
        waiting = deque(name for spec in specs for name in self._ask(spec))
        while waiting:
            name = waiting.popleft()
            if name not in waiting:
                waiting.extend(self._visit(self.universe[name]))

    def expects(self, edge: Edge) -> bool:
        """Whether a condition on a dependency is likely to hold."""
        name = edge.spec.name
        guess = self.guesses.get(name)
        if guess is None:
            return name in self.reached and edge.spec.versions.is_any and not edge.spec.variants
        return guess.holds((edge.spec,))

    def _ask(self, spec: Spec) -> list[str]:
        """Note what ``spec`` asks, and return the packages whose guesses it may change."""
        universe, name = self.universe, spec.name
        changed = [each for edge in spec.edges if not edge.when for each in self._ask(edge.spec)]
        self.reached.add(name)
        if universe.is_virtual(name):
            chosen = self._provider(name)
            return changed + (self._ask(Spec(chosen, variants=spec.variants)) if chosen else [])
        if name not in self._asks:
            self._asks[name] = [*universe[name].requested, *universe[name].policy.required_specs]
        elif (spec.versions.is_any and not spec.variants) or spec in self._asks[name]:
            return changed
        self._asks[name].append(spec)
        return [*changed, name]

    def _provider(self, virtual: str) -> str:
        universe = self.universe
        names = universe.providers(virtual)
        rules = universe.problem.policy.of(virtual).requirements
        required = [rule.specs[0].name for rule in rules if rule.policy != "none_of"]
        wished = [*universe.requested, *required, *universe.site_providers(virtual)]
        present = [name for name in names if universe[name].externals]
        if virtual not in LANGUAGES:
            present += [name for name in names if name in self.reached]
        return next((name for name in (*wished, *present, *names) if name in names), "")

    def _visit(self, package: Package) -> list[str]:
        name, asks = package.name, self._asks[package.name]
        guess = self.guesses.get(name)
        if guess is None:
            bare = [ask._replace(edges=()) for ask in asks] if package.externals else []
            if package.site_ban or any(all(map(e.satisfies, bare)) for e in package.externals):
                return []
        new = self.guesses[name] = Guess(self, package, asks)
        if guess and (guess.version, guess.variants) == (new.version, new.variants):
            return []
        needed = [d for decls in package.dependencies.values() for d in decls if new.holds(d.when)]
        self._needs[name] = {decl.spec.name for decl in needed}
        return [changed for decl in needed for changed in self._ask(decl.spec)]

    def needs_twin(self, name: str) -> bool:
        """Whether a tool is likely to be wanted twice: at two versions, or to build itself."""
        package, version = self.universe[name], self.guesses[name].version
        if not package.is_tool or version is None:
            return False
        if not all(version in ask.versions for ask in self._asks[name]):
            return True
        seen: set[str] = set()
        waiting = [name]
        while waiting and name not in seen:
            fresh = self._needs.get(waiting.pop(), set()) - seen
            seen |= fresh
            waiting += fresh
        return name in seen
