"""Builds the solver's ``Policy``: packages.yaml, completed with what is found on the host."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

from hpcpkg.base.suggest import NEAR_MISS, did_you_mean, nearest
from hpcpkg.config import ConfigError
from hpcpkg.environment_files.older_specs import with_compiler_options_moved
from hpcpkg.externals.dependencies import (
    Externals,
    by_package,
    resolve_dependencies,
    variant_names,
    with_caret_dependencies,
    with_options_moved,
)
from hpcpkg.externals.from_modules import with_paths
from hpcpkg.externals.host_tools import host_tools
from hpcpkg.externals.library_inspection import with_facts
from hpcpkg.externals.other_machines import for_this_machine
from hpcpkg.externals.site_stack import found_stack
from hpcpkg.externals.version_checks import with_real_version
from hpcpkg.host.site_modules import SiteModuleError
from hpcpkg.model.policy import ExternalDecl, Policy, UnusableExternal, providers_used_by
from hpcpkg.model.spec import VariantRequest
from hpcpkg.recipe.catalog import Catalog
from hpcpkg.workspace import Workspace

_LANGUAGE_VALUES = {"c": "c", "cxx": "c++", "fortran": "fortran"}


def site_policy(workspace: Workspace) -> Policy:
    """The policy of packages.yaml, with its externals completed and the host's installs added."""
    moved = partial(with_compiler_options_moved, catalog=workspace.catalog)
    written = workspace.config.packages.with_rules_changed(moved)
    written = _without_rules_for_no_package(workspace, written)
    _warn_of_misspellings(workspace)
    declared = declared_externals(workspace)
    usable, unusable = _inspect_all(workspace, declared)
    externals: Externals = {**host_tools(workspace, declared), **usable}
    for name, decls in found_stack(workspace, usable).items():
        inspected = (with_facts(workspace, decl) for decl in decls)
        externals = {**externals, name: (*externals.get(name, ()), *inspected)}
    if any(decl.dependencies for decls in usable.values() for decl in decls):
        externals, unresolved = resolve_dependencies(externals, workspace.catalog)
        unusable += unresolved
        usable = {n: tuple(d for d in externals.get(n, ()) if not d.found) for n in usable}
    for each in unusable:  # one retired module must not stop the solves that do not need it
        workspace.reporter.warn("\n  ".join([str(each), *each.details, each.hint]))
    packages = {
        name: written.of(name)._replace(externals=externals.get(name, ()))
        for name in (*written.packages, *externals)
    }
    installs = workspace.config.installs
    providers = providers_used_by(decl for decls in usable.values() for decl in decls)
    for virtual, names in installs.providers.items():
        providers.setdefault(virtual, {}).update(names)
    return written._replace(
        packages=packages,
        installs=installs,
        external_providers=providers,
        declared_providers=_declared_providers(workspace.catalog, written, usable),
        unusable=tuple(unusable),
    )


def _without_rules_for_no_package(workspace: Workspace, policy: Policy) -> Policy:
    """Drop each requirement of ``all`` that names only unknown packages. Spack does so silently."""
    catalog, kept = workspace.catalog, []
    for rule in policy.of("all").requirements:
        names = [spec.name for spec in rule.specs]
        if any(not name or name in catalog or name in catalog.all_providers for name in names):
            kept.append(rule)
        else:
            cause = f"there is no package named {names[0]}, so this applies to none"
            workspace.reporter.warn(f"{rule.origin}: {cause}; a CPU is written as target=NAME")
    if len(kept) == len(policy.of("all").requirements):
        return policy
    common = policy.of("all")._replace(requirements=tuple(kept))
    return policy._replace(packages={**policy.packages, "all": common})


def declared_externals(workspace: Workspace) -> Externals:
    """The externals of packages.yaml by package, including those listed under a virtual.

    Those for another machine are left out.
    """
    declared, catalog = [], workspace.catalog
    for key, entry in workspace.config.packages.packages.items():
        for decl in entry.externals:
            name = decl.spec.name
            if name != key and name not in catalog.all_providers.get(key, ()):
                cause = f"{decl.spec} is not an install of {key}"
                hint = f"correct the spec, or move it under packages:{name}"
                if entry.buildable is not False or name in catalog:
                    raise ConfigError(decl.origin, cause, hint=hint)
                # Nothing can ask for it, and nothing is built in its place.
                workspace.reporter.warn(f"{decl.origin}: {cause}, so it is not used; {hint}")
                continue
            declared.append(with_options_moved(decl, catalog))
    declared = for_this_machine(workspace, declared)
    return by_package(with_caret_dependencies(decl, declared, catalog) for decl in declared)


