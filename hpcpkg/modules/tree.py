"""The folder of one kind of module file: where each file goes, and which store wrote it."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from hpcpkg.base.checksummed import is_copy
from hpcpkg.config.entry import Entry
from hpcpkg.config.modules.rules import Inspections, Rule
from hpcpkg.config.modules.sets import DEFAULT_SET, ModuleSet
from hpcpkg.model.concrete import Concrete
from hpcpkg.model.host import target_lineage
from hpcpkg.model.node import HASH_LENGTH, SHORT_HASH_LENGTH, Node
from hpcpkg.model.pip import is_pip
from hpcpkg.model.receipt import Receipt
from hpcpkg.modules.hierarchy import Level, Levels, UnlockedLevels
from hpcpkg.modules.names import name_of
from hpcpkg.modules.policy import rule_for
from hpcpkg.modules.rendering import OWNER, SIGNATURE, STORE, store_id
from hpcpkg.modules.templates import Templates
from hpcpkg.modules.variables import Changes
from hpcpkg.store import Home
from hpcpkg.store.explicit import ExplicitInstalls
from hpcpkg.workspace import Workspace

# For the name of an environment's view: by hash, the folder in which it shows each package.
ViewPrefixes = Callable[[Entry], Mapping[str, Path]]

_DEFAULT_FILES = {"tcl": ".version", "lmod": ".modulerc.lua"}


class ModuleLocation(NamedTuple):
    """The name and file of a package's module."""

    name: str  # what `module load` takes
    path: Path
    level: Level
    default_file: Path | None  # names the default of the module's folder; None without a folder
    top: Path  # the root, or with `arch_folder` the folder of the package's architecture in it


