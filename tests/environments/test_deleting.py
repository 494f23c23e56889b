"""Environments keep files that hpcpkg did not write, and the packages that they may use."""

import json
import os
import shutil

import pytest

from support.environments import Folder
from support.files import write
from support.recipes import toy

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("link_type", ["symlink", "hardlink", "copy"])
def test_what_users_put_in_a_view_stays(site, link_type):
    toy(site, "app")
    toy(site, "more")
    folder = Folder(
        site, f"{{specs: [app], view: {{default: {{root: v, link_type: {link_type}}}}}}}"
    )
    folder.run("install")
    view = folder.path / "v"
    mine = [write(view / "bin/mine"), write(view / "lib/python3/site-packages/by_pip.py")]
    write(view / "bin/more")
    said = folder.run("install", "--add", "more").stderr
    assert f"kept in {view} what hpcpkg did not write: bin/mine, lib" in said
    assert f"kept in {view}.kept what hpcpkg did not write: bin/more" in said
    folder.run("remove", "app")
    folder.run("install")
    assert [path.read_text() for path in (*mine, folder.path / "v.kept/bin/more")] == ["mine"] * 3
    assert sorted(os.listdir(view / "bin")) == ["mine", "more"]


def test_a_view_has_one_environment(site):
    toy(site, "one")
    toy(site, "two")
    first, second = (Folder(site, f"{{specs: [{n}], view: ../v}}", n) for n in ("one", "two"))
    first.run("install")
    assert f"is the view of the environment {first.path}" in second.run("install", status=1).stderr
    shutil.rmtree(first.path)
    second.run("install", status=1)
    assert (site.installed(), os.listdir(site.folder / "v/bin")) == (["one"], ["one"])
    site.run("env", "forget", first.path)
    second.run("install")
    assert os.listdir(site.folder / "v/bin") == ["two"]


def test_a_view_follows_the_lockfile_and_not_the_slower_install(site):
    from hpcpkg.environments.views import update_views

    toy(site, "slow")
    toy(site, "quick")
    folder = Folder(site, "specs: [slow]")
    folder.run("install")
    slow = folder.workspace()
    assert len(slow.environment.graph.roots) == 1
    folder.run("install", "--add", "quick")
    update_views(slow)
    assert sorted(os.listdir(folder.view / "bin")) == ["quick", "slow"]


def test_the_packages_of_a_moved_environment_stay_until_it_is_forgotten(site):
    toy(site, "app")
    folder = Folder(site, "specs: [app]")
    folder.run("install")
    folder.path.rename(site.folder / "moved")
    assert f"hpcpkg env forget {folder.path}" in site.run("gc", "-y").stderr
    assert site.installed() == ["app"]
    assert "knows no environment" in site.run("env", "forget", "/nowhere", status=1).stderr
    site.run("env", "forget", folder.path)
    site.run("gc", "-y")
    assert site.installed() == []


def test_removing_an_environment_takes_only_hpcpkgs_files(site):
    toy(site, "app")
    site.run("env", "create", "work")
    site.run("-e", "work", "install", "--add", "app")
    folder = site.root / "environments/work"
    names = (".git/HEAD", "job.sh", "results/1", ".hpcpkg-env/view/bin/mine")
    for name in names:
        write(folder / name)
    said = site.run("env", "remove", "-y", "work").stderr
    assert "job.sh" in said
    left = {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}
    assert left == {name.replace("view", "view.kept") for name in names}
    assert site.run("env", "list").stdout == ""


@pytest.mark.parametrize("name", ["packages.yaml", "recipes/packages/app/package.py"])
def test_creating_an_environment_overwrites_nothing(site, name):
    other = Folder(site, "{include: [packages.yaml], repos: [recipes]}", "other")
    write(other.path / "packages.yaml", "packages: {}")
    write(other.path / "recipes/repo.yaml", "repo: {namespace: theirs}")
    write(other.path / "recipes/packages/app/package.py", "")
    mine = write(site.folder / "proj" / name)
    said = site.run("env", "create", "-d", site.folder / "proj", other.path, status=1).stderr
    assert str(mine) in said
    assert [path for path in (site.folder / "proj").rglob("*") if path.is_file()] == [mine]
    assert mine.read_text() == "mine"


def test_what_is_locked_and_not_installed_is_not_taken_from_the_store(site):
    toy(site, "app", versions=("1.0", "2.0"))
    site.run("install", "app@2.0")
    folder = Folder(site, "specs: [app@1.0]")
    folder.run("concretize")
    for words in ("run app -- app", "uninstall -y app", "load --sh app", "location -i app"):
        assert "is locked, but not installed" in folder.run(*words.split(), status=1).stderr
    assert site.installed() == ["app"]


@pytest.mark.parametrize(("key", "value"), [("folder", ""), ("folder", 1), ("locked", "x")])
def test_all_that_a_damaged_environment_may_need_stays(site, key, value):
    toy(site, "app")
    Folder(site, "specs: [app]").run("install")
    (path,) = site.root.glob("store/.hpcpkg/environments/*")
    path.write_text(json.dumps({**json.loads(path.read_text()), key: value}))
    assert f"{path} is damaged" in site.run("gc", "-y", status=1).stderr
    assert site.installed() == ["app"]


