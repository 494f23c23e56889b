"""Named module sets, the modules of environments, and the explicit mark."""

import json
import shutil

import pytest

from hpcpkg.config import ConfigError
from hpcpkg.model.parser import parse_specs
from hpcpkg.modules.refresh import write_modules
from hpcpkg.modules.tree_records import TreeRecord, recorded_trees
from hpcpkg.ops.uninstall import plan_uninstall, uninstall
from hpcpkg.store import Store
from hpcpkg.store.explicit import recorded_hashes
from support import CHECKOUT
from support.environments import Folder
from support.files import write
from support.module_files import modules_in, refresh
from support.module_systems import loaded_names, module_session
from support.recipes import toy
from support.store import put

pytestmark = pytest.mark.slow

HIDING = "{enable: [lmod], lmod: {hash_length: 0, hide_implicits: true, all: {autoload: direct}}}"


def visible(root):
    return [name.removesuffix(".lua") for name in modules_in(root) if "/." not in name]


def explicit(runner):
    return [node["name"] for node in json.loads(runner.run("find", "-x", "--json").stdout)]


@pytest.fixture
def toys(site):
    toy(site, "lib")
    toy(site, "app", 'depends_on("lib")\nvariant("x", default=False, description="x")')
    toy(site, "other")


def test_each_set_has_its_own_files_even_in_one_folder(site):
    site.configure(
        "modules",
        """
        modules:
          prefix_inspections: {bin: [BINS]}
          default: {enable: [tcl]}
          short:
            enable: [tcl]
            roots: {tcl: $root/modules/tcl}
            tcl: {hash_length: 0, exclude: [b]}
          unused: {lmod: {hash_length: 1}}
        """,
    )
    workspace, root = site.workspace(), site.root / "modules"
    a, b = (put(workspace.store, name) for name in "ab")
    assert write_modules(workspace, a) and write_modules(workspace, b)
    files = ["tcl/a/1.0", f"tcl/a/1.0-{a.node.short_hash}", f"tcl/b/1.0-{b.node.short_hash}"]
    refresh(workspace, "tcl", delete_tree=True)
    assert modules_in(root) == files and "BINS" in (root / files[0]).read_text()
    site.run("module", "lmod", "-n", "unused", "refresh", "-y", "a")
    assert modules_in(root) == [*files, f"unused/lmod/a/1.0-{a.node.hash[0]}.lua"]
    printed = site.run("module", "tcl", "--name", "short", "loads").stdout
    assert printed == f"# {a.node.label}\nmodule load a/1.0\n"
    assert (
        "did you mean short" in site.run("module", "tcl", "-n", "shrot", "refresh", status=2).stderr
    )
    uninstall(workspace, plan_uninstall(workspace, parse_specs("a")))
    assert modules_in(root) == files[2:]


@pytest.mark.parametrize("keys", ["lmdo: {hash_length: 0}", "root: {tcl: /x}", "a/b: {enable: []}"])
def test_a_misspelt_key_is_not_taken_for_a_set(site, keys):
    site.configure("modules", f"modules:\n  {keys}")
    with pytest.raises(ConfigError, match=r"modules\.yaml:2.*unknown key"):
        _ = site.workspace().config.modules


def test_deleting_the_tree_keeps_what_hpcpkg_did_not_write(site):
    workspace, root = site.workspace(), site.root / "modules/tcl"
    a, b = (put(workspace.store, name) for name in "ab")
    refresh(workspace, "tcl")
    write(root / "b/mine", "#%Module")
    refresh(workspace, "tcl", chosen=[a], delete_tree=True)
    assert modules_in(root) == [f"a/1.0-{a.node.short_hash}", "b/mine"]
    assert b.prefix.exists()


def test_marks_decide_what_gc_frees_and_what_is_visible(site):
    site.configure("modules", f"modules: {HIDING}")
    workspace, root = site.workspace(), site.root / "modules/lmod"
    libs = [put(workspace.store, "lib", version) for version in "12"]
    put(workspace.store, "app", on=libs[:1], explicit=True)
    refresh(workspace, "lmod")
    assert "--all" in site.run("mark", "-e", "lib", status=1).stderr
    assert visible(root) == ["app/1.0"]
    site.run("mark", "-e", "--all", "lib")
    assert visible(root) == ["app/1.0", "lib/1", "lib/2"]
    site.run("mark", "-i", "app")
    site.run("gc", "-y")
    assert modules_in(root) == ["lib/1.lua", "lib/2.lua"]
    site.run("mark", "lib@1", status=2)


