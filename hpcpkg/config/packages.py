"""Reads packages.yaml into a ``Policy``."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Literal

from hpcpkg.base.secrets import masked_tree
from hpcpkg.config.context import Context
from hpcpkg.config.entry import Entry
from hpcpkg.config.settings import ENVIRONMENT_KEYS, read_environment, variable_name
from hpcpkg.model.node import External
from hpcpkg.model.origin import Origin
from hpcpkg.model.parser import COMPILER_ALIASES, parse_spec, parse_specs
from hpcpkg.model.policy import ExternalDecl, ExternalEdge, PackagePolicy, Policy, Requirement
from hpcpkg.model.spec import (
    DEPENDENCY_TYPES,
    FLAG_NAMES,
    LANGUAGES,
    Edge,
    MachineRequest,
    Spec,
    VariantRequest,
)
from hpcpkg.model.version import VersionSet

_KEYS = (
    *("version", "variants", "target"),
    *("require", "prefer", "conflict", "externals", "buildable"),
)
_COMPILER_KEYS = ("compilers", "flags", "extra_rpaths")
EXTERNAL_KEYS = ("spec", "prefix", "modules", "extra_attributes", "id", "dependencies")
# Of Spack's `package_attributes`, those that cannot change a build: every source is verified.
_HARMLESS_ATTRIBUTES = ("url", "urls", "homepage", "list_url", "list_depth", "maintainers")
_LANGUAGE_KEYS = {**{name: name for name in LANGUAGES}, "cc": "c", "c++": "cxx", "fc": "fortran"}
# No build is given a compiler of these from here.
_OTHER_LANGUAGES = ("hip", "cuda", "go", "rust", "cargo")

SpecReader = Callable[[Entry], Spec]


def read_spec(entry: Entry) -> Spec:
    """The spec that is written at ``entry``."""
    if not entry.text():
        raise entry.expected("a spec")
    with entry.locating_errors():
        return parse_spec(entry.text())


def read_policy(
    site: Entry, shipped: Entry, context: Context, spec_of: SpecReader = read_spec
) -> Policy:
    """Read the site's packages.yaml. The shipped preferences are kept separately.

    ``spec_of`` reads the specs that may name a toolchain.
    """
    packages: dict[str, PackagePolicy] = {}
    for written, entry in site.mapping().items():
        name = written.lower()
        if name in packages:
            raise entry.error(f"{name} has two entries, whose names differ only in case")
        packages[name] = _package(name, entry, context, spec_of)
    for spec in _preferred_providers(site):
        own = packages.get(spec.name, PackagePolicy())
        versions = () if spec.versions.is_any else (spec.versions,)
        stated = {request.name for request in own.variants}
        variants = (request for request in spec.variants if request.name not in stated)
        packages[spec.name] = own._replace(
            versions=(*own.versions, *versions), variants=(*own.variants, *variants)
        )
    defaults = {n: _package(n, entry, context, spec_of) for n, entry in shipped.mapping().items()}
    providers = defaults.pop("all", PackagePolicy()).providers
    return Policy(packages, providers, {name: own.versions for name, own in defaults.items()})


def _package(name: str, entry: Entry, context: Context, spec_of: SpecReader) -> PackagePolicy:
    given = entry.fields((*_KEYS, "providers", "permissions", "compiler", "package_attributes"))
    for key in ("version", "externals"):
        if name == "all" and given.get(key, Entry()).items():
            raise given[key].error(f"{key} belongs under one package, not under `all`")
    versions, variants, targets, require, prefer, conflict, externals, buildable = (
        given.get(key, Entry()) for key in _KEYS
    )
    attributes = given.get("package_attributes", Entry())
    ignored = (*_HARMLESS_ATTRIBUTES, "git") if name == "all" else _HARMLESS_ATTRIBUTES
    changes = dict(context.open_fields(attributes, ignored))
    git = _repository(changes.pop("git"), context) if "git" in changes else ""
    orders = _provider_orders(entry)
    return PackagePolicy(
        versions=tuple(map(_versions, versions.items())),
        variants=_variants(variants),
        targets=targets.words(),
        providers={key: tuple(dict.fromkeys(s.name for s in orders[key])) for key in orders},
        requirements=(
            *(_requirement(item, "one_of", spec_of) for item in require.items()),
            *(_requirement(item, "none_of", spec_of) for item in conflict.items()),
        ),
        preferences=(
            *(_requirement(item, "any_of", spec_of) for item in prefer.items()),
            *(_as_preference(key, orders[key], entry.origin) for key in orders if name != "all"),
        ),
        externals=_externals(name, externals, context, spec_of),
        buildable=buildable.flag() if "buildable" in given else None,
        buildable_origin=buildable.origin,
        preference_origins=tuple(_soft_preferences(versions, variants, targets)),
        changed_attributes=tuple(value.origin for value in changes.values()),
        git=git,
    )


def _repository(entry: Entry, context: Context) -> str:
    """A git address as it is written, or the path of a repository on disk."""
    text = entry.text()
    return text if ":" in text.partition("/")[0] else str(context.path(entry))


def _soft_preferences(
    versions: Entry, variants: Entry, targets: Entry
) -> Iterator[tuple[Spec, Origin]]:
    """Each preferred version, variant and target as a spec, with its origin."""
    for item in versions.items():
        yield Spec(versions=_versions(item)), item.origin
    for item in variants.items():
        yield read_spec(item), item.origin
    for item in targets.items():
        for word in item.words():
            yield Spec(machine=(MachineRequest("target", word),)), item.origin


def _versions(entry: Entry) -> VersionSet:
    with entry.locating_errors():
        return VersionSet.parse(entry.text().removeprefix("@"))


def _variants(entry: Entry) -> tuple[VariantRequest, ...]:
    requests: dict[str, VariantRequest] = {}
    for item in entry.items():
        spec = read_spec(item)
        if spec != Spec(variants=spec.variants):
            hint = "versions, compilers and flags go under `require` or `prefer`"
            raise item.expected("variants, such as +cuda or cuda_arch=80", hint)
        for request in spec.variants:
            requests.setdefault(request.name, request)
    return tuple(sorted(requests.values()))


def _provider_orders(entry: Entry) -> dict[str, list[Spec]]:
    """The preferred providers of each virtual. Spack's old ``compiler`` is for languages."""
    given = entry.mapping()
    listed = given.get("providers", Entry()).mapping()
    orders = {virtual.lower(): read_providers(names) for virtual, names in listed.items()}
    for spec in read_providers(given.get("compiler", Entry())):
        for language in LANGUAGES:
            name = COMPILER_ALIASES.get(spec.name, spec.name)
            orders.setdefault(language, []).append(spec._replace(name=name))
    return {virtual: specs for virtual, specs in orders.items() if specs}


