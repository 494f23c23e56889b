"""`replace` on a small stack of real C libraries."""

import json
import os
import signal
import time

import pytest

from hpcpkg.base.elf import read_dynamic
from hpcpkg.model.parser import parse_spec
from hpcpkg.replace.planning import plan_replace
from hpcpkg.store.home import EXPLICIT
from hpcpkg.store.manifest import describe_files
from support import require
from support.environments import Folder
from support.git import commit
from support.remotes import pins_of
from support.replacing import (
    SHARED,
    c_package,
    compiled,
    files_naming,
    nodes,
    output_of,
    write_stack,
)

pytestmark = pytest.mark.slow


def receipt(site, spec):
    return site.workspace().store.one_matching(parse_spec(spec))


def run_app(site):
    return output_of(receipt(site, "app").prefix / "bin/app")


def test_a_stack_moves_to_a_longer_prefix_with_no_compile_and_gc_frees_the_old_one(stack):
    stack.configure("modules", "modules: {tcl: {hash_length: 0}}")
    stack.run("module", "tcl", "refresh")
    old = {name: receipt(stack, name) for name in ("app", "mid", "low")}
    files = {name: describe_files(each.prefix) for name, each in old.items()}
    (old["app"].prefix / "licence").write_text("ours")

    asked = stack.run("replace", "low@1.1", "low@1.10", status=1).stderr
    assert "build  low@1.10/" in asked and f"for {old['app'].node.label}" in asked
    assert "nothing was replaced: there is no terminal" in asked and compiled(stack) == []

    said = stack.run("replace", "-y", "low@1.1", "low@1.10").stderr
    assert compiled(stack) == ["low"] and "no module file" not in said
    app, mid, low = (receipt(stack, name) for name in ("app", "mid", "low"))
    assert (app.prefix / "licence").read_text() == "ours"
    (old["app"].prefix / "licence").unlink()
    assert files == {name: describe_files(each.prefix) for name, each in old.items()}
    assert output_of(old["app"].prefix / "bin/app") == "1.1, data of 1.1"
    assert mid.node.former_dependencies == [old["low"].node.label]
    assert mid.node.relinked.build == old["mid"].node.hash
    assert mid.node.hash != mid.node._replace(relinked=None).with_hash().hash
    assert [node["hash"] for node in nodes(stack, "-x")] == [app.node.hash]
    module = (stack.root / "modules/tcl/app/1.0").read_text()
    assert str(app.prefix) in module and str(mid.prefix) in module
    assert [path.name for path in (stack.root / "modules/tcl/low").iterdir()] == ["1.10"]

    listed = stack.run("find").stdout
    assert "app@1.0 (relinked)" in listed and "low@1.1 (replaced)" in listed
    assert json.loads(stack.run("spec", "--json", "app").stdout)["roots"] == [app.node.hash]
    differences = stack.run("diff", f"/{old['mid'].node.hash}", f"/{mid.node.hash}").stdout
    assert f"relinked from: /{old['mid'].node.short_hash}" in differences
    assert f"built against {old['low'].node.label}" in stack.run("why", "app", "mid").stdout
    assert f"low@1.1/{old['low'].node.hash}" in stack.run("sbom", "app").stdout

    stack.run("gc", "-y")
    assert stack.installed() == ["app", "low", "mid"]
    assert run_app(stack) == "1.10, data of 1.10"
    assert output_of(mid.prefix / "bin/mid-config") == str(low.prefix)
    assert (mid.prefix / "bin").stat().st_mode & 0o777 == 0o555
    assert (mid.prefix / "lib/mid.pc").samefile(mid.prefix / "share/twin.pc")
    assert f"'{low.prefix}/lib/liblow.so.1'" in (mid.prefix / "lib/libmid.la").read_text()
    assert (mid.prefix / "include/low.h").resolve() == low.prefix / "include/low.h"
    for each in (old["app"], old["mid"]):
        assert files_naming(stack.root / "store", str(each.prefix)) == []
    # Only the debugging information has no room for the longer path.
    assert files_naming(stack.root / "store", f"{old['low'].node.hash}/lib") == []
    stack.run("verify")

    stack.run("replace", "-y", "low@1.10", "low@1.2")
    stack.run("gc", "-y")
    assert run_app(stack) == "1.2, data of 1.2"
    assert receipt(stack, "mid").node.relinked == mid.node.relinked
    assert list((stack.root / "store/.l").iterdir()) == []


