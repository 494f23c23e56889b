"""A second attempt gives what a clean build gives."""

import os
import shutil
import signal
import subprocess

import pytest

from support import require
from support.environments import Folder
from support.processes import wait_for
from support.recipes import script

pytestmark = pytest.mark.slow


def test_a_rule_that_failed_half_way_fails_again(site):
    makefile = "table:\n\t(echo half; false) > table\n"
    body = 'def build(self, ctx): ctx.run("make")'
    script(site, "app", "cp table $PREFIX", body, files={"Makefile": makefile})
    for _ in range(2):
        site.run("install", "app", status=1)
    assert site.installed() == []


@pytest.mark.parametrize(
    ("body", "result"),
    [
        ('def build(self, ctx): ctx.run("sh", "-c", "echo b >> word; FAIL")', "a\nb\n"),
        ('def build(self, ctx): ctx.run("sh", "-c", "echo b >> new; FAIL; cp new word")', "b\n"),
        ('def configure(self, ctx): ctx.env["W"] = "c"\nBUILD(ctx.env.get("W"))', "c\n"),
        ('def configure(self, ctx): self.w = "c"\nBUILD(getattr(self, "w", ""))', "c\n"),
        ('w = []\ndef configure(self, ctx): self.w.append("c")\nBUILD("".join(self.w))', "c\n"),
        (
            'def configure(self, ctx): globals()["ON"] = True\nBUILD(str("ON" in globals()))',
            "True\n",
        ),
        (
            'import os\ndef configure(s, _): s.os.environ["W"] = "c"\nBUILD(self.os.getenv("W"))',
            "c\n",
        ),
        ('class o: w = ""\ndef configure(self, ctx): self.o.w = "c"\nBUILD(self.o.w)', "c\n"),
    ],
    ids=[
        "an edit in place",
        "a new file",
        "a variable",
        "an attribute",
        "a shared list",
        "a switch",
        "the environment",
        "an object",
    ],
)
def test_what_the_first_attempt_did_or_knew_changes_nothing(site, body, result):
    build = 'def build(self, ctx): ctx.run("sh", "-c", "FAIL; echo $0 > word", '
    body = body.replace("BUILD(", build).replace("FAIL", f"test -e {site.folder}/go || exit 1")
    script(site, "app", "cp word $PREFIX", body, files={"word": "a\n"})
    site.run("install", "app", status=1)
    (site.folder / "go").touch()
    site.run("install", "app")
    assert (site.prefix("app") / "word").read_text() == result


def test_an_edit_in_the_kept_stage_is_not_installed(site):
    site.configure("config", f"config: {{build_stage: [{site.folder}/stage]}}")
    script(site, "app", f"test -e {site.folder}/go; cp word $PREFIX", files={"word": "a"})
    site.run("install", "app", status=1)
    next(site.folder.glob("stage/*/source/word")).write_text("edited")
    (site.folder / "go").touch()
    site.run("install", "app")
    assert (site.prefix("app") / "word").read_text() == "a"


def test_a_working_tree_is_built_anew_when_a_variant_changes(site):
    files = {
        "main.c": '#include <stdio.h>\n#include "real.h"\nint main() { printf("%zu", sizeof(R)); }',
        "Makefile": "app: real.h\n\t$(CC) main.c -o app\nreal.h:\n\techo '#define R $(R)' > $@\n",
    }
    body = """depends_on("c", type="build")
variant("double", default=False, description="In double precision")
def build(self, ctx): ctx.run("make", "R=double" if ctx.spec.satisfies("+double") else "R=float")"""
    script(site, "app", "mkdir $PREFIX/bin; cp app $PREFIX/bin", body, files=files)
    folder, tree = Folder(site, "specs: [app~double]"), site.folder / "tree"
    folder.run("develop", "app", "--path", tree)
    shutil.copy("/bin/true", tree / "app")  # as after a make by hand
    os.utime(tree / "app", (0, 0))
    folder.run("install")
    (tree / "notes").write_text("mine")
    folder.manifest.write_text(folder.manifest.read_text().replace("~double", "+double"))
    folder.run("install")
    assert folder.run("run", "app", "--", "app").stdout == "8"
    assert (tree / "notes").exists()
    assert sorted(os.listdir(tree / ".hpcpkg-built.kept")) == ["app", "real.h"]


