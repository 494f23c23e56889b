"""The merged configuration. A section is read on first use."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property, reduce
from pathlib import Path
from typing import TYPE_CHECKING

from hpcpkg.base.locations import shipped
from hpcpkg.base.private_cache import private_cache
from hpcpkg.base.report import Reporter
from hpcpkg.base.secrets import MASK, credentials_in
from hpcpkg.config.context import Context
from hpcpkg.config.entry import Entry
from hpcpkg.config.files import read_file
from hpcpkg.config.layers import (
    IGNORED_SECTIONS,
    MANIFEST_SETTINGS,
    SECTIONS,
    EntryLayer,
    FolderLayer,
    Layer,
    merge,
    parse_setting,
    section_meant_by,
    section_of,
    setting_layer,
)
from hpcpkg.config.settings import read_settings
from hpcpkg.config.values import Mirror, Settings
from hpcpkg.model.envops import EnvOp
from hpcpkg.model.origin import Origin

if TYPE_CHECKING:
    from hpcpkg.config.concretizer import SolveSettings
    from hpcpkg.config.installs import ImportedInstalls
    from hpcpkg.config.machines import Machine
    from hpcpkg.config.modules.sets import ModuleSettings
    from hpcpkg.config.permissions import Permissions
    from hpcpkg.config.projections import Projection
    from hpcpkg.config.remotes import Fetcher
    from hpcpkg.config.repos import RepoDecl, RepoEntry
    from hpcpkg.config.toolchains import Toolchains
    from hpcpkg.model.host import Platform
    from hpcpkg.model.node import Node
    from hpcpkg.model.policy import ExternalDecl, Policy
    from hpcpkg.model.spec import Spec

SYSTEM_FOLDER = Path("/etc/hpcpkg")
_IMPORTED = "config/imported"
# Spack applies such a file to every environment.
_MANIFEST_FILES = (*MANIFEST_SETTINGS, "definitions", "develop")


def _no_fetcher() -> Fetcher:
    from hpcpkg.config.remotes import NoFetcher

    return NoFetcher()


class Config:
    """The merged layers. The first is the shipped one, and later ones override earlier ones."""

    def __init__(
        self,
        layers: Sequence[Layer],
        context: Context,
        fetcher: Callable[[], Fetcher] = _no_fetcher,
    ) -> None:
        self._fetcher = fetcher
        self.layers = tuple(layers)
        self.context = context

    @property
    def user_layer(self) -> FolderLayer:
        """The layer that commands edit."""
        return FolderLayer.of(self.context.root / "config", private_cache(self.context.root))

    @property
    def imported_folder(self) -> Path:
        """The folder of the layers that `hpcpkg import` wrote. The user's layer overrides them."""
        return self.context.root / _IMPORTED

    @property
    def manifest_layer(self) -> EntryLayer | None:
        """The layer of the environment's manifest: the last one that comes from such a file."""
        layers = (layer for layer in reversed(self.layers) if isinstance(layer, EntryLayer))
        return next((layer for layer in layers if layer.sections.origin.file), None)

    def section(self, name: str, *, shipped: bool = True) -> Entry:
        """A section as it was written, merged over the layers."""
        layers = self.layers[0 if shipped else 1 :]
        entries = [layer.section(name) for layer in layers]
        if name == "repos":
            from hpcpkg.config.repos import repos_as_list

            entries = [repos_as_list(entry) for entry in entries]
        if name == "modules":
            entries = list(map(_with_module_roots, layers, entries))
        return reduce(merge, entries, Entry())

    def check(self, name: str) -> None:
        """Raise ``ConfigError`` if the section ``name`` is invalid."""
        readers = {"config": "settings", "compilers": "packages", "repos": "repo_decls"}
        getattr(self, readers.get(name, name))
        if name == "packages":
            _ = self.permissions
        if name == "config":
            _ = self.projections

    @cached_property
    def settings(self) -> Settings:
        """config.yaml."""
        section = self.section("config")
        # Sites write `config::` to hide other layers, and nothing could link without these.
        needed = self.layers[0].section("config").mapping().get("host_libraries")
        if needed and "host_libraries" not in section.mapping():
            section = section._replace(value={**(section.value or {}), "host_libraries": needed})
        return read_settings(section, self.context)

    @cached_property
    def projections(self) -> tuple[Projection, ...]:
        """``config:install_tree:projections``."""
        from hpcpkg.config.projections import read_projections

        return read_projections(self.section("config"), self._spec_of)

    @cached_property
    def modules(self) -> ModuleSettings:
        """modules.yaml."""
        from hpcpkg.config.modules.sets import read_modules

        return read_modules(self.section("modules"), self.context)

    @cached_property
    def template_dirs(self) -> tuple[Path, ...]:
        """``config:template_dirs``: the folders with templates for module files, best first."""
        listed = self.section("config").mapping().get("template_dirs", Entry())
        return tuple(map(self.context.path, listed.items()))

    @cached_property
    def permissions(self) -> Permissions:
        """The ``permissions`` in packages.yaml."""
        from hpcpkg.config.permissions import read_permissions

        return read_permissions(self.section("packages", shipped=False), self.settings.allow_sgid)

    @cached_property
    def packages(self) -> Policy:
        """packages.yaml and compilers.yaml, without the externals that are detected on the host."""
        from hpcpkg.config.compilers import as_packages
        from hpcpkg.config.packages import read_policy

        site = self.section("packages", shipped=False)._replace(overrides=False)
        site = merge(as_packages(self.section("compilers"), self.context), site)
        return read_policy(site, self.layers[0].section("packages"), self.context, self._spec_of)

    @cached_property
    def toolchains(self) -> Toolchains:
        """toolchains.yaml."""
        from hpcpkg.config.toolchains import read_toolchains

        return read_toolchains(self.section("toolchains"))

    def _spec_of(self, entry: Entry) -> Spec:
        """The spec at ``entry``, with its toolchains expanded."""
        from hpcpkg.config.packages import read_spec
        from hpcpkg.config.toolchains import expand_toolchains

        with entry.locating_errors():
            return expand_toolchains(read_spec(entry), self.toolchains)

    def private_declaration(self, node: Node) -> ExternalDecl | None:
        """The entry of packages.yaml that holds the credentials which are masked in an external."""
        site = node.external
        if not site or MASK not in str(site.attributes):
            return None
        entries = self.packages.packages.values()
        declared = (decl for entry in entries for decl in entry.externals)
        for decl in (each for each in declared if each.spec.name == node.name):
            if decl.external.modules == site.modules and decl.external.prefix in ("", site.prefix):
                return decl
        return None

    def credentials_of(self, node: Node) -> list[tuple[EnvOp, Path]]:
        """An external's changes of variables that contain a credential, each with its file."""
        decl = self.private_declaration(node)
        if decl is None:
            return []
        changes = decl.private_attributes.get("environment", {})
        return [
            (EnvOp(action, name, value), Path(decl.origin.file))
            for action in ("set", "prepend_path", "append_path")
            for name, value in changes.get(action, {}).items()
            if credentials_in(value, name)
        ]

    def manifest_defaults(self, key: str) -> list[Entry]:
        """What the folders of settings give every environment for a manifest's ``key``."""
        manifests = (layer for layer in self.layers if isinstance(layer, EntryLayer))
        if key not in _MANIFEST_FILES or _hides_settings(manifests):
            return []
        folders = (layer for layer in self.layers if isinstance(layer, FolderLayer))
        files = (path for layer in folders for path in layer.stray_files if path.stem == key)
        cache_dir = private_cache(self.context.root)
        return [section_of(read_file(path, cache_dir), key) for path in files]

    @cached_property
    def concretizer(self) -> SolveSettings:
        """concretizer.yaml."""
        from hpcpkg.config.concretizer import read_solve_settings

        return read_solve_settings(self.section("concretizer"), self.context, self._spec_of)

    @cached_property
    def installs(self) -> ImportedInstalls:
        """The installs that were imported from other tools."""
        from hpcpkg.config.installs import FILE_NAME, ImportedInstalls

        return ImportedInstalls(
            folder / FILE_NAME for folder in _imported_layers(self.context.root)
        )

    @cached_property
    def mirrors(self) -> tuple[Mirror, ...]:
        """mirrors.yaml, in the order to try."""
        from hpcpkg.config.places import read_mirrors

        return read_mirrors(self.section("mirrors"), self.context)

    @cached_property
    def repo_decls(self) -> list[RepoDecl]:
        """repos.yaml, highest priority first."""
        from hpcpkg.config.repos import read_repos

        return read_repos(self.section("repos"), self.context)

    @cached_property
    def repo_entries(self) -> list[RepoEntry]:
        """The repositories on disk, highest priority first. Those by git are fetched if missing."""
        from hpcpkg.config.repos import locate_repos

        return locate_repos(self.repo_decls, self.context, self._fetcher())

    @property
    def repos(self) -> tuple[Path, ...]:
        """The folder of each repository, highest priority first."""
        return tuple(entry.path for entry in self.repo_entries)

    @cached_property
    def upstreams(self) -> Mapping[str, Path]:
        """upstreams.yaml: the install tree of each read-only store, by name."""
        section = self.section("upstreams")
        if section.value is None:
            return {}
        from hpcpkg.config.places import read_upstreams

        return read_upstreams(section, self.context)

    @cached_property
    def machines(self) -> Mapping[str, Machine]:
        """machines.yaml, by name."""
        from hpcpkg.config.machines import read_machines

        return read_machines(self.section("machines"))


