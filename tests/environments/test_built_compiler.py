"""One manifest builds a compiler, and with it a library that the compiler links.

The compiler is a stand-in: a real program that links the library, and then runs the host's cc.
"""

import subprocess

import pytest

from support import require
from support.environments import Folder

pytestmark = pytest.mark.slow

PACK = """
depends_on("c", type="build")

def install(self, ctx):
    for folder in ("bin", "lib"):
        (ctx.prefix / folder).mkdir()
    ctx.run(ctx.env["CC"], "-shared", "-fPIC", "pack.c", "-o", ctx.prefix / "lib/libpack.so")
    program = ["main.c", "-o", ctx.prefix / "bin/pack"]
    ctx.run(ctx.env["CC"], *program, f"-L{ctx.prefix}/lib", "-lpack")
"""
PACK_FILES = {
    "pack.c": '#ifndef BY\n#define BY "host"\n#endif\nconst char *built_by(void) { return BY; }\n',
    "main.c": "int puts(const char *);\nconst char *built_by(void);\n"
    "int main(void) { return puts(built_by()) < 0; }\n",
}
COMPILER = """
tags = ("compiler",)
variant("fast", default=False)
provides("c")
depends_on("c", type="build")
depends_on("pack")

def install(self, ctx):
    (ctx.prefix / "bin").mkdir()
    version = f'-DVERSION="{ctx.spec.version}"'
    ctx.run(ctx.env["CC"], version, "driver.c", "-o", ctx.prefix / "bin/toycc", "-lpack")

def commands(self, ctx):
    return {"c": ctx.prefix / "bin/toycc"}
"""
DRIVER = r"""
#include <stdio.h>
#include <unistd.h>
const char *built_by(void);
int main(int count, char **given) {
    char *args[count + 2], by[99];
    sprintf(by, "-DBY=\"toycc %s on %s\"", VERSION, built_by());
    args[0] = "HOST_CC", args[1] = by;
    for (int i = 1; i <= count; i++) args[i + 1] = given[i];
    return execv(args[0], args);
}
"""


@pytest.fixture
def write_compiler(site):
    def write(*versions):
        driver = DRIVER.replace("HOST_CC", str(require("gcc")))
        site.recipe("toycc", COMPILER, files={"driver.c": driver}, versions=versions)

    site.recipe("pack", PACK, files=PACK_FILES)
    write("1.0")
    return write


def built_by(env):
    return subprocess.check_output([env.view / "bin/pack"], env={}, text=True).strip()


@pytest.mark.parametrize(
    "keys",
    [
        "specs: [toycc+fast, pack %toycc]",
        "specs: [pack %toycc, toycc+fast]\nconcretizer: {unify: false}",
        "specs: [toycc+fast, pack]\npackages: {all: {require: '%toycc'}}",
        "specs: [toycc+fast, pack]\npackages: {c: {require: toycc}}\nconcretizer: {unify: false}",
        "specs: [toycc+fast, pack]\npackages: {c: {prefer: [toycc]}}\nconcretizer: {unify: false}",
    ],
    ids=["together", "apart", "required of all", "required of the language", "preferred"],
)
def test_the_compiler_is_built_once_and_builds_its_own_library(site, write_compiler, keys):
    env = Folder(site, keys)
    assert "warning" not in env.run("install").stderr
    assert built_by(env) == "toycc 1.0 on host"
    assert site.installed() == ["pack", "pack", "toycc"]
    prefix = env.run("location", "-i", "pack").stdout.strip()
    assert str((env.view / "bin/pack").resolve()) == f"{prefix}/bin/pack"

    assert "you asked for it" in env.run("why", "pack").stdout

    locked = env.lockfile.read_text()
    env.run("-c", "config:solve_cache:false", "concretize")
    env.run("concretize", "--force")
    assert env.lockfile.read_text() == locked


def test_upgrades_move_the_library_and_the_compiler(site, write_compiler):
    env = Folder(site, "specs: [pack %toycc, toycc]")
    env.run("install")
    compiler = env.locked()["toycc@1.0"]

    site.recipe("pack", PACK, files=PACK_FILES, versions=("1.1", "1.0"))
    env.run("upgrade", "pack")
    assert "1.1-" in str((env.view / "bin/pack").resolve())
    assert env.locked()["toycc@1.0"] == compiler

    write_compiler("2.0", "1.0")
    env.run("upgrade")
    assert "2.0-" in str((env.view / "bin/toycc").resolve())
    env.run("run", "--", "pack")
