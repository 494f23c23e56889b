"""Runs `external find` and `compiler find`, which declare what they find in packages.yaml."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.secrets import MASK
from hpcpkg.config.changes import edit_section, merge_setting, written_key
from hpcpkg.config.context import escape_path
from hpcpkg.config.edit import Document
from hpcpkg.externals.finder import Finder
from hpcpkg.externals.host_tools import BUILD_TOOL, COMPILER, host_tools
from hpcpkg.externals.site_policy import declared_externals
from hpcpkg.externals.site_stack import FABRIC_LIBRARIES, stack_packages
from hpcpkg.host.cray import with_cray_wrappers
from hpcpkg.host.loaded_modules import LoadedModules
from hpcpkg.model.policy import ExternalDecl
from hpcpkg.recipe.catalog import Catalog
from hpcpkg.workspace import Workspace

# Searched for when no name is given: what a site usually has, and is slow to build.
# Fabric libraries are left out, since declaring one says that the site has that fabric.
_DEFAULT_TAGS = (COMPILER, BUILD_TOOL, "core-packages")
_DEFAULT_NAMES = ("python",)


def find_externals(
    workspace: Workspace,
    names: Sequence[str] = (),
    paths: Sequence[Path] = (),
    *,
    everything: bool = False,
    buildable: bool = True,
) -> list[ExternalDecl]:
    """Search ``paths``, or the user's search paths, and return the installs that are new."""
    finder = Finder(workspace)
    meanings = {name: _packages_named(workspace.catalog, name.lower()) for name in names}
    named = list(dict.fromkeys(package for packages in meanings.values() for package in packages))
    packages = named or _default_packages(workspace.catalog, everything)
    found = _search(finder, packages, paths, named=bool(names))
    for name in names:
        if not any(decl.spec.name in meanings[name] for decl in found):
            cause = f"no install of {name} was found"
            if not found:
                raise _nothing_found(cause, finder, "load its module first, or give --path PREFIX")
            workspace.reporter.warn(cause)
    return _save(workspace, list(_without_faulty(workspace, found, names)), buildable)


def _without_faulty(
    workspace: Workspace, found: list[ExternalDecl], names: Sequence[str]
) -> Iterator[ExternalDecl]:
    """Drop the faulty versions of packages not in ``names``: once declared, they would be used."""
    for decl in found:
        name, version = decl.spec.name, decl.spec.versions.single
        fault = version and workspace.catalog.info(name).fault_of(version)
        is_named = name in map(str.lower, names)
        if fault:
            left = "" if is_named else f"; it is left out, unless you run `external find {name}`"
            text = f"{name}@{version} in {decl.external.prefix} is faulty: {fault.message}{left}"
            workspace.reporter.warn(text)
        if is_named or not fault:
            yield decl


def find_compilers(workspace: Workspace, paths: Sequence[Path] = ()) -> list[ExternalDecl]:
    """Search ``paths``, or the PATH, and return the compilers that are new."""
    finder = Finder(workspace)
    found = _search(finder, _compiler_names(workspace), paths, named=False)
    if not found:
        cause = f"no compiler was found in {', '.join(map(str, paths)) or 'the PATH'}"
        raise _nothing_found(cause, finder, "load a compiler's module first, or give its prefix")
    return _save(workspace, found, True)


def _nothing_found(cause: str, finder: Finder, hint: str) -> HpcpkgError:
    details = (f"{path} failed: {why}" for path, why in sorted(finder.detector.failures.items()))
    return HpcpkgError(cause, details=details, hint=hint)


def _compiler_names(workspace: Workspace) -> list[str]:
    return [name for name, tags in workspace.catalog.detectable().items() if COMPILER in tags]


def _default_packages(catalog: Catalog, everything: bool) -> list[str]:
    tags = catalog.detectable()
    default = {*_DEFAULT_NAMES, *stack_packages(catalog)}.difference(FABRIC_LIBRARIES)
    default.update(name for name in tags if set(tags[name]) & set(_DEFAULT_TAGS))
    return [name for name in tags if everything or name in default]


def _packages_named(catalog: Catalog, name: str) -> list[str]:
    """The detectable packages that ``name`` means: itself, or the providers of a virtual."""
    candidates = catalog.providers[name] if catalog.is_virtual(name) else [catalog.info(name).name]
    detectable = catalog.detectable()
    if packages := [each for each in candidates if each in detectable]:
        return packages
    hint = "declare it under `externals` in packages.yaml"
    raise HpcpkgError(f"no recipe can recognise an install of {name}", hint=hint)


