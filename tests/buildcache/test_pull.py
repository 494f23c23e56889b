"""Pulls into stores of other lengths, and what the solver and the plan make of a cache."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from hpcpkg.base.elf import read_dynamic
from hpcpkg.buildcache.caches import why_unusable
from hpcpkg.concretize.solving import concretize
from hpcpkg.install.installer import plan_install
from hpcpkg.install.options import InstallOptions
from hpcpkg.model.envops import EnvOp
from support.buildcache import entry_file, signed_entry
from support.processes import output_of
from support.store import prefix_of

LONG = "/".join(["a-rather-long-folder"] * 8)


def move_store(site, name):
    site.configure("config", f"config: {{install_tree: {json.dumps(str(site.folder / name))}}}")


def actions(site, spec, **options):
    workspace = site.workspace()
    plan = plan_install(workspace, concretize(workspace, [spec]), InstallOptions(**options))
    steps = (step for step in plan.steps if not step.node.external)
    return {step.node.name: "pull" if step.binary else "build" for step in steps}


@pytest.mark.slow
@pytest.mark.parametrize("store", ["s", LONG], ids=["shorter", "longer"])
def test_everything_points_at_the_new_store(pusher, puller, store):
    move_store(puller, store)
    said = puller.run("install", "--cache-only", "app").stderr
    assert "from the cache team" in said
    assert puller.installed() == ["app", "greet"]
    app, greet = prefix_of(puller, "app"), prefix_of(puller, "greet")
    old = prefix_of(pusher.site, "greet")
    assert greet.name == old.name
    assert (len(str(greet)) > len(str(old))) == (store == LONG)

    assert output_of(app / "bin/app") == "hello"
    run_path = read_dynamic(app / "bin/app").run_path
    assert str(greet / "lib") in run_path
    assert all(folder.startswith(str(puller.folder)) for folder in run_path)
    assert "(RPATH)" in output_of(shutil.which("readelf"), "-d", app / "bin/app")
    assert output_of(greet / "bin/where") == str(greet)
    assert len((greet / "bin/where").read_text().partition("\n")[0]) < 128
    for name in ("lib/pkgconfig/greet.pc", "share/twin.pc"):
        assert (greet / name).read_text() == f"prefix={greet}\n"
    assert f'"{greet}/lib"' in (greet / "lib/cmake/greet.cmake").read_text()
    links = [os.readlink(greet / name) for name in ("share/absolute", "share/relative")]
    assert links == [f"{greet}/include/greet.h", "../include/greet.h"]

    receipt = (greet / ".hpcpkg/receipt.json").read_text()
    assert str(pusher.site.root) not in receipt
    (stored,) = puller.workspace().store.named("greet")
    assert ("set", "GREET_HOME", str(greet), ":") in stored.environment
    assert stored.offer.libraries == (f"{greet}/lib/libgreet.so",)
    assert stored.sources[0].location.endswith("greet-1.0.tar.gz")
    assert "pulled greet@1.0" in (greet / ".hpcpkg/build.log").read_text()
    assert sorted(os.listdir(greet / ".hpcpkg")) == ["build.log", "manifest.json", "receipt.json"]


def test_assertions_and_debug_data_do_not_tie_a_package_down(pusher):
    greet = os.fsencode(prefix_of(pusher.site, "greet"))
    assert (
        greet + b"/include/././greet.h"
        in (prefix_of(pusher.site, "app") / "lib/libapp.a").read_bytes()
    )
    assert signed_entry(pusher.cache, "app").entry.compiled_in == {}


@pytest.mark.slow
def test_a_compiled_in_path_is_padded_and_survives_a_second_move(pusher, puller, tmp_path):
    puller.run("install", "--cache-only", "fixed")
    fixed = prefix_of(puller, "fixed")
    (fixed / "data").write_text("found here")
    assert output_of(fixed / "bin/fixed") == "found here"
    (fixed / "data").write_text("found")

    puller.run("buildcache", "push", tmp_path / "second", "fixed")
    puller.configure("mirrors", f"mirrors: {{second: {tmp_path / 'second'}}}")
    shutil.rmtree(puller.root / "store")
    move_store(puller, "longer-than-the-second")
    puller.run("install", "--cache-only", "fixed")
    moved = prefix_of(puller, "fixed")
    (moved / "data").write_text("found again")
    assert output_of(moved / "bin/fixed") == "found again"


@pytest.mark.slow
def test_what_cannot_be_relocated_is_built_with_its_tools(puller):
    move_store(puller, LONG)
    assert actions(puller, "fixed") == {"tool": "build", "fixed": "build"}
    refusal = puller.run("install", "--cache-only", "fixed", status=1).stderr
    assert "cannot be relocated: bin/fixed has the prefix of fixed@1.0/" in refusal
    said = puller.run("install", "fixed").stderr
    assert "will be built from source" in said
    assert "padded_length" in said
    assert output_of(prefix_of(puller, "fixed") / "bin/fixed") == "found"


@pytest.mark.slow
def test_a_recipe_may_take_care_of_its_compiled_in_paths(puller):
    move_store(puller, LONG)
    puller.run("install", "--cache-only", "handled")
    (prefix_of(puller, "handled") / "data").write_text("found by a variable")
    assert puller.run("run", "handled", "--", "fixed").stdout == "found by a variable\n"


def variables_of(site, name):
    (receipt,) = site.workspace().store.named(name)
    return {op.name for op in (*receipt.environment, *receipt.offer.environment)}


def pull_again(site, cache, store):
    """Push ``handled`` to the new folder ``cache``, and pull it from there into another store."""
    site.run("buildcache", "push", cache, "handled")
    site.configure("mirrors", f"mirrors: {{second: {cache}}}")
    shutil.rmtree(site.workspace().store.root)
    move_store(site, store)
    site.run("install", "--cache-only", "handled")


@pytest.mark.slow
def test_no_variable_overrides_a_prefix_that_is_right(pusher, puller):
    assert "FIXED_DATA" not in variables_of(pusher.site, "handled")
    puller.run("install", "--cache-only", "handled")
    assert "FIXED_DATA" not in variables_of(puller, "handled")
    (prefix_of(puller, "handled") / "data").write_text("found unaided")
    assert output_of(prefix_of(puller, "handled") / "bin/fixed") == "found unaided"


@pytest.mark.slow
def test_a_stale_prefix_stays_overridden_in_a_shorter_root(puller, tmp_path):
    move_store(puller, LONG)
    puller.run("install", "--cache-only", "handled")
    pull_again(puller, tmp_path / "second", "s")
    (prefix_of(puller, "handled") / "data").write_text("found by a variable")
    assert puller.run("run", "handled", "--", "fixed").stdout == "found by a variable\n"


@pytest.mark.slow
def test_a_push_frees_an_install_whose_receipt_always_overrides(puller, tmp_path):
    """Receipts of recipes that set such a variable in ``run_environment`` look like this one."""
    puller.run("install", "--cache-only", "handled")
    store = puller.workspace().store
    (receipt,) = store.named("handled")
    always = (EnvOp("set", "FIXED_DATA", str(receipt.prefix / "data")),)
    offer = receipt.offer._replace(environment=always)
    store.commit(receipt._replace(environment=receipt.environment + always, offer=offer), True)
    assert "FIXED_DATA" in variables_of(puller, "handled")
    pull_again(puller, tmp_path / "second", "s")
    assert "FIXED_DATA" not in variables_of(puller, "handled")


@pytest.mark.slow
def test_a_pull_needs_neither_sources_nor_the_recipe_as_it_was(pusher, puller):
    for name, body in (("app", "depends_on('greet')"), ("greet", "")):
        puller.recipe(name, f"{body}\ndef install(self, ctx): raise SystemExit")
    puller.configure("repos", f"repos: [{puller.repo}]")
    graph = json.loads(puller.run("spec", "--json", "app").stdout)
    assert graph["roots"] == [signed_entry(pusher.cache, "app").entry.node.hash]
    assert "pull " in puller.run("install", "--dry-run", "app").stdout
    assert "pull " not in puller.run("install", "--dry-run", "--no-cache", "app").stdout
    puller.run("install", f"/{graph['roots'][0][:7]}")
    assert output_of(prefix_of(puller, "app") / "bin/app") == "hello"


@pytest.mark.slow
def test_a_build_goes_on_top_of_a_pulled_dependency(puller, cache):
    entry_file(cache, "app").unlink()
    assert actions(puller, "app") == {"greet": "pull", "tool": "build", "app": "build"}
    puller.run("install", "app")
    assert output_of(prefix_of(puller, "app") / "bin/app") == "hello"


@pytest.mark.slow
def test_no_cache_builds_all(puller):
    assert set(actions(puller, "app", cache="never").values()) == {"build"}


@pytest.mark.parametrize("profile", ["{glibc: '2.12'}", "{target: ppc64le}"])
def test_what_does_not_fit_the_machine_is_not_reused(pusher, puller, profile):
    puller.configure("machines", f"machines: {{other: {profile}}}")
    graph = concretize(puller.workspace(overrides=["config:machine:other"]), ["greet"])
    assert graph.roots[0] != signed_entry(pusher.cache, "greet").entry.node.hash


@pytest.mark.slow
def test_a_dependency_that_was_held_back_is_built(pusher, puller, cache):
    pusher.site.run("buildcache", "push", cache, "client")
    assert actions(puller, "client") == {"secret": "build", "client": "pull"}


@pytest.mark.slow
def test_an_external_must_be_the_same_here(puller, cache, tmp_path):
    puller.configure("repos", f"repos: [{puller.repo}]")
    puller.recipe("vendor")
    puller.recipe("user", "depends_on('vendor')")

    def declare(folder):
        (tmp_path / folder).mkdir(exist_ok=True)
        external = {"spec": "vendor@1.0", "prefix": str(tmp_path / folder)}
        vendor = {"buildable": False, "externals": [external]}
        puller.configure("packages", json.dumps({"packages": {"vendor": vendor}}))

    declare("first")
    puller.run("install", "user")
    puller.run("buildcache", "push", "team", "user")
    shutil.rmtree(puller.root / "store")
    assert actions(puller, "user") == {"user": "pull"}
    declare("second")
    assert actions(puller, "user") == {"user": "build"}


def test_a_compilers_libraries_must_be_here_too(pusher, site, tmp_path):
    entry = signed_entry(pusher.cache, "app").entry
    needy = entry._replace(external_folders=(str(tmp_path / "gcc/lib64"),))
    assert "which this machine lacks" in why_unusable(needy, site.workspace().store)
    (tmp_path / "gcc/lib64").mkdir(parents=True)
    assert why_unusable(needy, site.workspace().store) == ""


@pytest.mark.slow
def test_a_pull_that_is_killed_leaves_nothing_installed(puller, tmp_path):
    # A stand-in for patchelf kills the installer when the files are in place but not yet mended.
    (tmp_path / "kill").write_text('#!/bin/sh\nkill -9 "$INSTALLER" "$PPID"\n')
    (tmp_path / "kill").chmod(0o755)
    code = f"""
import os, sys
import hpcpkg.buildcache.relocation as relocation
from hpcpkg.cli.main import main
os.environ["INSTALLER"] = str(os.getpid())
relocation.patchelf_command = lambda: {str(tmp_path / "kill")!r}
sys.argv[1:] = ["install", "app"]
main()
"""
    assert subprocess.run([sys.executable, "-c", code], env=puller.environ).returncode == -9
    assert list(puller.root.glob("store/greet/*/lib/libgreet.so"))
    assert puller.workspace().store.all() == []
    puller.run("install", "--cache-only", "app")
    assert output_of(prefix_of(puller, "app") / "bin/app") == "hello"
    assert not list(puller.root.glob("store/*/*/.hpcpkg/pull"))