def test_a_rule_that_failed_half_way_in_a_working_tree_fails_again(site):
    files = {"Makefile": "table:\n\t(echo half; false) > table\n"}
    script(site, "app", "make; cp table $PREFIX", files=files)
    folder = Folder(site, "specs: [app]")
    folder.run("develop", "app", "--path", site.folder / "tree")
    for _ in range(2):
        folder.run("install", status=1)
    assert site.installed() == []


@pytest.mark.parametrize(("blow", "compiles"), [(signal.SIGKILL, 2), (signal.SIGTERM, 1)])
def test_an_object_whose_rule_had_not_ended_is_made_again(site, blow, compiles):
    """Other objects of a Makefile like this are kept only if make lived to name that rule."""
    paused, trace = site.folder / "paused", site.folder / "trace"
    makefile = f"""
        .PRECIOUS: edited.o
        edited.o: done.o
        \t$(CC) -c a.c -o $@
        \t[ -e {paused} ] || {{ sleep 2.2; touch later; echo $$PPID > {paused}; exec sleep 500; }}
        \tobjcopy --redefine-sym before=after $@
        done.o:
        \techo $@ >> {trace}; $(CC) -c a.c -o $@
        """
    files = {"Makefile": makefile, "a.c": "int before;"}
    script(site, "app", "make; cp edited.o $PREFIX", 'depends_on("c", type="build")', files=files)
    installer = site.start("install", "app")
    wait_for(lambda: paused.exists() and paused.read_text())
    os.kill(int(paused.read_text()), blow)
    installer.communicate()
    site.run("install", "app")
    assert "after" in subprocess.check_output(["nm", site.prefix("app") / "edited.o"], text=True)
    assert len(trace.read_text().split()) == compiles


def test_what_was_compiled_by_hand_in_a_working_tree_is_not_installed(site):
    files = {
        "main.c": '#include <stdio.h>\nint extra(); int main() { printf("%d", N + extra()); }',
        "Makefile": "app: main.o extra.o\nmain.o: CFLAGS = -DN=$(N)\napp:\n\t$(CC) $^ -o $@\n",
    }
    code = "make N=1; mkdir $PREFIX/bin; cp app $PREFIX/bin"
    script(site, "app", code, 'depends_on("c", type="build")', files=files)
    folder, tree = Folder(site, "specs: [app]"), site.folder / "tree"
    folder.run("develop", "app", "--path", tree)

    def prebuild(value):
        command = ["gcc", "-c", "-xc", "-", "-o", tree / "extra.o"]
        subprocess.run(command, input=f"int extra() {{ return {value}; }}".encode(), check=True)
        return (tree / "extra.o").stat().st_mtime_ns

    prebuild(10)
    for _ in range(2):
        subprocess.run(["make", "-s", "-W", "main.c", "N=2"], cwd=tree, check=True)
        folder.run("install")
        assert folder.run("run", "app", "--", "app").stdout == "11"
    made_at = prebuild(20)
    folder.run("install")
    assert folder.run("run", "app", "--", "app").stdout == "21"
    assert (tree / "extra.o").stat().st_mtime_ns == made_at


def test_a_working_tree_is_not_built_without_a_patch_that_it_never_had(site):
    recipe = script(site, "app", "cp word $PREFIX", 'patch("fix.patch")', files={"word": "bad\n"})
    recipe.with_name("fix.patch").write_text("--- a/word\n+++ b/word\n@@ -1 +1 @@\n-bad\n+good\n")
    folder, tree = Folder(site, "specs: [app]"), site.folder / "tree"
    tree.mkdir()
    (tree / "word").write_text("worse\n")
    folder.run("develop", "app@=1.0", "--path", tree)
    assert "fix.patch does not fit" in folder.run("install", status=1).stderr
    (tree / "word").write_text("bad\n")
    folder.run("install")
    (tree / "word").write_text("better\n")
    folder.run("install")
    assert (site.prefix("app") / "word").read_text() == "better\n"