def test_relative_paths_into_other_prefixes_move_in_a_diamond(stack):
    script = f"""
        low=$(realpath --relative-to=$P/lib $LOW/lib)
        {SHARED} a.c -llow -Wl,-rpath,'$ORIGIN'/$low -o $P/lib/libside.so
        ln -sr $LOW/share/data $P/share/data; ln -s ../lib $P/share/own
    """
    code = {"a.c": "char *low(); char *side() { return low(); }"}
    c_package(stack, "side", script, code, needs=["low"])
    main = {
        "a.c": "#include <stdio.h>\nchar *side(); void mid(); int main() { puts(side()); mid(); }"
    }
    c_package(stack, "top", "$CC a.c -lside -lmid -o $P/bin/top", main, needs=["side", "mid"])
    stack.run("install", "top")
    old = receipt(stack, "low")
    stack.run("replace", "-y", "low", "low@1.2")
    side = receipt(stack, "side").prefix
    assert output_of(receipt(stack, "top").prefix / "bin/top") == "1.2\n1.2, data of 1.2"
    assert (side / "share/data").read_text() == "data of 1.2\n"
    assert os.readlink(side / "share/own") == "../lib"
    assert old.node.hash not in ":".join(read_dynamic(side / "lib/libside.so").run_path)
    again = stack.run("replace", "-y", "low@1.1", "low@1.10", status=1).stderr
    assert f"replaced already, and low/{receipt(stack, 'low').node.short_hash} has" in again
    # Repeating the first command must not bring back what a second has replaced.
    stack.run("replace", "-y", "low@1.2", "low@1.10")
    assert "replaced already" in stack.run("replace", "-y", "low@1.1", "low@1.2", status=1).stderr


def test_the_copy_of_an_environments_root_is_explicit_and_keeps_its_module(stack):
    stack.configure("modules", "modules: {tcl: {hash_length: 0, hide_implicits: true}}")
    environment = Folder(stack, "specs: [app]")
    environment.run("install")
    (receipt(stack, "app").prefix / EXPLICIT).unlink()
    stack.run("module", "tcl", "refresh")
    stack.run("replace", "-y", "low", "low@1.2")
    stack.run("gc", "-y")
    assert run_app(stack) == "1.2, data of 1.2"
    assert str(receipt(stack, "app").prefix) in (stack.root / "modules/tcl/app/1.0").read_text()
    assert output_of(environment.view / "bin/app") == "1.1, data of 1.1"


def test_a_root_that_was_marked_implicit_stays_so(stack):
    environment = Folder(stack, "specs: [app, mid]")
    environment.run("install")
    stack.run("mark", "-i", "mid")
    environment.run("replace", "-y", "low", "low@1.2")
    assert [node["name"] for node in nodes(stack, "-x")] == ["app"]


def test_a_shared_stack_is_freed_once_its_last_environment_has_moved(stack):
    stack.configure("modules", "modules: {tcl: {hash_length: 0}}")
    stack.run("module", "tcl", "refresh")
    first, last = (Folder(stack, "specs: [app]", name) for name in ("first", "last"))
    for each in (first, last):
        each.run("install")
    for each, left in ((first, "1.1, data of 1.1"), (last, "1.2, data of 1.2")):
        said = each.run("replace", "-y", "low", "low@1.2").stderr
        assert f"-e {each.path} rollback --forget" in said.partition("free them: ")[2]
        each.run("rollback", "--forget")
        stack.run("gc", "-y")
        assert output_of(last.view / "bin/app") == left
    assert stack.installed() == ["app", "low", "mid"]
    assert str(receipt(stack, "app").prefix) in (stack.root / "modules/tcl/app/1.0").read_text()


