"""Prefixes at the paths that ``config:install_tree:projections`` gives."""

import json
import os
import shutil
import subprocess

import pytest

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.concretize.solving import concretize
from hpcpkg.install.installer import install
from hpcpkg.model.parser import parse_spec
from hpcpkg.ops.uninstall import plan_gc, uninstall
from hpcpkg.store import Home, Store
from hpcpkg.store.placement import PathTaken, place, planned_prefix
from support.recipes import library, program, script, toy
from support.site import Site
from support.store import put

SPACKS = "{architecture}/{compiler.name}-{compiler.version}/{name}-{version}-{hash}"
LOUD = 'variant("loud", default=False, description="")\n'


def project(site, usual, **others):
    tree = {"projections": {"all": usual, **others}}
    site.configure("config", json.dumps({"config": {"install_tree": tree}}))


def add(site, text):
    """Install ``text``, and return its prefix relative to the store."""
    graph = install(workspace := site.workspace(), [parse_spec(text)])
    receipt = workspace.store.receipt(graph.root_nodes[0])
    return str(receipt.prefix.relative_to(workspace.store.root))


def visible(site):
    return sorted(set(os.listdir(site.root / "store")) - {".hpcpkg"})


@pytest.mark.slow
def test_a_stack_is_installed_run_pulled_and_removed_at_its_projected_paths(site, tmp_path):
    library(site, "lib")
    program(site, "app", "lib", 'depends_on("lib")')
    project(site, SPACKS, lib="libs/{name}-{hash:5}")
    nodes = {n["name"]: n for n in json.loads(site.run("spec", "--json", "app").stdout)["nodes"]}
    site.run("install", "app")
    app, store = site.prefix("app"), site.root / "store"
    platform, gcc = site.workspace().host.platform, nodes["gcc"]["version"]
    assert app == store / f"{platform}/gcc-{gcc}/app-1.0-{nodes['app']['hash']}"
    assert nodes["app"]["prefix"] == str(app)
    assert site.prefix("lib") == store / f"libs/lib-{nodes['lib']['hash'][:5]}"
    assert site.run("run", "app", "--", "app").stdout == "42"
    site.run("verify")
    site.run("key", "create", "site")
    site.run("buildcache", "push", tmp_path / "cache", "app")

    other = Site(tmp_path / "other").copy_caches(site.root)
    other.configure("repos", f"repos: [{site.repo}]")
    other.configure("mirrors", f"mirrors: {{cache: {tmp_path / 'cache'}}}")
    (tmp_path / "key").write_text(site.run("key", "export").stdout)
    other.run("key", "trust", tmp_path / "key")
    project(other, "{compiler.name}/{name}")
    other.run("install", "--cache-only", "app")

    site.run("uninstall", "-y", "app")
    site.run("gc", "-y")
    assert visible(site) == []
    assert os.listdir(store / ".hpcpkg/prefixes-1") == []
    assert subprocess.check_output(other.root / "store/gcc/app/bin/app") == b"42"


@pytest.mark.slow
def test_installs_stay_in_place_when_the_projections_change(site, tmp_path):
    toy(site, "lib", versions=("1.0", "2.0", "3.0"))
    first = add(site, "lib@1.0")
    project(site, "${PACKAGE}/v${VERSION}-${HASH}")  # it has the form of a usual folder
    second = add(site, "lib@2.0")
    project(site, "{name}-{version}")
    assert [add(site, f"lib@{n}.0") for n in (1, 2, 3)] == [first, second, "lib-3.0"]
    assert first.startswith("lib/1.0-") and second.startswith("lib/v2.0-")

    downstream = Site(tmp_path / "downstream")
    downstream.configure("upstreams", f"upstreams: {{site: {site.root / 'store'}}}")
    for store in (site.workspace().store, downstream.workspace().store):
        assert sorted(home.version for home in store.homes()) == ["1.0", "2.0", "3.0"]
        assert store.prefix_for(store.all()[2].node) == site.root / "store/lib-3.0"
        assert not any(map(store.is_moved, store.all()))
    assert plan_gc(site.workspace()) == []
    moved = Store(shutil.move(site.root / "store", tmp_path / "moved"))
    assert [moved.is_moved(receipt) for receipt in moved.all()] == [True] * 3


