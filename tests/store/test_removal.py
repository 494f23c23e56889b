import itertools
import os
import pty

import pytest

from hpcpkg.environments.registry import register
from hpcpkg.model.node import Dependency, External
from hpcpkg.model.parser import parse_specs
from hpcpkg.modules.refresh import write_modules
from hpcpkg.ops.uninstall import InUse, collect, plan_gc, plan_uninstall, uninstall
from hpcpkg.store.home import PREVIOUS_RECEIPT
from support import Site, make_node
from support.module_files import module_path
from support.store import names, put, receipt_file


@pytest.fixture
def workspace(site):
    return site.workspace()


@pytest.fixture
def store(workspace):
    return workspace.store


def test_uninstall_leaves_no_prefix_or_module(site, workspace, store):
    write_modules(workspace, put(store, "app"))
    site.run("uninstall", "-y", "app")
    assert os.listdir(store.root) == [".hpcpkg"]
    assert not list(store.root.glob(".hpcpkg/trash/*")) + list(site.root.glob("modules/*/*"))


@pytest.mark.slow
def test_what_is_in_use_is_refused_with_its_users(site, store):
    zlib = put(store, "zlib")
    lib = put(store, "lib", on=[zlib])
    app = put(store, "app", on=[lib])
    put(store, "packed", on=[zlib], types=("build",))
    message = site.run("uninstall", "-y", "zlib", status=1).stderr
    assert app.node.label in message and lib.node.label in message and "packed" not in message
    assert len(store.all()) == 4
    site.run("uninstall", "-y", "--dependents", "zlib")
    assert names(store.all()) == ["packed"]


@pytest.mark.slow
def test_several_matches_need_all(site, store):
    put(store, "zlib", "1"), put(store, "zlib", "2"), put(store, "app")
    assert "--all" in site.run("uninstall", "-y", "zlib", status=1).stderr
    site.run("uninstall", "-y", "--all", "zlib")
    assert names(store.all()) == ["app"]
    site.run("uninstall", "-y", status=2)
    site.run("uninstall", "-y", "--all")
    assert store.all() == []


@pytest.mark.slow
def test_nothing_goes_without_a_yes(site, store):
    put(store, "app")
    assert "-y" in site.run("uninstall", "app", status=1).stderr
    keyboard, terminal = pty.openpty()
    for answer, status, left in [(b"\n", 1, ["app"]), (b"y\n", 0, [])]:
        os.write(keyboard, answer)
        site.run("uninstall", "app", stdin=terminal, status=status)
        assert names(store.all()) == left
    os.close(keyboard), os.close(terminal)


@pytest.mark.slow
def test_an_externals_files_are_never_touched(site, store, tmp_path):
    (tmp_path / "vendor").mkdir()
    (tmp_path / "vendor/file").write_text("theirs")
    put(store, "vendor", external=External(str(tmp_path / "vendor")))
    site.run("uninstall", "-y", "vendor")
    assert (store.all(), os.listdir(tmp_path / "vendor")) == ([], ["file"])


def test_pins_and_environments_keep_a_package(site, workspace, store, tmp_path):
    app = put(store, "app")
    with store.pin(app.graph):
        assert "running install" in site.run("uninstall", "-y", "app", status=1).stderr
        assert plan_gc(workspace) == []

    register(store, tmp_path, app.graph)
    assert plan_gc(workspace) == []
    with pytest.raises(InUse) as caught:
        plan_uninstall(workspace, parse_specs("app"))
    assert caught.value.details == (f"{app.node.label} is needed by the environment {tmp_path}",)


def test_a_user_that_arrives_after_the_plan_keeps_its_dependency(workspace, store):
    zlib = put(store, "zlib")
    planned = plan_gc(workspace)
    put(store, "app", on=[zlib])
    with pytest.raises(InUse):
        uninstall(workspace, planned)
    collect(workspace, planned)
    assert names(store.all()) == ["app", "zlib"]


@pytest.mark.slow
def test_gc_keeps_what_explicit_packages_link_and_run(site, store):
    lib = put(store, "lib", on=[put(store, "cmake")], types=("build",))
    put(store, "app", on=[lib], explicit=True)
    stray = put(store, "stray", on=[lib])
    assert site.run("gc", "--dry-run", "-b").stdout.split() == [stray.node.label, "25", "B"]
    assert len(store.all()) == 4
    site.run("gc", "-y")
    assert names(store.all()) == ["app", "lib"]


def test_gc_keeps_a_compiler_that_was_built_here(workspace, store):
    gcc = put(store, "gcc")
    edge = Dependency("gcc", gcc.node.hash, ("build",), ("cxx",))
    put(store, "app", on=[gcc], dependencies=(edge,), explicit=True)
    assert plan_gc(workspace) == []


@pytest.mark.slow
def test_gc_removes_an_unfinished_build_only_when_unlocked(site, store):
    node = make_node("half")
    store.home(node).mkdir(parents=True)
    lock = store.lock(node)
    assert lock.try_acquire()
    site.run("gc", "-y")
    site.run("uninstall", "-y", "--all")
    assert store.home(node).exists()
    lock.release()
    site.run("gc", "-y")
    assert not store.home(node).exists()


@pytest.mark.slow
def test_a_damaged_package_keeps_its_dependencies_until_it_is_uninstalled(site, store):
    app = put(store, "app", on=[put(store, "zlib")], explicit=True)
    put(store, "stray")
    receipt_file(store, app).write_text("")
    assert "damaged" in site.run("gc", "-y").stderr
    assert names(store.all()) == ["zlib"]
    site.run("uninstall", "-y", "app")
    assert not app.prefix.exists()


@pytest.mark.slow
def test_an_unfinished_repair_is_kept_with_its_dependencies_until_it_is_uninstalled(site, store):
    app = put(store, "app", on=[put(store, "zlib")], explicit=True)
    receipt_file(store, app).rename(app.prefix / PREVIOUS_RECEIPT)
    assert plan_gc(site.workspace()) == []
    site.run("uninstall", "-y", "app")
    assert not app.prefix.exists()


def die_during_uninstall(workspace, moment):
    """Uninstall in a child that ends, with no clean-up, before its change number ``moment``."""
    if child := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    status, changes = 1, itertools.count()

    def mortal(call):
        return lambda *args, **kw: os._exit(9) if next(changes) == moment else call(*args, **kw)

    try:
        os.unlink, os.rename, os.rmdir = map(mortal, (os.unlink, os.rename, os.rmdir))
        uninstall(workspace, plan_uninstall(workspace, parse_specs("zlib"), dependents=True))
        status = 0
    finally:
        os._exit(status)


@pytest.mark.slow
def test_a_kill_at_any_moment_leaves_only_whole_packages(tmp_path):
    for moment in itertools.count():
        workspace = Site(tmp_path / str(moment)).workspace()
        store = workspace.store
        zlib = put(store, "zlib")
        receipts = [put(store, "app", on=[zlib]), zlib]
        for receipt in receipts:
            write_modules(workspace, receipt)
        status = die_during_uninstall(workspace, moment)
        assert names(store.all()) in (["app", "zlib"], ["zlib"], [])
        for receipt in receipts:
            if store.receipt(receipt.node):
                assert (receipt.prefix / "bin" / receipt.node.name).exists()
            else:
                assert not module_path(workspace, "tcl", receipt.node).exists()
        collect(workspace, plan_gc(workspace))
        assert store.homes() == [] == list(store.root.glob(".hpcpkg/trash/*"))
        if status != 9:
            break
    assert status == 0 and moment > 5
