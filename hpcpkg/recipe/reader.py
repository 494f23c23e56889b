"""Turns a recipe's class into ``RecipeInfo``."""

from __future__ import annotations

import hashlib
import inspect
import sys
import warnings
from collections import defaultdict
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import CodeType
from typing import Any

from hpcpkg.model.policy import Requirement
from hpcpkg.recipe.collector import DirectiveError, declarations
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
from hpcpkg.recipe.sources import expand_url, names_git, upstream_source


class SourceLoader(SourceFileLoader):
    """Runs a file with no cache of bytecode, which misses an edit made within the same second."""

    def get_code(self, fullname: str) -> CodeType:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # an odd escape in a recipe is not the user's concern
            return compile(self.get_data(self.path), self.path, "exec", dont_inherit=True)


def describe(package: Package, name: str, namespace: str, digest: str) -> RecipeInfo:
    """All that the class of ``package`` and its bases declare."""
    cls = type(package)
    declared: dict[type, list[Any]] = defaultdict(list)
    for declaration in declarations(cls):
        declared[type(declaration)].append(declaration)

    versions = (_finished_version(package, pending) for pending in declared[PendingVersion])
    patches = tuple(map(_with_checksum, declared[PatchDecl]))
    dependencies = tuple(
        decl._replace(patches=tuple(map(_with_checksum, decl.patches))) if decl.patches else decl
        for decl in declared[DependencyDecl]
    )
    all_patches = [*patches, *(patch for decl in dependencies for patch in decl.patches)]
    own_file, *base_files = (source_file(base) for base in cls.__mro__)
    files = {*base_files, *(patch.path for patch in all_patches)} - {own_file, ""}
    return RecipeInfo(
        name=name,
        namespace=namespace,
        file=own_file,
        inherited_files=tuple(sorted(files)),
        digest=digest,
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
    )


def source_file(cls: type) -> str:
    """The file that defines ``cls``; empty for a built-in."""
    return getattr(sys.modules.get(cls.__module__), "__file__", None) or ""


def _finished_version(package: Package, pending: PendingVersion) -> VersionDecl:
    decl, options = pending
    urls = package.urls
    if not isinstance(urls, (tuple, list)) or not all(isinstance(url, str) for url in urls):
        raise DirectiveError(
            "`urls` must be a tuple of addresses", hint='for a single one, write `url = "..."`'
        )
    is_bare = not options and (decl.sources or not package.url_for_version(decl.version))
    if is_bare or not package.has_code:
        return decl
    if names_git(options):
        primary = upstream_source({"git": package.git, **options})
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
