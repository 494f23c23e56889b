"""Finds an environment's folder, and opens its manifest and lockfile."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from hpcpkg.base.errors import Command, FormatError, HpcpkgError
from hpcpkg.base.records import read_bounded
from hpcpkg.base.report import Reporter
from hpcpkg.base.suggest import did_you_mean
from hpcpkg.config.context import Context
from hpcpkg.config.entry import Entry
from hpcpkg.environment_files.lockfile import LOCKFILE, SPACK_LOCKFILE, Lockfile, parse_lockfile
from hpcpkg.environment_files.manifest import MANIFESTS, Manifest, manifest_in, read_manifest
from hpcpkg.model.graph import Graph

if TYPE_CHECKING:
    from hpcpkg.config.config import Config
    from hpcpkg.config.layers import Layer
    from hpcpkg.config.remotes import Fetcher, Remote
    from hpcpkg.environment_files.pip_list import PipList
    from hpcpkg.environment_files.speclists import Group
    from hpcpkg.model.host import Host
    from hpcpkg.model.remote_pin import RemotePin
    from hpcpkg.model.spec import Spec

STATE_FOLDER = ".hpcpkg-env"  # the default view, and locks
STARTING_PINS = f"{STATE_FOLDER}/starting-pins.json"  # a spack.lock that `env create` was given


class NoEnvironment(HpcpkgError):
    """An environment is needed, and none is active or the named one does not exist."""


class WorkspaceView(Protocol):
    """What an environment needs of the workspace that opens it."""

    root: Path
    environ: Mapping[str, str]
    reporter: Reporter

    @property
    def config(self) -> Config: ...

    @property
    def host(self) -> Host: ...

    @property
    def local_host(self) -> Host: ...

    def expand_root(self, spec: Spec, override: Entry) -> Spec: ...

    def host_with_layers(self, folder: Path, layers: Sequence[Layer]) -> Host: ...

    def fetcher_for(self, environment: Environment) -> Fetcher: ...

    def named_remotes(self) -> list[Remote]: ...


class Environment:
    """The environment in ``folder``. Each file is read when it is first asked for."""

    def __init__(
        self, folder: Path, workspace: WorkspaceView, manifest: Path | None = None
    ) -> None:
        self.folder = folder
        self.manifest_path = manifest or manifest_in(folder) or folder / MANIFESTS[0]
        self.lockfile_path = folder / LOCKFILE
        self.state_folder = folder / STATE_FOLDER
        self._parsed: tuple[bytes, Lockfile] | None = None
        self._workspace = workspace

    @property
    def name(self) -> str:
        """What ``-e`` takes: the name of a named environment, and otherwise the folder."""
        is_named = self.folder.parent == named_folder(self._workspace.root).resolve()
        return self.folder.name if is_named else str(self.folder)

    @property
    def context(self) -> Context:
        """The context for reading the manifest, in which ``$env`` is the folder."""
        workspace = self._workspace
        environ = {**workspace.environ, "env": str(self.folder)}
        return Context(
            workspace.root, environ, workspace.reporter, lambda: workspace.local_host.platform
        )

    @cached_property
    def manifest(self) -> Manifest:
        """hpcpkg.yaml, with what it includes."""
        read = read_manifest(self.manifest_path, self.context, self._is_included, self._fetcher)
        return read._replace(defaults=lambda key: self._workspace.config.manifest_defaults(key))

    @cached_property
    def groups(self) -> list[Group]:
        """The roots that the manifest asks for on this machine."""
        from hpcpkg.environment_files.speclists import read_groups

        workspace = self._workspace
        return read_groups(
            self.manifest, lambda when: self._holds(when, workspace.host), workspace.expand_root
        )

    @property
    def explicit_roots(self) -> set[str]:
        """The hashes of the locked roots, except those of groups with ``explicit: false``."""
        items = (
            each.mapping() for each in self.manifest.items("specs") if type(each.value) is dict
        )
        groups = (keys for keys in items if keys.keys() >= {"group", "explicit"})
        implicit = {keys["group"].text() for keys in groups if not keys["explicit"].flag()}
        roots = self.lockfile.roots if self.lockfile else ()
        named = {root.hash for root in roots if root.group not in implicit}
        return named | set(self.graph.roots).difference(root.hash for root in roots)

    @cached_property
    def pip_list(self) -> PipList | None:
        """The manifest's pip list; None if that asks for nothing."""
        if not (entries := self.manifest.items("pip")):
            return None
        from hpcpkg.environment_files.pip_list import read_pip_list

        found = read_pip_list(entries, self.context)
        return found if found.requirements else None

    @cached_property
    def lockfile(self) -> Lockfile | None:
        """hpcpkg.lock; None before the first solve."""
        path = self.lockfile_path
        return self.parse_lockfile(read_bounded(path)) if os.path.lexists(path) else None

    @property
    def spack_lock_path(self) -> Path | None:
        """The lockfile of Spack's that a first solve starts from, if there is one."""
        paths = (self.folder / name for name in (SPACK_LOCKFILE, STARTING_PINS))
        return next(filter(os.path.lexists, paths), None)

    def remote_pins(self) -> tuple[RemotePin, ...]:
        """The lockfile's repositories and includes. Damage is left to what needs its graph."""
        with suppress(FormatError):
            return self.lockfile.remotes if self.lockfile else ()
        return ()

    def named_remotes(self) -> list[Remote]:
        """The repositories and includes that the settings here give by git or URL."""
        return self._workspace.named_remotes()

    def parse_lockfile(self, content: bytes) -> Lockfile:
        """Parse the ``content`` of hpcpkg.lock. The last result is used again for equal content."""
        if self._parsed is None or self._parsed[0] != content:
            self._parsed = content, parse_lockfile(content, str(self.lockfile_path))
        return self._parsed[1]

    @property
    def graph(self) -> Graph:
        """The locked graph. It is an error if there is none."""
        if self.lockfile is None:
            raise HpcpkgError(
                f"the environment {self.name} has no lockfile yet",
                command=self.command("concretize"),
            )
        return self.lockfile.graph

    def command(
        self, *words: str, specs: Iterable[object] = (), then: Command | None = None
    ) -> Command:
        """A command to suggest, with the ``-e`` that selects this environment."""
        return Command(*words, specs=specs, global_options=["-e", self.name], then=then)

    def reload(self) -> None:
        """Drop what was read, so that the files are read again after a change."""
        for part in ("manifest", "groups", "pip_list", "lockfile"):
            vars(self).pop(part, None)

    def _fetcher(self) -> Fetcher:
        return self._workspace.fetcher_for(self)

    def _is_included(self, when: Entry) -> bool:
        return self._holds(when, self._host_for_includes)

    @cached_property
    def _host_for_includes(self) -> Host:
        """The machine for the conditions of includes. Conditional files cannot choose it."""
        context = self.context._replace(reporter=Reporter())  # the full reading warns
        certain = read_manifest(self.manifest_path, context, lambda when: False, self._fetcher)
        return self._workspace.host_with_layers(self.folder, certain.layers)

    def _holds(self, when: Entry, host: Host) -> bool:
        from hpcpkg.environment_files.conditions import holds

        return holds(when, host, self._workspace.environ)


