"""Requirements, targets and the machine hold for what is reused or locked as for what is built."""

import json
import os

import pytest

from hpcpkg.build.toolchain import target_flags
from hpcpkg.concretize.solving import concretize
from hpcpkg.model.parser import parse_spec
from hpcpkg.model.version import Version
from hpcpkg.solver.targets import Targets
from support import Site, make_node, require
from support.environments import Folder
from support.recipes import toy

pytestmark = pytest.mark.skipif(os.uname().machine != "x86_64", reason="the targets are of x86-64")
ZEN3 = ("-c", "machines:zen:target:zen3", "--machine", "zen")


def targets(result):
    return {n["name"]: n["platform"]["target"] for n in json.loads(result.stdout)["nodes"]}


@pytest.mark.slow
def test_a_requirement_that_is_added_to_a_locked_environment_stops_it(site):
    toy(site, "app", versions=("1.0", "2.0"))
    folder = Folder(site, "specs: [app]")
    folder.run("install")
    folder.write('{specs: [app], packages: {app: {require: "@1.0"}}}')
    assert f"breaks the requirement at {folder.manifest}" in folder.run("install", status=1).stderr
    folder.run("concretize")
    folder.run("install")
    assert list(folder.locked()) == ["app@1.0"]


@pytest.mark.slow
def test_a_lockfile_for_another_machine_is_refused(site):
    toy(site, "app")
    folder = Folder(site, "specs: [app]")
    folder.run("install")
    assert "cannot run" in folder.run("--machine", "example-gh200", "install", status=1).stderr


@pytest.mark.slow
def test_generic_granularity_holds_for_new_reused_and_locked_nodes(site):
    toy(site, "app")
    folder = Folder(site, "specs: [app]")
    folder.run(*ZEN3, "install")
    folder.write("{specs: [app], concretizer: {targets: {granularity: generic}}}")
    folder.run(*ZEN3, "install", status=1)
    folder.run(*ZEN3, "concretize")
    assert targets(folder.run(*ZEN3, "spec", "--json")) == {"app": "x86_64_v3"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("reuse", "reused"),
    [
        ("true", {"app", "dep"}),
        ("dependencies", {"dep"}),
        ("{exclude: [app]}", {"dep"}),
        ("{from: [{type: local, include: [dep]}]}", {"dep"}),
        ("{from: [{type: buildcache}]}", set()),
    ],
)
def test_spacks_ways_to_limit_reuse_are_obeyed(site, reuse, reused):
    toy(site, "dep", versions=("1.0", "2.0"))
    toy(site, "app", 'depends_on("dep")', versions=("1.0", "2.0"))
    site.run("install", "app@1.0 ^dep@1.0")
    folder = Folder(site, f"{{specs: [app], concretizer: {{reuse: {reuse}}}}}")
    assert "warning" not in folder.run("concretize").stderr
    assert {name[:3] for name in folder.locked() if name.endswith("@1.0")} == reused


@pytest.mark.slow
@pytest.mark.parametrize(
    "keys",
    [
        "splice: {automatic: true}",
        "unify: maybe",
        "duplicates: {max_dupes: {default: 0}}",
        "compiler_mixing: [zlib@1]",
    ],
)
def test_a_key_that_would_change_the_result_is_refused_if_it_cannot_be_obeyed(site, keys):
    toy(site, "app")
    folder = Folder(site, f"{{specs: [app], concretizer: {{{keys}}}}}")
    assert f"{folder.manifest}:2" in folder.run("concretize", status=1).stderr


@pytest.mark.slow
def test_what_another_compiler_built_is_not_reused_against_a_requirement(site):
    require("clang")
    site.recipe("app", 'depends_on("c", type="build")')
    site.run("install", "app %gcc")
    site.configure("packages", "packages: {c: {require: llvm}}")
    assert {node.name for node in concretize(site.workspace(), ["app"]).in_order()} == {
        "app",
        "llvm",
    }


