"""Prints all that a recipe declares, for `info --all`."""

from __future__ import annotations

import sys
import textwrap

from hpcpkg.cli.tables import print_table, when_text
from hpcpkg.cli.terminal import styled
from hpcpkg.model.spec import Spec, value_words
from hpcpkg.recipe.info import DefaultsDecl, RecipeInfo, VariantDecl, VersionDecl


def print_recipe(info: RecipeInfo) -> None:
    """Print a table for each kind of directive."""
    print(f"{styled(info.name, 'bold', sys.stdout)}: {info.description}\n")
    licences = ", ".join(dict.fromkeys(decl.identifier for decl in info.licenses))
    facts = {"homepage": info.homepage, "licence": licences, "recipe": info.file}
    print_table([name, value] for name, value in facts.items() if value)

    newest_first = sorted(info.versions, key=lambda decl: decl.version, reverse=True)
    sections = {
        ("VERSION", "", "SOURCES"): [_version_row(info, decl) for decl in newest_first],
        ("VARIANT", "DEFAULT", "VALUES", "", ""): [_variant_row(decl) for decl in info.variants],
        ("OTHER DEFAULTS", ""): [_defaults_row(decl) for decl in info.defaults],
        ("FAULTY", ""): [
            [f"@{decl.versions}", decl.message] for decl in info.faults if not decl.built_by
        ],
        ("DEPENDS ON", "TO", ""): [
            [str(decl.spec), ",".join(decl.types), when_text(decl.when)]
            for decl in info.dependencies
        ],
        ("PROVIDES", ""): [
            [" ".join(map(str, decl.virtuals)), when_text(decl.when)] for decl in info.provides
        ],
    }
    for header, rows in sections.items():
        if rows:
            print()
            print_table(rows, header)


def _version_row(info: RecipeInfo, decl: VersionDecl) -> list[str]:
    status = "deprecated" if decl.deprecated else "preferred" if decl.preferred else ""
    status = "faulty" if info.fault_of(decl.version) else status
    places = (s.location if s.kind in ("url", "git") else s.kind for s in decl.sources)
    return [str(decl.version), status, ", ".join(dict.fromkeys(places))]


def _defaults_row(decl: DefaultsDecl) -> list[str]:
    machine = f"when {Spec(machine=decl.machine)}" if decl.machine else ""
    root = f"below a root with {Spec(variants=decl.under)}" if decl.under else ""
    return [str(Spec(variants=decl.variants)), f"{machine} {root}".strip()]


def _variant_row(decl: VariantDecl) -> list[str]:
    values = "any text" if decl.values is None else ", ".join(v.value for v in decl.values)
    values = textwrap.fill(f"any of {values}" if decl.multi else values, 32)
    default = ",".join(value_words(decl.default))
    return [decl.name, default, values, decl.description, when_text(decl.when)]
