"""The compiler wrappers, with real compilers."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from hpcpkg.build.text_files import fix_text_files
from support import require
from support.recipes import library, program, script
from support.spack_recipes import SpackRepo

C = 'depends_on("c", type="build")'


@pytest.mark.slow
@pytest.mark.skipif(os.uname().machine != "x86_64", reason="the flags are of x86-64")
def test_native_gives_way_to_the_target_and_a_named_flag_stays(site):
    code = "for f in -march=native -mavx2; do $CC $f -dM -E -xc /dev/null > $PREFIX/with$f; done"
    script(site, "app", code, C)
    site.run("install", "app target=x86_64")
    has_avx = {path.name: "__AVX__" in path.read_text() for path in site.prefix("app").glob("w*")}
    assert has_avx == {"with-march=native": False, "with-mavx2": True}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("setting", "failing"),
    [("", ["probe"]), ("specific", ["named", "probe"]), ("all", ["named", "plain", "probe"])],
)
def test_werror_is_dropped_unless_the_site_keeps_it(site, setting, failing):
    code = """
        echo 'int f(void) { int unused; return 0; }' | tee a.c > conftest.c
        $CC -Werror -Xpreprocessor -I -Xpreprocessor . -I "" a.c -c
        $CC -Xpreprocessor -I/usr/include a.c -c
        printf -- '-Werror -O2\\r\\n' > flags; $CC @flags a.c -c
        $CC -Wall -Werror -c a.c || touch $PREFIX/plain
        $CC -Werror=unused-variable -c a.c || touch $PREFIX/named
        $CC -Wall -Werror -c conftest.c || touch $PREFIX/probe
        if $CC -Werror -std=c++11 -xc -c /dev/null; then touch $PREFIX/misled; fi
    """
    script(site, "app", code, C)
    site.run(*(["-c", f"config:flags:keep_werror:{setting}"] if setting else []), "install", "app")
    assert sorted(path.name for path in site.prefix("app").glob("[!.]*")) == failing


@pytest.mark.slow
def test_the_systems_folders_come_last_in_any_spelling(site):
    asked = [require("gcc"), "-print-file-name=libresolv.so"]
    folder = Path(os.path.normpath(subprocess.check_output(asked, text=True).strip())).parent
    spellings = [f"-L{folder}/", f"-L {folder}", f"-L{folder}/../{folder.name}", f"-L/{folder}"]
    spellings += [f"-Wl,-L,{folder}", f"-Wl,-rpath,{folder}", f"-Wl,-rpath -Wl,{folder}"]
    spellings += [f"-Xlinker -rpath -Xlinker {folder}", f"-L{str(folder).removeprefix('/usr')}"]
    spellings += [f"-Wl,-O1,-rpath,{folder},-z,now", f"-Wl,-rpath={folder}:/nowhere"]
    spellings += [f"-Xlinker {option} -Xlinker {folder}" for option in ("-R", "-rpath-link")]
    spellings += [f"--library-directory={folder}", f"--library-directory {folder}"]
    spellings += ["-Xlinker -E", "-Xlinker -S", "@flags"]
    library(site, "resolv")  # the host has a library of this name, without our function
    lines = [f"echo -L{folder} > flags"]
    lines += [f"$CC main.c {flags} -lresolv -o app; ./app" for flags in spellings]
    whole = f"-Wl,-L{folder},--whole-archive libe.a -Wl,--no-whole-archive"
    lines += ["echo 'int e;' | $CC -xc -c - -o e.o; ar r libe.a e.o"]
    lines += [f"$CC main.c {whole} -lresolv -o app; nm app | grep ' e$'"]
    lines += ["readelf -d app > $PREFIX/dynamic"]
    main = "int resolv(void); int main(void) { return resolv() != 42; }"
    script(site, "app", "\n".join(lines), f'{C}\ndepends_on("resolv")', files={"main.c": main})
    site.run("install", "app")
    assert "[libresolv.so]" in (site.prefix("app") / "dynamic").read_text()


@pytest.mark.slow
@pytest.mark.parametrize("more", ["", ":/usr/lib"])
def test_the_builds_own_run_paths_come_first(site, more):
    library(site, "common")
    code = """
        mkdir -p $PREFIX/lib/app $PREFIX/bin
        echo 'int common(void) { return 7; }' | $CC -xc -shared - -o $PREFIX/lib/app/libcommon.so
        echo 'int common(void); int main(void) { return common(); }' > main.c
        $CC main.c -L$PREFIX/lib/app -Wl,-rpath,$PREFIX/lib/app -lcommon -o $PREFIX/bin/app
    """
    code = code.replace(" -lcommon", f"{more} -lcommon")
    script(site, "app", code, f'{C}\ndepends_on("common")')
    site.run("install", "app")
    assert subprocess.run([site.prefix("app") / "bin/app"], env={}).returncode == 7


@pytest.mark.slow
def test_clang_links_the_run_time_library_of_the_fortran_compiler(site):
    """The gfortran outside /usr is a stand-in: the host's, with a copy of its library."""
    gfortran, prefix = require("gfortran"), site.folder / "gcc"
    require("clang")
    asked = [gfortran, "-print-file-name=libgfortran.so"]
    runtime = Path(subprocess.check_output(asked, text=True).strip()).resolve()
    for name in ("libgfortran.so", ".".join(runtime.name.split(".")[:3])):
        (prefix / "runtime").mkdir(parents=True, exist_ok=True)
        shutil.copy(runtime, prefix / "runtime" / name)
    command = prefix / "gfortran"
    command.write_text(f'#!/bin/sh\nexec {gfortran} -B{prefix}/runtime "$@"\n')
    command.chmod(0o755)
    version = subprocess.check_output([gfortran, "-dumpfullversion"], text=True).strip()
    external = {"spec": f"gcc@{version}", "prefix": str(prefix)}
    external["extra_attributes"] = {"compilers": {"fortran": str(command)}}
    site.configure("packages", json.dumps({"packages": {"gcc": {"externals": [external]}}}))
    code = "$FC -c a.f90; $CC a.o -lgfortran -o $PREFIX/app"
    body = f'{C}\ndepends_on("fortran", type="build")'
    script(site, "app", code, body, files={"a.f90": "print *, 42\nend\n"})
    site.run("install", "app %c=llvm %fortran=gcc")
    loaded = subprocess.check_output([require("ldd"), site.prefix("app") / "app"], text=True)
    assert f"{prefix}/runtime/libgfortran.so" in loaded