def _preferred_providers(site: Entry) -> list[Spec]:
    """The providers under ``all`` that come with a version or a variant."""
    entries = (entry for name, entry in site.mapping().items() if name.lower() == "all")
    specs = (s for entry in entries for order in _provider_orders(entry).values() for s in order)
    return list(dict.fromkeys(spec for spec in specs if spec != Spec(spec.name)))


def read_providers(entry: Entry) -> list[Spec]:
    """A list of preferred providers."""
    specs = []
    for item in entry.items():
        with item.locating_errors():
            listed = parse_specs(item.text() if "=" in item.text() else item.words())
        listed = [spec._replace(namespace="") for spec in listed]  # repos.yaml decides that
        if not all(
            spec.name and spec == Spec(spec.name, spec.versions, spec.variants) for spec in listed
        ):
            hint = "compilers, flags and dependencies go under `require` or `prefer`"
            raise item.expected("the name of a package, with at most versions and variants", hint)
        specs += listed
    return specs


def _as_preference(virtual: str, order: Sequence[Spec], origin: Origin) -> Requirement:
    """A package's own order of providers, which applies if it depends on ``virtual``."""
    direct = virtual in LANGUAGES
    needed = Spec(edges=(Edge(Spec(virtual), direct),))
    edges = (Edge(spec, direct, virtuals=(virtual,), when=needed) for spec in order)
    return Requirement(tuple(Spec(edges=(edge,)) for edge in edges), "any_of", origin=origin)


