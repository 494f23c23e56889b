"""Users' own programs, built with real compilers in an active environment."""

import json
import shlex
import subprocess
import sys
import textwrap

import pytest

from hpcpkg.environments.activation import activate
from hpcpkg.environments.own_code.wrappers import remove_wrappers
from hpcpkg.host.search import Search
from support import HPCPKG, Site, require
from support.cuda import stand_in_toolkit
from support.environments import Folder
from support.programs import compile_c, write_script
from support.recipes import library, toy
from support.shells import SHELLS, SNAPSHOT, evaluate, run_script, snapshots

pytestmark = pytest.mark.slow

MAIN = """
#include <stdio.h>
#include <inner.h>
#include <outer.h>
int main(void) { printf("%d %d\\n", inner(), outer()); return 0; }
"""
PROJECT = """
cmake_minimum_required(VERSION 3.18)
project(own C)
find_library(INNER inner REQUIRED)
add_executable(own main.c)
target_link_libraries(own ${INNER} outer)
install(TARGETS own)
"""
EXTENSION = """
#include <inner.h>
int answer(void) { return inner(); }
"""


def shell(script, environ, cwd):
    command = ["/bin/sh", "-ec", textwrap.dedent(script)]
    result = subprocess.run(command, env=environ, cwd=cwd, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, ""), result.stdout + result.stderr
    return result.stdout


def declare(site, **externals):
    entries = {
        name: {"buildable": False, "externals": [{"spec": spec, "prefix": str(prefix)}]}
        for name, (spec, prefix) in externals.items()
    }
    site.configure("packages", json.dumps({"packages": entries}))


def test_programs_build_with_no_flags_and_start_from_a_clean_shell(site):
    require("cmake")
    library(site, "inner")
    toy(site, "later")
    # The site's library needs a second one of the site's, and has no run path to it.
    opt, work = site.folder / "opt", site.folder
    compile_c("int base(void) { return 7; }", opt / "lib/libbase.so", "-shared")
    code = "int base(void); int outer(void) { return base(); }"
    compile_c(code, opt / "lib/libouter.so", "-shared", f"-L{opt}/lib", "-lbase")
    (opt / "include").mkdir()
    (opt / "include/outer.h").write_text("int outer(void);\n")
    site.recipe("outer")
    declare(site, outer=("outer@1.0", opt))
    compile_c("int inner(void) { return 1; }", work / "mine/libinner.so", "-shared")
    for name, text in {"main.c": MAIN, "CMakeLists.txt": PROJECT, "ext.c": EXTENSION}.items():
        (work / name).write_text(text)

    folder = Folder(site, "specs: [inner, outer]", name="it's, my $env")
    clean = {"PATH": "/usr/bin:/bin", "HPCPKG_ROOT": str(site.root)}
    active = activate(folder.workspace(), clean)  # before the first install
    assert shell("gcc -dumpversion; $CC -E -P -x c /dev/null", active, work).strip()
    folder.run("install", env=active)
    shell(
        f"""
        gcc main.c -linner -louter -o plain
        $CC -Werror -c main.c; gcc main.o -linner -louter -Wl,-rpath,"$PWD/mine" -o theirs
        gcc -Wl,--enable-new-dtags main.o -linner -louter -lbase -o runpath
        gcc -L/usr/lib -shared -fPIC ext.c -linner -o ext.so
        gcc {opt}/include/outer.h -o outer.gch; gcc -v 2>/dev/null
        echo 'int main(void) {{ return 0; }}' | gcc -x c - -static-pie -o static
        """,
        active,
        work,
    )
    # CMake cannot build below a path with a dollar sign.
    plain = Folder(site, "specs: [inner, outer]", name="plain-env")
    plain.run("install")
    shell("cmake -S . -B build", activate(plain.workspace(), clean), work)
    shell("cmake --build build; cmake --install build --prefix installed", clean, work)

    tree = plain.view.resolve()
    plain.run("install", "--add", "later")
    assert not tree.exists()
    programs = "./plain; build/own; installed/bin/own; ./theirs; ./static"
    assert shell(programs, {}, work) == "42 7\n" * 3 + "1 7\n"
    call = "import ctypes; print(ctypes.CDLL('./ext.so').answer())"
    assert shell(shlex.join([sys.executable, "-c", call]), {}, work) == "42\n"
    assert shell("LD_LIBRARY_PATH=mine ./plain", {}, work) == "42 7\n"
    assert "(RUNPATH)" in shell("readelf -d runpath", clean, work)
    assert "LD_LIBRARY_PATH" not in active

    # A library that has left the view is still found in the store.
    plain.write("specs: [later]")
    plain.run("install")
    assert shell("installed/bin/own", {}, work) == "42 7\n"
    # hpcpkg never takes a wrapper for the site's compiler.
    found = Search.of_environment(active, site.root / "store").matching(["^gcc$"], [])
    assert [str(path) for path in found] == ["/usr/bin/gcc"]
    remove_wrappers(folder.workspace().environment)
    assert not list(folder.path.glob(".hpcpkg-env/compiler*"))


