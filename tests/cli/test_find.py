import json
import os

import pytest

from hpcpkg.model.node import Dependency, External
from hpcpkg.model.parser import parse_specs
from hpcpkg.shell.loading import load
from support.graphs import PLATFORM
from support.store import put, receipt_file
from support.terminals import on_terminal


@pytest.fixture
def store(site):
    return site.workspace().store


@pytest.fixture
def app(store):
    below = [put(store, "zlib"), put(store, "ssl", external=External("/usr"))]
    return put(store, "app", "2.0", on=below, variants={"cuda": True}, explicit=True)


@pytest.mark.slow
def test_find_lists_and_filters(site, store, app):
    listed = site.run("find")
    assert listed.stdout.splitlines() == [
        "app@2.0                 23 B",
        "ssl@1.0 (external)",
        "zlib@1.0                24 B",
    ]
    assert listed.stderr == "3 packages (1 external), 47 B on disk\n"
    assert site.run("find", "-xlvp").stdout == f"{app.node.short_hash} {app.node}  {app.prefix}\n"
    assert site.run("find", "-d", "app").stdout.splitlines() == [
        "app@2.0                     23 B",
        "    ssl@1.0 (external)",
        "    zlib@1.0                24 B",
    ]
    environ = load(store, parse_specs("zlib"), site.environ)
    assert site.run("find", "--loaded", env=environ).stdout == "zlib@1.0      24 B\n"
    assert "did you mean zlib" in site.run("find", "zlb", status=1).stderr


@pytest.mark.slow
def test_find_prints_nodes_as_json(site, app):
    [node] = json.loads(site.run("find", "--json", "+cuda").stdout)
    assert (node["hash"], node["prefix"]) == (app.node.hash, str(site.prefix("app")))
    assert (node["external"], node["variants"]) == (False, {"cuda": True})
    assert node["size"] == 23
    assert [edge["name"] for edge in node["dependencies"]] == ["ssl", "zlib"]
    assert site.run("find", "--json", "absent").stdout == "[]\n"


def test_find_warns_of_a_damaged_receipt(site, store, app):
    receipt_file(store, app).write_text("{")
    result = site.run("find")
    assert "zlib" in result.stdout and "receipt.json is damaged" in result.stderr


@pytest.mark.slow
def test_a_read_only_store_can_be_used(site, store, app):
    paths = [site.root, *site.root.rglob("*")]
    for path in paths:
        path.chmod(path.stat().st_mode & ~0o222)
    try:
        assert "app@2.0" in site.run("find").stdout
        assert site.run("run", "app", "--", "zlib").stdout == "zlib 1.0\n"
        # Modes do not hold root back, so see also that nothing was written.
        assert set(store.root.rglob("*")) <= set(paths)
        with store.pin(app.graph):
            store.mark_explicit(app.node)
        if os.getuid():
            assert "Permission denied" in site.run("uninstall", "-y", "app", status=1).stderr
    finally:
        for path in paths:
            path.chmod(path.stat().st_mode | 0o200)


@pytest.mark.slow
def test_spec_and_load_work_on_a_read_only_root(site):
    site.recipe("app")
    site.run("install", "app")
    site.recipe("new", 'depends_on("app")')
    paths = [site.root, *(path for path in site.root.rglob("*") if not path.is_symlink())]
    for path in paths:
        path.chmod(path.stat().st_mode & ~0o222)
    try:
        assert "[+]      ^app@1.0" in site.run("spec", "new").stdout
        assert "HPCPKG_LOADED" in site.run("load", "--sh", "app").stdout
        # Modes do not hold root back, so see also that nothing was written.
        assert set(site.workspace().store.root.rglob("*")) <= set(paths)
    finally:
        for path in paths:
            path.chmod(path.stat().st_mode | 0o200)


def compiled(store, name, compiler, target="x86_64"):
    """Install ``name``, with ``compiler`` as that of C."""
    edge = Dependency(compiler.node.name, compiler.node.hash, ("build",), ("c",))
    platform = PLATFORM._replace(target=target)
    return put(store, name, on=[compiler], dependencies=(edge,), platform=platform)


@pytest.fixture
def stack(store):
    gcc, llvm = (
        put(store, n, v, external=External("/usr")) for n, v in [("gcc", "12"), ("llvm", "17")]
    )
    return [
        compiled(store, "b", gcc),
        compiled(store, "a", llvm),
        compiled(store, "c", gcc, "zen3"),
    ]


def test_find_fills_in_a_template(hpcpkg, app):
    printed = hpcpkg("find --format '{name}{@version}{variants} {^zlib.name} {prefix}' app")
    assert printed == (f"app@2.0+cuda zlib {app.prefix}\n", "")
    assert hpcpkg("find -xH").out == f"/{app.node.hash}\n"
    assert hpcpkg("find -d --format {name} app").out == "app\n    ssl\n    zlib\n"
    assert "did you mean version" in hpcpkg("find --format {verison}", status=2).err
    assert "not allowed with" in hpcpkg("find --json --format {name}", status=2).err


def test_find_groups_by_target_and_compiler(hpcpkg, stack):
    lines = hpcpkg("find --groups --format {name}").out.splitlines()
    assert [line.strip("- ").removeprefix("linux-debian12-") for line in lines] == [
        *("x86_64 / gcc@12", "b", ""),
        *("x86_64 / llvm@17", "a", ""),
        *("x86_64 / no compiler", "gcc", "llvm", ""),
        *("zen3 / gcc@12", "c"),
    ]
    assert "--" not in hpcpkg("find").out  # which is not a terminal


@pytest.mark.slow
def test_a_terminal_gets_groups_if_there_are_several(site, stack):
    assert "-- linux-debian12-zen3 / gcc@12 --" in on_terminal(site, "find")
    assert "--" not in on_terminal(site, "find", "--no-groups")
    assert "--" not in on_terminal(site, "find", "b", "gcc")


def test_find_shows_flags_and_namespaces(hpcpkg, store):
    put(store, "a", variants={"x": True}, flags={"cflags": ("-g",)}, namespace="lab")
    for options, shown in [
        ("-f", "a@1.0 cflags=-g"),
        ("-N", "lab.a@1.0"),
        ("-vf", "a@1.0+x cflags=-g"),
    ]:
        assert hpcpkg(f"find -p {options}").out.startswith(f"{shown}  /")
