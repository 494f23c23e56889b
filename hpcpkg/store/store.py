"""The store: one folder for each package, which counts as installed once it has a receipt."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from hpcpkg.base.errors import FormatError, HpcpkgError
from hpcpkg.base.files import write_atomically
from hpcpkg.base.limits import LISTING_BYTES
from hpcpkg.base.locations import METADATA_DIR
from hpcpkg.base.ownership import remove_record
from hpcpkg.base.records import read_bounded
from hpcpkg.model.envops import EnvOp
from hpcpkg.model.graph import Graph
from hpcpkg.model.node import Node
from hpcpkg.model.receipt import Receipt
from hpcpkg.model.spec import Spec
from hpcpkg.store.home import (
    CLAIM,
    CREDENTIALS,
    EXPLICIT,
    HOME_NAME,
    LINKS,
    MANIFEST,
    PLACED,
    RECEIPT,
    Home,
)
from hpcpkg.store.receipt_reader import ReceiptReader
from hpcpkg.store.receipts import DamagedReceipt, encode_receipt

if TYPE_CHECKING:
    from hpcpkg.base.locks.inheritable import Lock
    from hpcpkg.config.permissions import Permissions
    from hpcpkg.config.projections import Projection
    from hpcpkg.store.coordination import Coordination
    from hpcpkg.store.replacements import Replacements

T = TypeVar("T")


class Upstream(NamedTuple):
    """A read-only store whose packages can be used by the user's own."""

    name: str
    root: Path
    fault: str = ""  # why it is unavailable, if it is

    def __str__(self) -> str:
        return f"the upstream store {self.name} ({self.root})"


