"""What the request, the site and the machine ask of a solve, indexed without reading a recipe."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property

from hpcpkg.model.spec import LANGUAGES, MachineRequest, Spec
from hpcpkg.solver.problem import Problem


class RequestContext:
    """The names, virtuals and CPU targets of a problem."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.requested: dict[str, list[Spec]] = {}  # what the request asks of each name
        for part in (part for spec in problem.specs for part in spec.walk()):
            self.requested.setdefault(part.name, []).append(part)
        self._virtual: dict[str, bool] = {}

    def is_virtual(self, name: str) -> bool:
        """Whether ``name`` is an interface, such as ``mpi``, rather than a package."""
        if name not in self._virtual:
            self._virtual[name] = name in LANGUAGES or self.problem.catalog.is_virtual(name)
        return self._virtual[name]

    def known_providers(self, virtual: str) -> Sequence[str]:
        """The providers that recipes declare, and those that externals use for ``virtual``."""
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

    def is_compiler(self, name: str) -> bool:
        """Whether the package ``name`` may provide a language."""
        return any(name in self.known_providers(language) for language in LANGUAGES)

    @cached_property
    def chosen_compilers(self) -> Collection[str]:
        """The packages that the request chooses as compilers. A root or a ``^`` chooses none."""
        edges = (e for specs in self.requested.values() for spec in specs for e in spec.edges)
        meant = (edge for edge in edges if edge.direct or set(edge.virtuals) & set(LANGUAGES))
        return dict.fromkeys(edge.spec.name for edge in meant)

    @cached_property
    def named_compilers(self) -> frozenset[str]:
        """The ``chosen_compilers``, and those that the site requires or prefers."""
        required = (spec.name or key for key, spec in self._required())
        return frozenset(filter(self.is_compiler, [*self.chosen_compilers, *required]))

    @cached_property
    def buildable_compilers(self) -> frozenset[str]:
        """The packages that may be built to serve as compilers.

        A compiler takes hours to build, so the request or a site's requirement must name it.
        """
        return frozenset([*self.requested, *(spec.name for _, spec in self._required())])

    @cached_property
    def named(self) -> dict[str, list[Spec]]:
        """For each package, the specs that the request and the site's requirements give for it."""
        found = {name: list(specs) for name, specs in self.requested.items()}
        for key, spec in self._required():
            found.setdefault(spec.name or key, []).append(spec)
        return found

    def _required(self) -> Iterator[tuple[str, Spec]]:
        for key, entry in self.problem.policy.packages.items():
            for rule in (*entry.requirements, *entry.preferences):
                for spec in rule.specs if rule.policy != "none_of" else ():
                    yield from ((key, part) for part in spec.walk())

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
        preferred = self.problem.policy.of("all").targets
        best = next((target for target in preferred if target in self.lineage), self.lineage[0])
        below = (each for each in self.problem.targets.lineage(best) if each in self.lineage)
        return list(dict.fromkeys([*below, *self.lineage]))

    def meets(self, request: MachineRequest, target: str = "") -> bool:
        """Whether a node built for ``target``, by default the preferred one, meets ``request``."""
        if request.key == "target":
            return self.problem.targets.matches(target or self.target_order[0], request.value)
        return self.problem.host.meets(request)
