"""Reads packages.yaml into a ``Policy``."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, Literal

from hpcpkg.config.context import Context
from hpcpkg.config.entry import Entry
from hpcpkg.config.settings import read_environment
from hpcpkg.model.node import External
from hpcpkg.model.origin import Origin
from hpcpkg.model.parser import parse_spec, parse_specs
from hpcpkg.model.policy import ExternalDecl, ExternalNeed, PackagePolicy, Policy, Requirement
from hpcpkg.model.spec import (
    DEPENDENCY_TYPES,
    FLAG_NAMES,
    LANGUAGES,
    MachineRequest,
    Spec,
    VariantRequest,
)
from hpcpkg.model.version import VersionSet

_KEYS = (
    *("version", "variants", "target", "providers"),
    *("require", "prefer", "conflict", "externals", "buildable"),
)
EXTERNAL_KEYS = ("spec", "prefix", "modules", "extra_attributes", "id", "dependencies")
_IGNORED = ("compiler", "package_attributes")


def read_policy(site: Entry, shipped: Entry, context: Context) -> Policy:
    """The site's packages.yaml, with the order of providers that hpcpkg ships kept apart."""
    packages: dict[str, PackagePolicy] = {}
    for written, entry in site.mapping().items():
        name = written.lower()
        if name in packages:
            raise entry.error(f"{name} has two entries, whose names differ only in case")
        packages[name] = _package(name, entry, context)
    defaults = _package("all", shipped.mapping().get("all", Entry()), context)
    return Policy(packages, defaults.providers)


def _package(name: str, entry: Entry, context: Context) -> PackagePolicy:
    given = context.fields(entry, (*_KEYS, "permissions"), _IGNORED)
    for key in ("version", "externals"):
        if name == "all" and key in given:
            raise given[key].error(f"{key} belongs under one package, not under `all`")
    versions, variants, targets, providers, require, prefer, conflict, externals, buildable = (
        given.get(key, Entry()) for key in _KEYS
    )
    return PackagePolicy(
        versions=tuple(map(_versions, versions.items())),
        variants=_variants(variants),
        targets=targets.words(),
        providers={
            key.lower(): _providers(names, context) for key, names in providers.mapping().items()
        },
        requirements=(
            *(_requirement(item, "one_of") for item in require.items()),
            *(_requirement(item, "none_of") for item in conflict.items()),
        ),
        preferences=tuple(_requirement(item, "any_of") for item in prefer.items()),
        externals=_externals(name, externals, context),
        buildable=buildable.flag() if "buildable" in given else None,
        buildable_origin=buildable.origin,
        wishes=tuple(_wishes(versions, variants, targets)),
    )


def _wishes(versions: Entry, variants: Entry, targets: Entry) -> Iterator[tuple[Spec, Origin]]:
    for item in versions.items():
        yield Spec(versions=_versions(item)), item.origin
    for item in variants.items():
        yield _spec(item), item.origin
    for item in targets.items():
        for word in item.words():
            yield Spec(machine=(MachineRequest("target", word),)), item.origin


def _spec(entry: Entry) -> Spec:
    if not entry.text():
        raise entry.expected("a spec")
    with entry.blamed():
        return parse_spec(entry.text())


def _versions(entry: Entry) -> VersionSet:
    with entry.blamed():
        return VersionSet.parse(entry.text().removeprefix("@"))


def _variants(entry: Entry) -> tuple[VariantRequest, ...]:
    requests: dict[str, VariantRequest] = {}
    for item in entry.items():
        spec = _spec(item)
        if spec != Spec(variants=spec.variants):
            hint = "versions, compilers and flags go under `require` or `prefer`"
            raise item.expected("variants, such as +cuda or cuda_arch=80", hint)
        for request in spec.variants:
            requests.setdefault(request.name, request)
    return tuple(sorted(requests.values()))


def _providers(entry: Entry, context: Context) -> tuple[str, ...]:
    specs = []
    for item in entry.items():
        with item.blamed():
            listed = parse_specs(item.text() if "=" in item.text() else item.words())
        if not all(spec.name for spec in listed):
            raise item.expected("the name of a package")
        specs += listed
    for spec in specs:
        if spec != Spec(spec.name):
            advice = f"put the rest under packages:{spec.name}:prefer"
            context.reporter.warn(f"{entry.origin}: of {spec}, only the name counts; {advice}")
    return tuple(dict.fromkeys(spec.name for spec in specs))


