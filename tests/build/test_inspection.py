import subprocess

import pytest

from support.recipes import library, program, script

pytestmark = pytest.mark.slow


@pytest.fixture
def stray(tmp_path):
    """A prefix that no graph holds, with libstray.so in it."""
    folder = tmp_path / "stray/lib"
    folder.mkdir(parents=True)
    command = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", folder / "libstray.so"]
    subprocess.run(command, input=b"int stray(void) { return 7; }", check=True)
    return folder


@pytest.mark.parametrize(
    ("rpath", "finding"),
    [(False, "which no package in the graph provides"), (True, "and finds it outside the graph")],
)
def test_a_library_from_outside_fails_the_install(site, stray, rpath, finding):
    program(site, "app", uses="stray", flags=f"-L{stray}" + f" -Wl,-rpath,{stray}" * rpath)
    result = site.run("install", "app", status=1)
    assert f"bin/app needs libstray.so, {finding}" in result.stderr
    assert site.installed() == []


def test_the_site_can_declare_a_library_the_hosts(site, stray):
    program(site, "app", uses="stray", flags=f"-L{stray}")
    site.run("-c", "config:host_libraries:[libstray.so*]", "install", "app")
    assert site.installed() == ["app"]


def test_for_other_formats_a_finding_is_a_warning(site, stray):
    flags = f"-L{stray} -Wl,-rpath,{stray}"
    program(site, "app", uses="stray", flags=flags, body="strict_inspection = False")
    assert "warning: app@1.0" in site.run("install", "app").stderr


def test_an_external_is_linked_and_on_the_run_path(site, stray):
    site.recipe("stray")
    externals = f"externals: [{{spec: stray@1.0, prefix: {stray.parent}}}]"
    site.configure("packages", f"packages: {{stray: {{buildable: false, {externals}}}}}")
    program(site, "app", uses="stray", body='depends_on("stray")')
    site.run("install", "app")
    assert subprocess.check_output([site.prefix("app") / "bin/app"], env={}) == b"7"


def test_an_external_in_usr_owns_its_libraries_and_not_the_folder(site):
    site.configure("packages", "packages: {z: {externals: [{spec: z@1.0, prefix: /usr}]}}")
    site.recipe("z")
    link = "echo 'int main() {}' | $CC -xc - -Wl,--no-as-needed -o $PREFIX/app"
    body = 'depends_on("c", type="build")\ndepends_on("z")'
    script(site, "fair", f"{link} -l:libz.so.1", body)
    script(site, "leaky", f"{link} -l:libz.so.1 -l:libzstd.so.1", body)
    result = site.run("install", "fair", "leaky", status=1)
    assert site.installed() == ["fair"]
    assert "needs libzstd.so.1" in result.stderr
    assert "needs libz.so.1" not in result.stderr


def test_a_system_folder_does_not_hide_the_graphs_library(site):
    library(site, "z")
    flags = f"-L{subprocess.getoutput('dirname $(realpath $(cc -print-file-name=libz.so.1))')}"
    program(site, "app", uses="z", body='depends_on("z")', flags=flags)
    site.run("install", "app")
    assert site.run("run", "app", "--", "app").stdout == "42"


def test_a_stub_folder_may_not_be_on_a_run_path(site):
    library(site, "answer")
    flags = "-Wl,-rpath,/opt/cuda/lib64/stubs"
    program(site, "app", uses="answer", body='depends_on("answer")', flags=flags)
    assert "has the stub folder" in site.run("install", "app", status=1).stderr
