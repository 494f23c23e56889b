"""One package as a solve sees it: its recipe, its defaults here, and its existing nodes."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

from hpcpkg.model.concrete import Concrete
from hpcpkg.model.node import Node
from hpcpkg.model.origin import Origin
from hpcpkg.model.policy import ExternalDecl
from hpcpkg.model.source import Artifact
from hpcpkg.model.spec import Spec, VariantRequest, value_words
from hpcpkg.model.version import Key, Version
from hpcpkg.recipe.catalog import BrokenRecipe, UnknownPackage
from hpcpkg.recipe.info import DependencyDecl, FaultDecl, RecipeInfo, VariantDecl, VersionDecl
from hpcpkg.solver.candidates import allows, is_still_declared, misfit
from hpcpkg.solver.constraints import how_it_was_built
from hpcpkg.solver.reasons import Limit
from hpcpkg.solver.site_stack import why_passed_over

if TYPE_CHECKING:
    from hpcpkg.solver.universe import Universe

TOOL_TAGS = ("build-tools", "compiler")
NO_VALUE = "none"


class Package:
    """Every property is worked out on first use, so a leaf's recipe is never read."""

    def __init__(self, universe: Universe, name: str) -> None:
        self.universe = universe
        self.problem = universe.problem
        self.name = name
        self.policy = self.problem.policy.of(name)
        self.requested = universe.requested.get(name, [])
        self.fault = ""  # why there is no recipe, once `info` has been asked for

    @cached_property
    def info(self) -> RecipeInfo:
        """The recipe; an empty one if it is missing or broken."""
        namespace = next((spec.namespace for spec in self.requested if spec.namespace), "")
        catalog = self.problem.catalog
        try:
            if self.name in catalog:
                return catalog.info(self.name, namespace)
            self.fault = "has no recipe"
        except (UnknownPackage, BrokenRecipe) as error:
            self.fault = f"has a recipe that cannot be read: {error.cause}"
        return RecipeInfo(self.name)

    @cached_property
    def is_tool(self) -> bool:
        """Whether a graph may hold two of these, as long as nothing links or runs both."""
        return any(tag in TOOL_TAGS for tag in self.info.tags)

    @cached_property
    def dependencies(self) -> dict[str, list[DependencyDecl]]:
        """The dependencies by name, without those needed only for tests."""
        found: dict[str, list[DependencyDecl]] = {}
        for decl in self.info.dependencies:
            if decl.types != ("test",):
                found.setdefault(decl.spec.name, []).append(decl)
        return found

    @cached_property
    def routes(self) -> dict[str, list[str]]:
        """For each package or virtual, the names of the dependencies that may lead to it."""
        found: dict[str, list[str]] = {}
        for name in self.dependencies:
            providers = self.universe.providers(name) if self.universe.is_virtual(name) else ()
            for end in (name, *providers):
                found.setdefault(end, []).append(name)
        return found

    @cached_property
    def variants(self) -> dict[str, list[VariantDecl]]:
        """The definitions of each variant. Of those that apply to a node, the last one wins."""
        found: dict[str, list[VariantDecl]] = {}
        for decl in self.info.variants:
            found[decl.name] = [*found.get(decl.name, ()), decl] if decl.when else [decl]
        return found

    def default(self, decl: VariantDecl) -> tuple[str, ...]:
        """The default of a variant at this site, on this machine and for this request."""
        return self._default(decl, self.hardware_defaults)

    @cached_property
    def hardware_defaults(self) -> tuple[VariantRequest, ...]:
        """What the recipe's ``default_variants`` give here. The first for a variant counts."""
        return self._defaults(self.universe.has_root_with)

    def _defaults(
        self, has_root: Callable[[tuple[VariantRequest, ...]], bool]
    ) -> tuple[VariantRequest, ...]:
        return tuple(
            request
            for decl in self.info.defaults
            if all(map(self.universe.meets, decl.machine))
            if not decl.under or has_root(decl.under)
            for request in decl.variants
        )

    def root_default(self, name: str) -> tuple[str, ...]:
        """The default of the variant ``name`` where this is a root; empty if there is none."""
        decls = self.variants.get(name)
        return self._default(decls[-1], self._defaults(lambda _: False)) if decls else ()

    def unmet_defaults(self, node: Node) -> list[VariantRequest]:
        """The ``hardware_defaults`` that ``node`` lacks, though nobody asked for other values."""
        named = self.universe.named
        asked = [*named.get(self.name, ()), *named.get("all", ())]
        asked += (spec for v in self.universe.virtuals_of(self.name) for spec in named.get(v, ()))
        spread = {v.name for spec in self.problem.specs for v in spec.variants if v.propagate}
        return [
            request
            for request in dict.fromkeys(self.hardware_defaults)
            if request.name in node.variants and not request.accepts(node.variants[request.name])
            if request.name not in spread and not any(s.variant(request.name) for s in asked)
            if any(request.values == self.default(d) for d in self.variants.get(request.name, ()))
        ]

    def _default(self, decl: VariantDecl, hardware: tuple[VariantRequest, ...]) -> tuple[str, ...]:
        wishes = (*self.policy.variants, *self.problem.policy.of("all").variants, *hardware)
        if decl.name == "cuda_arch" and self.problem.host.cuda_arch:
            wishes += (VariantRequest(decl.name, self.problem.host.cuda_arch),)
        for wish in wishes:
            if wish.name == decl.name:
                words = tuple(word for word in wish.values if allows(decl, word))
                if words:
                    return words if decl.multi else words[:1]
        return value_words(decl.default) or (NO_VALUE,)

    @cached_property
    def versions(self) -> list[VersionDecl]:
        """The versions that can be built, oldest first."""
        declared = {decl.version: decl for decl in reversed(self.info.versions)}
        if self.name in self.problem.develop:
            # A working tree may call itself anything.
            for version in filter(None, (spec.versions.single for spec in self.requested)):
                declared.setdefault(version, VersionDecl(version))
        return sorted(declared.values(), key=lambda decl: decl.version.key)

    @cached_property
    def version_keys(self) -> list[Key]:
        """What ``versions`` are sorted by."""
        return [decl.version.key for decl in self.versions]

    @cached_property
    def version_order(self) -> list[int]:
        """The positions in ``versions``, the most preferred first."""
        newest_first = range(len(self.versions) - 1, -1, -1)
        return sorted(newest_first, key=lambda index: self.badness(self.versions[index]))

    def badness_of(self, version: Version) -> tuple[int, ...]:
        """What ranks the version of a candidate, before how new it is."""
        return self.badness(
            (self.info.declared(version) or VersionDecl(version))._replace(sources=())
        )

    def badness(self, decl: VersionDecl) -> tuple[int, ...]:
        """What ranks a version, before how new it is."""
        version, wishes, available = decl.version, self.policy.versions, self.problem.available
        wished = next((n for n, wish in enumerate(wishes) if version in wish), len(wishes))
        absent = bool(available and decl.sources) and not (
            available and available(Artifact(self.name, version.text, decl.sources))
        )
        unreleased = (version.is_branch, version.is_prerelease)
        faulty = self.info.fault_of(version) is not None
        return (faulty, decl.deprecated, absent, wished, not decl.preferred, *unreleased)

    def barring_fault(self, version: Version) -> FaultDecl | None:
        """The known wrong result that rules ``version`` out, unless the request or site names it.

        A range names a faulty version if the recipe has no sound one in it.
        """
        fault = self.info.fault_of(version)
        if fault is None:
            return None
        sound = [decl.version for decl in self.versions if not self.info.fault_of(decl.version)]
        named = (spec.versions for spec in self.universe.named.get(self.name, ()))
        ranges = (each for each in named if version in each and not each.is_any)
        return None if any(not any(v in each for v in sound) for each in ranges) else fault

    @cached_property
    def may_be_deprecated(self) -> bool:
        """Whether deprecated versions are allowed, or are all that the request's range holds."""
        current = [decl.version for decl in self.versions if not decl.deprecated]
        ranges = [spec.versions for spec in self.requested if not spec.versions.is_any]
        return self.problem.deprecated or any(
            not any(version in wanted for version in current) for wanted in ranges
        )

    @cached_property
    def site_ban(self) -> Origin | None:
        """Where the site says that this package is not to be built, if it does."""
        policy, providers = self.problem.policy, self.problem.catalog.providers
        shared = [
            entry
            for virtual, entry in policy.packages.items()
            if entry.buildable is not None and self.name in providers.get(virtual, ())
        ]
        for entry in (self.policy, *shared, policy.of("all")):
            if entry.buildable is not None:
                return None if entry.buildable else entry.buildable_origin
        return None

    def obstacle(self, read: bool) -> Limit | None:
        """What keeps this from being built. Unless ``read``, the recipe is not opened to tell."""
        if self.site_ban:
            return Limit("unbuildable", "is not to be built here", self.site_ban)
        if not read and self.name in self.problem.catalog:
            return None
        if not self.info.buildable:
            return Limit("unbuildable", "comes only from its vendor", Origin(self.info.file))
        if not self.versions:
            return Limit("unbuildable", self.fault or "has no versions", Origin(self.info.file))
        return None

    @cached_property
    def is_hopeless(self) -> bool:
        """Whether it is plain from the recipe that no node of this can exist on this platform."""

        def settled(spec: Spec) -> bool | None:
            on_platform = [wanted for wanted in spec.machine if wanted.key == "platform"]
            if not all(map(self.problem.host.meets, on_platform)):
                return False
            return True if spec == Spec(machine=tuple(on_platform)) else None

        required = (rule.specs for rule in self.info.requirements if not rule.when)
        return not self.candidates and (
            self.obstacle(read=True) is not None
            or any(all(map(settled, (c.spec, *c.when))) for c in self.info.conflicts)
            or any(all(settled(spec) is False for spec in specs) for specs in required)
        )

    @cached_property
    def site_installs(self) -> list[tuple[ExternalDecl, Concrete, str]]:
        """Each of ``policy.externals`` with its node, and why it is passed over, if it is."""
        nodes = self.universe.external_nodes
        pairs = ((decl, spec) for decl in self.policy.externals if (spec := nodes.of(decl)))
        return [(decl, spec, why_passed_over(self, decl, spec.node)) for decl, spec in pairs]

    @cached_property
    def declared(self) -> list[tuple[ExternalDecl, Concrete]]:
        """Those of the site's installs that are not passed over, with their nodes."""
        return [(decl, spec) for decl, spec, reason in self.site_installs if not reason]

    @cached_property
    def imported(self) -> list[tuple[ExternalDecl, Concrete]]:
        """The same of another tool's installs, as far as they suit the machine and the roots."""
        nodes = self.universe.external_nodes
        decls = filter(nodes.can_run, self.problem.policy.installs.get(self.name, ()))
        return [(d, spec) for d in decls if (spec := nodes.of(d)) and self._suits(spec.node)]

    def _suits(self, node: Node) -> bool:
        """What propagates passes over externals, but an import's variants are known in full."""
        return not (self.wrong_gpu(node) or self.barring_fault(node.version)) and all(
            request.accepts(held)
            for root in self.problem.specs
            for request in root.variants
            if request.propagate or request.name == "cuda_arch"
            if (held := node.variants.get(request.name)) is not None
            if request.propagate or value_words(held) != (NO_VALUE,)
        )

    @cached_property
    def externals(self) -> list[Concrete]:
        """The nodes of both."""
        return [spec for _, spec in (*self.declared, *self.imported)]

    @cached_property
    def candidates(self) -> list[Concrete]:
        """The nodes that can be taken as they are. Where all else is equal, the first is."""
        stored = sorted(self.problem.reusable(self.name), key=lambda spec: spec.node.hash)
        fitting = [spec for spec in stored if not self.why_unfit(spec)]
        found: dict[str, Concrete] = {}
        first, last = self.externals[: len(self.declared)], self.externals[len(self.declared) :]
        for spec in (*first, *self.universe.pinned.get(self.name, ()), *fitting, *last):
            if spec.node.dev_path == self.problem.develop.get(self.name, ""):
                found.setdefault(spec.node.hash, spec)
        return list(found.values())

    def why_unfit(self, stored: Concrete) -> str:
        """Why a stored node is no candidate; empty if it is one."""
        return self.why_unusable(stored) or self._idle_hardware(stored.node)

    def why_unusable(self, stored: Concrete) -> str:
        """As ``why_unfit``, but for the reasons that hold whoever has chosen the node."""
        node = stored.node
        if self.is_named_by_hash(node):
            return ""
        if node.external:
            if is_still_declared(stored, self.externals):
                return ""
            known = (
                why for _, spec, why in self.site_installs if is_still_declared(stored, [spec])
            )
            return next(known, "the configuration no longer lists this external")
        if self.site_ban:
            return f"only externals may be used ({self.site_ban})"
        if fault := self.barring_fault(node.version):
            return f"its version is faulty: {fault.message}"
        if mended := self.info.missing_fix(stored):
            return f"it was built before its recipe mended a fault: {mended}"
        if forbidden := next(how_it_was_built(self.problem, stored), ""):
            return forbidden
        return misfit(node, self.problem.host, self.universe.lineage) or self.wrong_gpu(node)

    def is_named_by_hash(self, node: Node) -> bool:
        """Whether the request asks for ``node`` by its hash."""
        return any(spec.hash and node.hash.startswith(spec.hash) for spec in self.requested)

    def is_installed_by_name(self, node: Node) -> bool:
        """Whether hpcpkg built ``node`` because the user asked for it, and not as a dependency."""
        return not node.external and self.problem.is_explicit(node)

    def _idle_hardware(self, node: Node) -> str:
        """Says so if ``node`` would leave the GPUs or the fabric unused, and nobody chose it."""
        if node.external or not self.hardware_defaults or self.is_named_by_hash(node):
            return ""
        unmet = self.unmet_defaults(node)
        if unmet and not any(spec.name == self.name for spec in self.problem.specs):
            universe = self.universe
            if node.hash in universe.below_existing_roots | universe.below_named_mpis:
                return ""
        return f"it lacks {unmet[0]}, which is the default here" if unmet else ""

    def wrong_gpu(self, node: Node) -> str:
        """Says so if ``node`` has no code for the machine's GPUs, and nobody asked for that."""
        held = set(value_words(node.variants.get("cuda_arch", NO_VALUE)))
        wanted = self.problem.host.cuda_arch
        if not wanted or held == {NO_VALUE} or held.issuperset(wanted):
            return ""
        named = (spec for specs in self.universe.requested.values() for spec in specs)
        if any(spec.variant("cuda_arch") for spec in named):
            return ""
        if any(held.issuperset(self.default(decl)) for decl in self.variants.get("cuda_arch", ())):
            return ""
        return f"it has cuda_arch={','.join(sorted(held))}, and the GPUs are {','.join(wanted)}"