def test_a_replacement_is_undone_repaired_and_rebuilt(stack):
    first = receipt(stack, "app").node
    stack.run("replace", "-y", "low@1.1", "low@1.2")
    relinked = receipt(stack, "app")
    stack.run("replace", "-y", "low@1.2", "low@1.1")
    assert receipt(stack, "app").node == first
    assert [node["hash"] for node in nodes(stack, "-x")] == [first.hash]
    stack.run("replace", "-y", "low@1.1", "low@1.2")

    (relinked.prefix / "bin/app").unlink()
    stack.run("verify", "--repair")
    assert (run_app(stack), compiled(stack)) == ("1.2, data of 1.2", ["low"])

    stack.run("gc", "-y")
    (relinked.prefix / "bin/app").unlink()
    assert "try: hpcpkg replace --rebuild" in stack.run("verify", "--repair", status=1).stderr
    stack.run("replace", "-y", "--rebuild")
    stack.run("gc", "-y")
    assert (run_app(stack), compiled(stack)) == ("1.2, data of 1.2", ["mid", "app"])
    assert not any("relinked" in node for node in nodes(stack))


def test_a_second_run_finishes_after_a_kill(stack):
    stack.run("install", "low@1.2")
    old = receipt(stack, "app")
    words = stack.run("replace", "-n", "low@1.1", "low@1.2").stdout.split()
    assert words[::4] == ["use", "relink", "relink"]
    # The lock of the new app stops the run once the new mid is there.
    low, patched = receipt(stack, "low@1.1"), receipt(stack, "low@1.2")
    plan = plan_replace(stack.workspace(), low.node, patched.graph)
    mid, app = (each.new for each in plan.users)
    store = stack.workspace().store
    lock = store.lock(app)
    assert lock.try_acquire()
    process = stack.start("replace", "-y", "low@1.1", "low@1.2", start_new_session=True)
    while not store.receipt(mid):
        assert process.poll() is None
        time.sleep(0.02)
    assert "needed by" in stack.run("uninstall", "-y", f"/{old.node.hash}", status=1).stderr
    os.killpg(process.pid, signal.SIGKILL)
    process.communicate()
    lock.release()
    (store.home(app) / ".hpcpkg").mkdir(parents=True)
    (store.home(app) / ".hpcpkg/attempt.json").touch()
    (store.home(app) / "half").touch()
    assert store.is_explicit(old.node) and run_app(stack) == "1.1, data of 1.1"

    stack.run("replace", "-y", "low@1.1", "low@1.2")
    assert run_app(stack) == "1.2, data of 1.2" and not (store.home(app) / "half").exists()


def test_only_the_named_environment_changes_and_its_lockfile_works_elsewhere(stack, other_site):
    ours, theirs = (Folder(stack, "specs: [app ^low@1.1]", name) for name in ("ours", "theirs"))
    for each in (ours, theirs):
        each.run("install")
    before = ours.lockfile.read_text()

    said = ours.run("replace", "-y", "low", "low@1.10").stderr
    assert f"hpcpkg -e {theirs.path} replace low/" in said and "still asks for app ^low@1.1" in said
    assert theirs.lockfile.read_text() == before
    assert output_of(ours.view / "bin/app") == "1.10, data of 1.10"
    assert output_of(theirs.view / "bin/app") == "1.1, data of 1.1"
    assert "(replaced)" not in stack.run("find").stdout

    ours.write("specs: [app]")
    ours.run("install")
    relinked = ours.locked()
    assert "low@1.10" in relinked and compiled(stack) == ["low"]

    def copy_in(site):
        copy = Folder(site, "specs: [app]")
        copy.lockfile.write_text(ours.lockfile.read_text())
        return copy

    bare = copy_in(other_site("bare"))
    assert f"try: hpcpkg -e {bare.path} replace --rebuild" in bare.run("install", status=1).stderr
    bare.run("replace", "-y", "--rebuild")
    assert output_of(bare.view / "bin/app") == "1.10, data of 1.10"
    assert bare.locked().keys() == relinked.keys()
    assert compiled(stack) == ["low", "mid", "app"]

    require("ssh-keygen")
    ours.run("buildcache", "push", stack.folder / "cache")
    puller = copy_in(other_site("p"))
    puller.site.configure("config", f"config: {{install_tree: {stack.folder}/root/other}}")
    puller.site.run("mirror", "add", "team", stack.folder / "cache")
    puller.site.run("key", "trust", *stack.root.rglob("*.pub"))
    (stack.root / "store").rename(stack.folder / "hidden")
    puller.run("install")
    assert output_of(puller.view / "bin/app") == "1.10, data of 1.10"
    assert (puller.locked(), compiled(stack)) == (relinked, [])


