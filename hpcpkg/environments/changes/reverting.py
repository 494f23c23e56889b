"""Takes a change of roots back out of the manifest, so that `install` does not make it again.

Only what two lockfiles differ in is undone, or else what was never locked. Settings and comments
stay as the user wrote them.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.files import write_atomically
from hpcpkg.config.context import escape_path
from hpcpkg.config.edit import Document
from hpcpkg.config.entry import Entry, entry_of
from hpcpkg.config.layers import MANIFEST_KEYS
from hpcpkg.config.reader import read_yaml
from hpcpkg.environment_files.environment import Environment
from hpcpkg.environment_files.lockfile import Lockfile
from hpcpkg.environment_files.pip_list import read_pip_list
from hpcpkg.environments.changes.history import History, as_bytes, as_text
from hpcpkg.environments.editing import edit_manifest, list_named, plain_spec
from hpcpkg.model.origin import Origin
from hpcpkg.model.parser import parse_spec
from hpcpkg.workspace import Workspace


class ManifestEdit(NamedTuple):
    """One item that leaves the manifest, or comes back."""

    is_added: bool
    key: str  # specs, pip or develop
    text: str  # a spec, a requirement, or the name of a package in develop mode
    group: str = ""

    def __str__(self) -> str:
        place = f"the group {self.group}" if self.group else self.key
        return f"{self.text} {'back in' if self.is_added else 'out of'} {place}"


def edits_between(environment: Environment, old: Lockfile, new: Lockfile) -> list[ManifestEdit]:
    """What the manifest still has of the change from ``new`` to ``old``."""
    asked = [(group.name, spec) for group in environment.groups for spec in group.specs]
    before, after = ([(root.group, root.spec) for root in each.roots] for each in (old, new))
    gone = [root for root in before if root not in after]
    # A root that has been rewritten again since stays as it is now.
    rewritten = {(group, spec.name) for group, spec in set(gone) - set(asked)}
    rewritten &= {(group, spec.name) for group, spec in set(asked) - set(before)}
    edits = [ManifestEdit(False, "specs", str(s), g) for g, s in gone if (g, s) in asked]
    edits += [
        ManifestEdit(True, "specs", str(spec), group)
        for group, spec in after
        if (group, spec) not in (*before, *asked) and (group, spec.name) not in rewritten
    ]
    listed = environment.pip_list.lines(environment.folder) if environment.pip_list else ()
    had, has = old.pip.requirements, new.pip.requirements
    edits += [
        ManifestEdit(False, "pip", line) for line in had if line in listed and line not in has
    ]
    edits += [ManifestEdit(True, "pip", line) for line in has if line not in (*had, *listed)]
    now = environment.manifest.working_trees
    left, wanted = old.working_trees, new.working_trees
    locked = {node.name for node in new.graph.nodes.values()}
    edits += [
        ManifestEdit(name in wanted, "develop", name)
        for name in sorted(locked)
        if now.get(name) == left.get(name) != wanted.get(name)
        if not _has_moved(wanted.get(name), now.get(name))
    ]
    return edits


def unlocked_edits(environment: Environment, lockfile: Lockfile) -> list[ManifestEdit]:
    """What takes back all that the manifest asks for differently from ``lockfile``."""
    asked = [(group.name, spec) for group in environment.groups for spec in group.specs]
    roots = [(root.group, root.spec) for root in lockfile.roots]
    edits = [ManifestEdit(False, "specs", str(s), g) for g, s in asked if (g, s) not in roots]
    edits += [ManifestEdit(True, "specs", str(s), g) for g, s in roots if (g, s) not in asked]
    listed = environment.pip_list.lines(environment.folder) if environment.pip_list else ()
    lines = lockfile.pip.requirements
    edits += [ManifestEdit(False, "pip", line) for line in listed if line not in lines]
    edits += [ManifestEdit(True, "pip", line) for line in lines if line not in listed]
    now = environment.manifest.working_trees
    wanted = lockfile.working_trees
    return edits + [
        ManifestEdit(name in wanted, "develop", name)
        for name in sorted({node.name for node in lockfile.graph.nodes.values()})
        if now.get(name) != wanted.get(name) and not _has_moved(wanted.get(name), now.get(name))
    ]


def asks_as(environment: Environment, snapshot: str) -> bool:
    """Whether the manifest's own file has the requests of ``snapshot``."""
    now, earlier = _keys_of(as_text(environment.manifest_path.read_bytes())), _keys_of(snapshot)
    names = ("definitions", "specs", "pip", "develop")
    return all((now.get(name) or None) == (earlier.get(name) or None) for name in names)