class Store:
    """The packages under ``root``. Reading takes no lock and writes nothing there.

    A search skips an unreadable receipt, and records the reason in ``unreadable``. ``permissions``
    and ``projections`` are not called until a write, so that reading parses no configuration.
    ``declared_credentials`` returns the credentials that the configuration has for an external.
    """

    def __init__(
        self,
        root: Path,
        locks: str = "flock",
        permissions: Callable[[], Permissions] | None = None,
        declared_credentials: Callable[[Node], Sequence[tuple[EnvOp, Path]]] = lambda node: (),
        reader: ReceiptReader | None = None,
        projections: Callable[[], Sequence[Projection]] = tuple,
    ) -> None:
        self.root = Path(root)
        self.locks = locks
        self.unreadable: dict[Home, FormatError] = {}
        self.upstreams: tuple[Upstream, ...] = ()
        self.declared_credentials = declared_credentials
        self.reader = reader or ReceiptReader(self.root)
        self._permissions, self._projections = permissions, projections

    @property
    def own(self) -> Store:
        """The writable store: this one without its upstreams."""
        return self

    @cached_property
    def permissions(self) -> Permissions:
        """Who may read and change what is installed."""
        from hpcpkg.config.permissions import Permissions

        return self._permissions() if self._permissions else Permissions()

    @cached_property
    def projections(self) -> Sequence[Projection]:
        """Where new installs go. See ``placement.py``."""
        return self.own._projections()

    def home(self, node: Node) -> Path:
        """The folder that ``node`` is installed into. An external's holds only its receipt."""
        return Home.of(node).under(self.root)

    def upstream_of(self, node: Node) -> Upstream | None:
        """The upstream store that ``node`` is taken from, if any."""
        return None

    def folder_of(self, node: Node) -> Path:
        """As ``home``, but in the upstream store that has ``node``. It is for reading only."""
        return Home.of(node).under((self.upstream_of(node) or self).root)

    def has_record(self, home: Home) -> bool:
        """Whether the user's own store has a receipt in ``home``, even a damaged one."""
        return os.path.lexists(_receipt_path(self.root, home))

    def prefix_for(self, node: Node) -> Path:
        """Where the files of ``node`` are, or will be."""
        return Path(node.external.prefix) if node.external else self.folder_of(node)

    def receipt(self, node: Node) -> Receipt | None:
        """The receipt of ``node``; None if it has none, or a damaged one."""
        return self._read(Home.of(node), self.reader.receipt)

    def snapshot(self) -> AbstractContextManager[None]:
        """Look for each installed package only once during the block, which changes none."""
        return self.reader.snapshot()

    def credentials_of(self, node: Node) -> list[tuple[EnvOp, Path]]:
        """The changes of variables that an external's receipt omits, each with its source file."""
        declared = list(self.declared_credentials(node))
        has_modules = node.external and node.external.modules
        if has_modules and os.access(path := self.folder_of(node) / CREDENTIALS, os.R_OK):
            from hpcpkg.store.credentials import read_credentials

            return [*((op, path) for op in read_credentials(path)), *declared]
        return declared

    def is_moved(self, receipt: Receipt) -> bool:
        """Whether a package was installed at another path, which its files still refer to."""
        if receipt.node.external or receipt.prefix == self.home(receipt.node):
            return False
        return os.path.realpath(receipt.prefix) != os.path.realpath(self.folder_of(receipt.node))

    def check_in_place(self, receipt: Receipt) -> None:
        """Raise ``StoreMoved`` if a package has been moved."""
        if self.is_moved(receipt):
            from hpcpkg.store.errors import StoreMoved

            raise StoreMoved(receipt, self.folder_of(receipt.node))

    def environment(self, node: Node) -> tuple[EnvOp, ...] | None:
        """As ``receipt(node).environment``, at a fraction of the cost."""
        return self._read(Home.of(node), self.reader.environment)

    def homes(self, name: str = "") -> list[Home]:
        """The folders of the package ``name``, or of all, with a receipt or without."""
        homes = _homes_in(str(self.root), name)
        if not os.path.isdir(links := f"{self.root}/{LINKS}"):
            return homes
        # A projected folder may have the form of another package's usual one.
        usual = (f"{self.root}/{home.name}/{home.version}-{home.hash}" for home in homes)
        homes = [home for home, path in zip(homes, usual) if not os.path.isdir(f"{path}/{PLACED}")]
        placed = (home for home in _homes_in(links, name) if home.is_placed_in(self.root))
        return list(dict.fromkeys([*homes, *placed]))

    def receipts_of(self, homes: Iterable[Home]) -> list[Receipt]:
        """The receipts that can be read in ``homes``, by name and version."""
        found = []
        for home in homes:
            try:
                if receipt := self._read(home, self.reader.receipt):
                    found.append(receipt)
            except FormatError as error:
                self.unreadable[home] = error
        return sorted(found, key=lambda r: (r.node.name, r.node.version.key, r.node.hash))

    def named(self, name: str) -> list[Receipt]:
        """The installs of one package, oldest version first."""
        return self.receipts_of(self.homes(name))

    def all(self) -> list[Receipt]:
        """Everything that is installed, by name and version."""
        receipts = self.receipts_of(homes := self.homes())
        roots = (self.root, *(upstream.root for upstream in self.upstreams))
        self.reader.save_index({_receipt_path(root, home) for root in roots for home in homes})
        return receipts

    def matching(self, spec: Spec) -> list[Receipt]:
        """The installs that match ``spec``, which may name a virtual or have no name."""
        homes = [home for home in self.homes(spec.name) if home.may_match(spec)]
        found = [each for each in self.receipts_of(homes) if each.spec.matches(spec)]
        if spec.name and not found and not self.named(spec.name):
            homes = [home for home in self.homes() if self._has_key(home, spec.name)]
            found = [each for each in self.receipts_of(homes) if each.spec.matches(spec)]
        return found

    def all_matching(self, specs: Sequence[Spec]) -> list[Receipt]:
        """The installs that match any of ``specs``, each of which must match; with none, all."""
        found: dict[str, Receipt] = {}
        for spec in specs:
            if not (receipts := self.matching(spec)):
                raise self.not_installed(spec)
            found.update({receipt.node.hash: receipt for receipt in receipts})
        return list(found.values()) if specs else self.all()

    def one_matching(self, spec: Spec) -> Receipt:
        """The one install that matches ``spec``. A release comes before what git stands in for."""
        found = self.unreplaced(self.matching(spec))
        found = [each for each in found if not each.node.requested_git] or found
        if len(found) == 1:
            return found[0]
        from hpcpkg.store.errors import AmbiguousSpec

        raise AmbiguousSpec(spec, found) if found else self.not_installed(spec)

    @cached_property
    def replacements(self) -> Replacements:
        """The records of the installs that `replace` has superseded, here and upstream."""
        from hpcpkg.store.replacements import Replacements

        def is_installed(name: str, node_hash: str) -> bool:
            return bool(self.receipts_of(h for h in self.homes(name) if h.hash == node_hash))

        return Replacements([self.root, *(each.root for each in self.upstreams)], is_installed)

    def unreplaced(self, found: list[Receipt]) -> list[Receipt]:
        """Of several matches, those that `replace` has not superseded, if there are any."""
        return (found[1:] and [r for r in found if not self.replacements.of(r.node)]) or found

    def not_installed(self, spec: Spec) -> HpcpkgError:
        """The error for a spec that matches nothing, with the closest installs."""
        from hpcpkg.store.errors import NotInstalled

        namesakes = self.named(spec.name) if spec.name else []
        faults = [error.cause for home, error in self.unreadable.items() if home.may_match(spec)]
        return NotInstalled(spec, {home.name for home in self.homes()}, namesakes, faults)

    def commit(self, receipt: Receipt, explicit: bool = False) -> None:
        """Record a package as installed: write its manifest, explicit mark and, last, receipt."""
        from hpcpkg.store.manifest import Manifest, describe_files
        from hpcpkg.store.needs import needed_hashes
        from hpcpkg.store.sharing import creating_with, share_tree

        node = receipt.node
        home, graph = self.home(node), receipt.graph.below(node)
        access, needs = self.permissions.of(node), sorted(needed_hashes(graph))
        self.make_home(node)
        share_tree(home, access)
        files = {} if node.external else describe_files(home)
        below = (graph.nodes[each] for each in needs if each != node.hash)
        from_upstream = (each for each in below if not each.external and self.upstream_of(each))
        manifest = Manifest(files, needs, {n.hash: str(self.folder_of(n)) for n in from_upstream})
        text = encode_receipt(receipt._replace(graph=graph))
        with creating_with(access):
            (home / CLAIM).touch()  # a manifest without it would mean that the receipt was lost
            manifest.write(home / MANIFEST)
            if explicit:
                write_atomically(home / EXPLICIT, "")
            write_atomically(home / RECEIPT, text, durable=True)
        remove_record(home / CLAIM)

    def make_home(self, node: Node) -> None:
        """Make the folder of ``node`` and that of its records, with their group and modes."""
        from hpcpkg.config.permissions import Access
        from hpcpkg.store.sharing import share_folders

        home, access = self.home(node), self.permissions.of(node)
        share_folders(self.root, home.parent, access and (self.permissions.common or Access()))
        share_folders(home, home / METADATA_DIR, access)
        (home / METADATA_DIR).mkdir(parents=True, exist_ok=True)

    def sharing(self) -> AbstractContextManager[None]:
        """Make what the block writes in the store's ``.hpcpkg`` accessible to its other users."""
        from hpcpkg.store.sharing import creating_with, share_folders

        share_folders(self.root, self.root / METADATA_DIR, self.permissions.common)
        return creating_with(self.permissions.common)

    def mark_explicit(self, node: Node) -> None:
        """Record that ``node`` was asked for, so that gc keeps it."""
        from hpcpkg.store.sharing import creating_with

        if not self.upstream_of(node) and not self.is_explicit(node):
            self.make_home(node)
            with creating_with(self.permissions.of(node)):
                write_atomically(self.home(node) / EXPLICIT, "")

    def is_explicit(self, node: Node) -> bool:
        """Whether ``node`` was asked for, rather than installed as a dependency."""
        return os.path.exists(self.folder_of(node) / EXPLICIT)

    @cached_property
    def coordination(self) -> Coordination:
        """The locks and pins, of the kind that works on the store's file system."""
        from hpcpkg.store.coordination import Coordination

        return Coordination(self.root / METADATA_DIR, self.locks, self.permissions.common)

    def lock(self, node: Node) -> Lock:
        """The lock to hold while writing in the home of ``node``; not yet acquired."""
        from hpcpkg.store.sharing import check_membership

        if self.permissions.common:
            check_membership(self.permissions.common)
        return self.coordination.lock(node.hash)

    @contextmanager
    def pin(self, graph: Graph) -> Iterator[None]:
        """Keep gc and uninstall from removing the nodes of ``graph``. Pin, then read receipts.

        In a store that this user cannot write to, nothing is pinned.
        """
        from hpcpkg.store.coordination import is_read_only

        with ExitStack() as stack:
            try:
                stack.enter_context(self.coordination.pin(graph.nodes))
            except OSError as error:
                if not is_read_only(error):
                    raise
            yield

    def _has_key(self, home: Home, word: str) -> bool:
        """Whether a receipt has the JSON key ``word``: a quick test for a virtual's providers."""
        try:
            return f'"{word}":'.encode() in read_bounded(
                _receipt_path(self.root, home), LISTING_BYTES
            )
        except (OSError, FormatError):
            return False

    def _read(self, home: Home, read: Callable[[str, str], T]) -> T | None:
        """Read a receipt; None if missing or damaged. A newer or unreadable one raises."""
        path = _receipt_path(self.root, home)
        self.unreadable.pop(home, None)
        try:
            return read(path, home.hash)
        except (FileNotFoundError, NotADirectoryError):
            return None
        except DamagedReceipt as error:
            self.unreadable[home] = error
            return None
        except OSError as error:
            raise FormatError(f"{path} cannot be read: {error.strerror}") from error


def _receipt_path(root: Path, home: Home) -> str:
    return f"{home.path_in(root)}/{RECEIPT}"


def _homes_in(top: str, name: str) -> list[Home]:
    """The entries ``NAME/VERSION-HASH`` of a folder, of the package ``name`` or of all."""
    return [
        Home(package, match[1], match[2])
        for package in ([name] if name else (each for each in _entries(top) if each[0] != "."))
        for match in map(HOME_NAME.fullmatch, _entries(f"{top}/{package}"))
        if match
    ]


def _entries(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except (FileNotFoundError, NotADirectoryError):
        return []
    except PermissionError:
        # A projection may put a private prefix directly in the root. Its link still lists it.
        if os.path.basename(folder) == "lost+found" or _is_linked(folder):
            return []
        raise


def _is_linked(folder: str) -> bool:
    """Whether a link of the store above ``folder`` leads to it."""
    root = Path(folder).parent
    return any(home.path_in(root) == folder for home in _homes_in(f"{root}/{LINKS}", ""))