@pytest.mark.parametrize(
    ("program", "code"),
    [
        ("perl", 'print "$0 @ARGV ", __LINE__'),
        ("bash", 'printf "$0 $* 2"'),
        ("dash", 'printf "$0 $* 2"'),
    ],
)
def test_a_script_with_a_long_first_line_keeps_the_name_it_was_called_by(tmp_path, program, code):
    (folder := tmp_path / ("long" * 40)).mkdir()
    (folder / program).symlink_to(require(program))
    (path := tmp_path / "pack").write_text(f"#!{folder / program}\n{code}\n")
    path.chmod(0o755)
    (tmp_path / "unpack").symlink_to("pack")
    fix_text_files(tmp_path, {})
    assert path.read_text().startswith("#!/bin/sh\n")
    for name in ("pack", "unpack"):
        assert (
            subprocess.check_output([tmp_path / name, "a"], text=True) == f"{tmp_path / name} a 2"
        )


@pytest.mark.slow
@pytest.mark.skipif(os.uname().machine != "x86_64", reason="the flags are of x86-64")
def test_native_gives_way_under_any_name_of_the_compiler_and_in_a_file(site):
    require("g++")
    major = subprocess.check_output([require("gcc"), "-dumpversion"], text=True).strip()
    calls = [
        "g++ -march=native",
        f"{Path(require(f'gcc-{major}')).name} -march=native",
        "cc @flags",
    ]
    lines = (f"{call} -dM -E -xc /dev/null >> $PREFIX/macros" for call in calls)
    script(site, "app", "\n".join(["echo -march=native > flags", *lines]), C)
    site.run("install", "app target=x86_64 %gcc")
    assert "__AVX__" not in (site.prefix("app") / "macros").read_text()


@pytest.mark.slow
def test_a_makefile_that_names_gcc_gets_the_graphs_clang(site):
    require("clang")
    script(site, "app", "gcc -dM -E -xc /dev/null > $PREFIX/macros", C)
    site.run("install", "app %llvm")
    assert "__clang__" in (site.prefix("app") / "macros").read_text()


@pytest.mark.slow
@pytest.mark.skipif(os.uname().machine != "x86_64", reason="the flags are of x86-64")
def test_native_gives_way_under_clangs_name_with_its_version(site):
    version = subprocess.check_output([require("clang"), "-dumpversion"], text=True)
    name = Path(require(f"clang-{version.partition('.')[0]}")).name
    script(site, "app", f"{name} -march=native -dM -E -xc /dev/null > $PREFIX/macros", C)
    site.run("install", "app target=x86_64 %llvm")
    assert "__AVX__" not in (site.prefix("app") / "macros").read_text()


