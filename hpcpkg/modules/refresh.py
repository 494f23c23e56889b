"""Keeps the module files in step with the store."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from hpcpkg.base import ownership
from hpcpkg.base.checksummed import is_edited, with_checksum
from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.files import write_atomically
from hpcpkg.base.modes import copy_mode
from hpcpkg.config.permissions import Access
from hpcpkg.model.concrete import Concrete
from hpcpkg.model.graph import RUNTIME_TYPES, Graph
from hpcpkg.model.node import SHORT_HASH_LENGTH, Node
from hpcpkg.model.receipt import Receipt
from hpcpkg.model.spec import Spec
from hpcpkg.model.variables import UnsafeValue
from hpcpkg.modules.files import Module, default_text, module_text, store_id
from hpcpkg.modules.hierarchy import level_of
from hpcpkg.modules.tree import Place, Tree
from hpcpkg.shell.loading import MissingDependency, runtime_ops
from hpcpkg.store import Home, Store
from hpcpkg.store.sharing import creating_with, share, share_folders
from hpcpkg.workspace import Workspace


class NameClash(HpcpkgError):
    """The name that a package's module should have is taken."""

    def __init__(self, kind: str, name: str, holder: str) -> None:
        super().__init__(
            f"its {kind} name, {name}, is taken by {holder}",
            hint=f"tell them apart with modules:{kind}:projections or hash_length, "
            "and give each store its own modules:roots",
        )


def module_name(package: Node | Home) -> str:
    """A module's name where modules.yaml asks for no other: ``hwloc/2.9.0-ab12cd3``."""
    return f"{package.name}/{package.version}-{package.hash[:SHORT_HASH_LENGTH]}"


def module_path(workspace: Workspace, kind: str, node: Node) -> Path:
    """The module file of one ``kind``: ``tcl`` or ``lmod``."""
    tree, receipt = _tree(workspace, kind), workspace.store.receipt(node)
    place = receipt and _place(workspace.store, tree, receipt)
    return place.path if place else tree.file(module_name(node))


def find_module(workspace: Workspace, kind: str, receipt: Receipt) -> Place:
    """Where the module of an installed package is."""
    node, tree = receipt.node, _tree(workspace, kind)
    place = _place(workspace.store, tree, receipt)
    cause = f"{node.label} has no {kind} module file"
    if place is None:
        raise HpcpkgError(f"{cause}: it is excluded", command="hpcpkg config blame modules")
    if tree.owner_of(place.path) not in ("", _owner(node)):
        refresh = f"hpcpkg module {kind} refresh {node.name}/{node.short_hash}"
        raise HpcpkgError(cause, command=refresh)
    return place


def write_modules(workspace: Workspace, receipt: Receipt, kinds: Sequence[str] = ()) -> bool:
    """Bring a package's module files, of ``kinds`` or of those enabled, up to date.

    A package that can have none is still installed, so that is a warning, and False is returned.
    """
    failures = {}
    for kind in kinds or workspace.config.modules.enable:
        try:
            _write(workspace, _tree(workspace, kind), receipt)
        except (UnsafeValue, MissingDependency) as error:
            failures[error.cause] = error.cause
        except NameClash as error:
            failures[error.cause] = f"{error.cause}; {error.hint}"
    for failure in failures.values():
        workspace.reporter.warn(f"{receipt.node.label} gets no module file: {failure}")
    return not failures


def remove_modules(workspace: Workspace, home: Home) -> None:
    """Remove a package's module files, of every kind. Call it while its receipt is there."""
    store = workspace.store.own
    receipts = store.receipts_of([home])
    for tree in (_tree(workspace, kind) for kind in workspace.config.modules.roots):
        plain = tree.file(module_name(home))
        if tree.owner_of(plain) in ("", _owner(home)):
            _remove(workspace, tree, plain)
        places = [place for each in receipts for place in tree.possible_places(each.spec)]
        paths = list(tree.owners()) if home in store.unreadable else _files(places)
        for path in paths:
            if tree.owner_of(path) == _owner(home):
                _remove(workspace, tree, path)


