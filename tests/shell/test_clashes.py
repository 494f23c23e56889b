"""No package in a shell runs another build of its dependency."""

import pytest

from support import HPCPKG
from support.environments import Folder
from support.recipes import toy, write_clashing_toys
from support.store import put

pytestmark = pytest.mark.slow


def test_what_runs_different_builds_is_not_loaded_together(fresh_site):
    store = fresh_site.workspace().store
    libs = {version: put(store, "lib", version) for version in ("1.0", "2.0")}
    mpis = [put(store, name, provides={"mpi": ":3"}) for name in ("mpich", "openmpi")]
    for name, lib, mpi in zip(("old", "new"), libs.values(), mpis):
        put(store, name, on=[lib], types=("run",))
        put(store, f"{name}-linked", on=[lib])
        put(store, f"{name}-parallel", on=[mpi])
    for words in ("old new", "old new-linked", "old lib@2.0"):
        said = fresh_site.run("load", "--sh", *words.split(), status=1).stderr
        assert all(lib.node.label in said for lib in libs.values())
    fresh_site.run("run", "old-parallel", "new-parallel", "--", "true", status=1)
    fresh_site.run("run", "old", "--", *HPCPKG, "load", "--sh", "new", status=1)
    fresh_site.run("load", "--sh", "old-linked", "new-linked")


def test_loading_another_version_swaps_it(fresh_site):
    store = fresh_site.workspace().store
    old, new = (put(store, "lib", version) for version in ("1.0", "2.0"))
    inner = [*HPCPKG, "run", "lib@2.0", "--", "printenv", "PATH"]
    path = fresh_site.run("run", "lib@1.0", "--", *inner).stdout
    assert (str(old.prefix) in path, str(new.prefix) in path) == (False, True)


def test_two_providers_of_what_is_run_clash(site):
    for name in ("a", "b"):
        toy(site, f"jdk-{name}", 'provides("java")')
        toy(site, f"app-{name}", 'depends_on("java", type="run")')
        site.run("install", f"app-{name} ^jdk-{name}")
    assert "jdk-b" in site.run("run", "app-a", "app-b", "--", "true", status=1).stderr


def test_an_active_environment_clashes_as_a_loaded_package_does(site):
    write_clashing_toys(site)
    site.run("install", "new")
    folder = Folder(site, "specs: [old]")
    folder.run("install")
    site.run("run", "new", "--", *HPCPKG, "env", "activate", "--sh", folder.path, status=1)
    activation = site.run("env", "activate", "--sh", folder.path).stdout
    shell = ["sh", "-c", f'{activation}\n"$@"', "sh", *HPCPKG, "load", "--sh", "new"]
    said = site.run("run", "lib@1.0", "--", *shell, status=1).stderr
    assert "old and new cannot be loaded together" in said
