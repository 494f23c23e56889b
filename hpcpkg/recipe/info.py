"""A recipe's directives as plain data, the same for every recipe format."""

from typing import NamedTuple, Optional

from hpcpkg.model.concrete import Concrete
from hpcpkg.model.node import Checkout
from hpcpkg.model.origin import Origin
from hpcpkg.model.policy import Requirement
from hpcpkg.model.source import Source
from hpcpkg.model.spec import MachineRequest, Spec, VariantRequest, VariantValue, When
from hpcpkg.model.version import Version, VersionSet
from hpcpkg.recipe.gpus import GPU_KINDS

# The variants that choose a GPU architecture without declaring it, as in Spack's recipes.
IMPLICIT_GPU_VARIANTS = {kind.variant: name for name, kind in GPU_KINDS.items()}


class VersionDecl(NamedTuple):
    """``version(...)``."""

    version: Version
    sources: tuple[Source, ...] = ()  # the primary one first; none for a package without code
    preferred: bool = False
    deprecated: bool = False
    origin: Origin = Origin()
    from_branch: bool = False  # whether its source is in git, and names no tag
    requested: Optional[Checkout] = None  # in a solve: what a spec puts in place of the source

    @property
    def follows_branch(self) -> bool:
        """Whether its source is whatever commit a git branch is at."""
        return self.from_branch and not any(source.digest for source in self.sources[:1])

    @property
    def is_unreleased(self) -> bool:
        """Whether this is a branch, by its source or by its name."""
        return self.version.is_branch or self.follows_branch

    @property
    def checkout(self) -> Optional[Checkout]:
        """The git ref that a node of this version has; None if the recipe pins the source."""
        if self.requested or not self.sources:
            return self.requested
        source = self.sources[0]
        is_open = source.kind == "git" and not source.digest
        return Checkout(source.ref or "HEAD", declared=True) if is_open else None


class ValueDecl(NamedTuple):
    """One value of a variant, and when it may be chosen."""

    value: str
    when: When = ()


class VariantDecl(NamedTuple):
    """``variant(...)``. Where several of one name apply, the last one wins."""

    name: str
    default: VariantValue  # a bool for a boolean variant, a sorted tuple for a multi-valued one
    values: Optional[tuple[ValueDecl, ...]] = (
        None  # "true" and "false" if boolean; None for any text
    )
    multi: bool = False
    groups: tuple[tuple[str, ...], ...] = ()  # if given, all chosen values lie in one group
    sticky: bool = False  # only a request or the site may move it off its default
    description: str = ""
    when: When = ()
    origin: Origin = Origin()
    gpu: str = ""  # if the values are GPU architectures, their kind: a key of GPU_KINDS


class PatchDecl(NamedTuple):
    """``patch(...)``: a file beside the recipe, or a download."""

    sha256: str  # of the patch as applied
    path: str = ""
    source: Optional[Source] = None
    level: int = 1
    working_dir: str = "."
    reverse: bool = False
    when: When = ()
    origin: Origin = Origin()
    fixes: str = ""  # the wrong result that a build without it gives


class DependencyDecl(NamedTuple):
    """``depends_on(...)`` or ``extends(...)``."""

    spec: Spec
    types: tuple[str, ...] = ("build", "link")  # sorted
    when: When = ()
    patches: tuple[PatchDecl, ...] = ()  # applied to the dependency; their `when` is about it
    reason: str = ""  # shown when this takes part in a failed solve
    origin: Origin = Origin()


class ConflictDecl(NamedTuple):
    """``conflicts(...)``."""

    spec: Spec
    when: When = ()
    message: str = ""
    origin: Origin = Origin()


class FaultDecl(NamedTuple):
    """``faulty(...)``: versions that are known to give a wrong result."""

    versions: VersionSet
    message: str
    origin: Origin = Origin()
    built_by: str = ""  # if given, only builds whose recipe digest has this prefix


class DefaultsDecl(NamedTuple):
    """``default_variants(...)``: the defaults on some machines, or below some roots."""

    variants: tuple[VariantRequest, ...]
    machine: tuple[MachineRequest, ...] = ()
    under: tuple[VariantRequest, ...] = ()  # what a root of the request must have
    origin: Origin = Origin()


