"""Turns the class of a recipe into ``RecipeInfo``."""

from __future__ import annotations

import re
from pathlib import Path
from typing import cast

from hpcpkg.formats import (
    DependencyDecl,
    RecipeInfo,
    Requirement,
    ResourceDecl,
    Source,
    Spec,
    VersionDecl,
    declarations,
    describe_recipe,
    parse_spec,
)
from hpcpkg.package import Package
from hpcpkg.package import Version as CoreVersion
from hpcpkg_spack.api.builder import builder_classes
from hpcpkg_spack.api.directives import DeclaredExtension, DeclaredVersion
from hpcpkg_spack.api.packages import PackageBase
from hpcpkg_spack.api.spec import bare_spec
from hpcpkg_spack.api.version import Version
from hpcpkg_spack.detection import detection_patterns
from hpcpkg_spack.importer import find_recipe
from hpcpkg_spack.placeholders import is_placeholder
from hpcpkg_spack.sources import checkout_source, file_sources
from hpcpkg_spack.translation import translate_recipe

_VENV = "python-venv"
_ANY_MESON, _RECENT_MESON = parse_spec("%meson"), parse_spec("%meson@1.9:")
_LOOKUP = re.compile(rb"""spec\[["']([\w-]+)""")
_NOT_BUILD_CODE = (
    *("list_url", "list_depth", "pypi", "maintainers", "name", "namespace", "test_*"),
    *("determine_version", "determine_variants", "determine_spec_details"),
    *("filter_detected_exes", "validate_detected_spec"),
)


def read_recipe(cls: type[PackageBase]) -> RecipeInfo:
    """Collect what ``cls`` and its bases declare."""
    versions = {each.version: each for each in declarations(cls, DeclaredVersion)}
    package = _bare_package(cls)
    info = _describe(package, outline=False)
    info = info._replace(
        homepage=info.homepage or "",
        buildable=not is_placeholder(cls),
        versions=tuple(_version_decl(package, each) for each in versions.values()),
        git=info.git and checkout_source({"git": info.git.location}, package),
        resources=tuple(_with_url(each, package) for each in info.resources),
        dependencies=(*info.dependencies, *_venv_dependencies(cls, info)),
        requirements=(*info.requirements, *_meson_preference(info)),
        undeclared=_undeclared(info),
    )
    return translate_recipe(info)


def outline_recipe(cls: type[PackageBase]) -> RecipeInfo:
    """As ``read_recipe``, as far as the virtuals, the detection and the tags go."""
    return _describe(_bare_package(cls), outline=True)


def _bare_package(cls: type[PackageBase]) -> PackageBase:
    first = next((each.version for each in declarations(cls, DeclaredVersion)), None)
    package = cls.uninitialised(bare_spec(cls.name, first))
    vars(package).update(detection_patterns(cls))
    return package


def _describe(package: PackageBase, outline: bool) -> RecipeInfo:
    cls = type(package)
    return describe_recipe(
        cast(Package, package),
        cls.name,
        cls.namespace,
        helpers=builder_classes(cls),
        ignored=_NOT_BUILD_CODE,
        plugin="hpcpkg_spack",
        outline=outline,
    )


def _undeclared(info: RecipeInfo) -> tuple[str, ...]:
    """The packages that the recipe looks up, as in ``spec["hdf5"]``, and does not depend on."""
    looked_up = map(bytes.decode, _LOOKUP.findall(Path(info.file).read_bytes()))
    return tuple(sorted({*looked_up} - {info.name, *(d.spec.name for d in info.dependencies)}))


def _meson_preference(info: RecipeInfo) -> list[Requirement]:
    """Prefer a recent Meson to the host's. It installs at once, and recipes omit what they need."""
    needs = [d for d in info.dependencies if d.spec.name == "meson" and d.types != ("test",)]
    choices = (_RECENT_MESON, Spec())
    return [Requirement(choices, "any_of", (_ANY_MESON,), origin=d.origin) for d in needs[:1]]


def _venv_dependencies(cls: type[PackageBase], info: RecipeInfo) -> list[DependencyDecl]:
    """A package that extends python depends on python-venv, which isolates it from the host."""
    if "python" not in info.extends or info.name == _VENV or not find_recipe(_VENV, cls.namespace):
        return []
    return [
        DependencyDecl(parse_spec(_VENV), ("build", "run"), each.when, origin=each.origin)
        for each in declarations(cls, DeclaredExtension)
        if each.name == "python"
    ]


def _with_url(resource: ResourceDecl, package: PackageBase) -> ResourceDecl:
    """Give a resource that names only a tag or a commit the package's own git URL."""
    source = resource.sources[0]
    if source.location:
        return resource
    return resource._replace(sources=(source._replace(location=getattr(package, "git", "")),))


def _version_decl(package: PackageBase, declared: DeclaredVersion) -> VersionDecl:
    options, sources = declared.options, version_sources(type(package), declared.version)
    return VersionDecl(
        CoreVersion(declared.version.text),
        sources,
        bool(options.get("preferred")),
        bool(options.get("deprecated")),
        declared.origin,
        from_branch=bool(sources) and sources[0].kind == "git" and not options.get("tag"),
    )


def version_sources(cls: type[PackageBase], version: Version) -> tuple[Source, ...]:
    """The sources of ``version``."""
    # url_for_version may read the spec or change the package, so each version gets a new package.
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
