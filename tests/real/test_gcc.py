"""GCC is built, and then compiles a package that needs its own run-time libraries."""

import json
import subprocess

import pytest

from support import require
from support.site import nodes_of

pytestmark = [pytest.mark.long, pytest.mark.timeout(6 * 3600)]

VERSION = "14.2.0"
# By language: the variable that names its compiler, a program, and a library that it loads.
PROGRAMS = {
    "c": ("CC", "c", '#include <stdio.h>\nint main(void) { printf("%d", 6 * 7); }\n', "libgomp"),
    # <print> came with GCC 14, and programs that use <iostream> need the libstdc++ of GCC 13.
    "cxx": (
        "CXX",
        "cpp",
        '#include <iostream>\n#include <print>\nint main() { std::print(std::cout, "{}", 42); }\n',
        "libstdc++",
    ),
    "fortran": ("FC", "f90", "print '(i0)', 6 * 7\nend\n", "libgfortran"),
}
RECIPE = """
depends_on({language!r}, type="build")

def install(self, ctx):
    (ctx.prefix / "bin").mkdir()
    flags = ["-Wl,--no-as-needed", "-fopenmp", *["-std=c++23"] * {is_cxx}]
    ctx.run(ctx.env[{variable!r}], "answer.{suffix}", "-o", ctx.prefix / "bin/answer", *flags)
"""


@pytest.mark.parametrize("languages", ["c", "c,c++,fortran"], ids=["only_c", "all_languages"])
def test_gcc_is_built_and_compiles_a_package(stack, site, languages):
    gcc = stack.install(f"gcc@{VERSION} languages:={languages}")
    nodes = nodes_of(stack, gcc)
    for name in ("gmp", "mpfr", "mpc"):
        stack.run("test", f"/{nodes[name]['hash']}")
    stack.run("test", gcc)

    site.configure("upstreams", json.dumps({"upstreams": {"stack": str(stack.root / "store")}}))
    for language in languages.replace("c++", "cxx").split(","):
        variable, suffix, code, runtime = PROGRAMS[language]
        fields = {"variable": variable, "suffix": suffix, "is_cxx": language == "cxx"}
        name = f"answer-{language}"
        body = RECIPE.format(language=language, **fields)
        site.recipe(name, body, files={f"answer.{suffix}": code})
        site.run("install", f"{name} %{language}=gcc{gcc}")

        program = site.prefix(name) / "bin/answer"
        assert subprocess.check_output([program], env={}, text=True).strip() == "42"
        comment = [require("readelf"), "--string-dump=.comment", program]
        assert f"GCC: (GNU) {VERSION}" in subprocess.check_output(comment, text=True)
        loaded = subprocess.check_output([require("ldd"), program], env={}, text=True)
        assert f"{stack.prefix(gcc)}/lib64/{runtime}.so" in loaded


def test_one_manifest_builds_gcc_and_with_it_zstd_and_a_library_of_gcc(stack, tmp_path):
    specs = [f"gcc@{VERSION} languages:=c", "zstd %gcc@14", "mpc %gcc@14"]
    (tmp_path / "hpcpkg.yaml").write_text(json.dumps({"hpcpkg": {"specs": specs}}))
    stack.run("-e", tmp_path, "install")

    view = tmp_path / ".hpcpkg-env/view"
    for built in ("bin/zstd", "lib/libmpc.so"):
        comment = [require("readelf"), "--string-dump=.comment", view / built]
        assert f"GCC: (GNU) {VERSION}" in subprocess.check_output(comment, text=True)
    packed = subprocess.check_output([view / "bin/zstd"], input=b"round trip", env={})
    assert subprocess.check_output([view / "bin/zstd", "-d"], input=packed, env={}) == b"round trip"
