"""The rarer places in which a prefix can stand."""

import os
import py_compile
import shutil
import subprocess

import pytest

from hpcpkg.buildcache.prefix_scan import PrefixScan
from hpcpkg.buildcache.relocation import PrefixMap, relocate
from hpcpkg.store.manifest import describe_files
from support import require
from support.processes import output_of

HASH = "a" * 32


@pytest.fixture
def old(tmp_path):
    (tmp_path / f"old/1.0-{HASH}").mkdir(parents=True)
    return tmp_path / f"old/1.0-{HASH}"


def survey(prefix):
    return PrefixScan(prefix, describe_files(prefix), [str(prefix)], ())


def moved(old):
    """The prefix at a path that ends in its former one, which is gone."""
    mentions, new = survey(old).mentions, old.parent.with_name("new").joinpath(*old.parts[1:])
    new.parent.mkdir(parents=True)
    old.rename(new)
    relocate(new, mentions, PrefixMap([str(old)], {HASH: new}))
    return new


@pytest.mark.slow
def test_all_that_the_loader_reads(old):
    def compile_c(code, *options):
        subprocess.run([require("gcc"), "-xc", "-", "-xnone", *options], input=code, check=True)

    compile_c(b"int main() {}", "-o", old / "plain")
    loader = output_of(shutil.which("readelf"), "-p", ".interp", old / "plain").split()[-1]
    (old / "loader").symlink_to(loader)
    library = old / "libseven.so"
    compile_c(b"int seven() { return 7; }", "-shared", f"-Wl,-soname,{library}", "-o", library)
    linking = f"-Wl,--enable-new-dtags,-rpath,{old}:/elsewhere,--dynamic-linker,{old}/loader"
    compile_c(b"int seven(); int main() { return seven(); }", library, linking, "-o", old / "main")
    assert survey(old).compiled_in == {}
    assert "/elsewhere" in survey(old).run_path

    new = moved(old)
    assert subprocess.run([new / "main"]).returncode == 7
    shown = output_of(shutil.which("readelf"), "-d", new / "main", new / "libseven.so")
    assert f"runpath: [{new}:/elsewhere]" in shown
    assert f"soname: [{new}/libseven.so]" in shown


def test_hard_links_move_once_and_stale_bytecode_goes(old, monkeypatch):
    monkeypatch.setattr("sys.pycache_prefix", None)  # bin/check sets it in a read-only clone
    (old / "paths.py").write_text(f"HOME = {str(old)!r}")
    (old / "other.py").write_text("")
    os.link(old / "paths.py", old / "twin.py")
    for name in ("paths.py", "other.py"):
        py_compile.compile(old / name)
    assert survey(old).compiled_in == {}
    new = moved(old)
    assert (new / "twin.py").read_text() == f"HOME = {str(new)!r}"
    assert (new / "paths.py").read_text() == f"HOME = {str(new)!r}"
    assert [name.split(".")[0] for name in os.listdir(new / "__pycache__")] == ["other"]


@pytest.mark.parametrize(
    ("text", "is_tied"),
    [
        ("{}", True),
        ("{}/share/kernel.cu", True),
        ("{}/include", True),
        ("-I{}/include/sub -DX", True),
        ("{}/include/sub/kernel.hpp", True),
        ("{}/include/././sub/check.hpp:12: failed", False),
        ("{}/include/c++/12/optional", False),
        ("./configure '--prefix={}' --enable-shared", False),
        ("/tmp/stage/source/main.c", False),
    ],
)
def test_which_strings_tie_a_binary_to_its_place(old, text, is_tied):
    (old / "data").write_bytes(b"--prefix=x\0" + text.format(old).encode() + b"\0")
    tied = {HASH: (len(str(old)), "data")}
    assert survey(old).compiled_in == (tied if is_tied else {})