@pytest.mark.parametrize(
    ("variant", "options", "status"),
    [
        ("+fast", ["USE_FAST"], 1),
        ("~fast", ["USE_FAST"], 0),
        ("+fast", ["USE_FAST", "WITH_FAST"], 0),
    ],
)
def test_a_variant_whose_option_is_ignored_is_not_installed(site, variant, options, status):
    require("cmake")
    lists = """
        cmake_minimum_required(VERSION 3.16)
        project(app NONE)
        message("${WITH_FAST}")
        install(FILES CMakeLists.txt DESTINATION share)
        """
    body = f"""
        variant("fast", default=False, description="Fast")
        def cmake_args(self, ctx):
            return [self.define_from_variant(ctx, name, "fast") for name in {options}]
        """
    site.recipe("app", body, base="CMakePackage", files={"CMakeLists.txt": lists})
    assert "-DUSE_FAST" in site.run("install", f"app{variant}", status=status).stderr


def test_a_working_tree_is_compiled_again_when_one_below_it_changes(site):
    script(
        site, "dep", "mkdir $PREFIX/include; cp v.h $PREFIX/include", files={"v.h": "#define V 1"}
    )
    main = '#include <stdio.h>\n#include <v.h>\nint main() { printf("%d", V); }'
    code, body = "make app; mkdir $PREFIX/bin; cp app $PREFIX/bin", 'depends_on("c", type="build")'
    script(site, "app", code, f'{body}\ndepends_on("dep")', files={"app.c": main})
    folder = Folder(site, "specs: [app]")
    for name in ("dep", "app"):
        folder.run("develop", name)
    folder.run("install")
    (folder.path / "dep/v.h").write_text("#define V 2")
    folder.run("install")
    assert folder.run("run", "app", "--", "app").stdout == "2"


def test_what_a_replaced_tool_generated_is_made_again(site):
    files = {"Makefile": "table: gen\n\t./gen > table\n"}
    script(site, "app", "make; cp table $PREFIX", files=files)
    folder, tree = Folder(site, "specs: [app]"), site.folder / "tree"
    folder.run("develop", "app", "--path", tree)
    for word in ("first", "second"):
        code = f'int puts(const char *); int main() {{ puts("{word}"); }}'
        subprocess.run(["gcc", "-xc", "-", "-o", tree / "gen"], input=code.encode(), check=True)
        folder.run("install")
        assert (site.prefix("app") / "table").read_text() == f"{word}\n"


@pytest.mark.parametrize(("first", "status"), [("", 1), ("echo checking for fast... yes", 0)])
def test_an_option_that_only_a_nested_configure_ignores_has_its_effect(site, first, status):
    warning = "echo configure: WARNING: unrecognized options: --enable-fast"
    files = {"configure": f"#!/bin/sh\n{first}\n{warning}\n", "Makefile": "all install:\n"}
    body = """
        variant("fast", default=True, description="Fast")
        def configure_args(self, ctx): return ["--enable-fast"]
        def install(self, ctx): (ctx.prefix / "done").touch()
        """
    site.recipe("app", body, base="AutotoolsPackage", files=files)
    assert ("--enable-fast" in site.run("install", "app", status=status).stderr) == bool(status)


def test_a_mode_that_a_failed_phase_changed_is_not_kept(site):
    code = "test -x word && touch $PREFIX/done || { chmod +x word; false; }"
    script(site, "app", code, files={"word": ""})
    for _ in range(2):
        site.run("install", "app", status=1)


@pytest.mark.parametrize(("value", "status"), [("double", 1), ("none", 0)])
def test_a_value_whose_option_is_ignored_is_not_installed(site, value, status):
    require("cmake")
    lists = (
        "cmake_minimum_required(VERSION 3.16)\nproject(app NONE)\ninstall(DIRECTORY DESTINATION a)"
    )
    body = """
        variant("precision", default="none", values=("none", "double"), description="Precision")
        def cmake_args(self, ctx): return [self.define_from_variant(ctx, "PRECISION", "precision")]
        """
    site.recipe("app", body, base="CMakePackage", files={"CMakeLists.txt": lists})
    site.run("install", f"app precision={value}", status=status)


def test_an_unused_path_of_python_does_not_hide_that_the_variant_is_ignored(site):
    require("cmake")
    lists = """
        cmake_minimum_required(VERSION 3.16)
        project(app NONE)
        install(FILES CMakeLists.txt DESTINATION share)
        """
    body = """
        variant("python", default=True, description="Bindings")
        def cmake_args(self, ctx):
            return ["-DENABLE_PYTHON=ON", "-DPYTHON_EXECUTABLE=python3"]
        """
    site.recipe("app", body, base="CMakePackage", files={"CMakeLists.txt": lists})
    assert "-DENABLE_PYTHON is ignored" in site.run("install", "app", status=1).stderr