def _with_module_roots(layer: Layer, modules: Entry) -> Entry:
    """A layer's ``modules`` with its ``config:module_roots``, as Spack had it before 0.18."""
    config = layer.section("config").value
    roots = config.get("module_roots") if isinstance(config, dict) else None
    if not roots:
        return modules
    merged = merge(roots._replace(value={"roots": roots}), modules._replace(overrides=False))
    return merged._replace(overrides=modules.overrides)


def _imported_layers(root: Path) -> list[Path]:
    folder = root / _IMPORTED
    names = sorted(os.listdir(folder)) if os.path.isdir(folder) else []
    return [folder / name for name in names if name[0] != "." and (folder / name).is_dir()]


def _with_platform_folder(folder: Path) -> list[Path]:
    return [folder, folder / "linux"] if os.path.isdir(folder / "linux") else [folder]


def load_config(
    root: Path,
    overrides: Sequence[str],
    environ: Mapping[str, str],
    *,
    reporter: Reporter | None = None,
    environment: Sequence[Layer] = (),
    platform: Callable[[], Platform] | None = None,
    holds: Callable[[Entry], bool] = lambda when: False,
    fetcher: Callable[[], Fetcher] = _no_fetcher,
) -> Config:
    """The configuration of ``root``. ``environment`` has the layers of an environment.

    ``holds`` decides the conditions of includes. ``fetcher`` is called if a setting may name a
    git repository or a URL.
    """
    context = Context(root, environ, reporter or Reporter(), platform)
    folders = [shipped("config"), SYSTEM_FOLDER, *_imported_layers(root), root / "config"]
    # Before Spack 1.0, a folder had one more for each platform, where `compiler find` wrote.
    folders[1:] = [each for top in folders[1:] for each in _with_platform_folder(top)]
    layers: list[Layer] = []
    cache_dir = private_cache(root)
    for folder in folders:
        layers += _with_includes(FolderLayer.of(folder, cache_dir), context, holds, fetcher)
    for layer in (each for each in layers if isinstance(each, FolderLayer)):
        for path in (each for each in layer.stray_files if each.stem != "include"):
            if meant := section_meant_by(path):
                context.reporter.warn(f"{path} is read as {meant}.yaml; give it that name")
            elif path.stem in IGNORED_SECTIONS:
                context.reporter.ignore_key(path.stem, str(path), 1)
            elif path.stem not in _MANIFEST_FILES:
                context.reporter.warn(f"{path} is not read, since it names no section")
    if _hides_settings(environment):
        layers.append(_hiding_layer(layers[0]))
    layers += environment
    if environ.get("HPCPKG_SOURCES", "").strip():
        sources = Entry(environ["HPCPKG_SOURCES"], Origin("$HPCPKG_SOURCES", 0, "config:sources"))
        layers.append(EntryLayer(Entry({"config": Entry({"sources": sources})})))
    layers += [setting_layer(*parse_setting(text)) for text in overrides]
    return Config(layers, context, fetcher)


def _with_includes(
    layer: FolderLayer,
    context: Context,
    holds: Callable[[Entry], bool],
    fetcher: Callable[[], Fetcher],
) -> list[Layer]:
    if all(path.stem != "include" for path in layer.stray_files):
        return [layer]
    from hpcpkg.config.includes import Includes

    return list(Includes(context, holds, fetcher()).layers_of(layer.folder))


def _hides_settings(environment: Iterable[Layer]) -> bool:
    """Whether one of an environment's files has ``include::``."""
    return any(layer.section("include").overrides for layer in environment)


def _hiding_layer(shipped: Layer) -> Layer:
    """The layer for ``include::``, which hides what the site and the user have set.

    Their recipes, store, sources and machines stay: Spack has those without any setting.
    """
    names = (name for name in SECTIONS if name not in ("repos", "config", "machines"))
    sections = {name: Entry() if name == "packages" else shipped.section(name) for name in names}
    return EntryLayer(Entry({name: e._replace(overrides=True) for name, e in sections.items()}))
