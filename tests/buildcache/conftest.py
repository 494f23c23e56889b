import json
import shutil
from typing import NamedTuple

import pytest

from hpcpkg.buildcache import keys
from support import Site, require
from support.buildcache import write_recipes

PUSHED = ("app", "fixed", "handled")


class Pusher(NamedTuple):
    site: Site
    cache: object
    key: str


@pytest.fixture(scope="session")
def pusher(tmp_path_factory, used_root):
    """A site that has built the toy stack and pushed it to a folder. Tests change neither."""
    require("ssh-keygen")
    site = Site(tmp_path_factory.mktemp("pusher")).copy_caches(used_root)
    write_recipes(site)
    site.configure("config", f"config: {{install_tree: {{padded_length: {_length(site)}}}}}")
    site.run("install", *PUSHED, "client")
    site.run("buildcache", "push", site.folder / "cache", *PUSHED)
    return Pusher(site, site.folder / "cache", site.run("key", "export").stdout)


def _length(site):
    """Longer than the store of any site in a test's ``tmp_path``."""
    return len(str(site.folder)) + 60


@pytest.fixture
def cache(pusher, tmp_path):
    """A copy of the pusher's cache."""
    return shutil.copytree(pusher.cache, tmp_path / "cache")


@pytest.fixture
def stranger(pusher, site, cache):
    """A site with the same recipes and ``cache`` as a mirror, which trusts no key."""
    site.configure("repos", f"repos: [{json.dumps(str(pusher.site.repo))}]")
    site.configure("mirrors", f"mirrors: {{team: {json.dumps(str(cache))}}}")
    return site


@pytest.fixture
def puller(pusher, stranger):
    """That site, trusting the pusher."""
    keys.trust_keys(stranger.workspace(), pusher.key, "the key")
    return stranger