def test_the_environments_compiler_and_gpus_are_used(site):
    """A stand-in for nvcc prints its arguments; tests/real has the real one."""
    toolkit = stand_in_toolkit(site.folder / "cuda")
    write_script(toolkit / "bin/nvcc", 'echo "$@"')
    site_cc = write_script(site.folder / "gcc/bin/gcc-99", 'echo "site compiler $LICENCE $1"')
    attributes = {"compilers": {"c": str(site_cc)}, "environment": {"set": {"LICENCE": "here"}}}
    gcc = {"spec": "gcc@12 languages=c", "prefix": str(site.folder / "gcc")}
    packages = {
        "gcc": {"externals": [{**gcc, "extra_attributes": attributes}]},
        "cuda": {"externals": [{"spec": "cuda@12.4.1~math", "prefix": str(toolkit)}]},
        "all": {"variants": "cuda_arch=90a,70"},
    }
    site.configure("packages", json.dumps({"packages": packages}))
    toy(site, "app", 'depends_on("c", type="build")')
    folder = Folder(site, "specs: [app, cuda]")
    folder.run("install")
    active = activate(folder.workspace(), {"PATH": "/usr/bin:/bin", "CC": "icc"})

    assert (active["CUDAARCHS"], active["TORCH_CUDA_ARCH_LIST"]) == ("70;90a", "7.0;9.0a+PTX")
    assert shell("$CC -c; gcc -c", active, site.folder) == "site compiler here -c\n" * 2
    (site.folder / "options").write_text("-O2 -gencode=arch=compute_80,code=sm_80")
    lines = shell(
        """
        nvcc x.cu; $CUDACXX -ptx x.cu; nvcc -Xcompiler -arch x.cu
        nvcc -arch sm_80 x.cu; nvcc --options-file options; NVCC_APPEND_FLAGS=-arch=all nvcc x.cu
        nvcc -ccbin=/usr/bin/g++ x.cu
        """,
        active,
        site.folder,
    ).splitlines()
    assert "code=sm_70 -gencode=arch=compute_90a,code=sm_90a" in lines[0]
    assert f"-L{toolkit}/lib64 -L{toolkit}/lib64/stubs" in lines[0]
    assert ["_70" in line for line in lines] == [True] * 3 + [False] * 3 + [True]
    assert "-arch=sm_70" in lines[1] and "90a" not in lines[1]
    assert lines[6].count("-ccbin") == 1
    assert f":{toolkit}/lib64" in lines[6].partition("-rpath")[2]
    assert "stubs" not in lines[6].partition("-rpath")[2]

    site_cc.unlink()
    lacking = subprocess.run(["gcc", "-dumpmachine"], env=active, capture_output=True, text=True)
    assert "linux" in lacking.stdout and f"this node lacks {site_cc}" in lacking.stderr


@pytest.fixture(scope="module")
def with_app(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("refresh"))
    site.configure("config", "config: {find_tools: false}")
    body = """
    def run_environment(self, ctx, env):
        env.set("APP_MODE", "on")
        env.prepend_path("APP_PATH", ctx.prefix / "bin")
    """
    toy(site, "app", body)
    folder = Folder(site, "specs: [app]", name="locked")
    empty = activate(folder.workspace(), site.environ)
    assert "activate again to update APP_MODE, APP_PATH" in folder.run("install", env=empty).stderr
    return folder


@pytest.mark.parametrize("name", SHELLS)
def test_the_shell_function_follows_an_install(with_app, name):
    site = with_app.site
    folder = Folder(site, "specs: [app]", name=name)
    lines = [
        evaluate(name, f"{shlex.join(HPCPKG)} shell-init {SHELLS[name]}"),
        SNAPSHOT,
        f"hpcpkg env activate ./{name}",
        "setenv CXX mine" if name == "tcsh" else "export CXX=mine",
        f"cp locked/hpcpkg.lock {name}; hpcpkg install",
        SNAPSHOT,
        "hpcpkg env deactivate",
        SNAPSHOT,
    ]
    result = run_script(site, name, lines, {"APP_PATH": "/mine"})
    assert "activate" not in result.stderr
    result.stderr = ""
    start, active, end = snapshots(result)
    assert (active["APP_MODE"], active["CXX"]) == ("on", "mine")
    assert active["APP_PATH"] == f"{folder.view}/bin:/mine"
    assert end == {**start, "CXX": "mine"}
