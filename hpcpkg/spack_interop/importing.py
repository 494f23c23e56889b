"""Turns a Spack's settings and installs into a layer of hpcpkg's configuration."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.config.context import literal
from hpcpkg.config.entry import Entry
from hpcpkg.model.policy import ExternalDecl
from hpcpkg.model.spec import Spec
from hpcpkg.spack_interop.database import Record, records_in
from hpcpkg.spack_interop.declarations import with_externals
from hpcpkg.spack_interop.externals import externals_of
from hpcpkg.spack_interop.installs import installs_of
from hpcpkg.spack_interop.mirrors import mirrors_of
from hpcpkg.spack_interop.omissions import or_left_out, some_of
from hpcpkg.spack_interop.preferences import preferences_of, solve_settings_of
from hpcpkg.spack_interop.scopes import Scopes
from hpcpkg.workspace import Workspace


class Imported(NamedTuple):
    """Three sections of the configuration, and the installs."""

    packages: Mapping[str, Any] = {}
    mirrors: Mapping[str, Any] = {}
    installs: Sequence[ExternalDecl] = ()
    sources: Sequence[str] = ()  # the files of settings that were read
    concretizer: Mapping[str, Any] = {}


def imported_from(
    workspace: Workspace, scopes: Scopes, trees: Sequence[Path], specs: Sequence[Spec] = ()
) -> Imported:
    """The settings of ``scopes``, and those installs in ``trees`` that ``specs`` name, or all."""
    if not (scopes.files or trees):
        raise HpcpkgError(
            "no settings and no installs of Spack's were found",
            hint="set SPACK_ROOT, or give --root, --scope or --store",
        )
    reporter, catalog, context = workspace.reporter, workspace.catalog, scopes.context
    for place in (*scopes.files, *trees):
        reporter.note(f"reading {place}")
    _name_other_sections(scopes)
    preferences = preferences_of(scopes.section("packages"), catalog, context)
    declared = externals_of(workspace, scopes)
    records: dict[str, Record] = {}
    for tree in reversed(trees):
        records.update(records_in(tree, reporter))
    installs = installs_of(workspace, records, declared, specs)
    if unknown := {d.spec.name for d in (*declared, *installs) if d.spec.name not in catalog}:
        reporter.note(f"offered as they are, with no recipe here: {some_of(unknown)}")
    mirrors = mirrors_of(scopes.section("mirrors"), context)
    solving = solve_settings_of(scopes.section("concretizer"), context)
    return Imported(with_externals(preferences, declared), mirrors, installs, scopes.files, solving)


def install_trees(scopes: Scopes) -> Iterator[Path]:
    """The stores that Spack's settings name: its own, and then its upstreams."""
    usual = Entry(literal(scopes.checkout / "opt/spack") if scopes.checkout else None)
    config = scopes.section("config", Entry({"install_tree": Entry({"root": usual})}))
    tree = config.mapping().get("install_tree", usual)
    own = tree.mapping().get("root", usual) if isinstance(tree.value, dict) else tree
    upstreams = scopes.section("upstreams").mapping().values()
    for entry in (own, *(each.mapping().get("install_tree", Entry()) for each in upstreams)):
        with or_left_out(scopes.context):
            path = scopes.context.path(entry) if entry.value else None
            if path and path.is_dir():
                yield path
            elif path and entry is not usual:
                raise entry.error(f"there is no folder {path}")


def _name_other_sections(scopes: Scopes) -> None:
    config = scopes.section("config").mapping()
    places = [*scopes.unread, *(str(v.origin) for k, v in config.items() if k != "install_tree")]
    if (repos := scopes.section("repos")).value:
        places.append(f"{repos.origin} (`hpcpkg repo add DIR` uses Spack's recipes)")
    if places:
        scopes.context.reporter.warn("\n  ".join(["not taken over:", *places]))