def _requirement(
    entry: Entry, policy: Literal["one_of", "any_of", "none_of"], spec_of: SpecReader
) -> Requirement:
    if not isinstance(entry.value, dict):
        return Requirement((spec_of(entry),), policy, origin=entry.origin)
    forms = ("spec", "one_of", "any_of") if policy == "one_of" else ("spec",)
    given = entry.fields([*forms, "when", "message"])
    used = [form for form in forms if form in given]
    if len(used) != 1:
        raise entry.error(f"this needs exactly one of the keys {', '.join(forms)}")
    items = [given["spec"]] if used == ["spec"] else given[used[0]].items()
    if not items:
        raise given[used[0]].error("this needs at least one spec")
    return Requirement(
        tuple(dict.fromkeys(map(spec_of, items))),
        "any_of" if used == ["any_of"] else policy,
        (spec_of(given["when"]),) if "when" in given else (),
        given["message"].text() if "message" in given else "",
        entry.origin,
    )


def _externals(
    name: str, entry: Entry, context: Context, spec_of: SpecReader
) -> tuple[ExternalDecl, ...]:
    distinct: dict[object, ExternalDecl] = {}
    for item in entry.items():
        decl = _external(name, item, context, spec_of)
        key = (decl.spec, decl.external.prefix, decl.external.modules, decl.id)
        distinct.setdefault(key, decl)
    return tuple(distinct.values())


def _external(name: str, entry: Entry, context: Context, spec_of: SpecReader) -> ExternalDecl:
    given = entry.fields(EXTERNAL_KEYS)
    spec = spec_of(entry.required("spec"))
    spec = spec._replace(name=spec.name or name)
    if spec.versions.single is None:
        raise given["spec"].error("an external needs one version", f"write {spec.name}@VERSION")
    prefix = str(context.path(given["prefix"])) if "prefix" in given else ""
    modules = given.get("modules", Entry()).words()
    if not prefix and not modules:
        raise entry.error("an external needs `prefix` or `modules`")
    attributes = _attributes(given.get("extra_attributes", Entry()), context)
    key = given["id"].text() if "id" in given else ""
    needs = tuple(map(_external_dependency, given.get("dependencies", Entry()).items()))
    # A node goes into lockfiles, receipts and caches, so a credential must not be part of it.
    public = {k: v if k in _COMPILER_KEYS else masked_tree(v, k) for k, v in attributes.items()}
    private = attributes if public != attributes else {}
    external = External(prefix, modules, public)
    return ExternalDecl(spec, external, entry.origin, key, needs, private_attributes=private)


def _external_dependency(entry: Entry) -> ExternalEdge:
    given = entry.fields(["id", "spec", "deptypes", "virtuals"])
    spec = read_spec(given["spec"]) if "spec" in given else Spec()
    key = given["id"].text() if "id" in given else ""
    if bool(key) == bool(spec.name):
        raise entry.error("a dependency needs either `id` or a `spec` with a name")
    types = given.get("deptypes", Entry()).choices(DEPENDENCY_TYPES)
    return ExternalEdge(spec, key, types, given.get("virtuals", Entry()).words())


def _attributes(entry: Entry, context: Context) -> dict[str, Any]:
    """Recipes may read attributes of their own, so only those that builds use are checked."""
    given = entry.mapping()
    attributes = {key: value.plain() for key, value in given.items()}
    if "compilers" in given:
        commands = context.fields(given["compilers"], _LANGUAGE_KEYS, _OTHER_LANGUAGES)
        attributes["compilers"] = {
            _LANGUAGE_KEYS[key]: str(context.path(path)) if "/" in path.text() else path.text()
            for key, path in commands.items()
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
    """Normalise changes of variables: ``unset`` is a list, and every other value is a string."""
    given = entry.fields([*ENVIRONMENT_KEYS, "remove_path"])
    changes: dict[str, Any] = {}
    if removals := given.pop("remove_path", Entry()).mapping():
        changes["remove_path"] = {
            variable_name(name, paths): ":".join(item.text() for item in paths.items())
            for name, paths in removals.items()
        }
    for op in read_environment(entry._replace(value=given)):
        if op.action == "unset":
            changes.setdefault("unset", []).append(op.name)
            continue
        values = changes.setdefault(op.action, {})
        parts = [values[op.name], op.value] if op.name in values else [op.value]
        values[op.name] = ":".join(reversed(parts) if op.action == "prepend_path" else parts)
    return changes
