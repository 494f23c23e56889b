"""Edits a manifest for `add`, `remove` and `develop`, keeping its comments."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hpcpkg.base.errors import HpcpkgError, UsageError
from hpcpkg.base.files import write_atomically
from hpcpkg.base.locks.exclusive import exclusive
from hpcpkg.base.suggest import did_you_mean
from hpcpkg.config.changes import inside_manifest
from hpcpkg.config.context import escape_path
from hpcpkg.config.edit import Document, edit_file
from hpcpkg.environment_files.environment import Environment
from hpcpkg.environment_files.manifest import Develop
from hpcpkg.environments.changes.rivals import check_exists, check_successor, must_replace
from hpcpkg.environments.errors import UnsatisfiableRoot
from hpcpkg.model.merging import implies
from hpcpkg.model.parser import parse_spec
from hpcpkg.model.spec import Spec
from hpcpkg.workspace import Workspace


def edit_manifest(environment: Environment, change: Callable[[Document], None]) -> None:
    """Let ``change`` alter the keys under ``hpcpkg:``."""
    _ = environment.manifest  # a faulty file is refused, not edited
    edit_file(environment.manifest_path, inside_manifest(change), lambda document: None)
    environment.reload()


def add_specs(
    workspace: Workspace, specs: Sequence[Spec], list_name: str = "specs", *, check: bool = True
) -> list[Spec]:
    """Add ``specs`` to the roots, or to a definition or group. Return those that were new.

    A spec takes the place of the roots of its name that cannot be solved together with it.
    Without ``check`` only names are checked, for a caller that solves them next.
    """
    for spec in specs:
        if list_name == "specs" or spec.name:
            check_known(workspace, spec)
        if check and spec.name:
            check_exists(workspace, list_name, spec)
    added: list[Spec] = []
    replaced: list[tuple[Spec, Spec]] = []

    def change(keys: Document) -> None:
        items = list_named(keys, list_name)
        for spec in specs:
            written = list(map(plain_spec, items))
            if spec in written:
                continue
            rivals = {
                position: old
                for position, old in enumerate(written)
                if old and old not in specs and must_replace(workspace, list_name, old, spec)
            }
            for old in rivals.values() if check else ():
                check_successor(workspace, list_name, old, spec)
            if not items and hasattr(items, "fa"):
                items.fa.set_block_style()  # `[]` grows into a line for each spec
            if rivals:
                first, *others = rivals
                items[first] = str(spec)
                for position in reversed(others):
                    del items[position]
            else:
                items.append(str(spec))
            added.append(spec)
            replaced.extend((old, spec) for old in rivals.values())

    edit_manifest(workspace.require_environment(), change)
    for old, new in replaced:
        workspace.reporter.note(f"replaced {old} with {new}, since both cannot stay")
    return added


@contextmanager
def tentatively_added(workspace: Workspace, specs: Sequence[Spec]) -> Iterator[None]:
    """Make ``specs`` roots, and put the manifest back as it was if the block fails."""
    # Read first, so that a damaged lockfile raises before the manifest is changed.
    environment = workspace.require_environment()
    _ = environment.lockfile
    manifest = Path(os.path.realpath(environment.manifest_path))
    before = manifest.read_bytes()
    added = add_specs(workspace, specs, check=False) if specs else []
    after = manifest.read_bytes()
    try:
        yield
    except BaseException as error:
        if added and not _restore(environment, manifest, before, after):
            remove_specs(workspace, added)
        if isinstance(error, UnsatisfiableRoot) and error.root in added and error.alternative:
            flags = ["--deprecated"] if error.needs_deprecated else []
            roots = [*error.alternative.specs, *(spec for spec in specs if spec != error.root)]
            command = environment.command("install", "--add", *flags, specs=roots)
            raise error.replace(command=command) from None
        raise


def _restore(environment: Environment, manifest: Path, before: bytes, after: bytes) -> bool:
    """Write ``before`` back, unless someone else has changed the file. Say whether it was."""
    with exclusive(manifest):
        if is_unchanged := manifest.read_bytes() == after:
            write_atomically(manifest, before, durable=True)
    environment.reload()
    return is_unchanged


def remove_specs(
    workspace: Workspace, specs: Sequence[Spec], list_name: str = "specs"
) -> list[Spec]:
    """Remove each spec from the list or, if it is not there, all that imply it. Return those."""
    environment, removed = workspace.require_environment(), []

    def change(keys: Document) -> None:
        items = list_named(keys, list_name)
        for spec in specs:
            written = [each for each in map(plain_spec, items) if each is not None]
            found = [spec] if spec in written else [s for s in written if implies(s, spec)]
            if not found:
                raise _not_listed(environment, spec, list_name)
            for position in reversed(range(len(items))):
                if plain_spec(items[position]) in found:
                    del items[position]
            removed.extend(found)
        if not items and hasattr(items, "fa"):
            items.fa.set_flow_style()

    edit_manifest(environment, change)
    return removed


def set_develop(environment: Environment, spec: Spec, path: Path) -> None:
    """Record that ``spec`` is built from ``path``."""
    is_inside = environment.folder in (path, *path.parents)
    written = path.relative_to(environment.folder) if is_inside else path
    _ = environment.manifest  # a faulty file is refused, not edited
    write_develop_paths(environment.manifest_path, [Develop(spec, written)])
    environment.reload()


def write_develop_paths(manifest: Path, develop: Iterable[Develop]) -> None:
    """Write the specs and working trees of ``develop`` into a manifest, or into its copy."""

    def change(keys: Document) -> None:
        if not keys.get("develop"):
            keys["develop"] = {}
        for spec, path in develop:
            keys["develop"][spec.name] = {"spec": str(spec), "path": escape_path(path)}

    edit_file(manifest, inside_manifest(change), lambda document: None)


def unset_develop(environment: Environment, names: Sequence[str]) -> None:
    """Take the packages ``names`` out of develop mode. Their working trees stay."""

    def change(keys: Document) -> None:
        written = {key.lower(): key for key in keys.get("develop") or ()}
        for name in dict.fromkeys(names):
            if name not in written:
                cause = f"{environment.manifest_path} does not develop {name}"
                raise HpcpkgError(cause, hint=did_you_mean(name, written))
            del keys["develop"][written[name]]
        if not keys["develop"]:
            del keys["develop"]

    edit_manifest(environment, change)


def check_known(workspace: Workspace, spec: Spec) -> None:
    """Raise unless ``spec`` names a known package or virtual."""
    catalog = workspace.catalog
    if not spec.name and not spec.hash:
        raise UsageError(f"'{spec}' names no package")
    if spec.name and spec.name not in catalog and spec.name not in catalog.all_providers:
        catalog.info(spec.name)  # raises, with the nearest names


def list_named(keys: Document, name: str) -> list[Any]:
    """The list ``specs``, or that of the unconditional definition or the group ``name``."""
    holder, key = keys, "specs"
    if name != "specs":
        definitions = [each for each in _mappings(keys, "definitions") if name in each]
        groups = [each for each in _mappings(keys, "specs") if each.get("group") == name]
        if not definitions and not groups:
            raise HpcpkgError(f"the manifest has no definition or group named {name}")
        holder = min(definitions or groups, key=lambda each: "when" in each)
        key = name if definitions else "specs"
    if not isinstance(holder.get(key), list):
        holder[key] = [] if holder.get(key) is None else [holder[key]]
    items: list[Any] = holder[key]
    return items


def _mappings(keys: Document, key: str) -> list[Document]:
    items = keys.get(key)
    return [
        each for each in (items if isinstance(items, list) else [items]) if isinstance(each, dict)
    ]


def plain_spec(item: object) -> Spec | None:
    """The spec that an item is, unless it is a matrix, a reference or the like."""
    try:
        return parse_spec(item) if isinstance(item, str) else None
    except HpcpkgError:
        return None


def _not_listed(environment: Environment, spec: Spec, list_name: str) -> HpcpkgError:
    roots = [root for group in environment.groups for root in group.specs]
    hint = did_you_mean(spec.name, {root.name for root in roots} - {spec.name})
    if any(implies(root, spec) for root in roots):
        hint = "it comes from a matrix, definition, group or include: use -l NAME, or edit the file"
    return HpcpkgError(
        f"{spec} is not an item of {list_name} in {environment.manifest_path}", hint=hint
    )
