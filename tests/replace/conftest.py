import subprocess

import pytest

from support import Site, require
from support.replacing import compiled, with_forked_commands, write_stack


@pytest.fixture
def site(site):
    return with_forked_commands(site)


@pytest.fixture(scope="session")
def built_stack(tmp_path_factory, used_root):
    """The site in which the stack was built, and the folder to which it was then moved."""
    require("gcc")
    folder = tmp_path_factory.mktemp("stack")
    site = with_forked_commands(Site(folder / "site").copy_caches(used_root))
    write_stack(site)
    site.run("install", "app ^low@1.1")
    compiled(site)
    return site, site.folder.rename(folder / "built")


@pytest.fixture
def stack(built_stack, tmp_path):
    """A site with app and mid installed on low 1.1: a copy, at the path where they were built."""
    site, built = built_stack
    subprocess.run(["cp", "-a", built, site.folder], check=True)
    yield site
    site.folder.rename(tmp_path / "site")


@pytest.fixture
def other_site(stack, used_root):
    """Makes another root, with the same recipes."""

    def make(name):
        other = with_forked_commands(Site(stack.folder / name).copy_caches(used_root))
        other.configure("repos", f"repos: [{stack.repo}]")
        other.configure("config", f"config: {{build_writable: [{stack.folder}]}}")
        return other

    return make
