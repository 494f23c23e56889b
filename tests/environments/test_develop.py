import os
import shutil
import signal
import subprocess
import time

import pytest

from support import require
from support.environments import Folder
from support.recipes import toy

pytestmark = pytest.mark.slow

MAKEFILE = """\
include config.mk
all: a.out b.out
%.out: %.in
\t! grep -q broken $<
\tcp $< $@ && echo $@ >> $(LOG)
install:
\tcp a.out $(PREFIX)/
\t! grep -q uninstallable a.in
\twhile grep -q stall a.in; do touch $(LOG).stalled; sleep 0.1; done
\tcat b.out notes > $(PREFIX)/b.out
"""
LIB = """
patch("notes.patch")

def patch(self, ctx):
    ctx.replace("notes", "first", "first!")

def configure(self, ctx):
    ctx.write("config.mk", f"PREFIX = {{ctx.prefix}}\\nLOG = {log}\\n")
    ctx.run("sh", "-c", "echo configure >> {log}")

def build(self, ctx):
    ctx.run("make")

def install(self, ctx):
    ctx.run("make", "install")
"""
APP = """
depends_on("lib", type="{type}")

def install(self, ctx):
    ctx.copy(ctx.dependency("lib").prefix / "a.out", "copied")
    ctx.run("sh", "-c", f"! grep -q poison {{ctx.prefix}}/copied")
"""
PATCH = "--- a/notes\n+++ b/notes\n@@ -4,2 +4,3 @@\n 4\n 5\n+patched\n"
NOTES = "first\n2\n3\n4\n5\n"


class Developed(Folder):
    """``app`` copies a file of ``lib``, which is built by make in its working tree."""

    def __init__(self, site, type="link"):
        super().__init__(site, "specs: [app]")
        self.log, self.tree = site.folder / "log", self.path / "lib"
        files = {"Makefile": MAKEFILE, "a.in": "one", "b.in": "b\n", "notes": NOTES}
        recipe = site.recipe("lib", LIB.format(log=self.log), files=files)
        recipe.with_name("notes.patch").write_text(PATCH)
        site.recipe("app", APP.format(type=type))

    def install(self, **options):
        """What the build did."""
        self.log.write_text("")
        self.said = self.run("install", **options).stderr
        return sorted(self.log.read_text().split())

    def edit(self, text):
        (self.tree / "a.in").write_text(text)

    def results(self):
        return [(self.view / name).read_text() for name in ("a.out", "copied")]


@pytest.fixture
def folder(site):
    folder = Developed(site)
    folder.run("develop", "lib")
    assert folder.install() == ["a.out", "b.out", "configure"]
    return folder


def test_only_what_changed_is_rebuilt_and_what_depends_on_it(folder):
    locked = folder.locked()
    assert folder.install() == [] and "rebuilding" not in folder.said
    folder.edit("two")
    assert folder.run("install", "--dry-run").stdout.count("rebuild ") == 2
    assert folder.install() == ["a.out"]
    assert folder.results() == ["two", "two"] and folder.locked() == locked
    assert folder.install() == [] and "rebuilding" not in folder.said

    # Neither a lost stage nor a cleaned tree gets the tree patched again.
    folder.site.run("clean", "--stage")
    folder.edit("three")
    assert folder.install() == ["a.out", "configure"]
    (folder.tree / "config.mk").unlink()
    assert folder.install() == ["configure"]
    assert (folder.tree / "notes").read_text() == "first!\n2\n3\n4\n5\npatched\n"

    folder.run("develop", "--remove", "lib")
    folder.install()
    assert "no longer in develop mode" in folder.said and folder.results() == ["one", "one"]
    assert (folder.tree / "a.in").read_text() == "three"


