import subprocess

import pytest

from support import require
from support.recipes import library

pytestmark = pytest.mark.slow

HELLO = "#include <stdio.h>\nint main() { puts(WORD); }\n"
C = 'depends_on("c", type="build")\nvariant("loud", default=True)\n'


def says(site, name):
    return subprocess.check_output([site.prefix(name) / "bin/hello"], text=True).strip()


def test_autotools_and_its_ignored_option(site):
    require("autoreconf")
    files = {
        "hello.c": HELLO,
        "Makefile.am": "bin_PROGRAMS = hello\n",
        "configure.ac": """
            AC_INIT([hello], [1.0])
            AM_INIT_AUTOMAKE([foreign])
            AC_PROG_CC
            AC_ARG_ENABLE([loud])
            AC_DEFINE_UNQUOTED([WORD], ["loud: $enable_loud"])
            AC_CONFIG_FILES([Makefile])
            AC_OUTPUT
            """,
    }
    args = """
def configure_args(self, ctx):
    return [self.enable_or_disable(ctx, "loud"), "--enable-x"]
"""
    site.recipe("hello", C + args, base="AutotoolsPackage", files=files)
    assert "ignored: --enable-x\n" in site.run("install", "hello~loud").stderr
    assert says(site, "hello") == "loud: no"


def test_libtool_links_fortran_beside_a_dependency(site):
    require("libtoolize")
    require("gfortran")
    library(site, "base")
    files = {
        "greet.f90": "subroutine greet\nprint *, 'hello'\nend\n",
        "Makefile.am": "lib_LTLIBRARIES = libgreet.la\nlibgreet_la_SOURCES = greet.f90\n",
        "configure.ac": """
            AC_INIT([greet], [1.0])
            AM_INIT_AUTOMAKE([foreign])
            AC_PROG_CXX
            AC_PROG_FC
            LT_INIT([disable-static])
            AC_CONFIG_FILES([Makefile])
            AC_OUTPUT
            """,
    }
    needs = C + "".join(f'depends_on("{name}", type="build")\n' for name in ("cxx", "fortran"))
    site.recipe("greet", needs + 'depends_on("base")', base="AutotoolsPackage", files=files)
    site.run("install", "greet")
    assert "libgfortran" in subprocess.getoutput(f"ldd {site.prefix('greet')}/lib/libgreet.so")


@pytest.mark.parametrize("generator", ["make", "ninja"])
def test_cmake_and_its_ignored_option(site, generator):
    require("cmake")
    require("ninja")
    files = {
        "hello.c": HELLO,
        "CMakeLists.txt": """
            cmake_minimum_required(VERSION 3.10)
            project(hello C)
            add_executable(hello hello.c)
            target_compile_definitions(hello PRIVATE WORD="${LOUD} ${CMAKE_BUILD_TYPE}")
            install(TARGETS hello DESTINATION bin)
            """,
    }
    unused = '"-DLOWD=1", "-DCMAKE_POLICY_DEFAULT_CMP0090=NEW", "-DPython3_EXECUTABLE=python3"'
    args = f'def cmake_args(self, ctx): return [self.define_from_variant(ctx, "LOUD"), {unused}]'
    site.recipe("hello", C + args, base="CMakePackage", files=files)
    result = site.run("install", "hello", "build_type=Debug", f"generator={generator}")
    assert "ignored: -DLOWD\n" in result.stderr
    assert says(site, "hello") == "ON Debug"


def test_meson_keeps_the_run_path_of_a_dependency(site):
    require("meson")
    library(site, "answer")
    files = {
        "hello.c": '#include <stdio.h>\nint answer();\nint main(){printf("%s %d",W,answer());}',
        "meson.build": """
            project('hello', 'c')
            folder = run_command('sh', '-c', 'echo $ANSWER/lib', check: true).stdout().strip()
            answer = meson.get_compiler('c').find_library('answer', dirs: folder)
            word = '-DW="@0@"'.format(get_option('buildtype'))
            executable('hello', 'hello.c', c_args: word, dependencies: answer, install: true)
            """,
    }
    body = """
depends_on("answer")
def build_environment(self, ctx, env):
    super().build_environment(ctx, env)
    env.set("ANSWER", ctx.dependency("answer").prefix)
"""
    site.recipe("hello", C + body, base="MesonPackage", files=files)
    site.run("install", "hello", "buildtype=minsize")
    assert says(site, "hello") == "minsize 42"


def test_makefile_in_a_bundle(site):
    makefile = """
        hello: CPPFLAGS = -DWORD='"made"'
        hello: hello.c
        install:
        \tinstall -D hello $(PREFIX)/bin/hello
        """
    site.recipe("hello", C, base="MakefilePackage", files={"hello.c": HELLO, "Makefile": makefile})
    site.recipe("kit", 'depends_on("hello", type="run")', base="BundlePackage")
    site.run("install", "kit")
    assert site.run("run", "kit", "--", "hello").stdout == "made\n"