def _search(
    finder: Finder, names: Sequence[str], paths: Sequence[Path], *, named: bool
) -> list[ExternalDecl]:
    for path in paths:
        if not path.is_dir():
            raise HpcpkgError(f"{path} is not a folder", hint="give a prefix, or its bin folder")
    found, stack = [], stack_packages(finder.workspace.catalog)
    modules = LoadedModules(finder.workspace.environ)
    for name in names:
        installs = finder.in_folders(name, paths) if paths else finder.on_host(name)
        if named and not paths and not installs:
            installs = finder.on_host(name, environments=True)
        for install in installs:
            spec, external, _ = with_cray_wrappers(install, finder.detector)
            if name in stack:
                external = external._replace(modules=tuple(modules.providing(external.prefix)))
            found.append(ExternalDecl(spec, external))
    return found


def _save(workspace: Workspace, found: list[ExternalDecl], buildable: bool) -> list[ExternalDecl]:
    # A declared package is no longer searched for, and a declared compiler is preferred. So the
    # tools that were found on first use are declared too, ahead of the new ones.
    names, compilers = {decl.spec.name for decl in found}, _compiler_names(workspace)
    kept = names.union(compilers if names.intersection(compilers) else ())
    tools = host_tools(workspace, declared_externals(workspace))
    used = [d for name, decls in tools.items() if name in kept for d in decls]
    distinct = {_identity(decl): decl for decl in (*used, *found)}
    added: list[ExternalDecl] = []

    def change(document: Document) -> None:
        current = declared_externals(workspace.replace())  # as it is now, under the file's lock
        declared = {_identity(decl): decl for decls in current.values() for decl in decls}
        for identity, decl in distinct.items():
            if identity not in declared:
                _externals_of(document, decl.spec.name).append(external_to_config(decl))
                added.append(decl)
            elif _add_languages(document, declared[identity], decl):
                added.append(decl)
        for name in () if buildable else sorted(names):
            merge_setting(document, ["packages", name, "buildable"], "false")

    if found:
        edit_section(workspace.config, "packages", change)
    return added


def _identity(decl: ExternalDecl) -> tuple[object, ...]:
    prefix = decl.external.prefix and os.path.realpath(decl.external.prefix)
    return decl.spec.name, decl.spec.versions.single, prefix


def _externals_of(document: Document, name: str) -> Any:
    merge_setting(document, ["packages", name, "externals"], [])
    value: Any = document
    for key in ("packages", name, "externals"):
        value = value[written_key(value, key)]
    return value


def _add_languages(document: Document, old: ExternalDecl, new: ExternalDecl) -> bool:
    """Add to a compiler's entry the languages installed since. Return whether it changed."""
    known, now = (decl.external.attributes.get("compilers", {}) for decl in (old, new))
    if not known or not known.keys() < now.keys():
        return False
    versioned = f"{old.spec.name}@{old.spec.versions}"
    for item in _externals_of(document, new.spec.name):
        written = item.get("extra_attributes", {}).get("compilers", {})
        has_prefix = item.get("prefix") == escape_path(old.external.prefix)
        if written.keys() == known.keys() and has_prefix and item["spec"].startswith(versioned):
            variants = {each.name: each for each in (*old.spec.variants, *new.spec.variants)}
            item["spec"] = str(old.spec._replace(variants=tuple(sorted(variants.values()))))
            written.update({role: escape_path(now[role]) for role in now if role not in known})
            return True
    return False


def external_to_config(decl: ExternalDecl) -> dict[str, Any]:
    """``decl`` as an item of ``externals``. Its dependencies are named by their ids."""
    needs = (
        {"id": need.id, "deptypes": list(need.types), "virtuals": ",".join(need.virtuals)}
        for need in decl.dependencies
    )
    attributes = dict(decl.private_attributes or _without_masked(decl.external.attributes))
    if "compilers" in attributes:
        paths = sorted(attributes["compilers"].items())
        attributes["compilers"] = {role: escape_path(path) for role, path in paths}
    entry = {
        "spec": str(decl.spec),
        "prefix": escape_path(decl.external.prefix),
        "modules": list(decl.external.modules),
        "extra_attributes": attributes,
        "id": decl.id,
        "dependencies": [{key: value for key, value in need.items() if value} for need in needs],
    }
    return {key: value for key, value in entry.items() if value}


def _without_masked(attributes: Mapping[str, Any]) -> dict[str, Any]:
    known = {key: value for key, value in attributes.items() if value != MASK}
    return {key: _without_masked(v) if isinstance(v, dict) else v for key, v in known.items()}
