"""What a site wants of a solve: packages.yaml, as values."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Literal, NamedTuple

from hpcpkg.model.node import External
from hpcpkg.model.origin import Origin
from hpcpkg.model.spec import Spec, VariantRequest, When
from hpcpkg.model.version import VersionSet


class Requirement(NamedTuple):
    """Specs of which a node must match one, any or none. Recipes and sites both state these."""

    specs: tuple[Spec, ...]  # earlier ones are preferred
    policy: Literal["one_of", "any_of", "none_of"] = "one_of"
    when: When = ()
    message: str = ""
    origin: Origin = Origin()


class ExternalDecl(NamedTuple):
    """An install that the site declared, or that was found on the host."""

    spec: Spec  # has a name and one version; variants that it leaves open take their defaults
    external: External
    origin: Origin = Origin()


class PackagePolicy(NamedTuple):
    """One entry of packages.yaml: for a package, for a virtual, or ``all``."""

    versions: tuple[VersionSet, ...] = ()  # preferred, the best first
    variants: tuple[VariantRequest, ...] = ()  # replace the recipe's defaults
    targets: tuple[str, ...] = ()  # preferred
    providers: Mapping[str, tuple[str, ...]] = {}  # preferred, for each virtual
    requirements: tuple[Requirement, ...] = ()  # `require`, and `conflict` as "none_of"
    preferences: tuple[Requirement, ...] = ()  # `prefer`: met unless nothing would solve
    externals: tuple[ExternalDecl, ...] = ()
    buildable: bool | None = None  # None where the entry does not say
    buildable_origin: Origin = Origin()
    wishes: tuple[tuple[Spec, Origin], ...] = ()  # `versions`, `variants` and `targets`, by line


class Policy(NamedTuple):
    """All of packages.yaml."""

    packages: Mapping[str, PackagePolicy] = {}
    # The order that hpcpkg ships. It ranks below what the site configured in `packages`.
    default_providers: Mapping[str, tuple[str, ...]] = {}

    def of(self, name: str) -> PackagePolicy:
        """The entry for ``name``, or an empty one."""
        return self.packages.get(name, _NO_POLICY)


_NO_POLICY = PackagePolicy()
