"""Converts Spack's settings and installs into a layer of hpcpkg's configuration."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.config.context import escape_path
from hpcpkg.config.entry import Entry
from hpcpkg.model.policy import ExternalDecl
from hpcpkg.model.spec import Spec
from hpcpkg.spack_interop.database import Record, read_records
from hpcpkg.spack_interop.declarations import with_externals
from hpcpkg.spack_interop.externals import import_externals
from hpcpkg.spack_interop.installs import import_installs
from hpcpkg.spack_interop.omissions import short_list, skip_if_invalid
from hpcpkg.spack_interop.preferences import (
    import_mirrors,
    import_preferences,
    import_solve_settings,
    import_toolchains,
)
from hpcpkg.spack_interop.scopes import SpackConfig
from hpcpkg.workspace import Workspace


class Imported(NamedTuple):
    """The result of an import: four sections of the configuration, and the installs."""

    packages: Mapping[str, Any] = {}
    mirrors: Mapping[str, Any] = {}
    installs: Sequence[ExternalDecl] = ()
    sources: Sequence[str] = ()  # the settings files that were read
    concretizer: Mapping[str, Any] = {}
    toolchains: Mapping[str, Any] = {}


def import_spack(
    workspace: Workspace, spack: SpackConfig, trees: Sequence[Path], specs: Sequence[Spec] = ()
) -> Imported:
    """Convert the settings, and the installs in ``trees`` that match ``specs`` if any are given."""
    if not (spack.files or trees):
        raise HpcpkgError(
            "no settings and no installs of Spack's were found",
            hint="set SPACK_ROOT, or give --root, --scope or --store",
        )
    reporter, catalog, context = workspace.reporter, workspace.catalog, spack.context
    for place in (*spack.files, *trees):
        reporter.note(f"reading {place}")
    _warn_of_other_sections(spack)
    toolchains = import_toolchains(spack.section("toolchains"), context)
    names = {*catalog.names(), *catalog.providers, *map(str.lower, toolchains)}
    preferences = import_preferences(spack.section("packages"), names, context)
    declared = import_externals(workspace, spack)
    records: dict[str, Record] = {}
    for tree in reversed(trees):
        records.update(read_records(tree, reporter))
    installs = import_installs(workspace, records, declared, specs)
    if unknown := {d.spec.name for d in (*declared, *installs) if d.spec.name not in catalog}:
        reporter.note(f"offered as they are, with no recipe here: {short_list(unknown)}")
    mirrors = import_mirrors(spack.section("mirrors"), context)
    solving = import_solve_settings(spack.section("concretizer"), context)
    packages = with_externals(preferences, declared)
    return Imported(packages, mirrors, installs, spack.files, solving, toolchains)


def install_trees(spack: SpackConfig) -> Iterator[Path]:
    """The stores that Spack's settings name: its own, and then its upstreams."""
    usual = Entry(escape_path(spack.checkout / "opt/spack") if spack.checkout else None)
    config = spack.section("config", Entry({"install_tree": Entry({"root": usual})}))
    tree = config.mapping().get("install_tree", usual)
    own = tree.mapping().get("root", usual) if isinstance(tree.value, dict) else tree
    upstreams = spack.section("upstreams").mapping().values()
    for entry in (own, *(each.mapping().get("install_tree", Entry()) for each in upstreams)):
        with skip_if_invalid(spack.context):
            path = spack.context.path(entry) if entry.value else None
            if path and path.is_dir():
                yield path
            elif path and entry is not usual:
                raise entry.error(f"there is no folder {path}")


def _warn_of_other_sections(spack: SpackConfig) -> None:
    config = spack.section("config").mapping()
    places = [*spack.unread, *(str(v.origin) for k, v in config.items() if k != "install_tree")]
    if (repos := spack.section("repos")).value:
        places.append(f"{repos.origin} (`hpcpkg repo add DIR_OR_URL` uses Spack's recipes)")
    if places:
        spack.context.reporter.warn("\n  ".join(["not imported:", *places]))
