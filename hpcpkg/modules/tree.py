"""The folder of one kind of module file: where each file goes, and which store wrote it."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from hpcpkg.base.checksummed import is_copy
from hpcpkg.model.concrete import Concrete
from hpcpkg.model.node import HASH_LENGTH
from hpcpkg.model.pip import is_pip
from hpcpkg.model.receipt import Receipt
from hpcpkg.modules.hierarchy import Level, UnlockedLevels, level_of, unlocked_levels
from hpcpkg.modules.names import name_of
from hpcpkg.modules.rendering import OWNER, SIGNATURE, STORE, store_id
from hpcpkg.workspace import Workspace

_DEFAULT_FILES = {"tcl": ".version", "lmod": ".modulerc.lua"}


class ModuleLocation(NamedTuple):
    """The name and file of a package's module."""

    name: str  # what `module load` takes
    path: Path
    level: Level
    default_file: Path | None  # names the default of the module's folder; None without a folder


class ModuleTree:
    """The module files of one ``kind`` that belong to the workspace's store."""

    def __init__(self, workspace: Workspace, kind: str) -> None:
        self.kind, self.store, self.warn = kind, workspace.store, workspace.reporter.warn
        self.root = workspace.config.modules.roots[kind]
        self.scheme = workspace.config.modules.schemes[kind]
        self.store_id = store_id(self.store.root, self.root)

    def file(self, name: str) -> Path:
        """The file of the module ``name``, which is relative to the root."""
        return self.root / (f"{name}.lua" if self.kind == "lmod" else name)

    def location(self, receipt: Receipt) -> ModuleLocation | None:
        """Where the module of a package goes; None if it is to have none."""
        if is_pip(receipt.node):  # it is used through its environment
            return None
        scheme, spec = self.scheme, receipt.spec
        # Without its compiler's or its MPI's module, a level could not be reached.
        is_wanted = self.store.is_explicit(receipt.node) or bool(self.unlocked(spec).folders)
        is_excluded = any(map(spec.satisfies, scheme.exclude))
        if is_excluded or (scheme.exclude_implicits and not is_wanted):
            if not any(map(spec.satisfies, scheme.include)):
                return None
            is_wanted = True
        is_wanted = is_wanted or self.default_rank(spec) is not None
        return self._location(spec, hidden=scheme.hide_implicits and not is_wanted)

    def possible_locations(self, spec: Concrete) -> list[ModuleLocation]:
        """Where the module may be, visible or hidden."""
        return [self._location(spec, hidden) for hidden in (False, True)]

    def unlocked(self, spec: Concrete) -> UnlockedLevels:
        """The levels of the hierarchy that the package's module unlocks."""
        hierarchy = self.scheme.hierarchy
        return unlocked_levels(hierarchy, spec, self.root) if hierarchy else UnlockedLevels()

    def default_rank(self, spec: Concrete) -> int | None:
        """The position of the first of ``defaults`` that the package matches."""
        return next((n for n, when in enumerate(self.scheme.defaults) if spec.matches(when)), None)

    def owners(self) -> dict[Path, str]:
        """Each file of this kind that the store wrote, with its ``owner_of``."""
        paths = (Path(folder, name) for folder, _, names in os.walk(self.root) for name in names)
        own = (p for p in paths if (p.suffix == ".lua") == (self.kind == "lmod"))
        files = (path for path in own if not (path.is_symlink() or path.suffix == ".tmp"))
        return {path: owner for path in files if (owner := self.owner_of(path)) is not None}

    def owner_of(self, path: Path) -> str | None:
        """``NAME/HASH`` of a file's package; empty if it does not say.

        It is None for a file that a person wrote or copied, or another store wrote.
        """
        head = _head(path)
        pattern = rf"{re.escape(SIGNATURE)}\n(?:\S+ {OWNER} (\S+)\n)?(?:\S+ {STORE} (\S+)\n)?"
        found = re.search(pattern, head[:512])
        if found is None or is_copy(head, self.relative_path(path)):
            return None
        owner, writer = found[1] or "", found[2]
        if writer:
            return owner if set(writer.split(",")) & set(self.store_id.split(",")) else None
        return owner if self._wrote_without_id(head, owner) else None

    def relative_path(self, path: Path) -> str:
        """A file's path below the root, which its checksum covers."""
        return str(path.relative_to(self.root))

    def _wrote_without_id(self, text: str, owner: str) -> bool:
        """Whether a file of the first release, which names no store, is this store's."""
        # The store writes modules for the packages of its upstreams too.
        stores = [self.store.root, *(each.root for each in self.store.upstreams)]
        name, _, node_hash = owner.partition("/")
        text = text.replace("\\", "")  # the quoting of Tcl and Lua
        if re.search(rf"Description: .*/[^/]+-[a-z2-7]{{{HASH_LENGTH}}}\"", text):
            return any(f" in {store}/".replace("\\", "") in text for store in stores)
        # The file of an external names no prefix in a store.
        return not owner or any(any((store / name).glob(f"*-{node_hash}")) for store in stores)

    def _location(self, spec: Concrete, hidden: bool) -> ModuleLocation:
        name, hierarchy = name_of(self.scheme, spec, hidden=hidden), self.scheme.hierarchy
        level = level_of(hierarchy, spec) if hierarchy else Level()
        path = self.file(f"{level.folder}/{name}" if hierarchy else name)
        default_file = path.with_name(_DEFAULT_FILES[self.kind]) if "/" in name else None
        return ModuleLocation(name, path, level, default_file)


def _head(path: Path) -> str:
    with suppress(OSError):
        if os.path.isfile(path):
            with open(path, "rb") as file:
                return os.fsdecode(file.read(8192))
    return ""
