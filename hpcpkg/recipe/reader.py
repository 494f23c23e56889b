"""Turns a recipe's class into ``RecipeInfo``."""

from __future__ import annotations

import hashlib
import inspect
import warnings
from collections import defaultdict
from collections.abc import Iterable
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import CodeType
from typing import Any

from hpcpkg.model.policy import Requirement
from hpcpkg.model.source import Source
from hpcpkg.recipe.collector import DirectiveError, declarations
from hpcpkg.recipe.digest import (
    NOT_BUILD_CODE,
    RecipeDigest,
    code_files,
    recipe_digest,
    source_file,
)
from hpcpkg.recipe.directives import Extension, PendingVersion
from hpcpkg.recipe.info import (
    ConflictDecl,
    DefaultsDecl,
    DependencyDecl,
    FaultDecl,
    LicenseDecl,
    PatchDecl,
    ProvidesDecl,
    RecipeInfo,
    RedistributeDecl,
    ResourceDecl,
    VariantDecl,
    VersionDecl,
)
from hpcpkg.recipe.package import Package
from hpcpkg.recipe.sources import expand_url, is_git_source, upstream_source


class SourceLoader(SourceFileLoader):
    """Imports a file without the bytecode cache, which misses two edits within one second."""

    def get_code(self, fullname: str) -> CodeType:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # an odd escape in a recipe is not the user's concern
            return compile(self.get_data(self.path), self.path, "exec", dont_inherit=True)


def describe_recipe(
    package: Package,
    name: str,
    namespace: str,
    *,
    helpers: Iterable[type] = (),
    ignored: Iterable[str] = (),
    plugin: str = "",
    outline: bool = False,
) -> RecipeInfo:
    """Collect what the class of ``package`` and its bases declare, with a digest of their code.

    The digest also covers the classes ``helpers``, and omits the members ``ignored``. ``plugin`` is
    the format's Python package, whose classes count only by their ``_revision``. An ``outline``
    has no digest, which is most of the work, and inherits only from code and patches.
    """
    cls, tool_packages = type(package), frozenset({"hpcpkg", "spack", plugin})
    classes = dict.fromkeys(base for top in (cls, *helpers) for base in top.__mro__)
    if outline:
        digest = RecipeDigest("", frozenset(code_files(classes, tool_packages)))
    else:
        digest = recipe_digest(classes, NOT_BUILD_CODE.union(ignored), tool_packages)
    declared: dict[type, list[Any]] = defaultdict(list)
    for declaration in declarations(cls, object):
        declared[type(declaration)].append(declaration)

    versions = (_with_sources(package, pending) for pending in declared[PendingVersion])
    patches = tuple(map(_with_checksum, declared[PatchDecl]))
    dependencies = tuple(
        decl._replace(patches=tuple(map(_with_checksum, decl.patches))) if decl.patches else decl
        for decl in declared[DependencyDecl]
    )
    all_patches = [*patches, *(patch for decl in dependencies for patch in decl.patches)]
    # The index watches the code of hpcpkg and of the plugin as a whole.
    bases = (base for base in cls.__mro__ if base.__module__.split(".")[0] not in tool_packages)
    files = {*map(source_file, bases), *(patch.path for patch in all_patches), *digest.watched}
    return RecipeInfo(
        name=name,
        namespace=namespace,
        file=source_file(cls),
        inherited_files=tuple(sorted(files - {source_file(cls), ""})),
        digest=digest.value,
        description=inspect.cleandoc(cls.__doc__ or ""),
        homepage=package.homepage,
        tags=tuple(package.tags),
        buildable=package.buildable,
        executables=tuple(package.executables),
        libraries=tuple(package.libraries),
        versions=tuple({decl.version: decl for decl in versions}.values()),
        variants=tuple(declared[VariantDecl]),
        dependencies=dependencies,
        conflicts=tuple(declared[ConflictDecl]),
        requirements=tuple(declared[Requirement]),
        provides=tuple(declared[ProvidesDecl]),
        extends=tuple(dict.fromkeys(extension.name for extension in declared[Extension])),
        patches=patches,
        resources=tuple(declared[ResourceDecl]),
        licenses=tuple(declared[LicenseDecl]),
        redistribution=tuple(declared[RedistributeDecl]),
        faults=tuple(declared[FaultDecl]),
        defaults=tuple(declared[DefaultsDecl]),
        git=_repository(package),
    )


def _repository(package: Package) -> Source | None:
    url = getattr(package, "git", "")
    # An archive of a release holds what the submodules do, so a checkout in its place needs them.
    options = {"git": url, "submodules": True}
    return upstream_source(options) if url and isinstance(url, str) else None


def _with_sources(package: Package, pending: PendingVersion) -> VersionDecl:
    decl, options = pending
    urls = package.urls
    if not isinstance(urls, (tuple, list)) or not all(isinstance(url, str) for url in urls):
        raise DirectiveError(
            "`urls` must be a tuple of addresses", hint='for a single one, write `url = "..."`'
        )
    has_no_upstream = not options and (decl.sources or not package.url_for_version(decl.version))
    if has_no_upstream or not package.has_code:
        return decl
    if is_git_source(options):
        primary = upstream_source({"git": package.git, **options})
        decl = decl._replace(from_branch=not options.get("tag"))
    else:
        url = options.get("url") or package.url_for_version(decl.version)
        primary = upstream_source({**options, "url": url.replace("{version}", decl.version.text)})
        if not options.get("url"):
            mirrors = dict.fromkeys(expand_url(each, decl.version) for each in urls)
            primary = primary._replace(alternates=tuple(each for each in mirrors if each != url))
    if not primary.location:
        raise DirectiveError(
            f"version {decl.version} has no source",
            hint="give the class a `url` or a `git`, or set `has_code = False`",
        )
    if package.manual_download:
        page = package.homepage or primary.location
        primary = primary._replace(kind="manual", location=page, alternates=())
    return decl._replace(sources=(primary, *decl.sources))


def _with_checksum(patch: PatchDecl) -> PatchDecl:
    if not patch.path:
        return patch
    try:
        return patch._replace(sha256=hashlib.sha256(Path(patch.path).read_bytes()).hexdigest())
    except OSError as error:
        raise DirectiveError(f"cannot read the patch {patch.path}: {error.strerror}") from None
