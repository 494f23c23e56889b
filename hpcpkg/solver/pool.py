"""The packages that a solve chooses from, each with its recipe and the nodes that can be reused."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from functools import cached_property

from hpcpkg.model.concrete import Concrete
from hpcpkg.model.graph import RUNTIME_TYPES
from hpcpkg.model.node import Node
from hpcpkg.model.policy import SITE_STACK, ExternalDecl
from hpcpkg.model.spec import ANY_VALUE, LANGUAGES, Spec, value_words
from hpcpkg.model.version import Version
from hpcpkg.recipe.info import VersionDecl
from hpcpkg.solver.candidates import is_still_declared, why_incompatible
from hpcpkg.solver.context import RequestContext
from hpcpkg.solver.externals import ExternalNodes
from hpcpkg.solver.problem import Problem
from hpcpkg.solver.recipe import NO_VALUE, ConfiguredRecipe
from hpcpkg.solver.required_compilers import CompilerRule, compiler_rules, without_rules
from hpcpkg.solver.requirements import applicable_rules, build_violations, requirement_violations
from hpcpkg.solver.site_libraries import why_passed_over


class PackagePool(RequestContext):
    """The packages of a problem by name, and the providers of its virtuals, read on first use."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self.pinned: dict[str, list[Concrete]] = {}
        for _, node in sorted(problem.pinned.nodes.items()):
            self.pinned.setdefault(node.name, []).append(Concrete(problem.pinned, node))
        # The nodes that count as existing, and are yet to be built with a compiler.
        self.planned = {
            key: Concrete(each.graph, each.graph.nodes[key])
            for each in problem.planned
            for key in sorted(each.built)
        }
        self.external_nodes = ExternalNodes(self, lambda name: self[name].info)
        self._packages: dict[str, Package] = {}
        self._providers: dict[str, list[str]] = {}
        self.git_requests: dict[tuple[str, Spec], None] = {}  # those met in recipes, by package
        # The values that a sticky variant may be asked for, and those that it has been.
        self.askable = _named_values(self)
        self.sticky_requests: set[str] = set()

    def __getitem__(self, name: str) -> Package:
        if name not in self._packages:
            self._packages[name] = Package(self, name)
        return self._packages[name]

    def add_git_requests(self) -> bool:
        """Give the packages the versions that ``git_requests`` need. False if none was new."""
        new = [(name, spec) for name, spec in self.git_requests if spec not in self[name].git_specs]
        for name, spec in new:
            known = self[name].git_specs
            self._packages[name] = Package(self, name)
            self[name].git_specs = [*known, spec]
        return bool(new)

    def add_sticky_requests(self) -> bool:
        """Make the values of ``sticky_requests`` possible. False if none was new."""
        if is_new := not self.sticky_requests <= self.askable:
            self.askable |= self.sticky_requests
            for package in self._packages.values():
                vars(package).pop("possible_values", None)
        return is_new

    def providers(self, virtual: str) -> list[str]:
        """The packages that may provide ``virtual``, the most preferred first."""
        if virtual not in self._providers:
            known = self.known_providers(virtual)
            shipped = self.problem.policy.default_providers.get(virtual, ())
            requested = self._requested_providers(virtual)
            order = [*requested, *self.site_providers(virtual), *shipped, *known]
            names = [name for name in dict.fromkeys(order) if name in known]
            if virtual in LANGUAGES:
                names = [n for n in names if n in self.buildable_compilers or self[n].candidates]
            # Drop impossible providers, or the best possible one would count as a second choice.
            # One that is asked for stays, so that the failure can say what is wrong with it.
            rules = self.problem.policy.of(virtual).requirements
            asked = {*requested, *(rule.sole_spec.name for rule in rules if rule.sole_spec)}
            while names[1:] and names[0] not in asked and self[names[0]].is_impossible:
                del names[0]
            self._providers[virtual] = names
        return self._providers[virtual]

    def site_providers(self, virtual: str) -> Sequence[str]:
        """The site's order for ``virtual``, after the requested providers; empty if it has none."""
        policy, known = self.problem.policy, self.known_providers(virtual)
        declared = policy.declared_providers.get(virtual, ())
        chosen = self._previously_chosen(virtual, declared) if declared else []
        listed = [*policy.of("all").providers.get(virtual, ()), *chosen, *declared]
        order = dict.fromkeys([*self._requested_providers(virtual), *listed] if listed else ())
        return [name for name in order if name in known]

    def _previously_chosen(self, virtual: str, declared: Sequence[str]) -> list[str]:
        """The MPIs that rank before a declared one: an existing root's, and explicit installs."""
        installs = (
            candidate.node
            for name in (self.known_providers(virtual) if virtual in SITE_STACK else ())
            for candidate in self[name].candidates
        )
        nodes = [n for n in installs if n.name in declared or self[n.name].is_installed_by_name(n)]
        kept = [node.name for node in nodes if node.hash in self.below_existing_roots]
        return [*kept, *(n.name for n in nodes if self[n.name].is_installed_by_name(n))]

    def _requested_providers(self, virtual: str) -> Collection[str]:
        """The requested names that count as choices of a provider for ``virtual``."""
        return self.chosen_compilers if virtual in LANGUAGES else self.requested

    @cached_property
    def compiler_rules(self) -> list[CompilerRule]:
        """The site's requirements that only a built compiler can meet."""
        return compiler_rules(self, lambda name: self[name].externals)

    def judge_of(self, top: Concrete) -> PackagePool:
        """The pool whose rules apply to ``top`` and to what it is made from.

        That is this one, unless ``top`` is a compiler that ``compiler_rules`` ask for.
        """
        rules = self.compiler_rules if self.is_compiler(top.name) else ()
        is_required = any(top.satisfies(spec) for rule in rules for spec in rule.compilers)
        return self._without_compiler_rules if is_required else self

    @cached_property
    def _without_compiler_rules(self) -> PackagePool:
        policy = without_rules(self.problem.policy, self.compiler_rules)
        return PackagePool(self.problem._replace(policy=policy))

    def is_usable_compiler(self, compiler: Concrete) -> bool:
        """Whether the site allows ``compiler``, and all that it links or runs."""
        graph, judge = compiler.graph, self.judge_of(compiler)
        nodes = (Concrete(graph, node) for node in graph.closure([compiler.node], RUNTIME_TYPES))
        return compiler.node.hash in self.planned or not any(
            judge[each.name].why_unusable(each)
            or any(requirement_violations(judge[each.name], each))
            for each in nodes
        )

    @cached_property
    def below_existing_roots(self) -> frozenset[str]:
        """The hashes of the roots that exist already, and of all that they link or run."""
        return _runtime_hashes(
            stored
            for spec in self.problem.specs
            for stored in self.problem.reusable(spec.name)
            if not stored.node.external and stored.matches(spec)
            if not self[spec.name].why_not_reusable(stored) and self._is_usable_throughout(stored)
        )

    def _is_usable_throughout(self, stored: Concrete) -> bool:
        below = stored.graph.closure([stored.node], RUNTIME_TYPES)
        return not any(self[n.name].why_unusable(Concrete(stored.graph, n)) for n in below)

    @cached_property
    def below_named_mpis(self) -> frozenset[str]:
        """The hashes of the MPIs that were installed by name, and of all that they link or run."""
        return _runtime_hashes(
            stored
            for name in self.known_providers("mpi")
            for stored in self.problem.reusable(name)
            if self[name].is_installed_by_name(stored.node)
        )

    @cached_property
    def below_named_hashes(self) -> frozenset[str]:
        """The hashes of the nodes that the request names by hash, and of all that they need."""
        return _runtime_hashes(
            stored
            for name, specs in self.requested.items()
            if any(spec.hash for spec in specs)
            for stored in self.problem.reusable(name)
            if self[name].is_named_by_hash(stored.node)
        )

    @cached_property
    def roots(self) -> frozenset[str]:
        """The names of the packages that are, or may provide, a root."""
        names = [spec.name for spec in self.problem.specs]
        providers = (self.providers(name) for name in names if self.is_virtual(name))
        return frozenset(names).union(*providers)


