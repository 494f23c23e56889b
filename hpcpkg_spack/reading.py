"""Turns the class of a recipe into ``RecipeInfo``."""

from __future__ import annotations

from typing import cast

from hpcpkg.model import version as model
from hpcpkg.model.parser import parse_spec
from hpcpkg.model.source import Source
from hpcpkg.recipe.collector import declarations
from hpcpkg.recipe.digest import NOT_BUILD_CODE, recipe_digest
from hpcpkg.recipe.directives import Extension
from hpcpkg.recipe.info import DependencyDecl, RecipeInfo, ResourceDecl, VersionDecl
from hpcpkg.recipe.package import Package
from hpcpkg.recipe.reader import describe, source_file
from hpcpkg_spack.api.builder import builder_classes
from hpcpkg_spack.api.directives import DeclaredVersion
from hpcpkg_spack.api.packages import PackageBase
from hpcpkg_spack.api.spec import bare_spec
from hpcpkg_spack.api.version import Version
from hpcpkg_spack.detection import detection_patterns
from hpcpkg_spack.importer import find_recipe
from hpcpkg_spack.meaning import translated
from hpcpkg_spack.sources import checkout_source, file_sources

_VENV = "python-venv"
_NOT_BUILD_CODE = NOT_BUILD_CODE | {
    *("urls", "list_url", "list_depth", "pypi", "maintainers", "name", "namespace"),
    *("determine_version", "determine_variants", "determine_spec_details"),
    *("filter_detected_exes", "validate_detected_spec", "test_*"),
}


def read_recipe(cls: type[PackageBase]) -> RecipeInfo:
    """All that ``cls`` and its bases declare, in hpcpkg's terms."""
    versions = {each.version: each for each in declarations(cls) if type(each) is DeclaredVersion}
    package = cls.uninitialised(bare_spec(cls.name, next(iter(versions), None)))
    vars(package).update(detection_patterns(cls))
    classes = dict.fromkeys(base for top in (cls, *builder_classes(cls)) for base in top.__mro__)
    digest = recipe_digest(classes, _NOT_BUILD_CODE)
    info = describe(cast(Package, package), cls.name, cls.namespace, digest.value)

    own = {source_file(base) for base in classes if base.__module__.startswith("hpcpkg")}
    files = {*info.inherited_files, *digest.watched}
    info = info._replace(
        homepage=info.homepage or "",
        inherited_files=tuple(sorted(files - own - {info.file, ""})),
        versions=tuple(_version(package, each) for each in versions.values()),
        resources=tuple(_with_address(each, package) for each in info.resources),
        dependencies=(*info.dependencies, *_virtual_environments(cls, info)),
    )
    return translated(info)


def _virtual_environments(cls: type[PackageBase], info: RecipeInfo) -> list[DependencyDecl]:
    """A package that extends python builds and runs in python-venv, apart from the host's."""
    if "python" not in info.extends or info.name == _VENV or not find_recipe(_VENV, cls.namespace):
        return []
    declared = list(declarations(cls))
    return [
        DependencyDecl(parse_spec(_VENV), ("build", "run"), decl.when, origin=decl.origin)
        for decl, following in zip(declared, declared[1:])
        if type(following) is Extension and following.name == "python"
    ]


def _with_address(resource: ResourceDecl, package: PackageBase) -> ResourceDecl:
    """A resource that names only a tag or a commit is in the package's own repository."""
    source = resource.sources[0]
    if source.location:
        return resource
    return resource._replace(sources=(source._replace(location=getattr(package, "git", "")),))


def _version(package: PackageBase, declared: DeclaredVersion) -> VersionDecl:
    options = declared.options
    return VersionDecl(
        model.Version(declared.version.text),
        version_sources(type(package), declared.version),
        bool(options.get("preferred")),
        bool(options.get("deprecated")),
        declared.origin,
    )


def version_sources(cls: type[PackageBase], version: Version) -> tuple[Source, ...]:
    """Where the code of ``version`` can be had."""
    # What gives a URL may look at the spec, or change the package, so each version has its own.
    package = cls.uninitialised(bare_spec(cls.name, version))
    options = package.versions.get(version, {})
    if not package.has_code:
        return ()
    if checkout := checkout_source(options, package):
        return (checkout,)
    try:
        urls = [options["url"]] if options.get("url") else package.all_urls_for_version(version)
    except Exception:  # one version without a URL can still come from a mirror, by its checksum
        urls = []
    sources = file_sources(urls, options, version.text)
    if package.manual_download or not urls:
        return (sources[0]._replace(kind="manual", location=package.homepage or ""),)
    return sources
