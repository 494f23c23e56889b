"""What hpcpkg did not write stays, and so does what may be in use."""

import hashlib
import json
import os
import shutil
from pathlib import Path

import pytest

from hpcpkg.base.ownership import NotOurs, claim, remove_claimed, remove_record
from support.environments import Folder, toy
from support.store import put, receipt_file

HASH = "abcdefghijklmnopqrstuvwxyz234567"


def write(path, text="mine"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def test_a_folder_without_a_marker_is_neither_claimed_nor_removed(tmp_path):
    mine = write(tmp_path / "folder/mine")
    (tmp_path / "link").symlink_to(tmp_path / "ours")
    claim(tmp_path / "ours")
    for act in (claim, remove_claimed, remove_record):
        for folder in (mine.parent, tmp_path / "link"):
            with pytest.raises(NotOurs):
                act(folder)
    assert mine.exists()


def test_spacks_installs_in_the_install_tree_stay(site, tmp_path):
    tree = tmp_path / "opt"
    theirs = [
        write(tree / f"linux-zen3/zlib-1.3-{HASH}/{name}") for name in ("lib/z", ".spack/spec.json")
    ]
    theirs.append(write(tree / f"app/1.0-{HASH}/data"))
    toy(site, "app")
    write(tmp_path / "e/spack.yaml", f"spack: {{config: {{install_tree: {{root: {tree}}}}}}}")
    site.run("-e", tmp_path / "e", "install", "--add", "app")
    assert "nothing to remove" in site.run("-e", tmp_path / "e", "gc", "-y").stderr
    site.run("-e", tmp_path / "e", "uninstall", "-y", "--all", "--force")
    assert all(path.exists() for path in theirs)
    assert [path.name for path in (tree / "app").iterdir()] == [f"1.0-{HASH}"]


def test_a_folder_that_stands_where_a_prefix_goes_is_set_aside(site):
    toy(site, "app")
    (node,) = json.loads(site.run("spec", "--json", "app").stdout)["nodes"]
    write(site.root / node["prefix"] / "bin/mine")
    assert f"{node['prefix']}.kept" in site.run("install", "app").stderr
    assert (site.root / f"{node['prefix']}.kept/bin/mine").read_text() == "mine"
    site.run("verify")


@pytest.mark.parametrize("command", [("uninstall", "-y", "app"), ("gc", "-y")])
def test_a_removal_sets_aside_what_was_added_or_edited(site, command):
    prefix = put(site.workspace().store, "app").prefix
    write(prefix / "etc/licence")
    write(prefix / "bin/app", "#!/bin/sh\necho app 2.0\n")
    write(prefix / "bin/__pycache__/x.pyc")
    said = site.run(*command).stderr
    assert f"kept in {prefix}.kept what hpcpkg did not write: bin/app, etc" in said
    kept = prefix.with_name(f"{prefix.name}.kept")
    assert sorted(p.name for p in kept.rglob("*") if p.is_file()) == ["app", "licence"]
    assert not prefix.exists()


@pytest.mark.parametrize("is_damaged", [True, False])
def test_a_repair_keeps_an_added_file_in_its_place(site, is_damaged):
    toy(site, "app", files={"etc/app.conf": "as shipped"})
    site.run("install", "app")
    prefix = site.prefix("app")
    licence = write(prefix / "etc/licence")
    if is_damaged:
        write(prefix / "etc/app.conf", "edited")
    assert "etc/licence was added" in site.run("verify", status=1).stdout
    said = site.run("verify", "--repair").stderr
    assert f"kept in {prefix} what hpcpkg did not write: etc/licence" in said
    assert (licence.read_text(), (prefix / "etc/app.conf").read_text()) == ("mine", "as shipped")
    edited = prefix.with_name(f"{prefix.name}.kept") / "etc/app.conf"
    assert edited.read_text() == "edited" if is_damaged else not edited.exists()
    site.run("verify")


@pytest.mark.parametrize("damage", ["file", "receipt"])
def test_a_package_whose_rebuild_fails_stays_as_it_was(site, damage):
    fault = site.folder / "fault"
    body = f"""
        def install(self, ctx):
            ctx.write(ctx.prefix / "a", "a")
            ctx.run("test", "!", "-e", {str(fault)!r})
            ctx.write(ctx.prefix / "b", "b")
    """
    site.recipe("app", body)
    site.run("install", "app")
    prefix = site.prefix("app")
    fault.touch()
    write(prefix / "licence")
    write(prefix / ("a" if damage == "file" else ".hpcpkg/receipt.json"), "damaged")

    def state():
        files = [*prefix.glob("[!.]*"), *prefix.glob(".hpcpkg/[rm]*.json")]
        return {path.name: path.read_text() for path in files}

    before = state()
    command = ("verify", "--repair") if damage == "file" else ("install", "app")
    site.run(*command, status=1)
    site.run("gc", "-y")
    assert state() == before
    fault.unlink()
    site.run(*command)
    assert [(prefix / name).read_text() for name in ("a", "b", "licence")] == ["a", "b", "mine"]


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


@pytest.mark.parametrize("names_its_store", [True, False], ids=["current", "first release"])
def test_a_store_touches_only_its_own_modules(site, names_its_store):
    toy(site, "app")
    toy(site, "other")
    site.run("install", "app", "other")
    files = [path for path in (site.root / "modules").rglob("*") if path.is_file()]
    for path in () if names_its_store else files:
        lines = path.read_text().splitlines(keepends=True)
        path.write_text("".join(line for line in lines if " Store: " not in line))
    before = {path: path.read_text() for path in files}
    folder = Folder(site, "{specs: [app], config: {install_tree: $env/store}}")
    assert "which this store did not write" in folder.run("install").stderr
    folder.run("module", "lmod", "refresh", status=None)
    folder.run("uninstall", "-y", "--force", "app")
    assert {path: path.read_text() for path in files} == before
    site.run("uninstall", "-y", "--all")
    assert not any(path.exists() for path in files)


@pytest.mark.parametrize(
    ("key", "value"),
    [("types", "x"), ("types", ["build"]), ("types", 5), ("virtuals", None), ("hash", [])],
)
def test_all_that_a_damaged_receipt_may_need_stays(fresh_site, key, value):
    store = fresh_site.workspace().store
    lib = put(store, "lib")
    path = receipt_file(store, put(store, "app", on=[lib], explicit=True))
    data = json.loads(path.read_text())
    data["graph"]["nodes"][0]["dependencies"][0][key] = value
    path.write_text(json.dumps(data))
    assert "is damaged" in fresh_site.run("gc", "-y").stderr
    assert store.receipt(lib.node)


@pytest.mark.parametrize(("key", "value"), [("folder", ""), ("folder", 1), ("locked", "x")])
def test_all_that_a_damaged_environment_may_need_stays(site, key, value):
    toy(site, "app")
    Folder(site, "specs: [app]").run("install")
    (path,) = site.root.glob("store/.hpcpkg/environments/*")
    path.write_text(json.dumps({**json.loads(path.read_text()), key: value}))
    assert f"{path} is damaged" in site.run("gc", "-y", status=1).stderr
    assert site.installed() == ["app"]


def test_clean_takes_only_hpcpkgs_own_stages_and_caches(site):
    stages = site.folder / "scratch"
    site.configure("config", f"config: {{build_stage: [{stages}]}}")
    names = ["notes", "huggingface/model", "downloads/data.zip", "index/mine.pkl", "ccache/0/x"]
    names += ["config/0123abcd.json", f"downloads/sources-v1/{'0' * 64}/mine.tar"]
    mine = [write(site.root / "cache" / name) for name in names]
    mine += [write(stages / f"{name}-1.3-{HASH}/src") for name in ("spack-stage-zlib", "zlib")]
    site.recipe("app", "def install(self, ctx): ctx.run('false')", files={"README": "text"})
    site.run("install", "app", status=1)
    site.run("-c", f"config:install_tree:{site.folder}/other", "install", "app", status=1)
    assert len(list(stages.glob("app-*"))) == 2
    digest = hashlib.sha256((site.folder / "sources/app-1.0.tar.gz").read_bytes()).hexdigest()
    download = site.root / "cache/downloads/sources-v1" / digest
    assert download.exists()

    assert "huggingface" in site.run("clean", "--all").stderr
    assert all(path.read_text() == "mine" for path in mine)
    assert len(list(stages.glob("app-*"))) == 1
    assert not download.exists()
    assert not list(site.root.glob("cache/private-*/index"))


def test_a_mirror_keeps_what_was_added_to_its_copy_of_the_environment(site):
    toy(site, "app")
    folder, mirror = Folder(site, "specs: [app]"), site.folder / "mirror"
    folder.run("mirror", "create", "-d", mirror)
    mine = [write(mirror / "environment/job.sh"), write(mirror / "setup.sh")]
    assert "job.sh" in folder.run("mirror", "create", "-d", mirror).stderr
    said = folder.run("mirror", "create", "-d", mirror, "--with-hpcpkg", status=1).stderr
    assert f"{mirror}/setup.sh is in the way" in said
    assert all(path.read_text() == "mine" for path in mine)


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


def test_a_package_whose_receipt_is_gone_stays_with_what_it_needs(site):
    toy(site, "dep")
    toy(site, "app", 'depends_on("dep")')
    site.run("install", "app")
    prefix = site.prefix("app")
    (prefix / ".hpcpkg/receipt.json").unlink()
    assert "has no receipt" in site.run("gc", "-y").stderr
    assert (prefix / "bin/app").exists() and site.installed() == ["dep"]
    site.run("uninstall", "-y", "app")
    assert not prefix.exists()


def test_an_install_that_serves_as_an_external_stays(site):
    toy(site, "base")
    toy(site, "dep", 'depends_on("base")')
    for name in ("first", "app"):
        toy(site, name, 'depends_on("dep")')
    site.run("install", "first")
    externals = [{"spec": "dep@0.9", "prefix": str(site.prefix("dep"))}]
    site.configure("packages", json.dumps({"packages": {"dep": {"externals": externals}}}))
    site.run("install", "app ^dep@0.9")
    site.run("uninstall", "-y", "first")
    site.run("gc", "-y")
    assert site.installed() == ["app", "base", "dep"]


@pytest.mark.parametrize("kind", ["tcl", "lmod"])
def test_a_module_that_was_copied_or_edited_is_kept(site, kind):
    toy(site, "app")
    site.run("install", "app")
    module = Path(site.run("module", kind, "find", "--full-path", "app").stdout.strip())
    original = module.read_text()
    copy = write(module.with_stem("mine"), original)
    for command in (f"module {kind} refresh", "uninstall -y app"):
        write(module, original + command)
        assert "is kept as" in site.run(*command.split()).stderr
    endings = [path.read_text()[len(original) :] for path in sorted(module.parent.glob(".*"))]
    assert endings == [f"module {kind} refresh", "uninstall -y app"]
    assert copy.exists() and not module.exists()


def test_a_bill_of_materials_replaces_only_another(site):
    toy(site, "app")
    notes = write(site.folder / "out/notes")
    for _ in range(2):
        site.run("sbom", "-o", notes, "app")
    assert sorted(os.listdir(notes.parent)) == ["notes", "notes.kept"]
    assert notes.with_name("notes.kept").read_text() == "mine"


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


def test_clean_leaves_what_was_put_among_the_downloads(site):
    site.recipe("app", "def install(self, ctx): ctx.write(ctx.prefix / 'a', '')", files={"a": ""})
    site.run("install", "app")
    (download,) = site.root.glob("cache/downloads/sources-v1/*/*")
    layout = download.parent.parent
    mine = [write(path) for path in (download.with_name("licensed.tar"), layout / "notes/sums")]
    assert "licensed.tar" in site.run("clean", "--downloads").stderr
    assert [path.exists() for path in (download, *mine)] == [False, True, True]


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
    site.run("gc", "-y")
    assert (folder.path / "first/bin/old").exists()
    (folder.path / "first").unlink()
    folder.run("install")
    site.run("gc", "-y")
    assert site.installed() == ["new"]


def test_a_mirror_keeps_another_file_at_a_sources_path(site):
    site.recipe("app", files={"README": "text"})
    site.run("mirror", "create", "-d", site.folder / "mirror", "app")
    (file,) = site.folder.glob("mirror/sources-v1/*/*")
    write(file)
    site.run("mirror", "create", "-d", site.folder / "mirror", "app")
    assert file.with_name(f"{file.name}.kept").read_text() == "mine"


def test_an_environment_that_lost_its_hidden_folder_is_the_same(site):
    toy(site, "app", versions=("1.0", "2.0"))
    folder = Folder(site, "specs: [app@1.0]")
    folder.run("install")
    shutil.rmtree(folder.path / ".hpcpkg-env")
    folder.write("specs: [app@2.0]")
    folder.run("install")
    assert "env forget" not in site.run("gc", "-y").stderr
    assert site.installed() == ["app"]