def _inspect_all(
    workspace: Workspace, declared: Externals
) -> tuple[Externals, list[UnusableExternal]]:
    """The externals with their paths, facts and real versions, and those whose modules fail."""
    usable, unusable = [], []
    for decl in (decl for decls in declared.values() for decl in decls):
        try:
            found = _with_languages(workspace.catalog, with_paths(workspace, decl))
            usable.append(with_real_version(workspace, with_facts(workspace, found)))
        except SiteModuleError as error:
            unusable.append(UnusableExternal(decl, error.cause, tuple(error.details), error.hint))
    return {**dict.fromkeys(declared, ()), **by_package(usable)}, unusable


def _with_languages(catalog: Catalog, decl: ExternalDecl) -> ExternalDecl:
    """``decl`` with ``languages`` set from its commands, so that it claims no others."""
    spec, compilers = decl.spec, decl.external.attributes.get("compilers")
    if not compilers or spec.variant("languages"):
        return decl
    if "languages" not in variant_names(spec.name, catalog):
        return decl
    values = tuple(sorted(_LANGUAGE_VALUES[language] for language in compilers))
    variants = sorted([*spec.variants, VariantRequest("languages", values, exact=True)])
    return decl._replace(spec=spec._replace(variants=tuple(variants)))


def _declared_providers(
    catalog: Catalog, policy: Policy, declared: Externals
) -> dict[str, tuple[str, ...]]:
    """For each virtual, the providers that the site declared as externals, the best first."""
    providers = {}
    for virtual, names in catalog.providers.items() if declared else ():
        present = [name for name in names if _may_provide(catalog, declared.get(name, ()), virtual)]
        shipped = policy.default_providers.get(virtual, ())
        # The shipped order names no vendor's library, and a site that declares one wants it.
        ordered = [*(n for n in present if n not in shipped), *(n for n in shipped if n in present)]
        if ordered:
            providers[virtual] = tuple(ordered)
    return providers


def _may_provide(catalog: Catalog, decls: tuple[ExternalDecl, ...], virtual: str) -> bool:
    """Whether the variants of any of ``decls`` provide ``virtual``. ``nvhpc~mpi`` has no MPI."""
    for decl in decls:
        info = catalog.info(decl.spec.name)
        values = {variant.name: variant.default for variant in info.variants}
        values.update({request.name: request.values for request in decl.spec.variants})
        for provides in info.provides:
            needed = (request for condition in provides.when for request in condition.variants)
            is_offered = any(offered.name == virtual for offered in provides.virtuals)
            if is_offered and all(each.accepts(values.get(each.name, ())) for each in needed):
                return True
    return False


def _warn_of_misspellings(workspace: Workspace) -> None:
    """Warn only of near misses, since packages.yaml may name packages that no repository has."""
    policy = workspace.config.packages
    for key, entry in workspace.config.section("packages", shipped=False).mapping().items():
        if entry.origin.file.startswith(f"{workspace.config.imported_folder}/"):
            continue  # it was written for other recipes, and the user does not edit it
        for cause, word, known in _unknown_names(workspace.catalog, key.lower(), policy):
            if close := nearest(word, known, limit=1, cutoff=NEAR_MISS):
                hint = did_you_mean(word, close)
                workspace.reporter.warn(f"{entry.origin}: {cause} {word}; {hint}")


def _unknown_names(
    catalog: Catalog, name: str, policy: Policy
) -> Iterator[tuple[str, str, Sequence[str]]]:
    """For each unknown word in the entry ``name``: what is wrong, the word, and the known ones."""
    entry = policy.of(name)
    for virtual, providers in entry.providers.items():
        if virtual not in catalog.providers and virtual not in catalog.hidden_providers:
            yield "there is no virtual package named", virtual, list(catalog.providers)
        for word in (each for each in providers if each not in catalog):
            yield "there is no package named", word, catalog.providers.get(virtual, ())
    requests = [*entry.variants, *(each for decl in entry.externals for each in decl.spec.variants)]
    if name in catalog and requests:
        known = sorted(
            variant_names(name, catalog) | variant_names(name, catalog.revealing([name]))
        )
        for word in sorted({request.name for request in requests}.difference(known)):
            yield f"{name} has no variant", word, known
    elif name != "all" and name not in catalog and name not in catalog.all_providers:
        yield "there is no package named", name, ["all", *catalog.names(), *catalog.providers]