@pytest.mark.slow
@pytest.mark.parametrize("is_installed", [False, True])
def test_nothing_links_a_newer_target_than_its_own(site, is_installed):
    toy(site, "dep")
    toy(site, "tool")
    toy(site, "app", 'depends_on("dep")\ndepends_on("tool", type="build")')
    if is_installed:
        site.run(*ZEN3, "install", "dep")
    rules = {"all": {"require": ["target=x86_64_v2"]}}
    rules |= {name: {"require": ["@1.0"]} for name in ("dep", "tool")}
    site.configure("packages", json.dumps({"packages": rules}))
    found = targets(site.run(*ZEN3, "spec", "--json", "app"))
    assert found == {"app": "x86_64_v2", "dep": "x86_64_v2", "tool": "zen3"}


@pytest.mark.slow
def test_a_target_after_the_compiler_is_the_packages(site):
    assert parse_spec("app %gcc target=x86_64") == parse_spec("app target=x86_64 %gcc")
    site.recipe("app", 'depends_on("c", type="build")')
    assert targets(site.run("spec", "--json", "app %gcc target=x86_64"))["app"] == "x86_64"


def test_amds_compiler_counts_as_the_llvm_that_it_is_built_on():
    assert Version("6.4.1") in Targets.from_archspec().supporting("llvm-amdgpu", "zen3")
    assert Version("6.1.0") not in Targets.from_archspec().supporting("llvm-amdgpu", "zen5")
    assert "-march=znver3" in target_flags("zen3", make_node("llvm-amdgpu", "6.4.1"))


@pytest.mark.slow
def test_what_stood_on_a_dropped_upstream_package_is_built_again(site, tmp_path):
    from support.recipes import library, program

    upstream = Site(tmp_path / "upstream")
    upstream.configure("repos", f"repos: [{site.repo}]")
    library(site, "answer")
    program(site, "app", "answer", 'depends_on("answer")')
    upstream.run("install", "answer")
    site.configure("upstreams", f"upstreams: {{site: {upstream.root}/store}}")
    site.run("install", "app")
    upstream.run("uninstall", "-y", "answer")
    assert "rebuilding app" in site.run("install", "app").stderr
    assert site.run("run", "app", "--", "app").stdout == "42"


@pytest.mark.slow
def test_a_requirement_on_the_compiler_binds_what_it_built(site):
    site.recipe("app", 'depends_on("c", type="build")')
    folder = Folder(site, "specs: [app]")
    folder.run("install")
    site.configure("packages", "packages: {gcc: {require: '@99:'}}")
    assert "its c is gcc" in folder.run("install", status=1).stderr


@pytest.mark.slow
def test_unify_and_host_compatible_bind_a_lockfile(site):
    toy(site, "app", versions=("1.0", "2.0"))
    folder = Folder(site, "{specs: [app@1.0, app@2.0], concretizer: {unify: false}}")
    folder.run("concretize")
    folder.write("specs: [app@1.0, app@2.0]")
    assert "unify:true" in folder.run("install", status=1).stderr

    old = ("-c", "machines:old:target:x86_64_v2", "--machine", "old")
    folder.write("specs: [app target=zen3]")
    folder.run(*old, "concretize")
    folder.write("{specs: [app target=zen3], concretizer: {targets: {host_compatible: true}}}")
    assert "cannot run" in folder.run(*old, "install", status=1).stderr


@pytest.mark.slow
def test_a_locked_external_that_the_site_has_replaced_is_refused(site):
    toy(site, "dep")
    toy(site, "app", 'depends_on("dep")')
    folder = Folder(site, "specs: [app]")
    for name, command, status in (("old", "concretize", 0), ("new", "install", 1)):
        (prefix := site.folder / name).mkdir()
        entry = {"buildable": False, "externals": [{"spec": "dep@1.0", "prefix": str(prefix)}]}
        site.configure("packages", json.dumps({"packages": {"dep": entry}}))
        said = folder.run(command, status=status).stderr
    assert "this site lists no dep@1.0" in said