class ModuleTree:
    """The module files of one ``kind`` and one set that belong to the workspace's store.

    ``views`` is needed to write the files of a set with ``use_view``. ``consulted`` collects the
    files, present or not, that a module's text depends on, apart from receipts and settings.
    """

    def __init__(
        self,
        workspace: Workspace,
        kind: str,
        module_set: ModuleSet | None = None,
        views: ViewPrefixes | None = None,
    ) -> None:
        self.workspace, self.kind = workspace, kind
        self.store, self.warn = workspace.store, workspace.reporter.warn
        self.module_set = module_set or workspace.config.modules.default
        self.root, self.scheme = self.module_set.roots[kind], self.module_set.schemes[kind]
        self.store_id = store_id(self.store.root, self.root, self.module_set.name)
        self.levels = Levels(self.scheme.hierarchy) if self.scheme.hierarchy else None
        self.consulted: set[Path] = set()
        view = self.module_set.use_view
        self.view_prefixes = views(view) if views and view else {}
        self.known_changes: dict[object, Changes] = {}  # a package is in the files of many
        self._rules: dict[str, Rule] = {}
        self._locations: dict[tuple[str, bool], ModuleLocation] = {}

    @cached_property
    def explicit(self) -> ExplicitInstalls:
        """The installs that count as asked for."""
        return ExplicitInstalls(self.store)

    @cached_property
    def templates(self) -> Templates:
        """The site's templates."""
        return Templates(self.kind, self.workspace.config.template_dirs)

    @cached_property
    def has_policy(self) -> bool:
        """Whether the site may change what packages do to variables."""
        inspects = self.module_set.inspections != Inspections()
        return bool(self.scheme.rules or inspects or self.view_prefixes)

    @property
    def minds_implicits(self) -> bool:
        """Whether a module depends on whether its package is explicit."""
        return self.scheme.hide_implicits or self.scheme.exclude_implicits

    @property
    def depends_on_use(self) -> bool:
        """Whether files may change when an environment's roots or views do, or a mark."""
        may_clash = self.scheme.hash_length < SHORT_HASH_LENGTH
        return self.minds_implicits or may_clash or self.module_set.use_view is not None

    @property
    def names_dependencies(self) -> bool:
        """Whether a file may have the names of other packages' modules in it."""
        depths = {
            each for rule in self.scheme.rules for each in (rule.autoload, rule.prerequisites)
        }
        return bool(depths - {"", "none"})

    def file(self, name: str) -> Path:
        """The file of the module ``name``, which is relative to the root."""
        return self.root / (f"{name}.lua" if self.kind == "lmod" else name)

    def rule(self, spec: Concrete) -> Rule:
        """What the site's rules say of a package."""
        if spec.node.hash not in self._rules:
            self._rules[spec.node.hash] = rule_for(self.scheme.rules, spec)
        return self._rules[spec.node.hash]

    def prefix_of(self, node: Node) -> Path:
        """The prefix that modules give for a package: in the set's view, or else in the store."""
        return self.view_prefixes.get(node.hash) or self.store.prefix_for(node)

    def location(self, receipt: Receipt) -> ModuleLocation | None:
        """Where the module of an installed package goes; None if it is to have none."""
        return self.location_of(receipt.spec)

    def location_of(self, spec: Concrete) -> ModuleLocation | None:
        """As ``location``, for a package in any graph."""
        if is_pip(spec.node):  # it is used through its environment
            return None
        if self.workspace.is_superseded(spec.node):
            return None
        scheme = self.scheme
        # Without the module of its compiler or another provider, a level could not be reached.
        unlocks = self.levels and self.levels.layers_of(spec)
        is_wanted = not self.minds_implicits or bool(unlocks) or spec.node in self.explicit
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

    def has_file(self, spec: Concrete) -> bool:
        """Whether a package has a module file here, visible or hidden."""
        owners = (self.owner_of(each.path) for each in self.possible_locations(spec))
        return owner_id(spec.node) in owners

    def namesakes(self, name: str, seen_from: ModuleLocation) -> list[Path]:
        """The files that ``name`` may stand for, in the levels that are open at ``seen_from``."""
        levels = self.levels.within(seen_from.level) if self.levels else [seen_from.level]
        return [self._path(seen_from.top, level, name) for level in levels]

    def unlocked(self, spec: Concrete) -> UnlockedLevels:
        """The levels of the hierarchy that the package's module unlocks."""
        return self.levels.unlocked(spec, self._top(spec.node)) if self.levels else UnlockedLevels()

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

        It is None for a file that a person wrote or copied, or another store or set wrote.
        """
        head = _head(path)
        pattern = rf"{re.escape(SIGNATURE)}\n(?:\S+ {OWNER} (\S+)\n)?(?:\S+ {STORE} (\S+)\n)?"
        found = re.search(pattern, head[:512])
        if found is None or is_copy(head, self.relative_path(path)):
            return None
        owner, writer = found[1] or "", found[2]
        if writer:
            return owner if set(writer.split(",")) & set(self.store_id.split(",")) else None
        is_default = self.module_set.name == DEFAULT_SET
        return owner if is_default and self._wrote_without_id(head, owner) else None

    def holder_of(self, path: Path) -> Receipt | None:
        """The installed package whose file ``path`` is."""
        name, _, node_hash = (self.owner_of(path) or "").partition("/")
        homes = (home for home in self.store.homes(name) if home.hash == node_hash) if name else ()
        return next(iter(self.store.receipts_of(homes)), None)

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
        if (key := (spec.node.hash, hidden)) not in self._locations:
            name = name_of(self.scheme, self.rule(spec), spec, hidden=hidden)
            top, level = self._top(spec.node), self.levels.level_of(spec) if self.levels else {}
            path = self._path(top, level, name)
            default_file = path.with_name(_DEFAULT_FILES[self.kind]) if "/" in name else None
            self._locations[key] = ModuleLocation(name, path, level, default_file, top)
        return self._locations[key]

    def _path(self, top: Path, level: Level, name: str) -> Path:
        return self.file(str(top / (self.levels.folder(level) if self.levels else "") / name))

    def _top(self, node: Node) -> Path:
        platform = node.platform
        if not self.module_set.arch_folder:
            return self.root
        if self.kind == "lmod":  # one hierarchy has to hold a compiler and all that it built
            platform = platform._replace(target=target_lineage(platform.target)[-1])
        return self.root / str(platform)


def owner_id(package: Node | Home) -> str:
    """``NAME/HASH``, by which a file names its package."""
    return f"{package.name}/{package.hash}"


def _head(path: Path) -> str:
    with suppress(OSError):
        if os.path.isfile(path):
            with open(path, "rb") as file:
                return os.fsdecode(file.read(8192))
    return ""
