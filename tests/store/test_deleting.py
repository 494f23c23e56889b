"""The store keeps files that hpcpkg did not write, and packages that may be in use."""

import json

import pytest

from hpcpkg.base.ownership import NotOwned, claim, remove_claimed, remove_record
from support.files import write
from support.recipes import toy
from support.store import HASH, put, receipt_file


def test_a_folder_without_a_marker_is_neither_claimed_nor_removed(tmp_path):
    mine = write(tmp_path / "folder/mine")
    (tmp_path / "link").symlink_to(tmp_path / "ours")
    claim(tmp_path / "ours")
    for act in (claim, remove_claimed, remove_record):
        for folder in (mine.parent, tmp_path / "link"):
            with pytest.raises(NotOwned):
                act(folder)
    assert mine.exists()


@pytest.mark.slow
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


@pytest.mark.slow
def test_a_folder_that_stands_where_a_prefix_goes_is_set_aside(site):
    toy(site, "app")
    (node,) = json.loads(site.run("spec", "--json", "app").stdout)["nodes"]
    write(site.root / node["prefix"] / "bin/mine")
    assert f"{node['prefix']}.kept" in site.run("install", "app").stderr
    assert (site.root / f"{node['prefix']}.kept/bin/mine").read_text() == "mine"
    site.run("verify")


@pytest.mark.slow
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


@pytest.mark.slow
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


@pytest.mark.slow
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


@pytest.mark.slow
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


@pytest.mark.slow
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


@pytest.mark.slow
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
