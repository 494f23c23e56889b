"""A wheel that two graphs use is in the store once."""

import os
import subprocess

import pytest

from support import require
from support.wheels import wheel_recipe

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("python_with_headers")]

BLOB = bytes(2 << 20)
SEVEN = """
depends_on("c", type="build")
variant("twice", default=False)
def install(self, ctx):
    (ctx.prefix / "lib").mkdir()
    value = "-DN=14" if ctx.spec.satisfies("+twice") else "-DN=7"
    ctx.run("cc", "-shared", "-fPIC", value, "s.c", "-o", ctx.prefix / "lib/libseven.so")
"""


@pytest.fixture
def heavy(site):
    """Installs a wheel over the given dependency, and returns the folder of its package."""
    site.recipe("base", 'variant("x", default=False)', versions=("1", "2"))
    files = {"heavy/__init__.py": "SEVEN = 7", "heavy/blob": BLOB, "heavy/note": "old"}
    body = """depends_on("base")
def adapt(self, ctx):
    if ctx.spec.satisfies("^base@2"):
        for name in ("note", "blob"):
            with open(self.site_packages(ctx) / "heavy" / name, "r+") as file:
                file.write("new")
"""
    wheel_recipe(site, "py-heavy", files, body)

    def install(base):
        site.run("install", f"py-heavy ^base{base}")
        return next(site.prefix(f"py-heavy ^base{base}").glob("lib/*/site-packages/heavy"))

    return install


def shared(first, second):
    return [p.name for p in sorted(first.iterdir()) if p.is_file() and p.samefile(second / p.name)]


def test_a_second_graph_links_the_files_and_outlives_the_first(site, heavy):
    first, second = heavy("@1~x"), heavy("@1+x")
    assert shared(first, second) == ["__init__.py", "blob", "note"]
    assert "linked heavy/blob from" in site.run("log", "py-heavy ^base+x").stdout
    site.run("uninstall", "-y", "py-heavy ^base~x")
    site.run("verify")
    assert (second / "blob").read_bytes() == BLOB
    said = site.run("run", "py-heavy", "--", "python", "-v", "-c", "import heavy").stderr
    assert f".pyc matches {second}/__init__.py" in said


def test_what_a_recipe_edits_stays_its_own(site, heavy):
    first, second = heavy("@1"), heavy("@2")
    assert shared(first, second) == ["__init__.py"]
    assert ((first / "note").read_text(), (first / "blob").read_bytes()) == ("old", BLOB)


def test_damage_is_not_passed_on(heavy):
    first = heavy("@1~x")
    with open(first / "blob", "r+b") as file:
        file.write(b"\0rot")
    second = heavy("@1+x")
    assert (second / "blob").read_bytes() == BLOB


def test_files_of_other_permissions_are_not_shared(site, heavy):
    first = heavy("@1~x")
    site.configure("packages", "packages: {py-heavy: {permissions: {read: user}}}")
    assert shared(first, heavy("@1+x")) == []
    site.run("verify")


def test_a_large_library_is_kept_once_and_finds_each_graphs_dependency(site, tmp_path):
    site.recipe("seven", SEVEN, files={"s.c": "int seven(void) { return N; }"})
    (tmp_path / "s.c").write_text("int seven(void) { return 0; }")
    code = "char weights[17 << 20] = {1}; int seven(void); int answer(void) { return 6 * seven(); }"
    (tmp_path / "a.c").write_text(code)
    for words in (["s.c", "-o", "libseven.so"], ["a.c", "-o", "libanswer.so", "-L.", "-lseven"]):
        subprocess.run([require("cc"), "-shared", "-fPIC", *words], cwd=tmp_path, check=True)
    files = {
        "bound/libanswer.so": (tmp_path / "libanswer.so").read_bytes(),
        "bound/__init__.py": "import ctypes; lib = ctypes.CDLL(__path__[0] + '/libanswer.so')",
    }
    wheel_recipe(site, "py-bound", files, 'depends_on("seven")')
    libraries = []
    for spec, answer in (("py-bound ^seven~twice", "42\n"), ("py-bound ^seven+twice", "84\n")):
        site.run("install", spec)
        ask = "import bound; print(bound.lib.answer())"
        assert site.run("run", spec, "--", "python", "-c", ask).stdout == answer
        libraries += site.prefix(spec).glob("lib/*/site-packages/bound/libanswer.so")
    assert os.path.samefile(*libraries)

    folder = tmp_path / "environment"
    site.run("env", "create", "-d", folder)
    site.run("-e", folder, "install", "--add", spec)
    (viewed,) = folder.glob(".hpcpkg-env/view/lib/*/site-packages/bound/libanswer.so")
    assert "not found" not in subprocess.check_output([require("ldd"), viewed], text=True)
