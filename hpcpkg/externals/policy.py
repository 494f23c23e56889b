"""What the site has: packages.yaml, completed with what is on the host."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress

from hpcpkg.base.suggest import NEAR_MISS, did_you_mean, nearest
from hpcpkg.config import ConfigError
from hpcpkg.externals.facts import with_facts
from hpcpkg.externals.from_modules import located
from hpcpkg.externals.host_tools import host_tools
from hpcpkg.externals.links import (
    Externals,
    by_name,
    linked,
    with_carets_bound,
    with_own_options,
)
from hpcpkg.externals.real_versions import with_real_version
from hpcpkg.externals.site_stack import found_stack
from hpcpkg.host.site_modules import SiteModuleError
from hpcpkg.model.policy import ExternalDecl, Policy, UnusableExternal, providers_in
from hpcpkg.model.spec import VariantRequest
from hpcpkg.recipe.catalog import BrokenRecipe, Catalog
from hpcpkg.workspace import Workspace

_LANGUAGE_VALUES = {"c": "c", "cxx": "c++", "fortran": "fortran"}


def site_policy(workspace: Workspace) -> Policy:
    """packages.yaml, with every external located and what was found on the host added."""
    written = workspace.config.packages
    _warn_of_misspelt_names(workspace)
    declared = declared_externals(workspace)
    usable, unusable = _examined(workspace, declared)
    externals: Externals = {**host_tools(workspace, declared), **usable}
    for name, decls in found_stack(workspace, usable).items():
        examined = (with_facts(workspace, decl) for decl in decls)
        externals = {**externals, name: (*externals.get(name, ()), *examined)}
    if any(decl.dependencies for decls in usable.values() for decl in decls):
        externals, unlinked = linked(externals, workspace.catalog)
        unusable += unlinked
        usable = {n: tuple(d for d in externals.get(n, ()) if not d.found) for n in usable}
    for each in unusable:  # one retired module must not stop the solves that do not need it
        workspace.reporter.warn("\n  ".join([str(each), *each.details, each.hint]))
    packages = {
        name: written.of(name)._replace(externals=externals.get(name, ()))
        for name in (*written.packages, *externals)
    }
    installs = workspace.config.installs
    serving = providers_in(decl for decls in usable.values() for decl in decls)
    for virtual, names in installs.providers.items():
        serving.setdefault(virtual, {}).update(names)
    return written._replace(
        packages=packages,
        installs=installs,
        external_providers=serving,
        declared_providers=_declared_providers(workspace.catalog, written, usable),
        unusable=tuple(unusable),
    )


def declared_externals(workspace: Workspace) -> Externals:
    """The externals of packages.yaml by package, those that are listed under a virtual too."""
    declared, catalog = [], workspace.catalog
    for key, entry in workspace.config.packages.packages.items():
        for decl in entry.externals:
            name = decl.spec.name
            if name != key and name not in catalog.providers.get(key, ()):
                hint = f"correct the spec, or move it under packages:{name}"
                raise ConfigError(decl.origin, f"{decl.spec} is no install of {key}", hint=hint)
            declared.append(with_own_options(decl, catalog))
    return by_name(with_carets_bound(decl, declared, catalog) for decl in declared)


def _examined(
    workspace: Workspace, declared: Externals
) -> tuple[Externals, list[UnusableExternal]]:
    """``declared`` with prefixes, facts and real versions, and those whose modules do not load."""
    usable, unusable = [], []
    for decl in (decl for decls in declared.values() for decl in decls):
        try:
            found = _with_languages(workspace.catalog, located(workspace, decl))
            usable.append(with_real_version(workspace, with_facts(workspace, found)))
        except SiteModuleError as error:
            unusable.append(UnusableExternal(decl, error.cause, tuple(error.details), error.hint))
    return {**dict.fromkeys(declared, ()), **by_name(usable)}, unusable


def _with_languages(catalog: Catalog, decl: ExternalDecl) -> ExternalDecl:
    """A compiler that is declared with no Fortran command must not default to providing it."""
    spec, compilers = decl.spec, decl.external.attributes.get("compilers")
    if not compilers or spec.variant("languages") or spec.name not in catalog:
        return decl
    with suppress(BrokenRecipe):
        if any(variant.name == "languages" for variant in catalog.info(spec.name).variants):
            values = tuple(sorted(_LANGUAGE_VALUES[language] for language in compilers))
            variants = sorted([*spec.variants, VariantRequest("languages", values, exact=True)])
            return decl._replace(spec=spec._replace(variants=tuple(variants)))
    return decl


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
    """Whether an install's variants allow it: ``nvhpc~mpi`` is no reason to prefer its MPI."""
    for decl in decls:
        info = catalog.info(decl.spec.name)
        values = {variant.name: variant.default for variant in info.variants}
        values.update({request.name: request.values for request in decl.spec.variants})
        for provides in info.provides:
            needed = (request for condition in provides.when for request in condition.variants)
            if any(offered.name == virtual for offered in provides.virtuals) and all(
                request.accepts(values.get(request.name, ())) for request in needed
            ):
                return True
    return False


def _warn_of_misspelt_names(workspace: Workspace) -> None:
    """A site's file may name what no repository here has; only near misses are told."""
    policy = workspace.config.packages
    for key, entry in workspace.config.section("packages", shipped=False).mapping().items():
        if entry.origin.file.startswith(f"{workspace.config.imported_folder}/"):
            continue  # it was written for other recipes, and is not for the user to edit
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
        if virtual not in catalog.providers:
            yield "there is no virtual package named", virtual, list(catalog.providers)
        for word in (each for each in providers if each not in catalog):
            yield "there is no package named", word, catalog.providers.get(virtual, ())
    requests = [*entry.variants, *(each for decl in entry.externals for each in decl.spec.variants)]
    if name in catalog and requests:
        with suppress(BrokenRecipe):
            known = [variant.name for variant in catalog.info(name).variants]
            for word in sorted({request.name for request in requests}.difference(known)):
                yield f"{name} has no variant", word, known
    elif name != "all" and name not in catalog and name not in catalog.providers:
        yield "there is no package named", name, ["all", *catalog.names(), *catalog.providers]