@pytest.mark.slow
def test_clang_reaches_the_real_gcc_for_fortran(site):
    require("clang"), require("gfortran")
    script(site, "app", "timeout 20 gcc -c a.f90 -o $PREFIX/a.o", C, files={"a.f90": "end\n"})
    site.run("install", "app %llvm")
    assert (site.prefix("app") / "a.o").read_bytes().startswith(b"\x7fELF")


@pytest.mark.slow
@pytest.mark.parametrize("system", ["-I/usr/include", "-I /usr/include/"])
def test_the_systems_headers_come_after_the_builds_and_then_the_graphs(site, system):
    require("gfortran")
    headers = "mkdir $PREFIX/include; echo dep | tee $PREFIX/include/own.h $PREFIX/include/stdio.h"
    script(site, "dep", headers)
    code = f"$FC {system} -Imine -E -P a.F90 > $PREFIX/found"
    files = {"a.F90": "#include <own.h>\n#include <stdio.h>\n", "mine/own.h": "mine\n"}
    body = 'depends_on("fortran", type="build")\ndepends_on("dep")'
    script(site, "app", code, body, files=files)
    site.run("install", "app")
    assert (site.prefix("app") / "found").read_text().split() == ["mine", "dep"]


@pytest.mark.slow
@pytest.mark.parametrize("flags", ["-Wl,-O1,--enable-new-dtags", "-Xlinker --enable-new-dtags"])
def test_a_build_cannot_turn_its_rpath_into_a_runpath(site, flags):
    code = f"echo 'int main(){{}}' | $CC -xc - {flags} -o $PREFIX/app"
    script(site, "app", code, C)
    site.run("install", "app")
    assert "(RPATH)" in subprocess.check_output(
        ["readelf", "-d", site.prefix("app") / "app"], text=True
    )


@pytest.mark.slow
@pytest.mark.parametrize("include", ["-I", "-I "])
def test_an_externals_own_flags_do_not_hide_a_library_of_the_graph(site, include):
    def foo(value, prefix):
        return f"""
            mkdir -p {prefix}/lib {prefix}/include
            echo '#define FOO {value}' > {prefix}/include/foo.h
            echo 'int foo(void) {{ return {value}; }}' | gcc -xc -shared - -o {prefix}/lib/libfoo.so
        """

    theirs = site.folder / "conda"
    subprocess.run(["sh", "-ec", foo(1, theirs)], check=True)
    externals = [{"spec": "vendor@1", "prefix": str(theirs)}]
    site.configure("packages", json.dumps({"packages": {"vendor": {"externals": externals}}}))
    site.recipe("vendor")
    script(site, "foo", foo(2, "$PREFIX"), C)
    flags = f"{include}{theirs}/include -L{theirs}/lib -Wl,-rpath -Wl,{theirs}/lib"  # as mpicc's
    main = "#include <foo.h>\nint foo(void); int main(void) { return 10 * FOO + foo(); }"
    body = f'{C}\ndepends_on("foo")\ndepends_on("vendor")'
    script(site, "app", f"$CC main.c {flags} -lfoo -o $PREFIX/app", body, files={"main.c": main})
    site.run("install", "app")
    assert subprocess.run([site.prefix("app") / "app"]).returncode == 22


@pytest.mark.slow
@pytest.mark.parametrize("name", ["aaa", "zzz"])
def test_an_externals_folder_does_not_hide_a_library_of_the_graph(site, name):
    library(site, "foo", value=1)
    site.run("install", "foo")
    shutil.copytree(site.prefix("foo") / "lib", site.folder / "site/lib")
    site.run("uninstall", "-y", "foo")
    library(site, "foo", value=2)
    externals = [{"spec": f"{name}@1", "prefix": str(site.folder / "site")}]
    site.configure("packages", json.dumps({"packages": {name: {"externals": externals}}}))
    site.recipe(name)
    program(site, "app", "foo", f'depends_on("foo")\ndepends_on("{name}")')
    site.run("install", "app")
    assert site.run("run", "app", "--", "app").stdout == "2"


@pytest.mark.slow
def test_a_spack_recipe_can_keep_its_werror(site):
    code = "echo 'int f(void) { int unused; return 0; }' > a.c; cc -Wall -Werror -c a.c"
    body = f"""
        version("1")
        has_code, keep_werror = False, "all"
        depends_on("c", type="build")
        def install(self, spec, prefix): which("sh")("-c", {code!r})
    """
    (repo := SpackRepo(site.folder / "spack")).recipe("app", body)
    site.run("repo", "add", repo.root)
    assert "unused variable" in site.run("install", "app", status=1).stderr
