"""The Workspace: a user's configuration, recipes, store and active environment."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache, cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.private_cache import private_cache
from hpcpkg.base.report import Reporter

if TYPE_CHECKING:
    from hpcpkg.config import Config
    from hpcpkg.config.entry import Entry
    from hpcpkg.config.layers import Layer
    from hpcpkg.config.remotes import Fetcher, Remote
    from hpcpkg.environment_files.environment import Environment
    from hpcpkg.fetch.locations import SourceLocations
    from hpcpkg.model.graph import Graph
    from hpcpkg.model.host import Host
    from hpcpkg.model.node import Node
    from hpcpkg.model.spec import Spec
    from hpcpkg.recipe.catalog import Catalog
    from hpcpkg.remotes.copies import Choice, Copies
    from hpcpkg.store import Store

ENVIRONMENT_VARIABLE = "HPCPKG_ENV"


class Workspace:
    """The configuration, recipes, store and environment that an operation works on.

    A workspace is never changed: ``replace`` and ``in_environment`` make another. Each part is
    imported and opened on first use, so ``load`` pays nothing for the solver.
    ``overrides`` are settings as ``-c`` takes them, such as ``config:build_jobs:4``.
    The environment is the one that HPCPKG_ENV names.
    """

    root: Path
    overrides: tuple[str, ...]
    environ: Mapping[str, str]
    reporter: Reporter
    # The workspace that will build what this one solves, if that is another.
    _builder: Workspace | None = None
    # Copies that the workspaces made from this one share, in the same environment.
    _remotes: Copies | None = None

    def __init__(
        self,
        root: Path | str | None = None,
        *,
        overrides: Sequence[str] = (),
        environ: Mapping[str, str] | None = None,
        reporter: Reporter | None = None,
    ) -> None:
        environ = dict(os.environ if environ is None else environ)
        chosen = root or environ.get("HPCPKG_ROOT") or "~/.hpcpkg"
        vars(self).update(
            root=Path(os.path.abspath(os.path.expanduser(chosen))),
            overrides=tuple(overrides),
            environ=environ,
            reporter=reporter or Reporter(),
        )

    def __setattr__(self, name: str, value: object = None) -> None:
        raise AttributeError(f"cannot change {name}: a Workspace is immutable")

    __delattr__ = __setattr__

    @cached_property
    def cache_dir(self) -> Path:
        """This user's private folder for caches."""
        return private_cache(self.root)

    @property
    def downloads_dir(self) -> Path:
        """The cache of sources."""
        return self.root / "cache" / "downloads"

    @property
    def ccache_dir(self) -> Path:
        """ccache's folder, where CCACHE_DIR names none."""
        return self.root / "cache" / "ccache"

    @cached_property
    def environment(self) -> Environment | None:
        """The environment in use, with its folder, manifest and locked graph; None if none is."""
        if not self.environ.get(ENVIRONMENT_VARIABLE):
            return None
        from hpcpkg.environment_files.environment import Environment, active_folder

        return Environment(active_folder(self.root, self.environ[ENVIRONMENT_VARIABLE]), self)

    @cached_property
    def config(self) -> Config:
        """The configuration, with all layers merged."""
        return self._config_with(self.environment.manifest.layers if self.environment else ())

    @cached_property
    def remotes(self) -> Copies:
        """The copies of the repositories and includes that settings give by git or URL."""
        from hpcpkg.remotes.copies import Choice

        pins = self.environment.remote_pins if self.environment else None
        return self._remotes or self._copies(Choice(pins))

    def fetcher_for(self, environment: Environment) -> Fetcher:
        """The remotes of ``environment``. Of another than the one in use, nothing is fetched."""
        from hpcpkg.remotes.copies import Choice

        if self.environment and self.environment.folder == environment.folder:
            return self.remotes
        return self._copies(Choice(environment.remote_pins, may_fetch=False))

    def named_remotes(self) -> list[Remote]:
        """The remotes that the settings name and that can be pinned. No repository is fetched."""
        from hpcpkg.remotes.copies import is_plain_folder

        decls = (each for each in self.config.repo_decls if not is_plain_folder(each.folder))
        repos = [decl.git for decl in decls if decl.git]
        return [*repos, *(each.remote for each in self.remotes.used.values())]

    @cached_property
    def environment_digest(self) -> str:
        """A digest, for hashes, of what the site adds to the environment of builds."""
        from hpcpkg.config.site_environment import environment_digest
        from hpcpkg.host.site_modules import SiteModuleError, module_environment

        builder = self._builder or self
        settings, loaded = builder.config.settings.build, []
        with suppress(SiteModuleError):  # they may exist only on the node that builds
            loaded = module_environment(settings.modules, builder.environ)
        return environment_digest(settings, builder.environ, loaded)

    @cached_property
    def catalog(self) -> Catalog:
        """The recipes: those of the configured repositories, then those that plugins bring."""
        return self.open_catalog()

    def open_catalog(self) -> Catalog:
        """A new catalog, which sees the recipes as they are now."""
        from hpcpkg.config.repos import naming_remotes
        from hpcpkg.recipe.catalog import Catalog
        from hpcpkg.recipe.repository import Repository

        index_dir = self.cache_dir / "index"
        paths = tuple(dict.fromkeys([*self.config.repos, *self._plugin_repositories]))
        with naming_remotes(self.config.repo_entries):
            return Catalog([Repository(path, index_dir, self.reporter, paths) for path in paths])

    @cached_property
    def _plugin_repositories(self) -> list[Path]:
        from hpcpkg.base.plugins import load_plugin, plugin_names

        group = "hpcpkg.repositories"
        return [Path(load_plugin(group, name) or "") for name in plugin_names(group)]

    @cached_property
    def store(self) -> Store:
        """The installed packages, those of the upstream stores too."""
        from hpcpkg.store import Store
        from hpcpkg.store.receipt_reader import ReceiptReader

        config = self.config
        root, locks = config.settings.install_tree, config.settings.locks
        reader = ReceiptReader(root, lambda: self.cache_dir)
        own = Store(
            root,
            locks,
            lambda: config.permissions,
            config.credentials_of,
            reader,
            lambda: config.projections,
        )
        if not config.upstreams:
            return own
        from hpcpkg.store.upstreams import ChainedStore

        store = ChainedStore(own, config.upstreams)
        for upstream in (each for each in store.upstreams if each.fault):
            self.reporter.warn(f"{upstream} {upstream.fault}; its packages count as not installed")
        return store

    @cached_property
    def sources(self) -> SourceLocations:
        """Where sources come from: the download cache, mirrors, upstream and indexes."""
        from hpcpkg.fetch.locations import SourceLocations

        config = self.config
        folders = (self.downloads_dir, self.root / "sources")
        return SourceLocations(
            *folders,
            config.settings,
            config.mirrors,
            self.environ,
            self.reporter,
            lambda name: config.packages.of(name).git,
            self.cache_dir,
        )

    @cached_property
    def host(self) -> Host:
        """The machine that packages are built for: the chosen profile, or this node."""
        from hpcpkg.config.machines import LOCAL, machine_named

        name = self.config.settings.machine
        if name == LOCAL:
            return self.local_host
        return machine_named(name, self.config.machines).as_host(self.local_host)

    @cached_property
    def local_host(self) -> Host:
        """The node that hpcpkg is running on."""
        from hpcpkg.host.machine import detect_host

        return detect_host(self.cache_dir, self.environ)

    def expand_root(self, spec: Spec, override: Entry) -> Spec:
        """A manifest's root with its toolchains expanded, and Spack's older order understood.

        ``override`` has the sections of the root's group.
        """
        if not spec.edges:
            return spec
        from hpcpkg.config.layers import merge
        from hpcpkg.config.toolchains import expand_toolchains, read_toolchains
        from hpcpkg.model.spec import has_options_after_percent

        toolchains = self.config.toolchains
        if own := override.mapping().get("toolchains"):
            toolchains = read_toolchains(merge(self.config.section("toolchains"), own))
        spec = expand_toolchains(spec, toolchains)
        if not has_options_after_percent(spec):
            return spec
        from hpcpkg.environment_files.older_specs import with_compiler_options_moved

        return with_compiler_options_moved(spec, self.catalog)

    def locked_subgraph(self, spec: Spec) -> Graph | None:
        """The environment's locked nodes that match ``spec``, with their dependencies, if any."""
        from hpcpkg.model.concrete import matching_nodes

        lockfile = self.environment and self.environment.lockfile
        found = matching_nodes(lockfile.graph, spec) if lockfile else []
        return lockfile.graph.below(*found) if lockfile and found else None

    def is_superseded(self, node: Node) -> bool:
        """Whether `replace` has superseded ``node``, and the environment does not lock it."""
        lockfile = self.environment and self.environment.lockfile
        is_locked = lockfile and node.hash in lockfile.graph.nodes
        return not is_locked and self.store.replacements.of(node) is not None

    def require_environment(self) -> Environment:
        """The environment in use. Raises ``NoEnvironment`` if there is none."""
        if self.environment is None:
            from hpcpkg.environment_files.environment import environment_needed

            raise environment_needed()
        return self.environment

    def replace(
        self,
        *,
        overrides: Sequence[str] | None = None,
        environ: Mapping[str, str] | None = None,
        reporter: Reporter | None = None,
    ) -> Workspace:
        """A new workspace like this one. It reads all files again, and so sees edits to them."""
        workspace = Workspace(
            self.root,
            overrides=self.overrides if overrides is None else overrides,
            environ=self.environ if environ is None else environ,
            reporter=reporter or self.reporter,
        )
        places = (each.environ.get(ENVIRONMENT_VARIABLE) for each in (self, workspace))
        vars(workspace).update(_remotes=self._remotes if len(set(places)) == 1 else None)
        return workspace

    def with_remotes(self, choice: Choice) -> Workspace:
        """A workspace like this one, in which ``choice`` decides the commits of remotes."""
        workspace = self.replace()
        vars(workspace).update(_remotes=workspace._copies(choice))
        return workspace

    def in_environment(self, place: Path | str | None) -> Workspace:
        """A workspace like this one, in the environment of that name or folder, or in none."""
        environ = {
            name: text for name, text in self.environ.items() if name != ENVIRONMENT_VARIABLE
        }
        if place is not None:
            from hpcpkg.environment_files.environment import locate

            environ[ENVIRONMENT_VARIABLE] = str(locate(self.root, str(place)))
        return self.replace(environ=environ)

    def with_config(self, config: Config) -> Workspace:
        """A workspace like this one, with ``config`` in place of the configuration on disk."""
        workspace = self.replace()
        vars(workspace).update(config=config)
        return workspace

    def with_layers(self, layers: Sequence[Layer], shares_recipes: bool = False) -> Workspace:
        """A workspace for solving, with ``layers`` in place of the environment's configuration.

        Its hashes cover the build environment of this workspace, which will run the builds.
        With ``shares_recipes``, it has this one's catalog if the repositories are the same.
        """
        workspace = self.in_environment(None)
        vars(workspace).update(
            config=self._config_with(layers), _builder=self, _remotes=self.remotes
        )
        if shares_recipes and workspace.config.repos == self.config.repos:
            vars(workspace).update(catalog=self.catalog)
        return workspace

    def host_with_layers(self, folder: Path, layers: Sequence[Layer]) -> Host:
        """The machine that the environment in ``folder`` builds for, given only ``layers``."""
        # Reading the whole configuration gives the same warnings.
        quiet = self.replace(reporter=Reporter()).in_environment(folder)
        is_in_use = self.environment and self.environment.folder == folder
        vars(quiet).update(_remotes=self.remotes if is_in_use else None)
        return self._host_of(quiet.with_layers(layers))

    def _host_of(self, incomplete: Workspace) -> Host:
        """The machine of a workspace that has a part of the settings."""
        if self.remotes.choice.may_fetch:
            return incomplete.host
        with suppress(HpcpkgError):  # its profile may be in an include that has yet to be fetched
            return incomplete.host
        return self.local_host

    def _config_with(self, layers: Sequence[Layer]) -> Config:
        from hpcpkg.config import load_config

        environ = self.environment.context.environ if self.environment else self.environ
        load = partial(
            load_config,
            self.root,
            self.overrides,
            environ,
            environment=layers,
            platform=lambda: self.local_host.platform,
            fetcher=lambda: self.remotes,
        )

        @cache
        def host() -> Host:  # for the conditions of includes. Conditional files cannot choose it
            return self._host_of(self.with_config(load()))

        def holds(when: Entry) -> bool:
            from hpcpkg.environment_files.conditions import holds

            return holds(when, host(), self.environ)

        return load(reporter=self.reporter, holds=holds)

    def _copies(self, choice: Choice) -> Copies:
        from hpcpkg.config.entry import ConfigError
        from hpcpkg.config.remotes import NoFetcher
        from hpcpkg.remotes.copies import Copies

        def sources_with(fetcher: Fetcher) -> SourceLocations:
            on_disk = self.replace(reporter=Reporter())
            vars(on_disk).update(_remotes=fetcher)
            on_disk.sources.reporter = self.reporter
            return on_disk.sources

        def locations() -> SourceLocations:
            """Where to fetch from, by the settings that need no fetching themselves."""
            try:
                return sources_with(copies.without_fetching())
            except ConfigError:  # a faulty include must not keep its mended version out
                return sources_with(NoFetcher())

        copies: Copies = Copies(self.root, self.reporter, locations, choice)
        return copies
