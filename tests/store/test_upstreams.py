import json
from pathlib import Path

import pytest

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.model.parser import parse_spec, parse_specs
from hpcpkg.ops.uninstall import collect, plan_gc, plan_uninstall, uninstall
from hpcpkg.ops.verify import verify
from hpcpkg.shell.loading import load
from hpcpkg.store import Store
from hpcpkg.store.manifest import Manifest
from support import CHECKOUT
from support.module_files import module_path, refresh
from support.store import names, put, receipt_file

PROGRAM = """
def install(self, ctx):
    (ctx.prefix / "bin").mkdir()
    (ctx.prefix / "bin" / ctx.spec.name).write_text("")
"""


def state(folder):
    """What any write below ``folder`` would change."""
    return {path: path.lstat().st_ctime_ns for path in (folder, *folder.rglob("*"))}


@pytest.fixture
def above(site):
    """The site's store, with the user's set up over it."""
    tree = site.folder / "above"
    tree.mkdir()
    site.configure("upstreams", f"upstreams: {{site: {{install_tree: {tree}}}}}")
    return Store(tree)


@pytest.mark.slow
def test_an_install_reuses_what_is_upstream_and_never_writes_there(site, above):
    site.recipe("base", PROGRAM, versions=["1.0", "2.0"])
    site.recipe("app", "depends_on('base')\n" + PROGRAM)
    # With one configuration for all, the store's own installers have it as an upstream too.
    as_owner = ["-c", f"config:install_tree:{above.root}", "-c", "modules:enable:tcl"]
    site.run(*as_owner, "install", "base@1.0")
    [base], before = above.all(), state(above.root)

    environment = site.folder / "environment"
    environment.mkdir()
    (environment / "hpcpkg.yaml").write_text("hpcpkg: {specs: [app, base], view: true}")
    site.run("-e", environment, "install")
    workspace = site.workspace()
    assert names(workspace.store.own.all()) == ["app"]
    assert (environment / ".hpcpkg-env/view/bin/base").resolve() == base.prefix / "bin/base"
    assert str(base.prefix) in module_path(workspace, "lmod", base.node).read_text()
    listed = site.run("find").stdout.splitlines()
    assert listed == ["app@1.0                        0 B", "base@1.0 (upstream site)       0 B"]
    assert "==> building base" in site.run("log", "base").stdout
    workspace.store.mark_explicit(base.node)
    assert verify(workspace) == []
    assert state(above.root) == before and not workspace.store.home(base.node).exists()

    # The upstream goes for good, and a repair builds both what it had and what was built on it.
    above.root.rename(site.folder / "gone")
    assert "is not there" in site.run("verify", "--repair").stderr
    assert names(site.workspace().store.own.all()) == ["app", "base"]


def test_upstream_packages_are_found_and_loaded(site, above):
    base = put(above, "base", provides={"mpi": ":3"})
    store = site.workspace().store
    app = put(store, "app", on=[base])
    assert (
        store.prefix_for(base.node) == store.one_matching(parse_spec("mpi")).prefix == base.prefix
    )
    assert load(store, parse_specs("app"), {})["PATH"] == f"{app.prefix}/bin:{base.prefix}/bin"
    [node] = json.loads(site.run("find", "--json", "--install-tree", "upstream").stdout)
    assert (node["prefix"], node["upstream"]) == (str(base.prefix), "site")


def test_the_users_own_copy_wins_and_is_listed_once(site, above):
    put(above, "base")
    store = site.workspace().store
    own = put(store.own, "base")
    assert [each.prefix for each in store.all()] == [own.prefix]
    assert store.upstream_of(own.node) is None


def test_a_receipt_that_cannot_be_used_upstream_is_built_at_home(site, above):
    damaged, newer = put(above, "damaged"), put(above, "newer")
    receipt_file(above, damaged).write_text("{")
    receipt_file(above, newer).write_text('{"format": 99}')
    store = site.workspace().store
    for node in (damaged.node, newer.node):
        assert store.receipt(node) is None and store.prefix_for(node) == store.home(node)
    assert len(store.unreadable) == 2


def test_removal_leaves_upstream_alone(site, above):
    base = put(above, "base")
    put(above, "unneeded")
    workspace, before = site.workspace(), state(above.root)
    put(workspace.store, "app", on=[base], explicit=True)
    workspace.store.home(base.node).mkdir(parents=True)  # a build that was given up
    with pytest.raises(HpcpkgError, match=r"base@1.0/\w+ is in the upstream store site"):
        plan_uninstall(workspace, parse_specs("base"))
    collect(workspace, plan_gc(workspace))
    uninstall(workspace, plan_uninstall(workspace, [parse_spec("app")]))
    assert plan_uninstall(workspace, parse_specs("base"), every_match=True) == []
    assert names(workspace.store.all()) == ["base", "unneeded"] and state(above.root) == before


def test_damage_upstream_is_reported_and_not_repaired(site, above):
    base = put(above, "base")
    workspace = site.workspace()
    put(workspace.store, "app", on=[base])
    (base.prefix / "bin/base").unlink()
    [damage] = verify(workspace)
    assert damage.graph is None and "upstream store site" in damage.faults[0]


def test_a_vanished_upstream_is_named(site, above):
    base = put(above, "base")
    put(site.workspace().store, "app", on=[base])
    refresh(site.workspace(), "tcl")
    module = module_path(site.workspace(), "tcl", base.node)
    above.root.rename(site.folder / "unmounted")
    error = site.run("load", "--sh", "app", status=1).stderr.partition("error:")[2]
    assert f"the upstream store site ({above.root}) is not there" in error
    [damage] = verify(site.workspace())
    assert str(base.prefix) in damage.faults[0] and not damage.files_are_intact
    refresh(site.workspace(), "tcl")
    assert module.exists()


def test_a_stored_manifest_with_upstream_prefixes_opens():
    manifest = Manifest.read(Path(CHECKOUT, "tests/formats/manifest-1-upstream.json"))
    assert manifest.upstream == {"b" * 32: f"/sw/store/base/1.0-{'b' * 32}"}
