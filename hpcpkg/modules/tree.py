"""The folder of one kind of module file: where each package's files go, and whose a file is."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from hpcpkg.base.checksummed import is_copy
from hpcpkg.config.modules import Scheme
from hpcpkg.model.concrete import Concrete
from hpcpkg.model.node import HASH_LENGTH
from hpcpkg.modules.files import OWNER, SIGNATURE, STORE
from hpcpkg.modules.hierarchy import Gateway, Level, gateway_of, level_of
from hpcpkg.modules.names import name_of

_DEFAULT_FILES = {"tcl": ".version", "lmod": ".modulerc.lua"}


class Place(NamedTuple):
    """Where a package's module is."""

    name: str  # what `module load` takes
    path: Path
    level: Level
    default_file: Path | None  # names the default of the module's folder; None without a folder


class Tree(NamedTuple):
    """The modules of one ``kind`` under ``root``, as far as they are those of ``store``."""

    kind: str
    root: Path
    scheme: Scheme
    store: Path
    store_id: str  # as `files.store_id` gives it
    upstreams: tuple[Path, ...] = ()  # the store writes modules for their packages too

    def file(self, name: str) -> Path:
        """The file of the module ``name``, counted from the root."""
        return self.root / (f"{name}.lua" if self.kind == "lmod" else name)

    def place(self, spec: Concrete, explicit: bool) -> Place | None:
        """Where the module of a package goes; None if it is to have none."""
        scheme = self.scheme
        # Without its compiler's or its MPI's module, a level could not be reached.
        is_wanted = explicit or bool(self.gateway(spec).folders)
        is_excluded = any(map(spec.satisfies, scheme.exclude))
        if is_excluded or (scheme.exclude_implicits and not is_wanted):
            if not any(map(spec.satisfies, scheme.include)):
                return None
            is_wanted = True
        is_wanted = is_wanted or self.rank(spec) is not None
        return self._place(spec, hidden=scheme.hide_implicits and not is_wanted)

    def possible_places(self, spec: Concrete) -> list[Place]:
        """Where the module may be, whether or not the package was asked for at the time."""
        return [self._place(spec, hidden) for hidden in (False, True)]

    def gateway(self, spec: Concrete) -> Gateway:
        """The levels of the hierarchy that the package's module opens."""
        hierarchy = self.scheme.hierarchy
        return gateway_of(hierarchy, spec, self.root) if hierarchy else Gateway()

    def rank(self, spec: Concrete) -> int | None:
        """The position of the first of ``defaults`` that the package matches."""
        return next((n for n, when in enumerate(self.scheme.defaults) if spec.matches(when)), None)

    def owners(self) -> dict[Path, str]:
        """Each file of this kind that the store wrote, with what ``owner_of`` says of it."""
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
        if found is None or is_copy(head, self.place_of(path)):
            return None
        owner, writer = found[1] or "", found[2]
        if writer:
            return owner if set(writer.split(",")) & set(self.store_id.split(",")) else None
        return owner if self._wrote(head, owner) else None

    def place_of(self, path: Path) -> str:
        """What a file's checksum is bound to: its path below the root."""
        return str(path.relative_to(self.root))

    def _wrote(self, text: str, owner: str) -> bool:
        """Whether a file of the first release, which names no store, is this store's."""
        stores, (name, _, node_hash) = (self.store, *self.upstreams), owner.partition("/")
        text = text.replace("\\", "")  # the quoting of Tcl and Lua
        if re.search(rf"Description: .*/[^/]+-[a-z2-7]{{{HASH_LENGTH}}}\"", text):
            return any(f" in {store}/".replace("\\", "") in text for store in stores)
        # That of an external names no prefix in a store.
        return not owner or any(any((store / name).glob(f"*-{node_hash}")) for store in stores)

    def _place(self, spec: Concrete, hidden: bool) -> Place:
        name, hierarchy = name_of(self.scheme, spec, hidden=hidden), self.scheme.hierarchy
        level = level_of(hierarchy, spec) if hierarchy else Level()
        path = self.file(f"{level.folder}/{name}" if hierarchy else name)
        default_file = path.with_name(_DEFAULT_FILES[self.kind]) if "/" in name else None
        return Place(name, path, level, default_file)


def _head(path: Path) -> str:
    with suppress(OSError):
        if os.path.isfile(path):
            with open(path, "rb") as file:
                return os.fsdecode(file.read(8192))
    return ""
