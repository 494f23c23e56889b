"""The names and the variables of Spack's compiler wrappers, in real builds."""

import json
import os
import shutil
import subprocess

import pytest

from support.spack_recipes import SpackRepo

pytestmark = pytest.mark.slow

LIBRARY = """
    depends_on("c", type="build")

    def install(self, spec, prefix):
        mkdirp(prefix.lib, prefix.include.inner)
        install("base.h", prefix.include)
        install("inner.h", prefix.include.inner)
        Executable(spack_cc)("-shared", "-fPIC", "base.c", "-o", prefix.lib.join("libbase.so"))
"""
FILES = {
    "base.c": "int base(void) { return 42; }",
    "base.h": "#define FROM_BASE 7\n",
    "inner.h": "#define INNER 0\n",
}
MAIN = "int base(void); int main(void) { return base(); }"


@pytest.fixture
def repo(site):
    repo = SpackRepo(site.folder)
    site.configure("repos", f'repos: ["{site.repo}", "{repo.top}"]')
    repo.recipe("base", LIBRARY, files=FILES)
    return repo


def test_the_variables_that_recipes_read(site, repo):
    body = """
        for language in ("c", "cxx", "fortran"):
            depends_on(language, type="build")
        depends_on("base")

        def flag_handler(self, name, flags):
            return ["-DONE"] if name == "cxxflags" else flags, None, None

        def install(self, spec, prefix):
            with open(prefix.seen, "w") as file:
                json.dump({n: v for n, v in env.items() if n.startswith("SPACK_")}, file)
            assert env["SPACK_COMPILER_WRAPPER_PATH"] == os.path.dirname(spack_cc)
    """
    repo.recipe("tool", body, files={"README": ""}, before="import json")
    site.run("install", "tool")
    prefix, base = site.prefix("tool"), site.prefix("base")
    seen = json.loads((prefix / "seen").read_text())
    compilers = {"CC": "gcc", "CXX": "g++", "FC": "gfortran", "F77": "gfortran"}
    for name, command in compilers.items():
        assert os.path.samefile(seen[f"SPACK_{name}"], shutil.which(command))
        assert seen[f"SPACK_{name}_RPATH_ARG"] == "-Wl,-rpath,"
        assert seen[f"SPACK_{name}_LINKER_ARG"] == "-Wl,"
    for language in ("CC", "CXX", "FORTRAN"):
        assert seen[f"SPACK_TARGET_ARGS_{language}"].startswith(("-march=", "-mcpu="))
    assert seen["SPACK_INCLUDE_DIRS"] == f"{base}/include"
    assert seen["SPACK_LINK_DIRS"] == f"{base}/lib"
    assert seen["SPACK_RPATH_DIRS"] == f"{prefix}/lib:{prefix}/lib64:{base}/lib"
    assert seen["SPACK_CXXFLAGS"] == "-DONE"
    assert seen["SPACK_SHORT_SPEC"].startswith("tool@1.0 ")


def test_a_dependency_names_the_wrapper_of_a_language_that_its_dependent_lacks(site, repo):
    mpi = """
        depends_on("fortran", type="build")

        def install(self, spec, prefix):
            touch(prefix.done)

        def setup_dependent_build_environment(self, env, dependent_spec):
            env.set("MPICH_F77", spack_f77)
    """
    repo.recipe("comm", mpi, files={"README": ""})
    body = """
        depends_on("comm")

        def install(self, spec, prefix):
            assert env["MPICH_F77"].endswith("/wrappers/f77") and "FC" not in env
            touch(prefix.done)
    """
    repo.recipe("tool", body, files={"README": ""})
    site.run("install", "tool")


def test_the_wrappers_obey_the_variables_that_recipes_change(site, repo):
    body = """
        depends_on("c", type="build")
        depends_on("base")

        def flag_handler(self, name, flags):
            return ["-DINJECTED=0"] if name == "cflags" else flags, None, None

        def setup_build_environment(self, env):
            env.set("SPACK_INCLUDE_DIRS", self["base"].prefix.include.inner)
            env.set("SPACK_LDLIBS", "-lbase")
            env.append_flags("SPACK_ALWAYS_CFLAGS", "-DALWAYS=0")

        def install(self, spec, prefix):
            cc = Executable(spack_cc)
            cc("changed.c", "-o", prefix.changed)
            cc("plain.c", "-lbase", "-o", prefix.plain, env={"PATH": env["PATH"]})
            env["SPACK_CC"] = "echo"
            assert " plain.c " in cc("-c", "plain.c", output=str)
    """
    hidden = "#if __has_include(<base.h>)\n#error\n#endif\n"
    files = {
        "changed.c": f"{hidden}#include <inner.h>\nint zero = INNER + ALWAYS + INJECTED;\n{MAIN}",
        "plain.c": f"#include <base.h>\nint zero = INJECTED;\n{MAIN}",
    }
    repo.recipe("tool", body, files=files)
    site.run("install", "tool")
    for name in ("changed", "plain"):
        assert subprocess.run([site.prefix("tool") / name]).returncode == 42


def test_each_name_of_a_wrapper_searches_the_dependencies(site, repo):
    body = """
        for language in ("c", "cxx", "fortran"):
            depends_on(language, type="build")
        depends_on("base")

        def install(self, spec, prefix):
            folder = self["compiler-wrapper"].bin_dir()
            for name in ("cc", "c89", "c99", "c++", "f77", "f90", "f95", "fc", "ftn"):
                assert which_string(name) == str(folder / name)
                assert "7" in Executable(name)("-E", "-P", "seven.c", output=str).split()
            assert Executable(folder / "cpp")("-P", "seven.x", output=str).split() == ["7"]
            Executable("cc")("-c", "-fPIC", "main.c")
            ld = Executable(folder / "ld")
            ld("-r", "main.o", "-o", "whole.o")
            ld("-shared", "whole.o", "-lbase", "-o", prefix.join("libtool.so"))
            with open(prefix.tools, "w") as file:
                print(folder / "ld", folder / "cpp", folder / "f90", file=file)
    """
    seven = "#include <base.h>\nFROM_BASE\n"
    repo.recipe("tool", body, files={"seven.c": seven, "seven.x": seven, "main.c": MAIN})
    site.run("install", "tool")
    prefix = site.prefix("tool")
    loaded = subprocess.check_output(["ldd", prefix / "libtool.so"], text=True)
    assert f"{site.prefix('base')}/lib/libbase.so" in loaded
    recorded = (prefix / "tools").read_text().split()
    assert all(map(os.path.samefile, recorded, map(shutil.which, ["ld", "cpp", "gfortran"])))