def test_an_environment_survives_a_kill_and_rolls_back(stack):
    environment = Folder(stack, "specs: [app]")
    environment.run("install")
    before, words = environment.lockfile.read_text(), ("replace", "-y", "low@1.1", "low@1.2")
    for moment in ("hpcpkg.lock", "view"):
        environment.run(*words, kill_at=moment, status=-signal.SIGKILL)
        assert output_of(environment.view / "bin/app") == "1.1, data of 1.1"
    environment.run(*words)
    assert output_of(environment.view / "bin/app") == "1.2, data of 1.2"
    assert len(list((stack.root / "modules/tcl/app").iterdir())) == 1
    environment.run("concretize")
    assert "low@1.2" in environment.locked()
    stack.run("gc", "-y")
    environment.run("rollback")
    assert environment.lockfile.read_text() == before
    assert output_of(environment.view / "bin/app") == "1.1, data of 1.1"


def test_a_patch_in_the_recipe_replaces_the_same_version(stack):
    recipe = stack.repo / "packages/low/package.py"
    recipe.write_text(recipe.read_text().replace("V={ctx.spec.version}", "V=patched"))
    stack.run("replace", "-y", "low", "low@1.1")
    assert run_app(stack) == "patched, data of patched"


def test_copies_go_where_the_projections_say(site):
    def project(template):
        site.configure(
            "config", f"config: {{install_tree: {{projections: {{all: '{template}'}}}}}}"
        )

    write_stack(site)
    project("apps/{name}/release-{version}")
    site.run("install", "app ^low@1.1")
    refusal = site.run("replace", "-y", "low", "low@1.10", status=1).stderr
    assert "beside its original, so add `{hash:7}`" in refusal
    assert site.installed() == ["app", "low", "mid"]
    project("apps/{name}/release-{version}-{hash:7}")
    site.run("replace", "-y", "low", "low@1.10")
    site.run("gc", "-y")
    assert run_app(site) == "1.10, data of 1.10"
    assert receipt(site, "app").prefix.parent == site.root / "store/apps/app"


def test_an_upstream_is_only_read(stack, other_site):
    user = other_site("u")
    user.configure("upstreams", f"upstreams: {{site: {{install_tree: {stack.root}/store}}}}")
    before = describe_files(stack.root / "store"), sorted((stack.root / "store").rglob("*"))
    user.run("replace", "-y", "low@1.1", "low@1.2")
    assert run_app(user) == "1.2, data of 1.2"
    assert receipt(user, "app").prefix.is_relative_to(user.root)
    assert [path.name for path in (user.root / "modules/tcl/app").iterdir()] == [
        f"1.0-{receipt(user, 'app').node.short_hash}"
    ]

    far = other_site("f" * 60)
    far.configure("upstreams", f"upstreams: {{site: {{install_tree: {stack.root}/store}}}}")
    refusal = far.run("replace", "-y", "low@1.1", "low@1.2", status=1).stderr
    assert "lib/libmid.so has" in refusal and "too long to take its place" in refusal
    assert before == (
        describe_files(stack.root / "store"),
        sorted((stack.root / "store").rglob("*")),
    )


def test_a_stack_at_projected_paths_moves_to_others(stack):
    tree = {"projections": {"all": "{name}-{version}-{hash:4}"}}
    stack.configure("config", json.dumps({"config": {"install_tree": tree}}))
    for old, new in (("1.1", "1.2"), ("1.2", "1.10")):
        stack.run("replace", "-y", f"low@={old}", f"low@={new}")
        app = receipt(stack, "app")
        assert app.prefix.name == f"app-1.0-{app.node.hash[:4]}"
        stack.run("gc", "-y")
        assert run_app(stack) == f"{new}, data of {new}"


def test_a_lockfile_keeps_the_pins_of_its_remotes(stack):
    pinned = commit(stack.folder / "settings", {"config.yaml": "config: {build_jobs: 2}"})
    folder = Folder(stack, "specs: [app]\ninclude: [{git: ../settings}]")
    folder.run("install")
    folder.run("replace", "-y", "low", "low@1.10")
    assert "low@1.10" in folder.locked() and pins_of(folder) == [pinned]