def refresh_modules(workspace: Workspace, kind: str, specs: Sequence[Spec] = ()) -> list[bool]:
    """Write the modules of what ``specs`` match, and say of each whether it could be written.

    With no spec that is everything, and the files that no package should have are removed.
    """
    store, tree = workspace.store, _tree(workspace, kind)
    # Files are listed before packages, so that one written meanwhile is not taken for stale.
    present = {} if specs else tree.owners()
    receipts = store.all_matching(specs)
    # The packages of an upstream that is away may come back.
    if present and not any(upstream.fault for upstream in store.upstreams):
        for path in _stale(store, tree, receipts, present):
            _remove(workspace, tree, path)
    # Of two that want one free name, a default gets it, then one that was asked for.
    receipts.sort(key=lambda r: (tree.rank(r.spec) is None, not store.is_explicit(r.node)))
    wanted = (receipt for receipt in receipts if _place(store, tree, receipt))
    return [write_modules(workspace, receipt, [kind]) for receipt in wanted]


def compilers_in_hierarchy(workspace: Workspace, graph: Graph) -> set[str]:
    """The compilers through whose modules those of ``graph`` are reached."""
    settings = workspace.config.modules
    hierarchy = settings.schemes["lmod"].hierarchy
    if hierarchy is None or "lmod" not in settings.enable:
        return set()
    nodes = graph.closure(graph.root_nodes, RUNTIME_TYPES)
    compilers = (level_of(hierarchy, Concrete(graph, node)).compiler for node in nodes)
    return {compiler.hash for compiler in compilers if compiler}


def _tree(workspace: Workspace, kind: str) -> Tree:
    settings, store = workspace.config.modules, workspace.store
    upstreams = tuple(each.root for each in store.upstreams)
    root, scheme = settings.roots[kind], settings.schemes[kind]
    return Tree(kind, root, scheme, store.root, store_id(store.root, root), upstreams)


def _place(store: Store, tree: Tree, receipt: Receipt) -> Place | None:
    return tree.place(receipt.spec, store.is_explicit(receipt.node))


def _owner(package: Node | Home) -> str:
    return f"{package.name}/{package.hash}"


def _files(places: Sequence[Place]) -> list[Path]:
    return [path for place in places for path in (place.default_file, place.path) if path]


def _receipt_of(store: Store, owner: str | None) -> Receipt | None:
    name, _, node_hash = (owner or "").partition("/")
    homes = (home for home in store.homes(name) if home.hash == node_hash) if name else ()
    return next(iter(store.receipts_of(homes)), None)


def _write(workspace: Workspace, tree: Tree, receipt: Receipt) -> None:
    store, node = workspace.store, receipt.node
    place = _place(store, tree, receipt)
    if place:
        _check_free(store, tree, place, node)
        _update(workspace, tree, place.path, _text_of(store, tree, receipt), receipt)
        _write_default(workspace, tree, place, receipt)
        if (compiler := place.level.compiler) and not store.receipt(compiler):
            workspace.reporter.warn(
                f"the module of {node.label} is behind that of {compiler.label}, "
                f"which is not installed: run `hpcpkg install {compiler.name}@{compiler.version}`"
            )
    for other in tree.possible_places(receipt.spec):
        if other != place and tree.owner_of(other.path) == _owner(node):
            _remove(workspace, tree, other.path)


def _text_of(store: Store, tree: Tree, receipt: Receipt) -> str:
    node = receipt.node
    summary, ops = f"{node} in {receipt.prefix}", runtime_ops(store, [receipt])
    module = Module(node.name, node.version.text, summary, ops, _owner(node))
    module = module._replace(gateway=tree.gateway(receipt.spec), store=tree.store_id)
    return module_text(tree.kind, module)


def _check_free(store: Store, tree: Tree, place: Place, node: Node) -> None:
    owner = tree.owner_of(place.path)
    if owner is None and os.path.lexists(place.path):
        raise NameClash(tree.kind, place.name, f"{place.path}, which this store did not write")
    if blocking := next(filter(os.path.isfile, place.path.parents), None):
        raise NameClash(tree.kind, place.name, f"the file {blocking}")
    holder = _receipt_of(store, owner) if owner != _owner(node) else None
    if holder and (theirs := _place(store, tree, holder)) and theirs.path == place.path:
        raise NameClash(tree.kind, place.name, holder.node.label)


