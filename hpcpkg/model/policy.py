"""The site's settings for a solve: packages.yaml, as values."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple, Optional

from hpcpkg.model.node import External
from hpcpkg.model.origin import Origin
from hpcpkg.model.spec import LANGUAGES, Spec, VariantRequest, When
from hpcpkg.model.version import VersionSet

# The packages that must fit a cluster's hardware, so the site's are preferred to new builds.
SITE_STACK = ("mpi", "cuda", "nccl", "cudnn", "ucx", "libfabric", "rdma-core")


class Requirement(NamedTuple):
    """Specs of which a node must match one, any or none. Recipes and sites both state these."""

    specs: tuple[Spec, ...]  # earlier ones are preferred
    policy: Literal["one_of", "any_of", "none_of"] = "one_of"
    when: When = ()
    message: str = ""
    origin: Origin = Origin()

    @property
    def sole_spec(self) -> Optional[Spec]:
        """The spec that this always asks for; None if it has a condition or alternatives."""
        is_sole = self.policy != "none_of" and not self.when and len(self.specs) == 1
        return self.specs[0] if is_sole else None


class ExternalEdge(NamedTuple):
    """An external's dependency on another. A solve requires its name, id and types."""

    spec: Spec = Spec()
    id: str = ""
    types: tuple[str, ...] = ()
    virtuals: tuple[str, ...] = ()


class ExternalFacts(NamedTuple):
    """How an external was built, as far as is known. None of it is in its hash."""

    compiler: str = ""  # of an MPI: "gcc@12.2.0", or "gcc"
    cuda: str = ""  # of a GPU library: CUDA's major release
    device_code: str = ""  # the GPU code in it: "sm_80, compute_80"
    cuda_arch: tuple[str, ...] = ()  # the GPUs that can run that code

    @property
    def gpus(self) -> dict[str, tuple[str, ...]]:
        """The architectures that can run the device code, by kind of GPU; empty if it has none."""
        return {"nvidia": self.cuda_arch} if self.device_code else {}


class ExternalDecl(NamedTuple):
    """An install that the site declared, or that was found on the host."""

    spec: Spec  # has a name and one version; variants that it leaves open take their defaults
    external: External
    origin: Origin = Origin()
    id: str = ""
    dependencies: tuple[ExternalEdge, ...] = ()
    facts: ExternalFacts = ExternalFacts()
    found: bool = False  # whether it is in SITE_STACK and was detected on first use
    was_first: bool = False  # whether it was the one in the user's shell at that time
    real_version: str = ""  # what its files report, where that is not the version of `spec`
    private_attributes: Mapping[str, Any] = {}  # unmasked, if `external` masks a credential


class UnusableExternal(NamedTuple):
    """A declared external whose modules cannot be loaded, or whose dependencies are missing."""

    decl: ExternalDecl
    cause: str
    details: tuple[str, ...] = ()
    hint: str = "correct the `id`s and `dependencies`; `hpcpkg external list` shows the others"

    def __str__(self) -> str:
        return f"{self.decl.origin}: {self.decl.spec} is left out: {self.cause}"


class PackagePolicy(NamedTuple):
    """One entry of packages.yaml: for a package, for a virtual, or ``all``."""

    versions: tuple[VersionSet, ...] = ()  # preferred, the best first
    variants: tuple[VariantRequest, ...] = ()  # replace the recipe's defaults
    targets: tuple[str, ...] = ()  # preferred
    providers: Mapping[str, tuple[str, ...]] = {}  # preferred, for each virtual
    requirements: tuple[Requirement, ...] = ()  # `require`, and `conflict` as "none_of"
    preferences: tuple[Requirement, ...] = ()  # `prefer`: met unless nothing would solve
    externals: tuple[ExternalDecl, ...] = ()
    buildable: Optional[bool] = None  # None where the entry does not say
    buildable_origin: Origin = Origin()
    preference_origins: tuple[tuple[Spec, Origin], ...] = ()  # of the first three fields
    changed_attributes: tuple[Origin, ...] = ()  # `package_attributes` that would change a build
    git: str = ""  # of `package_attributes`: the repository to use in place of the recipe's

    @property
    def required_specs(self) -> list[Spec]:
        """The first alternative of each unconditional requirement."""
        return [r.specs[0] for r in self.requirements if r.policy != "none_of" and not r.when]