def _requirement(entry: Entry, policy: Literal["one_of", "any_of", "none_of"]) -> Requirement:
    if not isinstance(entry.value, dict):
        return Requirement((_spec(entry),), policy, origin=entry.origin)
    forms = ("spec", "one_of", "any_of") if policy == "one_of" else ("spec",)
    given = entry.fields([*forms, "when", "message"])
    used = [form for form in forms if form in given]
    if len(used) != 1:
        raise entry.error(f"this needs exactly one of the keys {', '.join(forms)}")
    items = [given["spec"]] if used == ["spec"] else given[used[0]].items()
    if not items:
        raise given[used[0]].error("this needs at least one spec")
    return Requirement(
        tuple(dict.fromkeys(map(_spec, items))),
        "any_of" if used == ["any_of"] else policy,
        (_spec(given["when"]),) if "when" in given else (),
        given["message"].text() if "message" in given else "",
        entry.origin,
    )


def _externals(name: str, entry: Entry, context: Context) -> tuple[ExternalDecl, ...]:
    distinct: dict[object, ExternalDecl] = {}
    for item in entry.items():
        decl = _external(name, item, context)
        key = (decl.spec, decl.external.prefix, decl.external.modules, decl.id)
        distinct.setdefault(key, decl)
    return tuple(distinct.values())


def _external(name: str, entry: Entry, context: Context) -> ExternalDecl:
    given = entry.fields(EXTERNAL_KEYS)
    spec = _spec(entry.required("spec"))
    spec = spec._replace(name=spec.name or name)
    if spec.versions.single is None:
        raise given["spec"].error("an external needs one version", f"write {spec.name}@VERSION")
    prefix = str(context.path(given["prefix"])) if "prefix" in given else ""
    modules = given.get("modules", Entry()).words()
    if not prefix and not modules:
        raise entry.error("an external needs `prefix` or `modules`")
    attributes = _attributes(given.get("extra_attributes", Entry()), context)
    key = given["id"].text() if "id" in given else ""
    needs = tuple(map(_need, given.get("dependencies", Entry()).items()))
    return ExternalDecl(spec, External(prefix, modules, attributes), entry.origin, key, needs)


def _need(entry: Entry) -> ExternalNeed:
    given = entry.fields(["id", "spec", "deptypes", "virtuals"])
    spec = _spec(given["spec"]) if "spec" in given else Spec()
    key = given["id"].text() if "id" in given else ""
    if bool(key) == bool(spec.name):
        raise entry.error("a dependency needs either `id` or a `spec` with a name")
    types = given.get("deptypes", Entry()).choices(DEPENDENCY_TYPES)
    return ExternalNeed(spec, key, types, given.get("virtuals", Entry()).words())


def _attributes(entry: Entry, context: Context) -> dict[str, Any]:
    """Recipes may read attributes of their own, so only those that builds use are checked."""
    given = entry.mapping()
    attributes = {key: value.plain() for key, value in given.items()}
    if "compilers" in given:
        roles = {**{language: language for language in LANGUAGES}, "c++": "cxx"}
        attributes["compilers"] = {
            roles[language]: str(context.path(path)) if "/" in path.text() else path.text()
            for language, path in given["compilers"].fields(roles).items()
        }
    if "flags" in given:
        attributes["flags"] = {
            name: " ".join(item.text() for item in flags.items())
            for name, flags in given["flags"].fields(FLAG_NAMES).items()
        }
    if "extra_rpaths" in given:
        attributes["extra_rpaths"] = [str(context.path(p)) for p in given["extra_rpaths"].items()]
    if "environment" in given:
        attributes["environment"] = _environment(given["environment"])
    return attributes


def _environment(entry: Entry) -> dict[str, Any]:
    """The changes in one shape: ``unset`` is a list, and every other value is a string."""
    changes: dict[str, Any] = {}
    for op in read_environment(entry):
        if op.action == "unset":
            changes.setdefault("unset", []).append(op.name)
            continue
        values = changes.setdefault(op.action, {})
        parts = [values[op.name], op.value] if op.name in values else [op.value]
        values[op.name] = ":".join(reversed(parts) if op.action == "prepend_path" else parts)
    return changes