def _write_default(workspace: Workspace, tree: Tree, place: Place, receipt: Receipt) -> None:
    """Make the module the default of its folder, unless another has a better claim."""
    store, path = workspace.store, place.default_file
    if path is None or tree.rank(receipt.spec) is None:
        return
    owner = tree.owner_of(path)
    if owner is None and os.path.lexists(path):
        workspace.reporter.warn(f"{place.name} is not made the default: {path} is not this store's")
        return
    holder = _receipt_of(store, owner)
    if holder and (theirs := tree.rank(holder.spec)) is not None:
        ours = tree.rank(receipt.spec) or 0
        if (-theirs, holder.node.version.key) > (-ours, receipt.node.version.key):
            return
    text = default_text(tree.kind, place.name, _owner(receipt.node), tree.store_id)
    _update(workspace, tree, path, text, receipt)


def _stale(
    store: Store, tree: Tree, receipts: Sequence[Receipt], present: dict[Path, str]
) -> list[Path]:
    wanted: set[tuple[Path | None, str]] = set()
    for receipt in receipts:
        if place := _place(store, tree, receipt):
            wanted |= {(place.path, _owner(receipt.node)), (place.path, "")}
            if tree.rank(receipt.spec) is not None:
                wanted.add((place.default_file, _owner(receipt.node)))
    # A package that is being repaired, or whose receipt is damaged, keeps what it has.
    unknown = set(store.homes()) - {Home.of(receipt.node) for receipt in receipts}
    wanted |= {(tree.file(module_name(home)), "") for home in unknown}
    spared = set(map(_owner, unknown))
    return [p for p, owner in present.items() if (p, owner) not in wanted and owner not in spared]


def _update(workspace: Workspace, tree: Tree, path: Path, text: str, receipt: Receipt) -> None:
    store, text = workspace.store, with_checksum(text, tree.place_of(path))
    access = store.permissions.of(receipt.node)
    used = receipt.graph.closure([receipt.node], RUNTIME_TYPES)
    secrets = {file for node in used for _, file in store.credentials_of(node)}
    # A credential is opened only to readers that the site named.
    own_access = None if secrets and access and not access.states_readers else access

    def write() -> None:
        share_folders(tree.root, path.parent, access and (store.permissions.common or Access()))
        _keep_edits(workspace, tree, path)
        with creating_with(own_access):
            mode = min((copy_mode(file, path) for file in secrets), default=None)
            write_atomically(path, text, mode=mode)

    if not (path.is_file() and path.read_bytes() == os.fsencode(text)):
        try:
            write()
        except FileNotFoundError:
            # An uninstall removed the folder, empty as it was, just after it had been made.
            write()
    share(path, own_access)


def _keep_edits(workspace: Workspace, tree: Tree, path: Path) -> None:
    """Set an edited file aside, under a name that no module system lists."""
    with suppress(FileNotFoundError):
        text = os.fsdecode(path.read_bytes())
        edited = is_edited(text)
        if edited is None:
            edited = _has_foreign_lines(workspace.store, tree, path, text)
        if edited:
            hidden = path.with_name(f".{path.name.lstrip('.')}")
            ownership.set_aside(path, workspace.reporter.warn, hidden)


def _has_foreign_lines(store: Store, tree: Tree, path: Path, text: str) -> bool:
    """Whether a file without a checksum has a line that hpcpkg would not write for its package."""
    receipt, own = _receipt_of(store, tree.owner_of(path)), ""
    if receipt and (place := _place(store, tree, receipt)):
        own = default_text(tree.kind, place.name, _owner(receipt.node), tree.store_id)
        with suppress(UnsafeValue, MissingDependency):
            own += _text_of(store, tree, receipt)
    return bool(set(text.splitlines()).difference(own.splitlines()))


def _remove(workspace: Workspace, tree: Tree, path: Path) -> None:
    if tree.owner_of(path) is not None:
        _keep_edits(workspace, tree, path)
    ownership.remove_if(path, lambda file: tree.owner_of(file) is not None)
    for folder in list(path.relative_to(tree.root).parents)[:-1]:
        ownership.remove_if_empty(tree.root / folder)
