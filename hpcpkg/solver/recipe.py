"""A recipe with the settings of the site, the machine and the request applied to it."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from functools import cached_property

from hpcpkg.model.node import Checkout, Node
from hpcpkg.model.origin import Origin
from hpcpkg.model.spec import Spec, VariantRequest, value_words
from hpcpkg.model.version import Key, Version, VersionSet
from hpcpkg.recipe.catalog import UnknownPackage
from hpcpkg.recipe.formats import BrokenRecipe
from hpcpkg.recipe.info import (
    IMPLICIT_GPU_VARIANTS,
    DependencyDecl,
    FaultDecl,
    RecipeInfo,
    VariantDecl,
    VersionDecl,
)
from hpcpkg.solver.candidates import allows_value
from hpcpkg.solver.context import RequestContext
from hpcpkg.solver.errors import InvalidRequest
from hpcpkg.solver.explain.reasons import BuiltinRule
from hpcpkg.solver.git_versions import git_version

TOOL_TAGS = ("build-tools", "compiler")
NO_VALUE = "none"


class ConfiguredRecipe:
    """What can be built of one package. The recipe is read on first use, so a leaf's never is."""

    def __init__(
        self, context: RequestContext, name: str, recipe_of: Callable[[str], ConfiguredRecipe]
    ) -> None:
        self.context = context
        self.problem = context.problem
        self.name = name
        self.recipe_of = recipe_of
        self.policy = self.problem.policy.of(name)
        self._default_versions = self.problem.policy.default_versions.get(name, ())
        self.requested = context.requested.get(name, [])
        self.git_specs = [spec for spec in context.named.get(name, ()) if spec.has_git]
        self.read_error = ""  # why there is no recipe; set when `info` is first read

    @cached_property
    def info(self) -> RecipeInfo:
        """The recipe; an empty one if it is missing or broken."""
        namespace = next((spec.namespace for spec in self.requested if spec.namespace), "")
        catalog = self.problem.catalog
        try:
            if self.name in catalog:
                return catalog.info(self.name, namespace)
            self.read_error = "has no recipe"
        except (UnknownPackage, BrokenRecipe) as error:
            self.read_error = f"has a recipe that cannot be read: {error.cause}"
        return RecipeInfo(self.name)

    @cached_property
    def is_tool(self) -> bool:
        """Whether a graph may have two nodes of this package, if nothing links or runs both."""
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
    def variants(self) -> dict[str, list[VariantDecl]]:
        """The definitions of each variant. Of those that apply to a node, the last one wins."""
        found: dict[str, list[VariantDecl]] = {}
        for decl in self.info.variants:
            found[decl.name] = [*found.get(decl.name, ()), decl] if decl.when else [decl]
        return found

    def gpu_of(self, variant: str) -> str:
        """The kind of GPU whose architecture ``variant`` chooses; empty for other variants."""
        decls = self.variants.get(variant)
        # An install may have a variant that its recipe lacks.
        return decls[-1].gpu if decls else IMPLICIT_GPU_VARIANTS.get(variant, "")

    def gpu_variants(self, gpu: str) -> list[str]:
        """The names of the variants that choose the architecture of one kind of GPU."""
        return [name for name in self.variants if self.gpu_of(name) == gpu]

    def has_value(self, variant: str, word: str) -> bool:
        """Whether some definition of ``variant`` allows the value ``word``."""
        return any(allows_value(decl, word) for decl in self.variants.get(variant, ()))

    def gpu_requests(self, gpu: str, specs: Iterable[Spec]) -> list[VariantRequest]:
        """The architectures of ``gpu`` that ``specs`` ask for, by this recipe's names or theirs."""
        return [
            request
            for spec in specs
            for request in spec.variants
            if any(r.gpu_of(request.name) == gpu for r in (self, self.recipe_of(spec.name)))
        ]

    def default(self, decl: VariantDecl, as_root: bool = False) -> tuple[str, ...]:
        """The default of a variant at this site, on this machine and for this request."""
        hardware = self._hardware_defaults(()) if as_root else self.hardware_defaults
        requests = (*self.policy.variants, *self.problem.policy.of("all").variants, *hardware)
        choices = [request.values for request in requests if request.name == decl.name]
        if decl.gpu:
            choices.append(self.problem.host.gpus.get(decl.gpu, ()))
        for values in choices:
            if words := tuple(word for word in values if allows_value(decl, word)):
                return words if decl.multi else words[:1]
        return value_words(decl.default) or (NO_VALUE,)

    @cached_property
    def hardware_defaults(self) -> list[VariantRequest]:
        """The recipe's ``default_variants`` that apply here. The first for a variant wins."""
        return self._hardware_defaults(self.problem.specs)

    def _hardware_defaults(self, roots: tuple[Spec, ...]) -> list[VariantRequest]:
        def has_values(root: Spec, wanted: tuple[VariantRequest, ...]) -> bool:
            recipe = self.recipe_of(root.name)
            return all(each.accepts(recipe.root_values(root, each.name)) for each in wanted)

        return [
            request
            for decl in self.info.defaults
            if all(map(self.context.meets, decl.machine))
            if not decl.under or any(has_values(root, decl.under) for root in roots)
            for request in decl.variants
        ]

    def root_values(self, root: Spec, variant: str) -> tuple[str, ...]:
        """The values of ``variant`` when ``root`` requests this package: named, or the default."""
        # Naming a conditional variant also asks for its condition, such as +cuda.
        named = (decl for each in root.variants for decl in self.variants.get(each.name, ()))
        specs = [root, *self.policy.required_specs, *(spec for d in named for spec in d.when)]
        if request := next(filter(None, (spec.variant(variant) for spec in specs)), None):
            return request.values
        decls = self.variants.get(variant)
        return self.default(decls[-1], as_root=True) if decls else ()

    def unmet_defaults(self, node: Node) -> list[VariantRequest]:
        """The ``hardware_defaults`` that ``node`` lacks and that no request overrides."""
        named = self.context.named
        asked = [*named.get(self.name, ()), *named.get("all", ())]
        asked += (spec for v in self.context.virtuals_of(self.name) for spec in named.get(v, ()))
        propagated = {v.name for spec in self.problem.specs for v in spec.variants if v.propagate}
        return [
            request
            for request in dict.fromkeys(self.hardware_defaults)
            if request.name in node.variants and not request.accepts(node.variants[request.name])
            if request.name not in propagated and not any(s.variant(request.name) for s in asked)
            if any(request.values == self.default(d) for d in self.variants.get(request.name, ()))
        ]

    @cached_property
    def versions(self) -> list[VersionDecl]:
        """The versions that can be built, oldest first."""
        declared = {decl.version: decl for decl in reversed(self.info.versions)}
        if self.name in self.problem.develop:
            # A working tree may have any version.
            for version in filter(None, (spec.versions.single for spec in self.requested)):
                declared.setdefault(version, VersionDecl(version))
        checkouts = (decl for decl in self.git_versions if decl.requested)
        return sorted([*declared.values(), *checkouts], key=lambda decl: decl.version.key)

    @cached_property
    def git_versions(self) -> list[VersionDecl]:
        """The versions that meet ``git_specs``. Those that are not the recipe's are `requested`."""
        others = self.context.named.get(self.name, ()) if self.git_specs else ()
        # One spec may give the commit, and another the version or the ref.
        merged = (
            Spec(versions=other.versions, ref=other.ref, commit=spec.commit)
            for spec in self.git_specs
            for other in others
            if spec.commit and not spec.ref and spec.versions.is_any
            if other.ref or not other.versions.is_any
        )
        found = []
        for spec in (*merged, *self.git_specs):
            with suppress(InvalidRequest):
                found.append(self.git_version(spec))
        return list(dict.fromkeys(found))

    def git_version(self, spec: Spec) -> VersionDecl:
        """The version that has the ref or commit of ``spec``. Raises if there can be none."""
        decl = git_version(self.info, spec, bool(self.policy.git))
        if decl.checkout and not self.checkout_of(decl):
            return VersionDecl(decl.version, requested=decl.checkout._replace(declared=False))
        return decl

    def checkout_of(self, decl: VersionDecl) -> Checkout | None:
        """The git ref of a new node. A working tree or a site's source replaces the recipe's."""
        problem, key = self.problem, f"{self.name}@{decl.version}"
        is_replaced = self.name in problem.develop or key in problem.site_sources
        return decl.requested if is_replaced else decl.checkout

    def has_version(self, wanted: VersionSet) -> bool:
        """Whether one of ``versions`` is in ``wanted``."""
        return any(decl.version in wanted for decl in self.versions)

    @cached_property
    def version_keys(self) -> list[Key]:
        """The sort keys of ``versions``."""
        return [decl.version.key for decl in self.versions]

    @cached_property
    def version_order(self) -> list[int]:
        """The positions in ``versions``, the most preferred first."""
        newest_first = range(len(self.versions) - 1, -1, -1)
        order = sorted(newest_first, key=lambda index: self.version_rank(self.versions[index]))
        return sorted(order, key=lambda index: self.versions[index].requested is not None)

    def version_rank(self, decl: VersionDecl) -> tuple[int, ...]:
        """The key that ranks a version, lowest first. Among equals, the newest is preferred."""
        version, preferred = decl.version, self.policy.versions
        ranks = (n for n, each in enumerate(preferred) if version in each)
        site_rank = next(ranks, len(preferred)) if preferred else 0
        is_offline = self.problem.sourceless is not None and bool(decl.sources)
        # That a branch is in reach is no reason to prefer it to a release.
        no_source = is_offline and (decl.follows_branch or version in self.sourceless)
        unreleased = (decl.is_unreleased, version.is_prerelease)
        faulty = bool(self.info.faults and self.info.fault_of(version))
        defaults = self._default_versions
        is_default = decl.preferred or bool(defaults and any(version in each for each in defaults))
        return (faulty, decl.deprecated, no_source, site_rank, not is_default, *unreleased)

    @cached_property
    def sourceless(self) -> Collection[Version]:
        """The versions whose source no cache, mirror or index has, if upstream is not allowed."""
        look_up = self.problem.sourceless
        return look_up(self.name, self.info.namespace) if look_up and self.info.versions else ()

    def blocking_fault(self, version: Version) -> FaultDecl | None:
        """The ``faulty`` directive that rules ``version`` out, unless the request or site names it.

        A range names a faulty version if it contains no sound version of the recipe.
        """
        fault = self.info.fault_of(version)
        if fault is None or any(decl.version == version for decl in self.git_versions):
            return None
        sound = [decl.version for decl in self.versions if not self.info.fault_of(decl.version)]
        named = (spec.versions for spec in self.context.named.get(self.name, ()))
        ranges = (each for each in named if version in each and not each.is_any)
        return None if any(not any(v in each for v in sound) for each in ranges) else fault

    @cached_property
    def may_be_deprecated(self) -> bool:
        """Whether deprecated versions are allowed, or a requested range contains no others."""
        current = [decl.version for decl in self.versions if not decl.deprecated]
        ranges = [spec.versions for spec in self.requested if not spec.versions.is_any]
        ranges += [VersionSet.exactly(decl.version) for decl in self.git_versions]
        return self.problem.deprecated or any(
            not any(version in wanted for version in current) for wanted in ranges
        )

    @cached_property
    def site_ban(self) -> Origin | None:
        """The origin of the ``buildable: false`` that applies to this package, if any."""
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

    def build_blocker(self, read: bool = True) -> BuiltinRule | None:
        """The rule that prevents building this package. The recipe is opened only if ``read``."""
        if self.site_ban:
            return BuiltinRule("unbuildable", "is not to be built here", self.site_ban)
        if not read and self.name in self.problem.catalog:
            return None
        file = Origin(self.info.file)
        if not self.info.buildable:
            return BuiltinRule("unbuildable", "comes only from its vendor or the system", file)
        if not self.versions:
            return BuiltinRule("unbuildable", self.read_error or "has no versions", file)
        return None

    def is_named_by_hash(self, node: Node) -> bool:
        """Whether the request asks for ``node`` by its hash."""
        return any(spec.hash and node.hash.startswith(spec.hash) for spec in self.requested)

    def is_installed_by_name(self, node: Node) -> bool:
        """Whether hpcpkg built ``node`` at the user's request, and not as a dependency."""
        return not node.external and self.problem.is_explicit(node)

    def why_wrong_gpu(self, node: Node) -> str:
        """Why ``node`` does not run on the machine's GPUs; empty if it does, or was asked for."""
        gpus = self.problem.host.gpus
        for name, value in node.variants.items() if gpus else ():
            gpu, held = self.gpu_of(name), set(value_words(value))
            if gpu not in gpus or held == {NO_VALUE}:
                continue
            accepted = (gpus[gpu], *map(self.default, self.variants.get(name, ())))
            is_named = any(self.gpu_requests(gpu, root.walk()) for root in self.problem.specs)
            if not (is_named or any(map(held.issuperset, accepted))):
                archs = ",".join(sorted(held))
                return f"it has {name}={archs}, and the GPUs are {','.join(gpus[gpu])}"
        return ""
