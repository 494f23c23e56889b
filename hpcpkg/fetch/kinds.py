"""The registry of the kinds of source (url, git, debian, pypi, uv, conda), and plugins' kinds."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from importlib import import_module
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple

from hpcpkg.fetch.clients import find_program, micromamba, python_with_pip
from hpcpkg.fetch.errors import FetchError, WebPage
from hpcpkg.model.source import Source

if TYPE_CHECKING:
    from hpcpkg.fetch.download_session import Session


class SourceKind(NamedTuple):
    """How to download sources of one kind.

    ``download(source, folder, session)`` writes one file into the empty ``folder`` and returns its
    path, or raises ``FetchError``. The caller verifies and caches the file. ``probe(source,
    session)`` returns the file's size without downloading it, None if that is unknown, or raises.
    """

    place: str  # the entry of config:sources that allows it: "upstream" or "index"
    download: Callable[[Source, Path, Session], Path]
    has_client: Callable[[Mapping[str, str]], bool] = lambda environ: True  # must be cheap
    probe: Callable[[Source, Session], int | None] = lambda source, session: None


def _lazy_kind(
    name: str, place: str, has_client: Callable[[Mapping[str, str]], object]
) -> SourceKind:
    """A kind whose functions are in the module ``name``, which is imported on first use."""

    def call(function: str, *arguments: object) -> Any:
        return getattr(import_module(f"{__package__}.{name}"), function)(*arguments)

    download, probe = partial(call, "download"), partial(call, "probe")
    return SourceKind(place, download, lambda environ: bool(has_client(environ)), probe)


def _download_url(source: Source, folder: Path, session: Session) -> Path:
    session.http.download(source.location, folder / "download")
    return folder / "download"


def _probe_url(source: Source, session: Session) -> int | None:
    from hpcpkg.fetch.verification import is_html

    size, start = session.http.probe(source.location)
    if source.expand and is_html(start):
        raise WebPage
    return size


KINDS = MappingProxyType(
    {
        "url": SourceKind("upstream", _download_url, probe=_probe_url),
        "git": _lazy_kind("git", "upstream", lambda environ: True),
        "debian": _lazy_kind("debian", "index", partial(find_program, "apt-get")),
        "pypi": _lazy_kind("pypi", "index", python_with_pip),
        "uv": _lazy_kind("python_index.source_kind", "index", lambda environ: True),
        "conda": _lazy_kind("conda", "index", micromamba),
    }
)


def kind_named(name: str) -> SourceKind:
    """A built-in kind of source, or a plugin's."""
    if name in KINDS:
        return KINDS[name]
    from hpcpkg.base.plugins import load_plugin

    kind = load_plugin("hpcpkg.sources", name)
    if not isinstance(kind, SourceKind):
        raise FetchError(f"no plugin provides a SourceKind named {name!r}")
    return kind
