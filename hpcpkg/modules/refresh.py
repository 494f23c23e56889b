"""Writes, updates and removes the module files of installed packages."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from hpcpkg.base import ownership
from hpcpkg.base.checksummed import is_edited, with_checksum
from hpcpkg.base.errors import Command, HpcpkgError
from hpcpkg.base.files import write_atomically
from hpcpkg.base.modes import copy_mode
from hpcpkg.config.permissions import Access
from hpcpkg.model.concrete import Concrete
from hpcpkg.model.envops import UnsafeValue
from hpcpkg.model.graph import RUNTIME_TYPES, Graph
from hpcpkg.model.node import SHORT_HASH_LENGTH, Node
from hpcpkg.model.receipt import Receipt
from hpcpkg.model.spec import Spec
from hpcpkg.modules.hierarchy import level_of
from hpcpkg.modules.rendering import Module, default_text, module_text
from hpcpkg.modules.tree import ModuleLocation, ModuleTree
from hpcpkg.shell.loading import MissingDependency, runtime_ops
from hpcpkg.store import Home, Store
from hpcpkg.store.python_hook import copy_hook_into
from hpcpkg.store.sharing import creating_with, share, share_folders
from hpcpkg.workspace import Workspace


class NameClash(HpcpkgError):
    """The name that a package's module should have is taken."""

    def __init__(self, kind: str, name: str, holder: str) -> None:
        super().__init__(
            f"its {kind} name, {name}, is taken by {holder}",
            hint=f"make the names differ with modules:{kind}:projections or hash_length, "
            "and give each store its own modules:roots",
        )


def module_name(package: Node | Home) -> str:
    """A module's default name, such as ``hwloc/2.9.0-ab12cd3``."""
    return f"{package.name}/{package.version}-{package.hash[:SHORT_HASH_LENGTH]}"


def find_module(workspace: Workspace, kind: str, receipt: Receipt) -> ModuleLocation:
    """Where the module of an installed package is."""
    node, tree = receipt.node, ModuleTree(workspace, kind)
    location = tree.location(receipt)
    cause = f"{node.label} has no {kind} module file"
    if location is None:
        raise HpcpkgError(f"{cause}: it is excluded", command=Command("config", "blame", "modules"))
    if tree.owner_of(location.path) not in ("", _owner_id(node)):
        refresh = Command("module", kind, "refresh", specs=[f"{node.name}/{node.short_hash}"])
        raise HpcpkgError(cause, command=refresh)
    return location


def write_modules(workspace: Workspace, receipt: Receipt, kinds: Sequence[str] = ()) -> bool:
    """Write or update a package's module files, of ``kinds`` or of the enabled kinds.

    If one cannot be written, warn and return False, since the package is still installed.
    """
    failures = {}
    with workspace.store.snapshot():
        for kind in kinds or workspace.config.modules.enable:
            try:
                _write(ModuleTree(workspace, kind), receipt)
            except (UnsafeValue, MissingDependency) as error:
                failures[error.cause] = error.cause
            except NameClash as error:
                failures[error.cause] = f"{error.cause}; {error.hint}"
    for failure in failures.values():
        workspace.reporter.warn(f"{receipt.node.label} gets no module file: {failure}")
    return not failures


def remove_modules(workspace: Workspace, home: Home) -> None:
    """Remove a package's module files, of every kind. Call it before the receipt is removed."""
    store = workspace.store.own
    receipts = store.receipts_of([home])
    for tree in (ModuleTree(workspace, kind) for kind in workspace.config.modules.roots):
        plain = tree.file(module_name(home))
        if tree.owner_of(plain) in ("", _owner_id(home)):
            _remove(tree, plain)
        locations = (found for each in receipts for found in tree.possible_locations(each.spec))
        expected = (path for each in locations for path in (each.default_file, each.path) if path)
        for path in tree.owners() if home in store.unreadable else expected:
            if tree.owner_of(path) == _owner_id(home):
                _remove(tree, path)