class ProvidesDecl(NamedTuple):
    """``provides(...)``. A dependent that needs several of these takes all from one provider."""

    virtuals: tuple[Spec, ...]
    when: When = ()
    origin: Origin = Origin()


class ResourceDecl(NamedTuple):
    """``resource(...)``: more code, put at ``destination/placement`` in the source tree."""

    name: str
    sources: tuple[Source, ...]
    destination: str = ""
    placement: str = ""
    when: When = ()
    origin: Origin = Origin()


class LicenseDecl(NamedTuple):
    """``license(...)``."""

    identifier: str  # an SPDX expression
    when: When = ()


class RedistributeDecl(NamedTuple):
    """``redistribute(...)``: whether the licence allows sharing sources and binaries."""

    source: bool = True
    binary: bool = True
    when: When = ()


class RecipeInfo(NamedTuple):
    """All that a solve, a fetch or ``info`` needs of a recipe. Inherited directives come first."""

    name: str
    namespace: str = ""
    file: str = ""
    inherited_files: tuple[str, ...] = ()  # the other files read: base classes, patches
    digest: str = ""  # of the build code
    description: str = ""
    homepage: str = ""
    tags: tuple[str, ...] = ()  # "compiler" and "build-tools" are looked for on first use
    buildable: bool = True  # False for software that only a vendor installs
    executables: tuple[str, ...] = ()  # regular expressions for commands that reveal an install
    libraries: tuple[str, ...] = ()  # likewise for library files
    versions: tuple[VersionDecl, ...] = ()
    variants: tuple[VariantDecl, ...] = ()
    dependencies: tuple[DependencyDecl, ...] = ()
    conflicts: tuple[ConflictDecl, ...] = ()
    requirements: tuple[Requirement, ...] = ()
    provides: tuple[ProvidesDecl, ...] = ()
    extends: tuple[str, ...] = ()
    patches: tuple[PatchDecl, ...] = ()
    resources: tuple[ResourceDecl, ...] = ()
    licenses: tuple[LicenseDecl, ...] = ()
    redistribution: tuple[RedistributeDecl, ...] = ()
    faults: tuple[FaultDecl, ...] = ()
    defaults: tuple[DefaultsDecl, ...] = ()
    git: Optional[Source] = None  # the class's repository, with no commit
    undeclared: tuple[str, ...] = ()  # packages that its code expects below its dependencies

    def fault_of(self, version: Version) -> Optional[FaultDecl]:
        """The ``faulty`` directive that covers every build of ``version``, if there is one."""
        return next((f for f in self.faults if version in f.versions and not f.built_by), None)

    def missing_fix(self, built: Concrete) -> str:
        """The known fault that ``built`` has and a new build would not; empty if none."""
        inputs = built.node.inputs
        if built.node.external or built.node.namespace != self.namespace:
            return ""
        for fault in (each for each in self.faults if each.built_by):
            if built.version in fault.versions and inputs.recipe.startswith(fault.built_by):
                return fault.message
        applied = {patch.partition(":")[0] for patch in inputs.patches}
        lacking = (patch for patch in self.patches if patch.fixes and patch.sha256 not in applied)
        return next((patch.fixes for patch in lacking if built.holds(patch.when)), "")

    def repository(self, version: Version, ref: str = "") -> Source:
        """The git repository for a checkout that counts as ``version``. It may have no URL.

        The version's own source says which submodules it needs, or else that of the same ref or
        of the newest version from git does.
        """
        decls = sorted(self.versions, key=lambda decl: decl.version.key, reverse=True)
        decls.sort(key=lambda decl: decl.version != version)
        found = [(d.version, s) for d in decls for s in d.sources[:1] if s.kind == "git"]
        same = [source for number, source in found if number == version or source.ref == ref != ""]
        own = [s for _, s in found if self.git is None or s.location == self.git.location]
        source = next(iter((*same, *own)), self.git or Source("git", "", "", submodules=True))
        return Source("git", source.location, "", "commit", ref=ref, submodules=source.submodules)

    def declared(self, version: Version) -> Optional[VersionDecl]:
        """The declaration of ``version``, if there is one."""
        return next((decl for decl in self.versions if decl.version == version), None)
