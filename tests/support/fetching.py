"""Source locations that are isolated from this machine, and sources to fetch from them."""

import os

from hpcpkg.config.values import Mirror, Settings
from hpcpkg.fetch import MissingSources
from hpcpkg.fetch.locations import SourceLocations
from hpcpkg.fetch.retriever import Retriever
from hpcpkg.model.source import Artifact, Source
from support.archives import sha256
from support.reporting import WarningCollector


def url_source(url, data, **fields):
    return Source("url", url, sha256(data), filename=url.rpartition("/")[2], **fields)


def artifact(*sources, package="demo"):
    return Artifact(package, "1.0", sources)


def make_locations(folder, *, mirrors=(), environ=None, **settings):
    """Source locations that ignore this machine's proxies and indexes."""
    environ = {"PATH": os.environ["PATH"], "HOME": str(folder), **(environ or {})}
    named = [Mirror(f"m{number}", url) for number, url in enumerate(mirrors)]
    folders = (folder / "downloads", folder / "by-hand")
    values = Settings(folder, (), **{"debian_suites": (), **settings})
    return SourceLocations(
        *folders, values, named, environ, WarningCollector(), cache_dir=folder / "cache"
    )


def fetch_one(locations, *sources):
    fetched, unavailable = Retriever(locations).fetch_all([artifact(*sources)])
    assert not unavailable, unavailable[0].failures
    return fetched[artifact(*sources)]


def fetch_error(locations, *sources):
    """The whole error message for sources that cannot be fetched."""
    fetched, unavailable = Retriever(locations).fetch_all([artifact(*sources)])
    assert not fetched
    error = MissingSources(unavailable)
    return "\n".join([error.cause, *error.details, error.hint])