class Policy(NamedTuple):
    """All of packages.yaml."""

    packages: Mapping[str, PackagePolicy] = {}
    # The preferences that hpcpkg ships. They rank below what the site configured in `packages`.
    default_providers: Mapping[str, tuple[str, ...]] = {}
    default_versions: Mapping[str, tuple[VersionSet, ...]] = {}
    # Another tool's installs: externals that say nothing of what the site prefers.
    installs: Mapping[str, Sequence[ExternalDecl]] = {}
    # For each virtual, by id, the names of the externals that provide it to other externals.
    external_providers: Mapping[str, Mapping[str, str]] = {}
    # For each virtual, the providers that are declared as externals, the best first.
    declared_providers: Mapping[str, tuple[str, ...]] = {}
    unusable: tuple[UnusableExternal, ...] = ()

    def of(self, name: str) -> PackagePolicy:
        """The entry for ``name``, or an empty one."""
        return self.packages.get(name, _NO_POLICY)

    def externals_of(self, name: str) -> tuple[ExternalDecl, ...]:
        """The externals that are declared for ``name``, and then those that were imported."""
        return (*self.of(name).externals, *self.installs.get(name, ()))

    def with_rules_changed(self, change: Callable[[Spec], Spec]) -> "Policy":
        """This policy with ``change`` applied to each spec of a requirement or a preference."""

        def changed(rules: Sequence[Requirement]) -> tuple[Requirement, ...]:
            return tuple(
                rule._replace(specs=(*map(change, rule.specs),), when=(*map(change, rule.when),))
                for rule in rules
            )

        packages = {
            name: own._replace(
                requirements=changed(own.requirements), preferences=changed(own.preferences)
            )
            for name, own in self.packages.items()
        }
        return self._replace(packages=packages)


class TargetRules(NamedTuple):
    """Spack's ``concretizer:targets``."""

    generic: bool = False  # only targets such as x86_64_v3, unless a root names another
    host_compatible: bool = False  # only targets that the machine runs, even if a root names one


class NodeLimit(NamedTuple):
    """The most nodes of one name that a root's graph may have."""

    most: int
    origin: Origin


class CompilerMixing(NamedTuple):
    """That what is linked or run together has one compiler for each language."""

    allowed: tuple[str, ...]  # the packages that may have another
    origin: Origin


class GraphLimits(NamedTuple):
    """Spack's ``concretizer:duplicates`` and ``concretizer:compiler_mixing``."""

    max_dupes: Mapping[str, NodeLimit] = {}  # by package or language, or "default"
    compiler_mixing: Optional[CompilerMixing] = None  # None allows any mixture


class ReuseFilter(NamedTuple):
    """Which nodes of one source may be reused."""

    source: str  # "local", "buildcache", "external" or "environment"
    include: tuple[Spec, ...] = ()  # none: all
    exclude: tuple[Spec, ...] = ()
    environment: str = ""  # the name or folder of the one whose lockfile has the nodes
    origin: Origin = Origin()  # of `environment`

    def allows(self, satisfies: Callable[[Spec], bool]) -> bool:
        """Whether a node passes this filter. ``satisfies`` matches it to a spec."""
        is_included = not self.include or any(map(satisfies, self.include))
        return is_included and not any(map(satisfies, self.exclude))


class Reuse(NamedTuple):
    """Spack's ``concretizer:reuse``. With no filter, nothing that was built is reused."""

    roots: bool = True
    filters: tuple[ReuseFilter, ...] = (ReuseFilter("local"), ReuseFilter("buildcache"))

    def allows(self, source: str, satisfies: Callable[[Spec], bool]) -> bool:
        """Whether a node from ``source`` may be reused. ``satisfies`` matches it to a spec."""
        return any(each.allows(satisfies) for each in self.filters if each.source == source)


def providers_used_by(decls: Iterable[ExternalDecl]) -> dict[str, dict[str, str]]:
    """For each virtual, by id, the providers that ``decls`` use, even those without a recipe."""
    found: dict[str, dict[str, str]] = {}
    for need in (need for decl in decls for need in decl.dependencies):
        for virtual in (each for each in need.virtuals if each not in LANGUAGES):
            found.setdefault(virtual, {})[need.id] = need.spec.name
    return found


_NO_POLICY = PackagePolicy()