def _has_moved(locked: str | None, now: str | None) -> bool:
    """Whether a working tree is gone from where it was locked, and the manifest has another."""
    return bool(locked and now and not os.path.isdir(locked))


def revert_manifest(
    workspace: Workspace, edits: Sequence[ManifestEdit], lockfile: Lockfile, snapshot: str
) -> None:
    """Make ``edits``. ``snapshot`` is the manifest that asked for ``lockfile``, if it is known."""
    if not edits:
        return
    environment = workspace.require_environment()
    real = Path(os.path.realpath(environment.manifest_path))
    before, earlier = as_text(real.read_bytes()), _keys_of(snapshot)
    copy = History(environment.folder).keep_copy(environment.manifest_path)

    def change(keys: Document) -> None:
        roots = [edit for edit in edits if edit.key == "specs"]
        plain = [edit for edit in roots if _is_plain(edit, keys, earlier)]
        if plain != roots and earlier and _has_only(environment, roots, lockfile):
            _copy_keys(earlier, keys, ("definitions", "specs"))
        else:
            for edit in sorted(plain, key=lambda each: not each.is_added):
                _edit_roots(keys, edit, plain, lockfile)
        if lines := [edit for edit in edits if edit.key == "pip"]:
            _edit_pip(environment, keys, lines, earlier)
        for edit in (each for each in edits if each.key == "develop"):
            _edit_develop(keys, edit, lockfile, earlier)

    edit_manifest(environment, change)
    if earlier == _keys_of(as_text(real.read_bytes())) and _has_comments_of(snapshot, before):
        write_atomically(real, as_bytes(snapshot), durable=True)
        environment.reload()
    if as_text(real.read_bytes()) != before:
        workspace.reporter.note(f"the manifest as it was is kept as\n  {copy}")


def _keys_of(manifest: str) -> Document:
    """The keys under ``hpcpkg:``, as plain data; none if there is no such text."""
    with suppress(HpcpkgError, LookupError, TypeError, ValueError, AttributeError):
        document = entry_of(read_yaml(as_bytes(manifest), ""), "").plain()
        return dict(document.get(MANIFEST_KEYS[0]) or document[MANIFEST_KEYS[1]])
    return {}


def _items(keys: Document, group: str) -> list[Any] | None:
    """The items of a group, or of ``specs``; None if ``keys`` has no such group."""
    holders = [keys]
    if group:
        groups = keys.get("specs") if isinstance(keys.get("specs"), list) else []
        holders = [g for g in groups or () if isinstance(g, dict) and g.get("group") == group]
    items = holders[0].get("specs") or [] if holders else None
    return items if items is None or isinstance(items, list) else [items]


def _is_plain(edit: ManifestEdit, keys: Document, earlier: Document) -> bool:
    """Whether a root is an item by itself, and not part of a matrix, definition or include."""
    if (items := _items(keys, edit.group)) is None:
        return False
    if edit.is_added and not earlier:
        return True
    items = _items(earlier, edit.group) if edit.is_added else items
    return parse_spec(edit.text) in map(plain_spec, items or ())


