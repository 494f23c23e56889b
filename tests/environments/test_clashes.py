"""No package in a view runs another build of its dependency."""

import json
import os

import pytest

from support import HPCPKG
from support.environments import Folder
from support.recipes import toy, write_clashing_toys


@pytest.mark.slow
@pytest.mark.parametrize(
    ("specs", "commands", "lib"),
    [
        ("old, new", ["lib", "old"], "1.0"),
        ("old, lib@2.0", ["lib"], "2.0"),
        ("linker, new", ["lib", "linker", "new"], "2.0"),
    ],
)
def test_a_view_leaves_out_a_root_that_would_run_another_build(site, specs, commands, lib):
    write_clashing_toys(site)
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


@pytest.mark.slow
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


@pytest.mark.slow
def test_a_damaged_active_environment_stops_no_command_outside_it(site):
    toy(site, "app")
    folder = Folder(site, "specs: [app]")
    folder.run("install")
    activation = site.run("env", "activate", "--sh", folder.path).stdout
    folder.lockfile.write_text("<<<<<<< HEAD")
    shell = ["sh", "-c", f'{activation}\n"$@"', "sh", *HPCPKG, "-E", "run", "app", "--", "app"]
    assert site.run("run", "app", "--", *shell).stdout == "app@1.0\n"
