import pytest

from support import Site, require
from support.replacing import compiled, with_forked_commands, write_stack


@pytest.fixture
def site(site):
    return with_forked_commands(site)


@pytest.fixture
def stack(site):
    """A site with app and mid installed on low 1.1."""
    require("gcc")
    write_stack(site)
    site.run("install", "app ^low@1.1")
    compiled(site)
    return site


@pytest.fixture
def other_site(site, used_root):
    """Makes another root, with the same recipes."""

    def make(name):
        other = with_forked_commands(Site(site.folder / name).copy_caches(used_root))
        other.configure("repos", f"repos: [{site.repo}]")
        other.configure("config", f"config: {{build_writable: [{site.folder}]}}")
        return other

    return make
