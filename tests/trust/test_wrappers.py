"""The compiler wrappers, with real compilers."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from build_support import library, script
from hpcpkg.build.scripts import mend_text_files
from support import require

C = 'depends_on("c", type="build")'


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="the flags are of x86-64")
def test_native_gives_way_to_the_target_and_a_named_flag_stays(site):
    code = "for f in -march=native -mavx2; do $CC $f -dM -E -xc /dev/null > $PREFIX/with$f; done"
    script(site, "app", code, C)
    site.run("install", "app target=x86_64")
    has_avx = {path.name: "__AVX__" in path.read_text() for path in site.prefix("app").glob("w*")}
    assert has_avx == {"with-march=native": False, "with-mavx2": True}


@pytest.mark.parametrize(
    ("setting", "failing"),
    [("", ["probe"]), ("specific", ["named", "probe"]), ("all", ["named", "plain", "probe"])],
)
def test_werror_is_dropped_unless_the_site_keeps_it(site, setting, failing):
    code = """
        echo 'int f(void) { int unused; return 0; }' | tee a.c > conftest.c
        $CC -Wall -Werror -c a.c || touch $PREFIX/plain
        $CC -Werror=unused-variable -c a.c || touch $PREFIX/named
        $CC -Wall -Werror -c conftest.c || touch $PREFIX/probe
        if $CC -Werror -std=c++11 -xc -c /dev/null; then touch $PREFIX/misled; fi
    """
    script(site, "app", code, C)
    site.run(*(["-c", f"config:flags:keep_werror:{setting}"] if setting else []), "install", "app")
    assert sorted(path.name for path in site.prefix("app").glob("[!.]*")) == failing


def test_the_systems_folders_come_last_in_any_spelling(site):
    asked = [require("gcc"), "-print-file-name=libresolv.so"]
    folder = Path(os.path.normpath(subprocess.check_output(asked, text=True).strip())).parent
    spellings = [f"-L{folder}/", f"-L {folder}", f"-L{folder}/../{folder.name}", f"-L/{folder}"]
    spellings += [f"-Wl,-L,{folder}", f"-Wl,-rpath,{folder}", f"-Wl,-rpath -Wl,{folder}"]
    spellings += [f"-Xlinker -rpath -Xlinker {folder}", f"-L{str(folder).removeprefix('/usr')}"]
    spellings += [f"-Wl,-O1,-rpath,{folder},-z,now", f"-Wl,-rpath={folder}:/nowhere"]
    spellings += [f"-Xlinker {option} -Xlinker {folder}" for option in ("-R", "-rpath-link")]
    library(site, "resolv")  # the host has a library of this name, without our function
    lines = [f"$CC main.c {flags} -lresolv -o app; ./app" for flags in spellings]
    whole = f"-Wl,-L{folder},--whole-archive libe.a -Wl,--no-whole-archive"
    lines += ["echo 'int e;' | $CC -xc -c - -o e.o; ar r libe.a e.o"]
    lines += [f"$CC main.c {whole} -lresolv -o app; nm app | grep ' e$'"]
    lines += ["readelf -d app > $PREFIX/dynamic"]
    main = "int resolv(void); int main(void) { return resolv() != 42; }"
    script(site, "app", "\n".join(lines), f'{C}\ndepends_on("resolv")', files={"main.c": main})
    site.run("install", "app")
    assert "[libresolv.so]" in (site.prefix("app") / "dynamic").read_text()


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
    mend_text_files(tmp_path, {})
    assert path.read_text().startswith("#!/bin/sh\n")
    for name in ("pack", "unpack"):
        assert (
            subprocess.check_output([tmp_path / name, "a"], text=True) == f"{tmp_path / name} a 2"
        )
