"""The actions of `hpcpkg module` beside refresh, checked in the real Lmod."""

import pytest

from support.environments import Folder
from support.files import write
from support.module_files import built, configured, modules_in, refresh
from support.module_systems import loaded_names, module_session
from support.recipes import toy

pytestmark = pytest.mark.slow


@pytest.fixture
def lib(site):
    """The older of two libraries, which an app links."""
    workspace = configured(site, "lmod", "{hash_length: 0, all: {autoload: direct}}")
    old, _ = (built(workspace.store, "lib", version) for version in ("1.0", "2.0"))
    built(workspace.store, "app", links=[old])
    assert all(refresh(workspace, "lmod"))
    return old


def test_names_with_dependencies(site, lib):
    assert site.run("module", "lmod", "find", "-r", "app").stdout == "lib/1.0 app/1.0\n"
    loads = ("module", "lmod", "loads", "-r", "--input-only", "-p", "sw/", "-x", "app", "app")
    assert site.run(*loads).stdout == "sw/lib/1.0\n"


def test_a_module_works_after_the_one_that_it_loaded_is_removed(site, lib):
    root = site.root / "modules/lmod"
    assert "pass -y" in site.run("module", "lmod", "rm", "lib", status=1).stderr
    assert len(modules_in(root)) == 3
    site.run("module", "lmod", "rm", "-y", "lib@1.0")
    assert modules_in(root) == ["app/1.0.lua", "lib/2.0.lua"]
    [environ], said = module_session(site, "lmod", "lmod", "load app")
    assert loaded_names(environ) == ["app"] and f"{lib.prefix}/bin" in environ["PATH"], said


def test_the_last_default_that_was_set_outlasts_a_refresh(site, lib):
    for version in ("1.0", "2.0", "1.0"):
        site.run("module", "lmod", "setdefault", f"lib@{version}")
    site.run("module", "lmod", "refresh", "--delete-tree")
    [environ], said = module_session(site, "lmod", "lmod", "load lib")
    assert environ["LOADEDMODULES"] == "lib/1.0", said


def test_a_default_that_a_person_wrote_stays(site, lib):
    write(site.root / "modules/lmod/lib/.modulerc.lua", "-- ours\n")
    settings = (site.root / "config/modules.yaml").read_text()
    assert ".modulerc.lua" in site.run("module", "lmod", "setdefault", "lib@1", status=1).stderr
    assert (site.root / "config/modules.yaml").read_text() == settings


def test_an_environment_changes_only_its_own(site, lib):
    toy(site, "other")
    env, root = Folder(site, "specs: [other]\nview: false"), site.root / "modules/lmod"
    before = modules_in(root)
    env.run("install")
    env.run("module", "lmod", "setdefault", "other")
    assert "defaults" in env.manifest.read_text() and "other/.modulerc.lua" in modules_in(root)
    env.run("module", "lmod", "rm", "-y")
    assert modules_in(root) == before