def _has_only(environment: Environment, edits: Sequence[ManifestEdit], new: Lockfile) -> bool:
    """Whether ``edits`` are all that the manifest's roots differ in from those of ``new``."""
    asked = {(group.name, str(spec)) for group in environment.groups for spec in group.specs}
    differing = asked ^ {(root.group, str(root.spec)) for root in new.roots}
    return differing == {(edit.group, edit.text) for edit in edits}


def _copy_keys(origin: Document, keys: Document, names: Sequence[str]) -> None:
    for name in names:
        if name in origin:
            keys[name] = origin[name]
        else:
            keys.pop(name, None)


def _edit_roots(
    keys: Document, edit: ManifestEdit, edits: Sequence[ManifestEdit], lockfile: Lockfile
) -> None:
    items, spec = list_named(keys, edit.group or "specs"), parse_spec(edit.text)
    written = list(map(plain_spec, items))
    if not edit.is_added:
        for position in reversed([n for n, each in enumerate(written) if each == spec]):
            del items[position]
        if not items and hasattr(items, "fa"):
            items.fa.set_flow_style()
        return
    leaving = [parse_spec(e.text) for e in edits if not e.is_added and e.group == edit.group]
    if same := [each for each in leaving if each.name == spec.name and each in written]:
        items[written.index(same[0])] = edit.text  # which keeps its comment
        return
    order = [root.spec for root in lockfile.roots if root.group == edit.group]
    later = (n for n, each in enumerate(written) if each in order[order.index(spec) + 1 :])
    if not items and hasattr(items, "fa"):
        items.fa.set_block_style()
    items.insert(next(later, len(items)), edit.text)


def _edit_pip(
    environment: Environment,
    keys: Document,
    edits: Sequence[ManifestEdit],
    earlier: Document,
) -> None:
    """Edit the items of the pip list. The requirements files that it names are left alone."""
    items = keys.get("pip") or []
    items = items if isinstance(items, list) else [items]
    back = [edit.text for edit in edits if edit.is_added]
    leaving = {edit.text for edit in edits if not edit.is_added}
    was = earlier.get("pip") or []
    was = was if isinstance(was, list) else [was]

    def lines(item: object) -> set[str]:
        entry = Entry(str(item), Origin(str(environment.manifest_path)))
        with suppress(HpcpkgError, OSError):
            return set(read_pip_list([entry], environment.context).lines(environment.folder))
        return set()

    gone = [n for n, item in enumerate(items) if leaving >= lines(item) > set()]
    kept = set[str]().union(*(lines(item) for n, item in enumerate(items) if n not in gone))
    returning = [item for item in was if set(back) >= lines(item) > set()]
    if not (earlier or leaving & kept):
        returning = back
    for position, item in zip(gone, returning):
        items[position] = item  # which keeps its comment
    for position in reversed(gone[len(returning) :]):
        del items[position]
    for item in returning[len(gone) :]:
        items.insert(was.index(item) if item in was else len(items), item)
    _copy_keys({"pip": items} if items or "pip" in earlier else {}, keys, ["pip"])


def _edit_develop(
    keys: Document, edit: ManifestEdit, lockfile: Lockfile, earlier: Document
) -> None:
    trees = keys.get("develop") or {}
    for key in [key for key in trees if key.lower() == edit.text]:
        del trees[key]
    if edit.is_added:
        path = escape_path(lockfile.working_trees[edit.text])
        trees[edit.text] = (earlier.get("develop") or {}).get(edit.text, {"path": path})
    _copy_keys({"develop": trees} if trees else {}, keys, ["develop"])


def _has_comments_of(snapshot: str, manifest: str) -> bool:
    """Whether no comment was written, nor a line of comment deleted, since ``snapshot``."""

    def comments(text: str, before: str) -> Iterator[str]:
        return (each.strip() for each in re.findall(rf"(?m){before}#.*", text))

    anywhere, alone = r"(?:^|[ \t])", r"^[ \t]*"
    return set(comments(manifest, anywhere)) <= set(comments(snapshot, anywhere)) and set(
        comments(snapshot, alone)
    ) <= set(comments(manifest, alone))