def named_folder(root: Path) -> Path:
    """The folder that holds the named environments of ``root``."""
    return root / "environments"


def names_in(root: Path) -> list[str]:
    """The named environments of ``root``."""
    folders = named_folder(root).glob("[!.]*")
    return sorted(folder.name for folder in folders if manifest_in(folder))


def locate(root: Path, place: str) -> Path:
    """The folder of the environment ``place``: a name, a folder, or a manifest or lockfile."""
    path = Path(os.path.expanduser(place))
    if path.name in (*MANIFESTS, LOCKFILE, SPACK_LOCKFILE) and path.is_file():
        path = path.parent
    may_be_name = "/" not in place and not place.startswith(".")
    for folder in ([named_folder(root) / place] if may_be_name else []) + [path]:
        if place and manifest_in(folder):
            return folder.resolve()
    if place and path.is_dir():
        cause = f"{path.resolve()} is not an environment: it has no {MANIFESTS[0]}"
        raise NoEnvironment(cause, hint="`hpcpkg env create -d DIR` makes one")
    hint = did_you_mean(place, names_in(root))
    raise NoEnvironment(
        f"there is no environment {place!r}", hint=hint, command=Command("env", "list")
    )


def active_folder(root: Path, place: str) -> Path:
    """As ``locate``, for the environment that a shell has activated."""
    try:
        return locate(root, place)
    except NoEnvironment as error:
        cause = f"{error.cause}, and HPCPKG_ENV says that it is active"
        raise NoEnvironment(cause, command=Command("env", "deactivate")) from None


def environment_needed() -> NoEnvironment:
    """The error for a command that needs an environment and was given none."""
    place = "." if manifest_in(Path()) else "DIR"
    return NoEnvironment(
        "this command needs an environment",
        hint=f"name one, as in `hpcpkg -e {place} ...`, or use `hpcpkg env activate`",
    )