def refresh_modules(workspace: Workspace, kind: str, specs: Sequence[Spec] = ()) -> list[bool]:
    """Write the modules of the packages that match ``specs``, and return whether each succeeded.

    With no spec, write those of all packages, and remove stale files.
    """
    store, tree = workspace.store, ModuleTree(workspace, kind)
    # Files are listed before packages, so that one written meanwhile is not taken for stale.
    present = {} if specs else tree.owners()
    receipts = store.all_matching(specs)
    # The packages of an unavailable upstream store may return.
    if present and not any(upstream.fault for upstream in store.upstreams):
        for path in _stale_files(tree, receipts, present):
            _remove(tree, path)
    # If two packages want the same name, a default gets it first, then an explicit install.
    receipts.sort(key=lambda r: (tree.default_rank(r.spec) is None, not store.is_explicit(r.node)))
    wanted = (receipt for receipt in receipts if tree.location(receipt))
    with store.snapshot():
        return [write_modules(workspace, receipt, [kind]) for receipt in wanted]


def compilers_in_hierarchy(workspace: Workspace, graph: Graph) -> set[str]:
    """The hashes of the compilers whose modules unlock the modules of ``graph``."""
    settings = workspace.config.modules
    hierarchy = settings.schemes["lmod"].hierarchy
    if hierarchy is None or "lmod" not in settings.enable:
        return set()
    nodes = graph.closure(graph.root_nodes, RUNTIME_TYPES)
    compilers = (level_of(hierarchy, Concrete(graph, node)).compiler for node in nodes)
    return {compiler.hash for compiler in compilers if compiler}


def uses_python(receipt: Receipt) -> bool:
    """Whether a package's module may need the store's copy of the hook for Python."""
    return any(each.name == "python" for each in receipt.graph.nodes.values())


def _owner_id(package: Node | Home) -> str:
    return f"{package.name}/{package.hash}"


def _receipt_of(store: Store, owner: str | None) -> Receipt | None:
    name, _, node_hash = (owner or "").partition("/")
    homes = (home for home in store.homes(name) if home.hash == node_hash) if name else ()
    return next(iter(store.receipts_of(homes)), None)


def _write(tree: ModuleTree, receipt: Receipt) -> None:
    store, node = tree.store, receipt.node
    location = tree.location(receipt)
    if location:
        _check_name_is_free(tree, location, node)
        _update(tree, location.path, _text_of(tree, receipt), receipt)
        _write_default(tree, location, receipt)
        if (compiler := location.level.compiler) and not store.receipt(compiler):
            tree.warn(
                f"the module of {node.label} needs that of {compiler.label}, "
                f"which is not installed: run `hpcpkg install {compiler.name}@{compiler.version}`"
            )
    for other in tree.possible_locations(receipt.spec):
        if other != location and tree.owner_of(other.path) == _owner_id(node):
            _remove(tree, other.path)


def _text_of(tree: ModuleTree, receipt: Receipt) -> str:
    node = receipt.node
    if uses_python(receipt):
        with suppress(OSError):  # in a store that is not this user's, hpcpkg's own copy serves
            copy_hook_into(tree.store)
    summary, ops = f"{node} in {receipt.prefix}", runtime_ops(tree.store, [receipt])
    module = Module(node.name, node.version.text, summary, ops, _owner_id(node))
    module = module._replace(unlocked=tree.unlocked(receipt.spec), store=tree.store_id)
    return module_text(tree.kind, module)


def _check_name_is_free(tree: ModuleTree, location: ModuleLocation, node: Node) -> None:
    name, path = location.name, location.path
    owner = tree.owner_of(path)
    if owner is None and os.path.lexists(path):
        raise NameClash(tree.kind, name, f"{path}, which this store did not write")
    if blocking := next(filter(os.path.isfile, path.parents), None):
        raise NameClash(tree.kind, name, f"the file {blocking}")
    holder = _receipt_of(tree.store, owner) if owner != _owner_id(node) else None
    if holder and (theirs := tree.location(holder)) and theirs.path == path:
        raise NameClash(tree.kind, name, holder.node.label)


