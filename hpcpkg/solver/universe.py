"""The packages of a problem, each with the request's and the site's wishes for it."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property

from hpcpkg.model.concrete import Concrete
from hpcpkg.model.graph import RUNTIME_TYPES
from hpcpkg.model.policy import SITE_STACK
from hpcpkg.model.spec import LANGUAGES, MachineRequest, Spec, VariantRequest
from hpcpkg.solver.externals import ExternalNodes
from hpcpkg.solver.package import Package
from hpcpkg.solver.problem import Problem


class Universe:
    """Reads what a solve asks about, once, and nothing else."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.requested: dict[str, list[Spec]] = {}
        for spec in problem.specs:
            for part in spec.walk():
                self.requested.setdefault(part.name, []).append(part)
        self.pinned: dict[str, list[Concrete]] = {}
        for _, node in sorted(problem.pinned.nodes.items()):
            self.pinned.setdefault(node.name, []).append(Concrete(problem.pinned, node))
        self.external_nodes = ExternalNodes(self)
        self._packages: dict[str, Package] = {}
        self._providers: dict[str, list[str]] = {}
        self._virtual: dict[str, bool] = {}

    def __getitem__(self, name: str) -> Package:
        if name not in self._packages:
            self._packages[name] = Package(self, name)
        return self._packages[name]

    def is_virtual(self, name: str) -> bool:
        """Whether ``name`` is an interface, such as ``mpi``, and no package."""
        if name not in self._virtual:
            self._virtual[name] = name in LANGUAGES or self.problem.catalog.is_virtual(name)
        return self._virtual[name]

    def providers(self, virtual: str) -> list[str]:
        """The packages that may provide ``virtual``, the most preferred first."""
        if virtual not in self._providers:
            known = self._known_providers(virtual)
            shipped = self.problem.policy.default_providers.get(virtual, ())
            order = [*self._asked(virtual), *self.site_providers(virtual), *shipped, *known]
            names = [name for name in dict.fromkeys(order) if name in known]
            if virtual in LANGUAGES:
                names = [n for n in names if n in self.named_compilers or self[n].candidates]
            # Or the best provider that can exist here would count as a second choice.
            while names[1:] and names[0] not in self._asked(virtual) and self[names[0]].is_hopeless:
                del names[0]
            self._providers[virtual] = names
        return self._providers[virtual]

    def _known_providers(self, virtual: str) -> Sequence[str]:
        """Those that recipes declare, and those that an external is known to take it from."""
        known = self.problem.catalog.providers.get(virtual, ())
        others = self.problem.policy.external_providers.get(virtual)
        return (*known, *sorted(set(others.values()).difference(known))) if others else known

    def virtuals_of(self, name: str) -> list[str]:
        """The virtuals that the package ``name`` may provide."""
        problem = self.problem
        found = [each for each, names in problem.catalog.providers.items() if name in names]
        return found + [
            virtual
            for virtual, others in problem.policy.external_providers.items()
            if name in others.values() and virtual not in found and self.is_virtual(virtual)
        ]

    def site_providers(self, virtual: str) -> Sequence[str]:
        """The site's order for ``virtual``, behind those that the request names; or nothing."""
        policy, known = self.problem.policy, self._known_providers(virtual)
        declared = policy.declared_providers.get(virtual, ())
        chosen = self._chosen_before(virtual, declared) if declared else []
        listed = [*policy.of("all").providers.get(virtual, ()), *chosen, *declared]
        order = dict.fromkeys([*self._asked(virtual), *listed] if listed else ())
        return [name for name in order if name in known]

    def _chosen_before(self, virtual: str, declared: Sequence[str]) -> list[str]:
        """The MPIs that come before a declared one: those installed by name, and a root's own."""
        installs = (
            candidate.node
            for name in (self._known_providers(virtual) if virtual in SITE_STACK else ())
            for candidate in self[name].candidates
        )
        nodes = [n for n in installs if n.name in declared or self[n.name].is_installed_by_name(n)]
        kept = [node.name for node in nodes if node.hash in self.below_existing_roots]
        return [*kept, *(n.name for n in nodes if self[n.name].is_installed_by_name(n))]

    def _asked(self, virtual: str) -> Collection[str]:
        """The names that the request gives, as far as they may be meant to provide ``virtual``."""
        return self.asked_compilers if virtual in LANGUAGES else self.requested

    @cached_property
    def asked_compilers(self) -> Collection[str]:
        """The names that the request gives to compile with. A root or a ``^`` is only a package."""
        edges = (e for specs in self.requested.values() for spec in specs for e in spec.edges)
        meant = (edge for edge in edges if edge.direct or set(edge.virtuals) & set(LANGUAGES))
        return dict.fromkeys(edge.spec.name for edge in meant)

    @cached_property
    def below_existing_roots(self) -> frozenset[str]:
        """The hashes of the roots that exist already, and of all that they link or run."""
        return _runtime_hashes(
            stored
            for spec in self.problem.specs
            for stored in self.problem.reusable(spec.name)
            if not stored.node.external and stored.matches(spec)
            if not self[spec.name].why_unfit(stored) and self._is_usable_throughout(stored)
        )

    def _is_usable_throughout(self, stored: Concrete) -> bool:
        below = stored.graph.closure([stored.node], RUNTIME_TYPES)
        return not any(self[n.name].why_unusable(Concrete(stored.graph, n)) for n in below)

    @cached_property
    def below_named_mpis(self) -> frozenset[str]:
        """The hashes of the MPIs that were installed by name, and of all that they link or run."""
        return _runtime_hashes(
            stored
            for name in self._known_providers("mpi")
            for stored in self.problem.reusable(name)
            if self[name].is_installed_by_name(stored.node)
        )

    @cached_property
    def named_compilers(self) -> frozenset[str]:
        """The names that the request or a site's requirement gives.

        A compiler takes hours to build, so only these are ever built to serve as one.
        """
        return frozenset([*self.requested, *(spec.name for _, spec in self._required())])

    @cached_property
    def named(self) -> dict[str, list[Spec]]:
        """For each package, what the request and the site's requirements ask of it."""
        found = {name: list(specs) for name, specs in self.requested.items()}
        for key, spec in self._required():
            found.setdefault(spec.name or key, []).append(spec)
        return found

    def _required(self) -> Iterator[tuple[str, Spec]]:
        for key, entry in self.problem.policy.packages.items():
            for rule in (*entry.requirements, *entry.preferences):
                for spec in rule.specs if rule.policy != "none_of" else ():
                    yield from ((key, part) for part in spec.walk())

    def has_root_with(self, variants: Sequence[VariantRequest]) -> bool:
        """Whether a root has these values, because it asks for them or by default."""
        return any(
            all(each.accepts(self.value_of(root, each.name)) for each in variants)
            for root in self.problem.specs
        )

    def value_of(self, root: Spec, variant: str) -> tuple[str, ...]:
        """The values of ``variant`` that a root asks for, or else has by default."""
        package = self[root.name]
        rules = (r for r in package.policy.requirements if r.policy != "none_of" and not r.when)
        asks = [root, *(rule.specs[0] for rule in rules)]
        # cuda_arch=80 asks for +cuda too, since only then is there such a variant.
        decls = (decl for each in root.variants for decl in package.variants.get(each.name, ()))
        asks += (condition for decl in decls for condition in decl.when)
        asked = next(filter(None, (spec.variant(variant) for spec in asks)), None)
        return asked.values if asked else package.root_default(variant)

    @cached_property
    def roots(self) -> frozenset[str]:
        """The names of the packages that are, or may provide, a root."""
        names = [spec.name for spec in self.problem.specs]
        providers = (self.providers(name) for name in names if self.is_virtual(name))
        return frozenset(names).union(*providers)

    @cached_property
    def lineage(self) -> Sequence[str]:
        """The targets that nodes may have: those that the roots' target, or the host, can run."""
        problem = self.problem
        asked = {next((m.value for m in s.machine if m.key == "target"), "") for s in problem.specs}
        own = problem.targets.lineage(problem.host.platform.target)
        other = problem.targets.lineages.get(asked.pop(), ()) if len(asked) == 1 else ()
        if other[-1:] == own[-1:] and (other[0] in own or not problem.target_rules.host_compatible):
            return other
        is_generic = problem.target_rules.generic
        return [each for each in own if each in problem.targets.generic] if is_generic else own

    @cached_property
    def target_order(self) -> Sequence[str]:
        """``lineage``, from the target that the site prefers downwards and then upwards."""
        wishes = self.problem.policy.of("all").targets
        best = next((target for target in wishes if target in self.lineage), self.lineage[0])
        below = (each for each in self.problem.targets.lineage(best) if each in self.lineage)
        return list(dict.fromkeys([*below, *self.lineage]))

    def meets(self, request: MachineRequest) -> bool:
        """Whether a node built for the best target meets ``request``."""
        if request.key == "target":
            return self.problem.targets.matches(self.target_order[0], request.value)
        return self.problem.host.meets(request)


def _runtime_hashes(tops: Iterable[Concrete]) -> frozenset[str]:
    closures = (top.graph.closure([top.node], RUNTIME_TYPES) for top in tops)
    return frozenset(node.hash for nodes in closures for node in nodes)
