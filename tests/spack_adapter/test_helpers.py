"""The helpers of ``spack.package`` for files, commands and variables."""

import os
from types import SimpleNamespace

import pytest

from hpcpkg.model.envops import apply_ops
from hpcpkg_spack.api.executable import JOBS
from hpcpkg_spack.api.files import touchp
from hpcpkg_spack.api.namespace import public_names

api = SimpleNamespace(**public_names())


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_filter_file_edits_between_markers_and_keeps_other_bytes(tmp_path):
    path = tmp_path / "f"
    path.write_bytes(b"x=1\r\nBEGIN\nx=2 \xff\nEND\nx=3\n")
    path.chmod(0o444)
    api.filter_file(r"^x=(\d)", r"y=\1\d", path, start_at="BEGIN", stop_at="END")
    api.FileFilter(path, "absent").filter("x=3", "$(Z)", string=True, ignore_absent=True)
    assert path.read_bytes() == b"x=1\r\nBEGIN\ny=2\\d \xff\nEND\n$(Z)\n"
    assert path.stat().st_mode & 0o777 == 0o444


def test_change_sed_delimiter(tmp_path):
    (tmp_path / "f").write_text("sed 's@a@/b@g' me@host\n")
    api.change_sed_delimiter("@", ";", "f")
    assert (tmp_path / "f").read_text() == "sed 's;a;/b;g' me@host\n"


def test_install_tree_merges_and_moves_links(tmp_path):
    for name in ("src/bin/tool", "src/skip/x", "dest/kept"):
        touchp(name)
    os.chmod("src/bin/tool", 0o700)
    os.symlink(tmp_path / "src/bin", "src/link")
    api.install_tree("src", "dest", ignore=lambda path: path == "skip")
    assert sorted(os.listdir("dest")) == ["bin", "kept", "link"]
    assert os.readlink("dest/link") == str(tmp_path / "dest/bin")
    assert os.stat("dest/bin/tool").st_mode & 0o777 == 0o744
    with pytest.raises(FileNotFoundError, match="nothing"):
        api.install("nothing*", "dest")


def test_finding_keeps_the_order_of_names_and_survives_a_loop(tmp_path):
    for name in ("lib/libb.so", "lib/liba.so", "lib/liba.a", "other/liba.so", "include/x/y.h"):
        touchp(name)
    os.symlink("..", "other/up")
    found = api.find_libraries(["libb", "liba"], tmp_path, recursive=True)
    assert found.ld_flags == f"-L{tmp_path}/lib -lb -la"
    assert api.find_libraries("liba", tmp_path, shared=False, recursive=True).names == ["a"]
    assert api.find_all_headers(tmp_path).cpp_flags == f"-I{tmp_path}/include"
    assert api.find(tmp_path, "x/*.h") == [f"{tmp_path}/include/x/y.h"]


def test_executable(tmp_path):
    shell = api.which("no-such-command", "sh").with_default_args("-c")
    assert shell("echo $A; echo e >&2", output=str, error=str, extra_env={"A": 1}) == "1\ne\n"
    assert shell("exit 3", ignore_errors=3) is None
    assert shell.returncode == 3
    with pytest.raises(api.ProcessError, match="status 4"):
        shell("exit 4")
    with pytest.raises(api.SpackError, match="no-such-command"):
        api.which("no-such-command", required=True)


def test_make_leaves_the_count_to_a_jobserver(monkeypatch):
    make, token = api.MakeExecutable("echo", jobs=8), JOBS.set(4)
    monkeypatch.delenv("MAKEFLAGS", raising=False)
    alone = make("all", output=str)
    monkeypatch.setenv("MAKEFLAGS", "-j --jobserver-auth=3,4")
    shared, serial = make("all", output=str), make("all", parallel=False, output=str)
    JOBS.reset(token)
    assert (alone, shared, serial) == ("-j4 all\n", "all\n", "-j1 all\n")


def test_a_sourced_file_becomes_changes_that_a_receipt_can_hold(tmp_path):
    (tmp_path / "vars.sh").write_text('export MODE="$1" PATH=/a:/b:$PATH\necho noise\n')
    changes = api.EnvironmentModifications.from_sourcing_file("./vars.sh", "two words")
    assert apply_ops({"PATH": "/bin"}, changes.as_env_changes().ops) == {
        "MODE": "two words",
        "PATH": "/a:/b:/bin",
    }


def test_versions():
    version = api.Version("1.20.3rc1")
    assert [str(version.up_to(2).joined), version[1], len(version)] == ["120", 20, 3]
    assert version in api.ver("1.2:1.21")
    assert version < api.Version("1.20.3")
    assert f"{version.underscored}" == "1_20_3rc1"


def test_a_flag_handler_takes_the_same_arguments_however_it_is_reached():
    class Recipe(api.Package):
        flag_handler = api.env_flags

    package = Recipe(None)
    assert package.flag_handler("cflags", ["-g"]) == (None, ["-g"], None)
    assert package.inject_flags("cflags", ["-g"]) == (["-g"], None, None)
    assert api.build_system_flags("cflags", ["-g"]) == (None, None, ["-g"])


def test_a_static_library_becomes_a_shared_one_that_a_program_finds(tmp_path):
    (tmp_path / "x.c").write_text("int x(void) { return 7; }")
    (tmp_path / "m.c").write_text('#include <stdio.h>\nint x(); int main() { printf("%d", x()); }')
    api.which("cc")("-c", "-fPIC", "x.c")
    api.which("ar")("rc", "libx.a", "x.o")
    api.static_to_shared_library("libx.a", version="1.2.3", compat_version="1.2")
    assert os.readlink("libx.so") == os.readlink("libx.so.1.2") == "libx.so.1.2.3"
    link = ["-L.", "-lx", f"-Wl,-rpath,{tmp_path}"]
    assert api.compile_c_and_execute("m.c", ["-I. -DA"], link) == "7"
    api.delete_rpath("check")
    assert "libx.so.1.2: cannot" in api.which("./check")(error=str, fail_on_error=False)


def test_link_tree_links_files_and_replaces_none(tmp_path):
    for name in ("src/deep/file", "dest/deep/kept"):
        touchp(name)
    os.symlink("deep", "src/alias")
    api.LinkTree("src").merge("dest")
    assert sorted(os.listdir("dest/deep")) == ["file", "kept"]
    assert os.readlink("dest/deep/file") == str(tmp_path / "src/deep/file")
    assert os.readlink("dest/alias") == str(tmp_path / "src/alias")
    with pytest.raises(api.InstallError, match="exists"):
        api.LinkTree("src").merge("dest")


def test_every_attribute_of_a_version():
    Version, ver = api.Version, api.ver
    version = Version("1.2-3rc1")
    assert (version.version, version.version[0]) == ((1, 2, 3), 1)
    assert Version("2024a").version == (2024, "a")
    assert version.separators == (".", "-", "", "", "")
    assert [str(version.up_to_1), str(version.up_to_2), str(version.up_to_3)] == [
        "1",
        "1.2",
        "1.2-3",
    ]
    assert version.is_prerelease() and not Version("1.2").is_prerelease()
    assert version.intersects(ver("1:2")) and not version.overlaps(ver("2:"))
    assert version.intersection(ver("1:2")) == version and not version.intersection(ver("2:"))
    assert Version("1.4") in version.union(Version("1.4")) and version in version.union(ver("3:"))
    assert str(Version("develop")[1:]) == ""