@pytest.mark.slow
@pytest.mark.parametrize(
    ("projections", "cause"),
    [
        ({"usual": "apps/{version}"}, "and so would"),
        ({"usual": "apps/{name}", "app": "apps/lib/app"}, "inside the prefix of lib"),
        ({"usual": "x/{name}", "app": "mine"}, "which holds other files"),
        ({"usual": "x/{name}", "app": "mine/notes/app"}, "is not a folder"),
        ({"usual": "x/{name}", "app": "spacks/app"}, "inside the prefix"),
        ({"usual": "{name}"}, "records of its externals"),
        ({"usual": "{hash}" * 9}, "at most 255"),
    ],
)
def test_a_path_that_is_taken_is_refused_before_anything_is_installed(site, projections, cause):
    toy(site, "lib")
    toy(site, "app", 'depends_on("lib")')
    (site.root / "store/spacks/.spack").mkdir(parents=True)
    (site.root / "store/mine").mkdir()
    (site.root / "store/mine/notes").touch()
    project(site, **projections)
    with pytest.raises(PathTaken, match=rf"config.yaml:1.*{cause}"):
        add(site, "app")
    assert visible(site) == ["mine", "spacks"]


@pytest.mark.slow
def test_only_a_failed_build_gives_up_its_path(site):
    script(site, "app", 'touch "$PREFIX/half"; exit 1', LOUD)
    project(site, "{name}/{version}")
    with pytest.raises(HpcpkgError, match="app"):
        add(site, "app")
    workspace = site.workspace()
    (failed,), graph = workspace.store.homes(), concretize(workspace, ["app+loud"])
    lock = workspace.store.coordination.lock(failed.hash)
    assert lock.try_acquire()
    with pytest.raises(PathTaken, match="is building app"):
        place(workspace.store, graph, graph.root_nodes[0], print)
    lock.release()

    toy(site, "app", LOUD)
    assert add(site, "app+loud") == "app/1.0"
    assert not (site.root / "store/app/1.0/half").exists()
    with pytest.raises(PathTaken, match="which is the prefix of app"):
        add(site, "app~loud")
    assert len(site.workspace().store.homes()) == 1


@pytest.mark.slow
def test_a_link_that_a_killed_removal_left_does_not_claim_the_next_install(site):
    toy(site, "app", LOUD)
    project(site, "{name}/{version}")
    add(site, "app~loud")
    (old,) = site.workspace().store.homes()
    shutil.rmtree(site.root / "store/app")
    add(site, "app+loud")
    assert old not in site.workspace().store.homes()
    uninstall(site.workspace(), [old])
    assert site.workspace().store.one_matching(parse_spec("app")).node.variants["loud"]
    assert (site.root / "store/app/1.0/bin/app").exists()


@pytest.mark.slow
def test_gc_keeps_a_projected_install_that_is_declared_as_an_external(site):
    toy(site, "lib")
    toy(site, "alias")
    toy(site, "app", 'depends_on("alias")')
    project(site, "apps/{name}")
    prefix = site.root / "store" / add(site, "lib")
    (prefix / ".hpcpkg/explicit").unlink()
    assert [home.name for home in plan_gc(site.workspace())] == ["lib"]
    site.configure(
        "packages", f"packages: {{alias: {{externals: [{{spec: '@1', prefix: {prefix}}}]}}}}"
    )
    add(site, "app ^alias@=1")
    assert plan_gc(site.workspace()) == []


def test_the_first_format_of_a_projected_prefix_opens(tmp_path):
    receipt = put(store := Store(tmp_path), "lib")
    name = f"1.0-{receipt.node.hash}"
    shutil.move(tmp_path / "lib" / name, tmp_path / "anywhere")
    (tmp_path / "anywhere/.hpcpkg/placed-1").mkdir()
    (tmp_path / f"anywhere/.hpcpkg/placed-1/lib@{name}").touch()
    (tmp_path / ".hpcpkg/prefixes-1/lib").mkdir(parents=True)
    (tmp_path / ".hpcpkg/prefixes-1/lib" / name).symlink_to("../../../anywhere")
    assert [each.node for each in store.all()] == [receipt.node]
    assert planned_prefix(store, receipt.graph, receipt.node) == tmp_path / "anywhere"
    (tmp_path / "anywhere").chmod(0)
    try:
        assert store.homes() == [Home.of(receipt.node)]
    finally:
        (tmp_path / "anywhere").chmod(0o700)
