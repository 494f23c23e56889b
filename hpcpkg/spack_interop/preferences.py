"""Takes over what Spack's packages.yaml prefers, requires and forbids."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from hpcpkg.config.concretizer import SolveSettings, read_solve_settings
from hpcpkg.config.context import Context
from hpcpkg.config.entry import ConfigError, Entry
from hpcpkg.config.packages import read_policy, read_providers
from hpcpkg.config.permissions import read_permissions
from hpcpkg.model.policy import PackagePolicy
from hpcpkg.recipe.catalog import Catalog
from hpcpkg.spack_interop.omissions import leave_out, or_left_out, supported
from hpcpkg.store.sharing import group_id

_RULES = ("variants", "require", "prefer", "conflict", "compiler", "providers", "permissions")
_OF_ALL = (*_RULES, "target", "buildable")
_OF_ONE = (*_RULES, "version", "externals", "buildable")


def read_alone(name: str, key: str, value: Entry, context: Context) -> PackagePolicy:
    """What hpcpkg makes of a packages.yaml that has nothing but ``name:key:value``."""
    return read_policy(Entry({name: Entry({key: value})}), Entry(), context).of(name.lower())


def preferences_of(section: Entry, catalog: Catalog, context: Context) -> dict[str, dict[str, Any]]:
    """The entries of ``section`` without their externals, as hpcpkg's packages.yaml has them."""
    packages: dict[str, dict[str, Any]] = {}
    for name, entry in section.mapping().items():
        kept = packages.setdefault(name.lower(), {})
        for key, value in supported(context, entry, _OF_ALL if name == "all" else _OF_ONE).items():
            with or_left_out(context):
                if key == "buildable":
                    kept[key] = value.flag()
                elif key == "permissions":
                    kept[key] = _permissions(name, value, context)
                elif key == "providers":
                    kept[key] = {v: _listed(each, context) for v, each in value.mapping().items()}
                elif key != "externals":
                    kept[key] = list(_usable(name, key, value, catalog, context))
    stated = {
        n: {k: v for k, v in kept.items() if v not in ([], {})} for n, kept in packages.items()
    }
    return {name: kept for name, kept in stated.items() if kept}


def _usable(name: str, key: str, value: Entry, catalog: Catalog, context: Context) -> Iterator[Any]:
    for item in value.items():
        with or_left_out(context):
            policy = read_alone(name, key, item, context)
            rules = (*policy.requirements, *policy.preferences)
            named = {e.spec.name for rule in rules for spec in rule.specs for e in spec.edges}
            for other in sorted(named.difference(catalog.providers)):
                if other not in catalog:
                    cause = f"{other} has no recipe here; toolchains are not expanded"
                    context.reporter.warn(f"{item.origin}: {cause}")
            yield item.plain()


def _permissions(name: str, value: Entry, context: Context) -> Any:
    (access,) = read_permissions(Entry({name: Entry({"permissions": value})})).entries.values()
    try:
        group_id(access)
    except ConfigError as error:  # it is kept all the same, since without it more could read
        context.reporter.warn(f"{error.cause}; installs will fail until that is corrected")
    return value.plain()


def _listed(providers: Entry, context: Context) -> list[str]:
    listed: list[str] = []
    for item in providers.items():
        with or_left_out(context):
            provider, *rest = re.split(r"\s*(?=[%^])", item.text(), maxsplit=1)
            listed += map(str, read_providers(item._replace(value=provider)))
            if rest:
                leave_out(context, item, f"{rest[0]}, which belongs under `require` or `prefer`")
    return listed


def solve_settings_of(section: Entry, context: Context) -> dict[str, Any]:
    """The keys of Spack's concretizer.yaml that say something other than hpcpkg's defaults."""
    kept = {}
    for key, value in section.mapping().items():
        with or_left_out(context):
            if read_solve_settings(Entry({key: value}), context) != SolveSettings():
                kept[key] = value.plain()
    return kept