def _write_default(tree: ModuleTree, location: ModuleLocation, receipt: Receipt) -> None:
    """Make the module the default of its folder, unless the current default ranks higher."""
    store, path = tree.store, location.default_file
    if path is None or tree.default_rank(receipt.spec) is None:
        return
    owner = tree.owner_of(path)
    if owner is None and os.path.lexists(path):
        tree.warn(f"{location.name} is not made the default: this store did not write {path}")
        return
    holder = _receipt_of(store, owner)
    if holder and (theirs := tree.default_rank(holder.spec)) is not None:
        ours = tree.default_rank(receipt.spec) or 0
        if (-theirs, holder.node.version.key) > (-ours, receipt.node.version.key):
            return
    text = default_text(tree.kind, location.name, _owner_id(receipt.node), tree.store_id)
    _update(tree, path, text, receipt)


def _stale_files(
    tree: ModuleTree, receipts: Sequence[Receipt], present: dict[Path, str]
) -> list[Path]:
    wanted: set[tuple[Path | None, str]] = set()
    for receipt in receipts:
        if location := tree.location(receipt):
            wanted |= {(location.path, _owner_id(receipt.node)), (location.path, "")}
            if tree.default_rank(receipt.spec) is not None:
                wanted.add((location.default_file, _owner_id(receipt.node)))
    # A package that is being repaired, or whose receipt is damaged, keeps its files.
    unknown = set(tree.store.homes()) - {Home.of(receipt.node) for receipt in receipts}
    wanted |= {(tree.file(module_name(home)), "") for home in unknown}
    kept = set(map(_owner_id, unknown))
    return [p for p, owner in present.items() if (p, owner) not in wanted and owner not in kept]


def _update(tree: ModuleTree, path: Path, text: str, receipt: Receipt) -> None:
    store, text = tree.store, with_checksum(text, tree.relative_path(path))
    access = store.permissions.of(receipt.node)
    used = receipt.graph.closure([receipt.node], RUNTIME_TYPES)
    secrets = {file for node in used for _, file in store.credentials_of(node)}
    # A file with a credential is shared only with readers that the site has named.
    own_access = None if secrets and access and not access.is_read_set else access

    def write() -> None:
        share_folders(tree.root, path.parent, access and (store.permissions.common or Access()))
        _set_aside_if_edited(tree, path)
        with creating_with(own_access):
            mode = min((copy_mode(file, path) for file in secrets), default=None)
            write_atomically(path, text, mode=mode)

    if not (path.is_file() and path.read_bytes() == os.fsencode(text)):
        try:
            write()
        except FileNotFoundError:
            # A concurrent uninstall removed the new folder while it was still empty.
            write()
    share(path, own_access)


def _set_aside_if_edited(tree: ModuleTree, path: Path) -> None:
    """Set an edited file aside, under a name that no module system lists."""
    with suppress(FileNotFoundError):
        text = os.fsdecode(path.read_bytes())
        edited = is_edited(text)
        if edited is None:
            edited = _has_foreign_lines(tree, path, text)
        if edited:
            hidden = path.with_name(f".{path.name.lstrip('.')}")
            ownership.set_aside(path, tree.warn, hidden)


def _has_foreign_lines(tree: ModuleTree, path: Path, text: str) -> bool:
    """Whether a file without a checksum has a line that hpcpkg would not write for its package."""
    receipt, own = _receipt_of(tree.store, tree.owner_of(path)), ""
    if receipt and (location := tree.location(receipt)):
        own = default_text(tree.kind, location.name, _owner_id(receipt.node), tree.store_id)
        with suppress(UnsafeValue, MissingDependency):
            own += _text_of(tree, receipt)
    return bool(set(text.splitlines()).difference(own.splitlines()))


def _remove(tree: ModuleTree, path: Path) -> None:
    if tree.owner_of(path) is not None:
        _set_aside_if_edited(tree, path)
    ownership.remove_if(path, lambda file: tree.owner_of(file) is not None)
    for folder in list(path.relative_to(tree.root).parents)[:-1]:
        ownership.remove_if_empty(tree.root / folder)