def test_a_failed_rebuild_leaves_the_earlier_one(folder):
    for text, results in [("broken", "one"), ("uninstallable", "one"), ("poison", "poison")]:
        folder.edit(text)
        folder.install(status=1)
        assert "kept the earlier build of app" in folder.said
        assert folder.results() == [results, "one"]
        assert folder.site.installed() == ["app", "lib"]
    folder.install(status=1)
    assert "lib has been rebuilt" in folder.said
    folder.site.run("verify")
    folder.edit("mended")
    assert folder.install() == ["a.out"] and folder.results() == ["mended", "mended"]


def start_until_stalled(folder):
    folder.edit("stall")
    process = folder.site.start("-e", folder.path, "install", start_new_session=True)
    while not folder.log.with_suffix(".stalled").exists():
        assert process.poll() is None, process.stdout.read()
        time.sleep(0.05)
    return process


def test_an_edit_during_the_build_is_noticed(folder):
    process = start_until_stalled(folder)
    folder.edit("late")
    process.communicate()
    assert folder.results() == ["stall", "stall"]
    assert folder.install() == ["a.out"] and folder.results() == ["late", "late"]


def test_the_earlier_build_outlives_a_kill(folder):
    process = start_until_stalled(folder)
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    process.stdout.close()
    folder.edit("uninstallable")
    folder.install(status=1)
    assert folder.results() == ["one", "one"]


def test_a_developed_build_tool_replaces_the_released_one(site):
    folder = Developed(site, type="build")
    folder.install()
    tree = site.folder / "my-tree"
    tree.mkdir()
    archive = site.folder / "sources/lib-1.0.tar.gz"
    subprocess.run(["tar", "xf", archive, "--strip-components=1"], cwd=tree, check=True)
    (tree / "a.in").write_text("mine")
    folder.run("develop", "lib@=develop", "--path", tree)
    folder.install()
    assert (folder.view / "copied").read_text() == "mine" and "lib@develop" in folder.locked()
    shutil.rmtree(tree)
    folder.install(status=1)
    assert "no such folder" in folder.said


def test_cmake_compiles_only_the_edited_file(site):
    require("cmake")
    files = {
        "CMakeLists.txt": "cmake_minimum_required(VERSION 3.10)\nproject(p C)\n"
        "add_executable(answer main.c value.c)\ninstall(TARGETS answer)\n",
        "main.c": "int value(void); int main(void) { return value(); }\n",
        "value.c": "int value(void) { return 1; }\n",
    }
    site.recipe("answer", 'depends_on("c", type="build")', base="CMakePackage", files=files)
    folder = Folder(site, "specs: [answer]")
    folder.run("develop", "answer")
    folder.run("install")
    (folder.path / "answer/value.c").write_text("int value(void) { return 42; }\n")
    folder.run("install")
    assert subprocess.run([folder.view / "bin/answer"]).returncode == 42
    log = (site.prefix("answer") / ".hpcpkg/build.log").read_text()
    again = log.rpartition("==> building")[2]
    assert again.count("Building C object") == 1 and "phase: configure" not in again
    assert sorted(os.listdir(folder.path / "answer")) == sorted(files)


def test_removing_an_environment_spares_working_trees(site):
    toy(site, "app")
    site.run("env", "create", "work")
    (site.root / "environments/work/app").mkdir()
    site.run("-e", "work", "develop", "app")
    assert "did not write: app" in site.run("env", "rm", "-y", "work").stderr
    assert (site.root / "environments/work/app").is_dir()


@pytest.mark.parametrize("tree_exists", [False, True])
def test_a_tree_counts_as_the_locked_version_though_a_newer_has_come(site, tree_exists):
    site.recipe("lib", files={"notes": NOTES})
    folder = Folder(site, "specs: [lib]")
    folder.run("concretize")
    site.recipe("lib", files={"notes": NOTES}, versions=("1.0", "1.1"))
    if tree_exists:
        (folder.path / "lib").mkdir()
    folder.run("develop", "lib")
    folder.run("concretize")
    assert list(folder.locked()) == ["lib@1.0"]
