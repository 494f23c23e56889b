"""Collects the conditions that a recipe's author wrote, in directives and in code."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.locations import PACKAGE_DIR, shipped
from hpcpkg.model.origin import Origin
from hpcpkg.model.parser import parse_spec
from hpcpkg.model.spec import ANY_VALUE, Spec, VariantRequest, When
from hpcpkg.recipe.info import RecipeInfo


class Condition(NamedTuple):
    """Specs about a recipe's own node, which have to hold together."""

    when: When
    origin: Origin
    role: str = "when"  # or "conflict", "provides", "alternative", "code"


def is_in_recipe(origin: Origin) -> bool:
    """Whether a directive was written in a recipe, rather than in one of hpcpkg's build systems."""
    file = Path(origin.file)
    return PACKAGE_DIR not in file.parents or shipped("repo") in file.parents


def conditions_of(info: RecipeInfo) -> list[Condition]:
    """Every condition that the recipe's author wrote."""
    groups = (info.variants, info.dependencies, info.patches, info.resources, info.requirements)
    decls: list[Any] = [decl for group in groups for decl in group]
    found = [Condition(decl.when, decl.origin) for decl in decls]
    found += [Condition(decl.when, decl.origin, "provides") for decl in info.provides]
    found += [Condition((d.spec, *d.when), d.origin, "conflict") for d in info.conflicts]
    for rule in info.requirements:
        found += [Condition((spec,), rule.origin, "alternative") for spec in rule.specs]
    for variant in info.variants:
        found += [Condition(value.when, variant.origin) for value in variant.values or ()]
    found += [Condition(decl.when, Origin(info.file)) for decl in info.licenses]
    found += _conditions_in_code(info.file)
    return [each for each in found if each.when and is_in_recipe(each.origin)]


def _conditions_in_code(file: str) -> Iterator[Condition]:
    """The specs and variants that methods test: ``ctx.spec.satisfies("+mip")`` fails silently."""
    for call in ast.walk(ast.parse(Path(file).read_bytes())):
        if not isinstance(call, ast.Call):
            continue
        function, origin = ast.unparse(call.func), Origin(file, call.lineno)
        last = call.args[-1] if call.args else None
        text = last.value if isinstance(last, ast.Constant) else None
        if not isinstance(text, str):
            continue
        if function == "ctx.spec.satisfies":
            with suppress(HpcpkgError):  # the build reports it, with a caret
                yield Condition((parse_spec(text),), origin, "code")
        elif function == "self.define_from_variant" and not call.keywords:
            name = text.lower() if len(call.args) == 2 else text
            yield Condition((Spec(variants=(VariantRequest(name, (ANY_VALUE,)),)),), origin, "code")


def quote_conditions(when: When) -> str:
    """``when`` in quotes, for a message."""
    return " and ".join(f'"{spec}"' for spec in when)
