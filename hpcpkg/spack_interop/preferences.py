"""Imports Spack's settings other than externals: package preferences, concretizer and mirrors."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from typing import Any

from hpcpkg.config.concretizer import SolveSettings, read_solve_settings
from hpcpkg.config.context import Context, escape_path
from hpcpkg.config.entry import ConfigError, Entry
from hpcpkg.config.packages import read_policy, read_providers
from hpcpkg.config.permissions import read_permissions
from hpcpkg.config.places import read_mirrors
from hpcpkg.config.toolchains import read_toolchains
from hpcpkg.model.policy import PackagePolicy
from hpcpkg.spack_interop.omissions import skip_if_invalid, supported_keys, warn_skipped
from hpcpkg.store.sharing import group_id

_RULES = ("variants", "require", "prefer", "conflict", "compiler", "providers", "permissions")
_KEYS_OF_ALL = (*_RULES, "target", "buildable")
_KEYS_OF_A_PACKAGE = (*_RULES, "version", "externals", "buildable")


def read_single_setting(name: str, key: str, value: Entry, context: Context) -> PackagePolicy:
    """Read a packages.yaml that has only ``name:key:value``."""
    return read_policy(Entry({name: Entry({key: value})}), Entry(), context).of(name.lower())


def import_preferences(
    section: Entry, names: Collection[str], context: Context
) -> dict[str, dict[str, Any]]:
    """The entries of ``section`` without their externals, in the form of hpcpkg's packages.yaml.

    ``names`` are the packages, virtuals and toolchains that a requirement may name.
    """
    packages: dict[str, dict[str, Any]] = {}
    for name, entry in section.mapping().items():
        kept = packages.setdefault(name.lower(), {})
        known = _KEYS_OF_ALL if name == "all" else _KEYS_OF_A_PACKAGE
        for key, value in supported_keys(context, entry, known).items():
            with skip_if_invalid(context):
                if key == "buildable":
                    kept[key] = value.flag()
                elif key == "permissions":
                    kept[key] = _permissions(name, value, context)
                elif key == "providers":
                    kept[key] = {
                        v: _providers(each, context) for v, each in value.mapping().items()
                    }
                elif key != "externals":
                    kept[key] = list(_valid_items(name, key, value, names, context))
            if kept.get(key) in ([], {}):
                del kept[key]
    return {name: kept for name, kept in packages.items() if kept}


def _valid_items(
    name: str, key: str, value: Entry, names: Collection[str], context: Context
) -> Iterator[Any]:
    for item in value.items():
        with skip_if_invalid(context):
            policy = read_single_setting(name, key, item, context)
            rules = (*policy.requirements, *policy.preferences)
            edges = (edge for rule in rules for spec in rule.specs for edge in spec.edges)
            named = {f"{e.spec.namespace}.{e.spec.name}".lstrip(".") for e in edges}
            for other in sorted(named.difference(names)):
                context.reporter.warn(f"{item.origin}: {other} is no recipe or toolchain here")
            yield item.plain()


def _permissions(name: str, value: Entry, context: Context) -> Any:
    (access,) = read_permissions(Entry({name: Entry({"permissions": value})})).entries.values()
    try:
        group_id(access)
    except ConfigError as error:  # keep it anyway: dropping it would widen access
        context.reporter.warn(f"{error.cause}; installs will fail until that is corrected")
    return value.plain()


def _providers(providers: Entry, context: Context) -> list[str]:
    listed: list[str] = []
    for item in providers.items():
        with skip_if_invalid(context):
            provider, *rest = re.split(r"\s*(?=[%^])", item.text(), maxsplit=1)
            listed += map(str, read_providers(item._replace(value=provider)))
            if rest:
                warn_skipped(context, item, f"{rest[0]}, which belongs under `require` or `prefer`")
    return listed


def import_solve_settings(section: Entry, context: Context) -> dict[str, Any]:
    """The keys of Spack's concretizer.yaml that differ from hpcpkg's defaults."""
    kept = {}
    for key, value in section.mapping().items():
        with skip_if_invalid(context):
            if read_solve_settings(Entry({key: value}), context) != SolveSettings():
                kept[key] = value.plain()
    return kept


def import_toolchains(section: Entry, context: Context) -> dict[str, Any]:
    """The toolchains that are valid, as they were written."""
    kept = {}
    for name, entry in section.mapping().items():
        with skip_if_invalid(context):
            read_toolchains(Entry({name: entry}))
            kept[name] = entry.plain()
    return kept


def import_mirrors(section: Entry, context: Context) -> dict[str, Any]:
    """The mirrors, in the form of hpcpkg's mirrors.yaml. hpcpkg cannot use Spack's binaries."""
    mirrors = {}
    for name, entry in section.mapping().items():
        with skip_if_invalid(context):
            (mirror,) = read_mirrors(Entry({name: _fetch_url(entry, context)}), context)
            scheme = mirror.url.partition("://")[0]
            if scheme not in ("file", "http", "https"):
                raise entry.error(f"hpcpkg takes no sources from {scheme}://")
            url = escape_path(mirror.url) if scheme == "file" else mirror.url
            mirrors[name] = {"url": url, "binary": False}
    return mirrors


def _fetch_url(entry: Entry, context: Context) -> Entry:
    """Where a mirror's sources are fetched from."""
    if not isinstance(entry.value, dict):
        return entry
    given = supported_keys(context, entry, ["url", "fetch", "source", "binary"])
    if "source" in given and not given["source"].flag():
        raise entry.error("it holds only binaries, and hpcpkg cannot read Spack's")
    return _fetch_url(given["fetch"], context) if "fetch" in given else entry.required("url")
