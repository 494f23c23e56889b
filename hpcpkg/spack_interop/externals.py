"""Imports the externals of Spack's packages.yaml, and the compilers of its compilers.yaml."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping, Sequence
from typing import Any

from hpcpkg.config.compilers import COMPILER_KEYS, as_external, expanded
from hpcpkg.config.context import Context
from hpcpkg.config.entry import Entry, entry_of
from hpcpkg.config.packages import EXTERNAL_KEYS
from hpcpkg.config.reader import read_yaml
from hpcpkg.config.settings import ENVIRONMENT_KEYS
from hpcpkg.externals.dependencies import (
    by_package,
    matching_externals,
    resolve_dependencies,
    with_options_moved,
)
from hpcpkg.model.host import Host, target_lineage
from hpcpkg.model.policy import ExternalDecl, ExternalEdge
from hpcpkg.model.spec import FLAG_NAMES, MachineRequest
from hpcpkg.recipe.formats import PLATFORM_PACKAGES
from hpcpkg.spack_interop.omissions import skip_if_invalid, supported_keys, warn_skipped
from hpcpkg.spack_interop.preferences import read_single_setting
from hpcpkg.spack_interop.scopes import SpackConfig
from hpcpkg.workspace import Workspace

_ATTRIBUTES = {
    "flags": FLAG_NAMES,
    "environment": (*ENVIRONMENT_KEYS, "remove_path"),
}


def import_externals(workspace: Workspace, spack: SpackConfig) -> list[ExternalDecl]:
    """Spack's externals that are usable here. Each has an id, and names dependencies by id."""
    context, found = spack.context, list[ExternalDecl]()
    for name, entry in spack.section("packages").mapping().items():
        for item in entry.mapping().get("externals", Entry()).items():
            with skip_if_invalid(context):
                found.append(_read_usable(workspace, name, item, context))
    for item in spack.section("compilers").items():
        with skip_if_invalid(context):
            decl = _read_usable(workspace, "compiler", _as_external(item, context), context)
            if not any(is_same_install(decl, other) for other in found):
                found.append(decl)
    found = [_with_inline_dependencies(workspace, decl, found) for decl in found]
    named, unusable = resolve_dependencies(by_package(found), workspace.catalog)
    for each in unusable:
        workspace.reporter.warn(str(each))
    return [decl for decls in named.values() for decl in decls]


def is_same_install(one: ExternalDecl, other: ExternalDecl) -> bool:
    """Whether two declarations describe the same install."""
    first, second = one.external, other.external
    by_prefix = first.prefix and second.prefix
    return (
        (one.spec.name, one.spec.versions.single) == (other.spec.name, other.spec.versions.single)
        and (first.prefix == second.prefix if by_prefix else first.modules == second.modules)
        and all(
            not (theirs := other.spec.variant(ours.name)) or ours.values == theirs.values
            for ours in one.spec.variants
        )
    )


def validate_attributes(attributes: Mapping[str, Any], context: Context) -> Mapping[str, Any]:
    """Check the ``extra_attributes`` of a record in Spack's store as if they were settings."""
    item = {"spec": "@0", "prefix": "/", "extra_attributes": attributes}
    entry = entry_of(read_yaml(json.dumps(item).encode(), ""), "")
    return _read_external("external", entry, context).external.attributes


def _read_external(name: str, item: Entry, context: Context) -> ExternalDecl:
    given = supported_keys(context, item, EXTERNAL_KEYS)
    if "extra_attributes" in given:
        given["extra_attributes"] = _supported_attributes(given["extra_attributes"], context)
    return read_single_setting(name, "externals", item._replace(value=given), context).externals[0]


def _read_usable(workspace: Workspace, name: str, item: Entry, context: Context) -> ExternalDecl:
    decl = with_options_moved(_read_external(name, item, context), workspace.catalog)
    spec, prefix = decl.spec, decl.external.prefix
    if spec.name in PLATFORM_PACKAGES:
        raise item.error(f"{spec.name} is part of the platform in hpcpkg, not a package")
    if (
        name not in (spec.name, "compiler")
        and name in workspace.catalog
        and not workspace.catalog.is_virtual(name)
    ):
        raise item.error(f"{spec} is not an install of {name}")
    for request in spec.machine:
        if not _can_run(workspace.host, request):
            raise item.error(f"{spec} is not for {workspace.host.platform}")
    if prefix and not os.path.isdir(prefix):
        raise item.error(f"{spec} is declared in {prefix}, and there is no such folder")
    if prefix.startswith(f"{workspace.config.settings.install_tree}/"):
        raise item.error(f"{spec.name} in {prefix} is an install of hpcpkg's own")
    return decl._replace(spec=spec._replace(machine=(), namespace=""))


def _can_run(host: Host, request: MachineRequest) -> bool:
    platforms = (host.platform._replace(target=t) for t in target_lineage(host.platform.target))
    return any(host._replace(platform=platform).meets(request) for platform in platforms)


def _supported_attributes(entry: Entry, context: Context) -> Entry:
    given = entry.mapping()
    if "implicit_rpaths" in given:
        warn_skipped(context, given.pop("implicit_rpaths"), "hpcpkg asks the compiler for these")
    for key in sorted(given.keys() & _ATTRIBUTES):
        kept = supported_keys(context, given[key], _ATTRIBUTES[key])
        given[key] = given[key]._replace(value=kept)
    if "environment" in given:
        given["environment"] = expanded(given["environment"], context)
    return entry._replace(value=given)


def _as_external(item: Entry, context: Context) -> Entry:
    """Convert an item of compilers.yaml to an item of ``externals``."""
    entry = item.required("compiler")
    given = supported_keys(context, entry, COMPILER_KEYS)
    return as_external(entry._replace(value=given), context)[1]


def _with_inline_dependencies(
    workspace: Workspace, decl: ExternalDecl, others: Sequence[ExternalDecl]
) -> ExternalDecl:
    """Move each ``%x`` and ``^x`` from the spec of ``decl`` to its ``dependencies``."""
    needs = list(decl.dependencies)
    for edge in decl.spec.edges:
        if (count := len(matching_externals(edge.spec, others, workspace.catalog))) == 1:
            needs.append(ExternalEdge(edge.spec, "", edge.types, edge.virtuals))
        else:
            cause = f"{edge} of {decl.spec.name}, which matches {count or 'no'} externals"
            workspace.reporter.warn(f"{decl.origin}: left out: {cause}")
    return decl._replace(spec=decl.spec._replace(edges=()), dependencies=tuple(needs))