def test_the_roots_of_an_environment_are_explicit_while_they_are_roots(site, toys):
    site.configure("modules", f"modules: {HIDING}")
    site.configure("config", "config: {rollback_states: 0}")
    site.run("env", "create", "stack")
    folder, root = (
        Folder(site, "specs: [app, other]", "root/environments/stack"),
        site.root / "modules/lmod",
    )
    folder.run("install")
    assert explicit(site) == ["app", "other"] and visible(root) == ["app/1.0", "other/1.0"]

    folder.run("mark", "-i", "app")
    folder.run("mark", "-e", "lib")
    assert explicit(folder) == ["lib", "other"] and visible(root) == ["lib/1.0", "other/1.0"]
    site.run("mark", "-i", "lib")
    folder.write("specs: [app]")
    folder.run("install")
    assert visible(root) == ["app/1.0"]
    site.run("gc", "-y")
    assert sorted(site.installed()) == ["app", "lib"]

    site.run("env", "remove", "-y", "stack")
    assert visible(root) == []
    site.run("gc", "-y")
    assert not site.installed() and modules_in(root) == []


def test_a_groups_roots_can_be_implicit(site, toys):
    folder = Folder(site, "specs: [other, {group: tools, explicit: false, specs: [app]}]")
    assert "warning" not in folder.run("install").stderr
    assert explicit(site) == ["other"]


def test_an_environment_refreshes_only_its_own_modules(site, toys):
    site.run("install", "other")
    root = site.root / "modules/lmod"
    theirs = {name: (root / name).read_text() for name in modules_in(root)}
    folder = Folder(site, "specs: [app]")
    folder.run("install")
    folder.write("specs: [app]\nmodules: {default: {lmod: {hash_length: 0}}}")
    folder.run("module", "lmod", "refresh", "--delete-tree", "-y")
    assert modules_in(root) == ["app/1.0.lua", "lib/1.0.lua", *theirs]
    assert {name: (root / name).read_text() for name in theirs} == theirs
    assert (
        "nothing in the environment"
        in folder.run("module", "lmod", "refresh", "other", status=1).stderr
    )


def test_a_new_build_takes_over_the_module_in_the_environments_own_tree(site, toys):
    keys = """
        modules:
          default:
            enable:: [lmod]
            roots: {lmod: $env/modules}
            use_view: true
            lmod: {hash_length: 0, all: {environment: {set: {"{name}_ROOT": "{prefix}"}}}}
        view: {default: {root: $env/sw, projections: {all: "{name}-{hash:4}"}}}
        specs: """
    folder = Folder(site, keys + "[app, other]")
    root = folder.path / "modules"

    def assert_loads_the_locked_build():
        (seen,), _ = module_session(site, "lmod", root, "load app")
        shown = f"{folder.path}/sw/app-{folder.locked()['app@1.0'][:4]}"
        assert (seen["APP_ROOT"], seen["PATH"].split(":")[0]) == (shown, f"{shown}/bin")
        assert loaded_names(seen) == ["app"]

    folder.run("install")
    folder.write(keys + "[app+x]")
    assert "warning" not in folder.run("install").stderr
    assert_loads_the_locked_build()
    folder.run("module", "lmod", "refresh", "--delete-tree")
    assert visible(root) == ["app/1.0", "lib/1.0"]
    folder.run("rollback")
    assert_loads_the_locked_build()
    assert not (site.root / "modules").exists()
    site.run("uninstall", "-y", "--force", "--all", "app")
    assert visible(root) == ["lib/1.0", "other/1.0"]


def test_the_stored_records_open(tmp_path):
    for folder, name in (
        ("module-trees", "module-tree-1"),
        ("environments", "environment-record-1-roots"),
    ):
        (tmp_path / ".hpcpkg" / folder).mkdir(parents=True)
        shutil.copy(CHECKOUT / f"tests/formats/{name}.json", tmp_path / ".hpcpkg" / folder)
    record = TreeRecord("/projects/stack", "default", "lmod", "/sw/modules")
    assert list(recorded_trees(Store(tmp_path))) == [record]
    assert recorded_hashes(Store(tmp_path), "roots") == {"shfzxb3zfephmyokoq7w2hjtbrt75pkd"}