class Package(ConfiguredRecipe):
    """A recipe together with its candidates: the externals and built nodes that can be reused."""

    def __init__(self, pool: PackagePool, name: str) -> None:
        super().__init__(pool, name, pool.__getitem__)
        self.pool = pool

    @cached_property
    def dependency_names(self) -> dict[str, list[str]]:
        """For each package or virtual, the declared dependency names that may resolve to it."""
        found: dict[str, list[str]] = {}
        for name in self.dependencies:
            providers = self.pool.providers(name) if self.pool.is_virtual(name) else ()
            for end in (name, *providers):
                found.setdefault(end, []).append(name)
        return found

    @cached_property
    def possible_values(self) -> dict[str, set[str]]:
        """The values that a built node can have, for the variants where only a few are left.

        A sticky variant has its default or what is asked for, and the site may require one value.
        """
        found = {}
        for name, decls in self.variants.items():
            if all(d.sticky and not any(each.when for each in d.values or ()) for d in decls):
                found[name] = self.pool.askable.union(*map(self.default, decls))
        shared = self.problem.policy.of("all").requirements
        for rule in applicable_rules(self, self.policy.requirements, shared):
            for request in rule.sole_spec.variants if rule.sole_spec else ():
                decls = self.variants.get(request.name, [])
                if request.values != (ANY_VALUE,) and not any(decl.multi for decl in decls):
                    found[request.name] = {ANY_VALUE, *request.values}
        return found

    @cached_property
    def is_impossible(self) -> bool:
        """Whether the recipe alone shows that no node of this can exist on this platform."""

        def is_met(spec: Spec) -> bool | None:
            """None if that depends on more than the platform."""
            on_platform = [wanted for wanted in spec.machine if wanted.key == "platform"]
            if not all(map(self.problem.host.meets, on_platform)):
                return False
            return True if spec == Spec(machine=tuple(on_platform)) else None

        required = (rule.specs for rule in self.info.requirements if not rule.when)
        return not self.candidates and (
            self.build_blocker() is not None
            or any(all(map(is_met, (c.spec, *c.when))) for c in self.info.conflicts)
            or any(all(is_met(spec) is False for spec in specs) for specs in required)
        )

    @cached_property
    def site_installs(self) -> list[tuple[ExternalDecl, Concrete, str]]:
        """Each of ``policy.externals`` with its node, and why it is passed over, if it is."""
        nodes = self.pool.external_nodes
        pairs = ((decl, spec) for decl in self.policy.externals if (spec := nodes.of(decl)))
        return [(decl, spec, why_passed_over(self, decl, spec.node)) for decl, spec in pairs]

    @cached_property
    def site_externals(self) -> list[tuple[ExternalDecl, Concrete]]:
        """The ``site_installs`` that are not passed over, with their nodes."""
        return [(decl, spec) for decl, spec, reason in self.site_installs if not reason]

    @cached_property
    def imported_externals(self) -> list[tuple[ExternalDecl, Concrete]]:
        """The installs imported from another tool that suit the machine and the roots."""
        nodes = self.pool.external_nodes
        decls = filter(nodes.can_run, self.problem.policy.installs.get(self.name, ()))
        return [
            (decl, spec)
            for decl in decls
            if (spec := nodes.of(decl)) and self._matches_roots(spec.node)
            if not (self.why_wrong_gpu(spec.node) or self.blocking_fault(spec.version))
        ]

    def _matches_roots(self, node: Node) -> bool:
        """Whether an import has the values that roots propagate. All its variants are known."""
        roots, held = self.problem.specs, node.variants
        wanted = [request for root in roots for request in root.variants if request.propagate]
        for name, value in held.items():
            if (gpu := self.gpu_of(name)) and value_words(value) != (NO_VALUE,):
                wanted += (each._replace(name=name) for each in self.gpu_requests(gpu, roots))
        return all(each.accepts(held[each.name]) for each in wanted if each.name in held)

    @cached_property
    def externals(self) -> list[Concrete]:
        """The nodes of the site's externals, and then of the imported ones."""
        return [spec for _, spec in (*self.site_externals, *self.imported_externals)]

    @cached_property
    def candidates(self) -> list[Concrete]:
        """The nodes that can be reused. Where all else is equal, the first is chosen."""
        stored = sorted(self.problem.reusable(self.name), key=lambda spec: spec.node.hash)
        stored += (spec for spec in self.pool.planned.values() if spec.name == self.name)
        fitting = [spec for spec in stored if not self.why_not_reusable(spec)]
        found: dict[str, Concrete] = {}
        first = [spec for _, spec in self.site_externals]
        last = [spec for _, spec in self.imported_externals]
        for spec in (*first, *self.pool.pinned.get(self.name, ()), *fitting, *last):
            if spec.node.dev_path == self.problem.develop.get(self.name, ""):
                found.setdefault(spec.node.hash, spec)
        return list(found.values())

    @cached_property
    def candidate_versions(self) -> list[Version]:
        """The versions of the candidates, the most preferred first."""

        def rank(version: Version) -> tuple[int, ...]:
            decl = self.info.declared(version) or VersionDecl(version)
            return self.version_rank(decl._replace(sources=()))  # a candidate needs no source

        return sorted(sorted({each.version for each in self.candidates}, reverse=True), key=rank)

    def why_not_reusable(self, stored: Concrete) -> str:
        """Why a stored node is not a candidate; empty if it is one."""
        return self.why_unusable(stored) or self._why_hardware_unused(stored.node)

    def why_unusable(self, stored: Concrete) -> str:
        """The reasons against reuse that apply even below a root that is installed already."""
        node = stored.node
        if self.is_named_by_hash(node):
            return ""
        if node.external:
            if is_still_declared(stored, self.externals):
                return ""
            known = (why for _, old, why in self.site_installs if is_still_declared(stored, [old]))
            return next(known, "the configuration no longer lists this external")
        if node.hash not in self.pool.below_named_hashes and self.is_unwanted_checkout(node):
            return f"it was built from git ({node.git}), which nothing asks for"
        if self.site_ban:
            return f"only externals may be used ({self.site_ban})"
        if fault := self.blocking_fault(node.version):
            return f"its version is faulty: {fault.message}"
        if fix := self.info.missing_fix(stored):
            return f"it was built before its recipe fixed a fault: {fix}"
        if forbidden := next(build_violations(self.pool.judge_of(stored).problem, stored), ""):
            return forbidden
        host, lineage = self.problem.host, self.pool.lineage
        return why_incompatible(node, host, lineage) or self.why_wrong_gpu(node)

    def is_unwanted_checkout(self, node: Node) -> bool:
        """Whether a spec gave ``node`` its ref or commit, and no spec of this solve does."""
        git = node.requested_git
        wanted = (
            (d.requested for d in self.git_versions if d.version == node.version) if git else ()
        )
        return git is not None and not any(
            each and each.ref in ("", git.ref) and each.commit in ("", git.commit)
            for each in wanted
        )

    def checkout_rank(self, node: Node) -> int:
        """What the version of a node of a branch costs to build. Reusing it is no cheaper."""
        if node.git is None:
            return 0
        decls = [self.versions[position] for position in self.version_order]
        for rank, decl in enumerate(decls):
            if decl.version == node.version and (decl.requested is None) == node.git.declared:
                return rank if decl.follows_branch or decl.requested else 0
        return len(decls)

    def _why_hardware_unused(self, node: Node) -> str:
        """Why ``node`` would leave the GPUs or the fabric unused; empty if the user chose it."""
        if node.external or not self.hardware_defaults or self.is_named_by_hash(node):
            return ""
        unmet, pool = self.unmet_defaults(node), self.pool
        is_root = any(spec.name == self.name for spec in self.problem.specs)
        if unmet and not is_root and node.hash in pool.below_existing_roots | pool.below_named_mpis:
            return ""
        return f"it lacks {unmet[0]}, which is the default here" if unmet else ""


def _named_values(context: RequestContext) -> set[str]:
    """The values of any variant that the request, the site or the machine names."""
    problem = context.problem
    requests = [each for specs in context.named.values() for s in specs for each in s.variants]
    requests += (each for entry in problem.policy.packages.values() for each in entry.variants)
    return {ANY_VALUE, "true", "false"}.union(
        *problem.host.gpus.values(), *(request.values for request in requests)
    )


def _runtime_hashes(tops: Iterable[Concrete]) -> frozenset[str]:
    closures = (top.graph.closure([top.node], RUNTIME_TYPES) for top in tops)
    return frozenset(node.hash for nodes in closures for node in nodes)
