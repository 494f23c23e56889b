"""Commands that have to answer for the lockfile, and not for a solve or an install beside it."""

import json

import pytest

from hpcpkg.environments.locking import lock
from support import require
from support.environments import Folder
from support.recipes import toy


@pytest.fixture
def folder(site):
    """The store has app on lib@2, and the environment locks it on lib@1, for legacy's sake."""
    site.recipe("lib", files={"README": "lib"}, versions=("2.0", "1.0"))
    toy(site, "app", "depends_on('lib')")
    toy(site, "legacy", "depends_on('lib@1')")
    recipe = site.repo / "packages/lib/package.py"
    install = "    def install(self, ctx):\n        ctx.write(ctx.prefix / 'file', 'text')\n"
    recipe.write_text(recipe.read_text() + install)
    site.run("install", "app")
    folder = Folder(site, "specs: [app, legacy]")
    lock(folder.workspace())
    return folder


@pytest.mark.slow
def test_why_and_diff(folder):
    for request in (["lib"], ["app", "lib"]):
        present, _, version = folder.run("why", *request).stdout.partition("lib@1.0 is chosen")
        assert "app" in present and "legacy  needs lib@1" in version
    for request in ([], ["app"]):
        assert "it has @2.0, and the graph needs @1.0" in (
            folder.run("why", "--rebuild", *request).stdout
        )
    found = folder.run("diff", "app", "^lib@2", f"/{folder.locked()['app@1.0']}").stdout
    assert "-   version: @2.0\n+   version: @1.0" in found


@pytest.mark.slow
def test_a_push_takes_no_other_build_for_the_locked_one(folder, tmp_path):
    require("ssh-keygen")
    for request in ([], ["app"]):
        said = folder.run("buildcache", "create", tmp_path / "cache", *request, status=1).stderr
        assert "is not pushed: it is not installed" in said
    assert not list(tmp_path.glob("cache/**/*.json"))


@pytest.mark.slow
def test_a_mirror_gets_the_locked_version(folder, tmp_path):
    folder.run("mirror", "create", "-D", "-d", tmp_path / "mirror", "lib")
    assert [path.name for path in tmp_path.glob("mirror/*/*/*")] == ["lib-1.0.tar.gz"]
    wrong = ("mirror", "create", "-d", tmp_path / "mirror", "--lockfile", folder.manifest)
    assert "is not a lockfile" in folder.run(*wrong, status=2).stderr


def test_force_leaves_a_newer_lockfile_alone(site):
    folder = Folder(site)
    folder.lockfile.write_text(newer := json.dumps({"format": 99}))
    assert "upgrade hpcpkg" in folder.run("concretize", "--force", status=1).stderr
    assert folder.lockfile.read_text() == newer


@pytest.mark.slow
def test_a_copy_keeps_the_working_trees_and_so_the_hashes(site):
    toy(site, "app")
    folder = Folder(site, "specs: [app]\ndevelop: {app: {path: tree}}")
    (folder.path / "tree").mkdir()
    lock(folder.workspace())
    site.run("env", "create", "copy", folder.path)
    assert not lock(site.workspace().in_environment("copy")).changes


@pytest.mark.slow
def test_removal_spares_a_former_working_tree_and_takes_a_faulty_manifest(site):
    toy(site, "app")
    assert "HPCPKG_ENV" in site.run("env", "activate", "--sh", "--create", "-p", "work").stdout
    home = site.root / "environments/work"
    (home / "app").mkdir()
    site.run("-e", "work", "develop", "app")
    site.run("-e", "work", "undevelop", "app")
    site.run("env", "remove", "-y", "work")
    (home / "app").rmdir()
    (home / "hpcpkg.yaml").write_text("hpcpkg: [")
    site.run("env", "remove", "-y", "work")
    assert not home.exists()


@pytest.mark.slow
def test_a_view_of_a_misspelt_group_is_refused(site):
    keys = "specs: [{group: cuda, specs: []}]\nview: {default: {root: view, group: cdua}}"
    assert "did you mean cuda?" in Folder(site, keys).run("install", status=1).stderr


@pytest.mark.slow
def test_a_repository_under_env_is_copied_and_removed_with_the_environment(site):
    folder = Folder(site, "repos: [$env/recipes]")
    (folder.path / "recipes/packages").mkdir(parents=True)
    (folder.path / "recipes/repo.yaml").write_text("repo: {namespace: own}")
    site.run("env", "create", "copy", folder.path)
    assert (site.root / "environments/copy/recipes/repo.yaml").exists()
    site.run("env", "remove", "-y", "copy")
