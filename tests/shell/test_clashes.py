"""No package runs another build of its dependency, in a shell or in a view."""

import json
import os

import pytest

from support import HPCPKG
from support.environments import Folder, toy
from support.store import put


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


@pytest.fixture
def runners(site):
    """`old` runs lib@1.0, and `new` runs lib@2.0."""
    toy(site, "lib", versions=("1.0", "2.0"))
    for name, version in (("old", "1.0"), ("new", "2.0")):
        toy(site, name, f'depends_on("lib@{version}", type="run")')


def test_two_providers_of_what_is_run_clash(site):
    for name in ("a", "b"):
        toy(site, f"jdk-{name}", 'provides("java")')
        toy(site, f"app-{name}", 'depends_on("java", type="run")')
        site.run("install", f"app-{name} ^jdk-{name}")
    assert "jdk-b" in site.run("run", "app-a", "app-b", "--", "true", status=1).stderr


def test_an_active_environment_clashes_as_a_loaded_package_does(site, runners):
    site.run("install", "new")
    folder = Folder(site, "specs: [old]")
    folder.run("install")
    site.run("run", "new", "--", *HPCPKG, "env", "activate", "--sh", folder.path, status=1)
    activation = site.run("env", "activate", "--sh", folder.path).stdout
    shell = ["sh", "-c", f'{activation}\n"$@"', "sh", *HPCPKG, "load", "--sh", "new"]
    said = site.run("run", "lib@1.0", "--", *shell, status=1).stderr
    assert "old and new cannot be loaded together" in said


@pytest.mark.parametrize(
    ("specs", "commands", "lib"),
    [
        ("old, new", ["lib", "old"], "1.0"),
        ("old, lib@2.0", ["lib"], "2.0"),
        ("linker, new", ["lib", "linker", "new"], "2.0"),
    ],
)
def test_a_view_leaves_out_a_root_that_would_run_another_build(site, runners, specs, commands, lib):
    toy(site, "linker", 'depends_on("lib@1.0")')
    folder = Folder(site, f"{{specs: [{specs}], concretizer: {{unify: false}}}}")
    assert "hides" in folder.run("install").stderr
    assert sorted(os.listdir(folder.view / "bin")) == commands
    assert f"lib@{lib}" in (folder.view / "bin/lib").read_text()


def test_a_view_has_one_mpi(site):
    for name in ("one", "two"):
        toy(site, f"mpi-{name}", 'provides("mpi")')
        toy(site, name, 'depends_on("mpi")')
    folder = Folder(site, "{specs: [one ^mpi-one, two ^mpi-two], concretizer: {unify: false}}")
    assert "is left out" in folder.run("install").stderr
    assert sorted(os.listdir(folder.view / "bin")) == ["mpi-one", "one"]


def test_roots_with_their_own_places_stay_and_one_mpi_is_activated(site):
    packages = {}
    for name in ("one", "two"):
        toy(site, f"mpi-{name}", 'provides("mpi")')
        toy(site, name, 'depends_on("mpi")')
        (prefix := site.folder / f"mpi-{name}").joinpath("bin").mkdir(parents=True)
        packages[f"mpi-{name}"] = {"externals": [{"spec": f"mpi-{name}@1", "prefix": str(prefix)}]}
    site.configure("packages", json.dumps({"packages": packages}))
    view = "view: {default: {root: v, projections: {one: a, two: b}}}"
    specs = "specs: [one ^mpi-one, two ^mpi-two]"
    folder = Folder(site, f"{{{specs}, concretizer: {{unify: false}}, {view}}}")
    assert "hides" not in folder.run("install").stderr
    assert sorted(path.name for path in folder.path.glob("v/*/bin/*")) == ["one", "two"]
    activation = site.run("env", "activate", "--sh", folder.path)
    assert "two@1.0" in activation.stderr
    folders = ("v/a/bin", "mpi-one/bin", "v/b/bin", "mpi-two/bin")
    assert [each in activation.stdout for each in folders] == [True, True, False, False]


def test_a_damaged_active_environment_stops_no_command_outside_it(site):
    toy(site, "app")
    folder = Folder(site, "specs: [app]")
    folder.run("install")
    activation = site.run("env", "activate", "--sh", folder.path).stdout
    folder.lockfile.write_text("<<<<<<< HEAD")
    shell = ["sh", "-c", f'{activation}\n"$@"', "sh", *HPCPKG, "-E", "run", "app", "--", "app"]
    assert site.run("run", "app", "--", *shell).stdout == "app@1.0\n"
