"""Warns of misspelt names of packages, virtuals and variants in packages.yaml."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from hpcpkg.base.suggest import NEAR_MISS, did_you_mean, nearest
from hpcpkg.externals.dependencies import variant_names
from hpcpkg.model.policy import Policy
from hpcpkg.recipe.catalog import Catalog
from hpcpkg.workspace import Workspace


def warn_of_misspellings(workspace: Workspace) -> None:
    """Warn only of near misses, since a site's file may name packages that no repository has."""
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
        if virtual not in catalog.providers:
            yield "there is no virtual package named", virtual, list(catalog.providers)
        for word in (each for each in providers if each not in catalog):
            yield "there is no package named", word, catalog.providers.get(virtual, ())
    requests = [*entry.variants, *(each for decl in entry.externals for each in decl.spec.variants)]
    if name in catalog and requests:
        known = sorted(variant_names(name, catalog))
        for word in sorted({request.name for request in requests}.difference(known)):
            yield f"{name} has no variant", word, known
    elif name != "all" and name not in catalog and name not in catalog.providers:
        yield "there is no package named", name, ["all", *catalog.names(), *catalog.providers]
