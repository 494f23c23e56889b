"""A fetcher that is isolated from this machine, and sources for it to fetch."""

import os

from hpcpkg.base.report import Warnings
from hpcpkg.config.values import Mirror, Settings
from hpcpkg.fetch import Fetcher, MissingSources
from hpcpkg.model.source import Artifact, Source
from support.archives import sha256


def url_source(url, data, **fields):
    return Source("url", url, sha256(data), filename=url.rpartition("/")[2], **fields)


def artifact(*sources, package="demo"):
    return Artifact(package, "1.0", sources)


def make_fetcher(folder, *, mirrors=(), environ=None, **settings):
    """A fetcher that ignores this machine's proxies and indexes."""
    environ = {"PATH": os.environ["PATH"], "HOME": str(folder), **(environ or {})}
    named = [Mirror(f"m{number}", url) for number, url in enumerate(mirrors)]
    folders = (folder / "downloads", folder / "by-hand")
    return Fetcher(*folders, Settings(folder, (), **settings), named, environ, Warnings())


def fetch_one(fetcher, *sources):
    fetched, unavailable = fetcher.fetch_all([artifact(*sources)])
    assert not unavailable, unavailable[0].failures
    return fetched[artifact(*sources)]


def fetch_error(fetcher, *sources):
    """The whole error message for sources that cannot be fetched."""
    fetched, unavailable = fetcher.fetch_all([artifact(*sources)])
    assert not fetched
    error = MissingSources(unavailable)
    return "\n".join([error.cause, *error.details, error.hint])
