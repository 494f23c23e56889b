"""A second attempt gives what a clean build gives."""

import os
import shutil

import pytest

from build_support import script
from environment_support import Folder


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
    ],
    ids=["an edit in place", "a new file", "a variable", "an attribute", "a shared list"],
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
