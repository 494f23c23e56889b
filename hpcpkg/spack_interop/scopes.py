"""Finds Spack's configuration, and merges its scopes as Spack does."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from pathlib import Path

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.config.context import Context, UnsetVariable
from hpcpkg.config.entry import ConfigError, Entry, entry_of
from hpcpkg.config.files import read_bytes
from hpcpkg.config.layers import EntryLayer, as_top_level, merge, section_of
from hpcpkg.config.reader import read_yaml
from hpcpkg.environment_files.conditions import holds
from hpcpkg.workspace import Workspace

_SECTIONS = (
    *("include", "packages", "compilers", "toolchains", "concretizer"),
    *("mirrors", "config", "upstreams", "repos"),
)
_MANIFEST = "spack.yaml"


class SpackConfig:
    """Spack's configuration: the scopes of its checkout, the system, the user and ``extra``.

    ``extra`` names folders, files and environments, of which the last wins.
    """

    def __init__(
        self, workspace: Workspace, checkout: Path | None = None, extra: Sequence[str] = ()
    ) -> None:
        self.host, environ = workspace.host, workspace.environ
        self.checkout = _checkout(checkout, environ)
        # Unlike in hpcpkg's own settings, these always lead into Spack's trees.
        cache = environ.get("SPACK_USER_CACHE_PATH") or _home(environ) / ".spack"
        variables = {"spack": str(self.checkout or ""), "user_cache_path": str(cache)}
        self.context = Context(
            workspace.root, environ, workspace.reporter, lambda: self.host.platform, variables
        )
        self.extra = [self._locate(name) for name in extra]
        if environ.get("SPACK_ENV") and not any(map(_manifest_at, self.extra)):
            self.extra.insert(0, self._locate(environ["SPACK_ENV"]))
        for manifest in filter(None, map(_manifest_at, self.extra)):
            folder = {"env": str(manifest.parent)}
            self.context = self.context._replace(environ={**self.context.environ, **folder})
        self.unread: list[str] = []  # the files and the keys of other sections
        self._names: set[str] = set()
        self._documents = list(self._all_documents())  # highest precedence first

    @property
    def files(self) -> list[str]:
        """The files that were read."""
        return list(dict.fromkeys(document.origin.file for document in self._documents))

    def section(self, name: str, default: Entry | None = None) -> Entry:
        """One section, merged over the scopes."""
        entries = (EntryLayer(document).section(name) for document in reversed(self._documents))
        start = default or Entry()
        return reduce(lambda old, new: merge(old, _apply_affixes(old, new)), entries, start)

    def _locate(self, name: str) -> Path:
        places = [Path(os.path.abspath(name))]
        if self.checkout and "/" not in name:
            places.append(self.checkout / "var/spack/environments" / name)
        if found := next((place for place in places if place.exists()), None):
            return found
        raise HpcpkgError(
            f"there is no {name}",
            hint="name a folder of Spack's settings, a file or an environment",
        )

    def _all_documents(self) -> Iterator[Entry]:
        for path in reversed(self.extra):
            documents = list(self._scope(path, ()))
            yield from documents
            if any(EntryLayer(each).section("include").overrides for each in documents):
                return
        for folder in self._usual_folders():
            yield from self._scope(folder, ()) if folder.is_dir() else ()

    def _usual_folders(self) -> list[Path]:
        own = [self.checkout / "etc/spack"] if self.checkout else []
        if own and (own[0] / "include.yaml").exists():
            return own  # since Spack 1.1, that file names the other scopes
        environ = self.context.environ
        if "SPACK_DISABLE_LOCAL_CONFIG" not in environ:
            user = environ.get("SPACK_USER_CONFIG_PATH") or _home(environ) / ".spack"
            system = environ.get("SPACK_SYSTEM_CONFIG_PATH") or "/etc/spack"
            own = [Path(user).absolute(), *own, Path(system).absolute()]
        return [each for folder in own for each in (folder / self.host.platform.system, folder)]

    def _scope(self, path: Path, including: tuple[Path, ...]) -> Iterator[Entry]:
        """The sections of a folder or a file, and then those of what it includes."""
        path = _manifest_at(path) or path
        documents = self._folder(path) if path.is_dir() else [self._file(path)]
        yield from documents
        including += (path.resolve(),)
        for item in (i for d in documents for i in EntryLayer(d).section("include").items()):
            if included := self._included(item):
                if (_manifest_at(included) or included).resolve() in including:
                    raise item.error(f"{included} includes itself")
                yield from self._scope(included, including)

    def _folder(self, folder: Path) -> list[Entry]:
        documents = []
        for file in (folder / name for name in sorted(os.listdir(folder))):
            if file.suffix == ".yaml" and file.stem in _SECTIONS:
                document = _read(file)
                section_of(document, file.stem)
                documents.append(document)
            elif file.suffix in (".yaml", ".yml") and not file.name.startswith("."):
                self.unread.append(str(file))
        return documents

    def _file(self, file: Path) -> Entry:
        document = _read(file)
        if "spack" in document.mapping():
            document = as_top_level(document.fields(["spack"])["spack"])
        self.unread += [
            str(v.origin) for key, v in document.mapping().items() if key not in _SECTIONS
        ]
        return document

    def _included(self, item: Entry) -> Path | None:
        """The path of an item of ``include``; None if the item does not apply."""
        given = item.mapping() if isinstance(item.value, dict) else {"path": item}
        environ, warn = self.context.environ, self.context.reporter.warn
        try:
            if "when" in given and not holds(given["when"], self.host, environ):
                return None
        except ConfigError as error:
            warn(f"{error.cause}; that include is left out")
            return None
        if "name" in given:
            if given["name"].text() in self._names:
                return None
            self._names.add(given["name"].text())
        if "git" in given:
            warn(f"{item.origin}: a repository is not cloned; give a clone's folder to --scope")
            return None
        written = given.get("path") or item.required("path")
        override = given.get("path_override_env_var")
        if override and environ.get(override.text()):
            written = written._replace(value=os.path.abspath(environ[override.text()]))
        written = written._replace(value=written.text().removeprefix("file://"))
        if "://" in written.value:
            warn(f"{item.origin}: a URL is not downloaded; save the file, and give it to --scope")
            return None
        return self._existing(written, "optional" in given and given["optional"].flag())

    def _existing(self, written: Entry, optional: bool) -> Path | None:
        try:
            path = self.context.path(written)
        except UnsetVariable:
            if optional:
                return None
            raise
        if not (optional or path.exists()):
            raise written.error(f"there is no {path}", "correct the path, or add `optional: true`")
        return path if path.exists() else None


def _checkout(given: Path | None, environ: Mapping[str, str]) -> Path | None:
    named = given or environ.get("SPACK_ROOT")
    if named and not Path(named, "etc/spack").is_dir():
        raise HpcpkgError(
            f"{named} is not a checkout of Spack: it has no etc/spack",
            hint="correct --root or SPACK_ROOT; --scope takes settings, and --store installs",
        )
    if named:
        return Path(os.path.abspath(named))
    command = shutil.which("spack", path=environ.get("PATH", ""))
    beside = Path(command).resolve().parent.parent if command else None
    return beside if beside and (beside / "etc/spack").is_dir() else None


def _home(environ: Mapping[str, str]) -> Path:
    return Path(environ.get("HOME") or Path.home())


def _manifest_at(path: Path) -> Path | None:
    return next((p for p in (path, path / _MANIFEST) if p.name == _MANIFEST and p.is_file()), None)


def _read(file: Path) -> Entry:
    return entry_of(read_yaml(read_bytes(file), str(file)), str(file))


def _apply_affixes(earlier: Entry, later: Entry) -> Entry:
    """Resolve the keys of ``later``: ``key+:`` prepends to the earlier value, ``key-:`` appends."""
    if not isinstance(later.value, dict):
        return later
    known = earlier.value if isinstance(earlier.value, dict) and not later.overrides else {}
    keys = {}
    for written, new in later.value.items():
        key = written.rstrip("+-")
        old = known.get(key, Entry())
        if key != written and isinstance(new.value, (str, list)):
            first, last = (new, old) if written.endswith("+") else (old, new)
            if isinstance(new.value, str) and isinstance(old.value, str):
                new = new._replace(value=first.value + last.value, overrides=True)
            elif old.value is not None:
                new = new._replace(value=[*first.items(), *last.items()], overrides=True)
        keys[key] = _apply_affixes(old, new)
    return later._replace(value=keys)
