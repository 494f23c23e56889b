"""A build in a working tree gives what a build in a clean copy of it gives."""

import os
import shutil
import subprocess

import pytest

from support import require
from support.environments import Folder
from support.recipes import script

pytestmark = pytest.mark.slow

C = 'depends_on("c", type="build")\n'
DOUBLE = 'variant("double", default=False, description="Double")\n'
MAIN = '#include <stdio.h>\ntypedef float R;\nint main() { printf("%zu", sizeof(R)); }\n'
WITH_CONTEXT = " {}-{}+typedef double R;\n {}".format(*MAIN.splitlines(True))
INSTALL = "make app; install -D app $PREFIX/bin/app"


def developing(site, *names, spec="app"):
    folder = Folder(site, f"specs: [{spec}]")
    for name in names:
        folder.run("develop", name)
    return folder


def printed(folder):
    folder.run("install")
    return folder.run("run", "app", "--", "app").stdout


def change_variant(folder):
    folder.manifest.write_text(folder.manifest.read_text().replace("+double", "~double"))


def patch_to(kind):
    return f"--- a/app.c\n+++ b/app.c\n@@ -2 +2 @@\n-typedef float R;\n+typedef {kind} R;\n"


def test_a_patch_that_is_changed_or_no_longer_wanted_is_reverted(site):
    body = f'{C}{DOUBLE}patch("r.patch", when="+double")'
    patch = script(site, "app", INSTALL, body, files={"app.c": MAIN}).with_name("r.patch")
    patch.write_text(patch_to("double"))
    folder = developing(site, "app", spec="app+double")
    assert printed(folder) == "8"
    patch.write_text(patch_to("char"))
    folder.run("concretize", "--force", "--fresh")
    assert printed(folder) == "1"
    change_variant(folder)
    assert printed(folder) == "4"
    assert (folder.path / "app/app.c").read_text() == MAIN


def edited_by_method(site, source):
    method = """def patch(self, ctx):
    ctx.write("new file", "x")
    ctx.run("sed", "-i", "s/sizeof/1 + sizeof/", "app.c")
    if "+double" in ctx.spec: ctx.run("sed", "-i", "s/float/double/", "app.c")"""
    script(site, "app", INSTALL, C + DOUBLE + method, files={"app.c": source})
    folder = developing(site, "app", spec="app+double")
    assert printed(folder) == "9"
    change_variant(folder)
    return folder


@pytest.mark.parametrize("source", [MAIN, MAIN.rstrip()])
def test_the_recipes_own_edits_are_made_anew_for_another_variant(site, source):
    assert printed(edited_by_method(site, source)) == "5"


def test_a_tree_is_refused_whose_edited_file_was_too_large_to_copy(site):
    folder = edited_by_method(site, MAIN + "\n" * 5_000_000)
    assert "app.c" in folder.run("install", status=1).stderr
    (folder.path / "app/app.c").write_text(MAIN)
    (folder.path / "app/.hpcpkg-patched").unlink()
    assert printed(folder) == "5"


def test_a_patch_that_was_given_to_git_stays(site):
    body = f'{C}{DOUBLE}patch("r.patch", when="+double")'
    patch = script(site, "app", INSTALL, body, files={"app.c": MAIN}).with_name("r.patch")
    patch.write_text("--- a/app.c\n+++ b/app.c\n@@ -1,3 +1,3 @@\n" + WITH_CONTEXT)
    folder = developing(site, "app", spec="app+double")
    folder.run("install")
    for words in (["init", "-q"], ["add", "app.c"]):
        subprocess.run([require("git"), *words], cwd=folder.path / "app", check=True)
    change_variant(folder)
    assert printed(folder) == "8"


def test_what_configuring_left_in_memory_is_made_again(site):
    method = """def configure(self, ctx): ctx.env["CFLAGS"] = "-Dfloat=double" """
    script(site, "app", INSTALL, C + method, files={"app.c": MAIN})
    folder = developing(site, "app")
    assert printed(folder) == "8"
    (folder.path / "app/app.c").write_text(f"{MAIN}// a comment\n")
    assert printed(folder) == "8"


def test_cmake_forgets_what_it_found_in_a_dependency_that_has_changed(site):
    require("cmake")
    script(site, "dep", "install -D v.h $PREFIX/include/v.h", files={"v.h": ""})
    lists = """
        cmake_minimum_required(VERSION 3.16)
        project(app C)
        include(CheckSymbolExists)
        check_symbol_exists(NEW v.h HAVE_NEW)
        if(HAVE_NEW)
          add_definitions(-Dfloat=double)
        endif()
        add_executable(app app.c)
        install(TARGETS app)
        """
    files = {"app.c": MAIN, "CMakeLists.txt": lists}
    site.recipe("app", f'{C}depends_on("dep")', base="CMakePackage", files=files)
    folder = developing(site, "app", "dep")
    assert printed(folder) == "4"
    (folder.path / "dep/v.h").write_text("#define NEW 1\n")
    assert printed(folder) == "8"


def test_a_source_that_is_restored_with_its_old_time_is_compiled(site):
    script(site, "app", INSTALL, C, files={"app.c": MAIN})
    folder = developing(site, "app")
    shutil.copy2(source := folder.path / "app/app.c", site.folder / "backup")
    source.write_text(MAIN.replace("float", "double"))
    assert printed(folder) == "8"
    (site.folder / "backup").rename(source)
    assert printed(folder) == "4"


@pytest.mark.parametrize("change", ["by hand", "dependency"])
def test_what_configure_wrote_never_looks_old(site, change):
    script(site, "dep", "cp v $PREFIX", files={"v": "1"})
    rules = "all: app\ninclude config.mk\nconfig.mk: configure\n\tfalse\n"
    rules += "install:\n\tinstall -D app $(PREFIX)/bin/app\n"
    configure = '#!/bin/sh\necho "PREFIX=${1#*=}" > config.mk\n'
    files = {"app.c": MAIN, "Makefile": rules, "configure": configure}
    site.recipe("app", f'{C}depends_on("dep")', base="AutotoolsPackage", files=files)
    folder = developing(site, "app", "dep")
    os.utime(folder.path / "app/configure", (1.6e9, 1.6e9))
    folder.run("install")
    if change == "by hand":
        subprocess.run(["make", "-s", "-W", "app.c"], cwd=folder.path / "app", check=True)
    else:
        (folder.path / "dep/v").write_text("2")
    assert printed(folder) == "4"