def test_a_renamed_environment_keeps_its_packages_when_another_takes_its_path(site):
    for name in ("old", "new"):
        toy(site, name)
    folder = Folder(site, "specs: [old]")
    folder.run("install")
    folder.path.rename(site.folder / "moved")
    Folder(site, "specs: [new]").run("install")
    assert "env forget" in site.run("gc", "-y").stderr
    assert site.installed() == ["new", "old"]
    site.run("env", "forget", folder.path)
    site.run("gc", "-y")
    assert site.installed() == ["new"]


@pytest.mark.parametrize("use", ["run app -- true", "env activate --sh"])
def test_a_copied_environment_keeps_its_packages_once_it_is_used(site, use):
    toy(site, "app")
    folder = Folder(site, "specs: [app]")
    folder.run("install")
    shutil.copytree(folder.path, site.folder / "copy", symlinks=True)
    site.run("-e", site.folder / "copy", *use.split())
    folder.write("specs: []")
    folder.run("install")
    site.run("gc", "-y")
    assert site.installed() == ["app"]


def test_removing_a_link_to_an_environment_releases_nothing(site):
    toy(site, "app")
    folder = Folder(site, "specs: [app]")
    folder.run("install")
    (site.root / "environments").mkdir()
    (site.root / "environments/alias").symlink_to(folder.path)
    site.run("env", "remove", "-y", "alias")
    site.run("gc", "-y")
    assert site.installed() == ["app"]


def test_removing_an_environment_keeps_its_spack_yaml(site):
    manifest = write(site.root / "environments/theirs/spack.yaml", "spack: {specs: []}")
    site.run("env", "remove", "-y", "theirs")
    assert os.listdir(manifest.parent) == ["spack.yaml.kept"]


@pytest.mark.parametrize("later", ["app", "other"])
def test_an_environment_from_a_backup_keeps_its_packages(site, later):
    for name in ("app", "other"):
        toy(site, name)
    folder = Folder(site, "specs: [app]")
    folder.run("install")
    shutil.copytree(folder.path, site.folder / "backup", symlinks=True)
    folder.write(f"specs: [{later}]")
    folder.run("install")
    shutil.rmtree(folder.path)
    (site.folder / "backup").rename(folder.path)
    is_missed = "env forget" in site.run("gc", "-y").stderr
    assert is_missed == (later == "other")
    if is_missed:
        site.run("env", "forget", folder.path)
    site.run("gc", "-y")
    assert site.installed() == ["app"]


@pytest.mark.parametrize("second_use", ["install", "find"])
def test_removing_an_environment_spares_the_one_that_had_its_name(site, second_use):
    toy(site, "app")
    site.run("env", "create", "work")
    site.run("-e", "work", "install", "--add", "app")
    (site.root / "environments/work").rename(site.folder / "moved")
    site.run("env", "create", "work")
    site.run("-e", "work", second_use)
    site.run("env", "remove", "-y", "work")
    site.run("gc", "-y")
    assert site.installed() == ["app"]


@pytest.mark.parametrize("hidden_files", ["moved", "left"])
def test_an_environment_whose_files_were_moved_keeps_its_packages(site, hidden_files):
    for name in ("old", "new"):
        toy(site, name)
    folder = Folder(site, "specs: [old]")
    folder.run("install")
    (site.folder / "moved").mkdir()
    for path in list(folder.path.glob("*" if hidden_files == "moved" else "hpcpkg.*")):
        path.rename(site.folder / "moved" / path.name)
    site.run("env", "create", "-d", folder.path)
    folder.run("install", "--add", "new")
    site.run("gc", "-y")
    assert site.installed() == ["new", "old"]


@pytest.mark.parametrize("command", ["concretize", "install"])
def test_an_install_stays_that_an_environment_takes_as_an_external_through_a_link(site, command):
    toy(site, "dep")
    for name in ("first", "app"):
        toy(site, name, 'depends_on("dep")')
    site.run("install", "first")
    (link := site.folder / "current").symlink_to(site.prefix("dep"))
    packages = f"packages: {{dep: {{externals: [{{spec: dep@0.9, prefix: {link}}}]}}}}"
    Folder(site, f"{{specs: [app ^dep@0.9], {packages}}}").run(command)
    site.run("uninstall", "-y", "first")
    site.run("gc", "-y")
    assert (link / "bin/dep").exists()


def test_an_earlier_view_keeps_its_packages_until_it_is_deleted(site):
    for name in ("old", "new"):
        toy(site, name)
    folder = Folder(site, "{specs: [old], view: first}")
    folder.run("install")
    folder.write("{specs: [new], view: second}")
    assert f"the earlier view {folder.path}/first" in folder.run("install").stderr
    folder.run("rollback", "--forget")
    site.run("gc", "-y")
    assert (folder.path / "first/bin/old").exists()
    (folder.path / "first").unlink()
    folder.run("install")
    site.run("gc", "-y")
    assert site.installed() == ["new"]


def test_an_environment_that_lost_its_hidden_folder_is_the_same(site):
    toy(site, "app", versions=("1.0", "2.0"))
    folder = Folder(site, "specs: [app@1.0]")
    folder.run("install")
    shutil.rmtree(folder.path / ".hpcpkg-env")
    folder.write("specs: [app@2.0]")
    folder.run("install")
    folder.run("rollback", "--forget")
    assert "env forget" not in site.run("gc", "-y").stderr
    assert site.installed() == ["app"]
