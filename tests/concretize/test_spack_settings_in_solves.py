"""Toolchains, old compilers and Spack's solver settings, as they act on solves and builds."""

import json
import re
import shutil
import subprocess

import pytest

from hpcpkg.concretize.solving import concretize
from hpcpkg.model.spec import Spec
from hpcpkg.solver.errors import SolveError
from support import require
from support.environments import Folder
from support.recipes import toy
from support.site import nodes_of

pytestmark = pytest.mark.slow

NEEDS_C = 'depends_on("c", type="build")\nvariant("loud", default=False, description="")\n'
TOOLCHAINS = """
    toolchains:
      fast:
      - spec: cflags=-O3
      - {spec: "%c=clang", when: "%c"}
      - {spec: "%fortran=gcc", when: "%fortran"}
    """


def compilers_of(graph):
    return {
        n.name: e.name for n in graph.nodes.values() for e in n.dependencies if "c" in e.virtuals
    }


def test_a_toolchain_serves_installs_searches_and_requirements(site):
    require("clang")
    site.recipe("app", NEEDS_C)
    site.recipe("data")
    site.configure("toolchains", TOOLCHAINS)
    site.run("install", "app", "%fast", "data", "%fast")
    site.run("install", "app", "%gcc")
    (found,) = json.loads(site.run("find", "--json", "app", "%fast").stdout)
    assert [edge["name"] for edge in found["dependencies"]] == ["llvm"]
    site.configure("packages", "packages: {all: {require: ['%fast']}}")
    assert nodes_of(site, "app")["app"]["hash"] == found["hash"]


def test_a_matrix_of_toolchains_and_old_specs_is_locked_and_follows_a_change(site):
    require("clang")
    site.recipe("app", NEEDS_C)
    folder = Folder(site)
    folder.manifest.unlink()
    text = """\
spack:
  concretization: separately
  toolchains:
    tc: [{spec: cflags=FLAG}, {spec: "%c=llvm", when: "%c"}]
  definitions: [{compilers: [tc, gcc+loud]}]
  specs:
  - matrix: [[app], [$%compilers]]
"""
    for flag in ("-O1", "-O2"):
        (folder.path / "spack.yaml").write_text(text.replace("FLAG", flag))
        folder.run("concretize")
        first, second = folder.workspace().environment.graph.root_nodes
        assert (first.flags, first.variants["loud"]) == ({"cflags": (flag,)}, False)
        assert (second.flags, second.variants["loud"]) == ({}, True)
    assert "nothing has changed" in folder.run("concretize").stderr


def test_a_requirement_may_have_options_after_its_compiler(site):
    site.recipe("app", NEEDS_C)
    site.configure("packages", "packages: {app: {require: '%gcc +loud'}}")
    assert concretize(site.workspace(), ["app"]).root_nodes[0].variants["loud"] is True


def test_an_old_compiler_builds_with_its_flags_and_variables(site):
    script = site.folder / "old/bin/gcc"
    script.parent.mkdir(parents=True)
    script.write_text(f'#!/bin/sh\nexec {shutil.which("gcc")} -DWORD=${{WORD:-0}} "$@"\n')
    script.chmod(0o755)
    version = concretize(site.workspace(), ["gcc"]).root_nodes[0].version
    body = """
        depends_on("c", type="build")
        def install(self, ctx):
            ctx.run("sh", "-c", f"$CC -E -P main.c > {ctx.prefix}/seen")
        """
    site.recipe("app", body, files={"main.c": "WORD FLAG\n"})
    compiler = {"spec": f"gcc@={version}", "paths": {"cc": str(script)}, "target": "any"}
    compiler.update(flags={"cppflags": "-DFLAG=7"}, environment={"set": {"WORD": "5"}})
    site.configure("compilers", json.dumps({"compilers": [{"compiler": compiler}]}))
    site.run("install", "app")
    assert (site.prefix("app") / "seen").read_text().split() == ["5", "7"]


def test_an_external_for_another_system_is_left_out_unless_that_is_compatible(site):
    toy(site, "lib")
    specs = {"lib@0.3 target=a64fx": "/arm", "lib@0.2 arch=linux-rhel8-x86_64": "/8"}
    externals = [{"spec": s, "prefix": p} for s, p in {**specs, "lib@0.1 os=rhel9": "/9"}.items()]
    site.configure("packages", json.dumps({"packages": {"lib": {"externals": externals}}}))
    site.configure("machines", "machines: {new: {os: rhel9, target: zen3}}")
    site.configure("config", "config: {machine: new}")
    assert "are left out: lib@0.3" in site.run("spec", "lib").stderr
    assert concretize(site.workspace(), ["lib"]).root_nodes[0].external.prefix == "/9"
    site.configure("concretizer", "concretizer: {os_compatible: {rhel9: [rhel8]}}")
    assert concretize(site.workspace(), ["lib"]).root_nodes[0].external.prefix == "/8"


def test_reuse_from_another_environment(site):
    toy(site, "lib", versions=("1.0", "2.0"))
    toy(site, "app", 'depends_on("lib")')
    base = Folder(site, "{specs: [lib@1.0]}", name="base")
    reuse = "{specs: [app], concretizer: {reuse: {from: [{type: environment, path: %s}]}}}"
    folder = Folder(site, reuse % base.path)
    refused = folder.run("concretize", status=1).stderr
    assert f"{folder.manifest}:2" in refused and "has no lockfile" in refused
    base.run("concretize")
    folder.run("install")
    assert "lib@1.0" in folder.locked()
    other = Folder(site, reuse % f"{base.path}, exclude: [lib]", name="other")
    other.run("concretize")
    assert "lib@2.0" in other.locked()


def test_force_keeps_no_pin(site):
    toy(site, "app")
    folder = Folder(site, "{specs: [app], concretizer: {force: true}}")
    folder.run("concretize")
    toy(site, "app", versions=("1.0", "2.0"))
    folder.run("concretize")
    assert list(folder.locked()) == ["app@2.0"]


@pytest.mark.parametrize(
    ("setting", "is_allowed"),
    [
        ("{strategy: none}", False),
        ("{max_dupes: {default: 1}}", False),
        ("{strategy: minimal, max_dupes: {default: 1, tool: 2}}", True),
        ("{strategy: full}", True),
    ],
)
def test_an_answer_with_too_many_duplicates_is_refused(site, setting, is_allowed):
    site.recipe("tool", 'tags = ["build-tools"]', versions=("1.0", "2.0"))
    site.recipe("lib", 'depends_on("tool@1", type="build")')
    site.recipe("app", 'depends_on("tool@2", type="build")\ndepends_on("lib")')
    site.configure("concretizer", f"concretizer:\n  duplicates: {setting}")
    assert concretize(site.workspace(), ["lib"]).roots
    if is_allowed:
        assert len(concretize(site.workspace(), ["app"]).nodes) == 4
    else:
        with pytest.raises(SolveError, match="cannot be satisfied") as error:
            concretize(site.workspace(), ["app"])
        assert re.search(
            r"tool +may have 1 node .*concretizer.yaml:2", "".join(error.value.details)
        )


def test_the_solve_gives_up_a_default_to_have_one_node_of_a_tool(site):
    site.recipe("tool", 'tags = ["build-tools"]', versions=("1.0", "2.0"))
    site.recipe("lib", 'depends_on("tool@1", type="build")')
    body = 'depends_on("tool@2", type="build", when="@2")\ndepends_on("lib")'
    site.recipe("app", body, versions=("1.0", "2.0"))
    site.recipe("other", 'depends_on("tool@2", type="build")')
    assert concretize(site.workspace(), ["app"]).root_nodes[0].version.text == "2.0"
    site.configure("concretizer", "concretizer: {duplicates: {strategy: none}}")
    assert concretize(site.workspace(), ["app"]).root_nodes[0].version.text == "1.0"
    assert len(concretize(site.workspace(), ["lib", "other"]).nodes) == 4  # one for each root


@pytest.mark.parametrize("setting", ["compiler_mixing: false", "duplicates: {max_dupes: {c: 1}}"])
def test_the_solve_builds_again_rather_than_mix_compilers(site, setting):
    require("clang")
    site.recipe("lib", NEEDS_C)
    site.recipe("app", NEEDS_C + 'depends_on("lib")')
    site.configure("packages", "packages: {lib: {prefer: ['%gcc']}}")
    mixed = {"app": "llvm", "lib": "gcc"}
    assert compilers_of(concretize(site.workspace(), ["app %clang"])) == mixed
    if "mixing" in setting:
        site.run("install", "lib")
    site.configure("concretizer", f"concretizer: {{{setting}}}")
    assert set(compilers_of(concretize(site.workspace(), ["app %clang"])).values()) == {"llvm"}


def test_build_tools_and_other_roots_may_have_another_compiler(site):
    require("clang")
    site.recipe("tool", NEEDS_C + 'conflicts("%clang")')
    site.recipe("other", NEEDS_C)
    site.recipe("app", NEEDS_C + 'depends_on("tool", type="build")')
    site.configure("concretizer", "concretizer: {compiler_mixing: false}")
    graph = concretize(site.workspace(), ["app %clang", "other %gcc"])
    assert compilers_of(graph) == {"app": "llvm", "tool": "gcc", "other": "gcc"}


def test_compilers_are_mixed_only_where_that_is_allowed(site):
    require("clang")
    site.recipe("lib", NEEDS_C)
    site.recipe("app", NEEDS_C + 'depends_on("lib")')
    site.configure("concretizer", "concretizer: {compiler_mixing: false}")
    graph = concretize(site.workspace(), ["app %%clang"])
    assert compilers_of(graph) == {"app": "llvm", "lib": "llvm"}
    refusal = site.run("spec", "app %clang ^lib %gcc", status=1).stderr
    assert re.search(r"c +must have one compiler .*concretizer.yaml:1", refusal)
    site.configure("concretizer", "concretizer: {compiler_mixing: [lib]}")
    assert compilers_of(concretize(site.workspace(), ["app %clang ^lib %gcc"]))["lib"] == "gcc"


def test_a_folder_of_settings_gives_environments_views_variables_and_definitions(site):
    toy(site, "app")
    site.configure("view", "view: $env/seen")
    site.configure("env_vars", "env_vars: {set: {A: site, B: site}}")
    site.configure("definitions", "definitions: [{apps: [app]}]")
    folder = Folder(site, "{specs: [$apps], env_vars: {set: {B: own}}}")
    folder.run("install")
    assert (folder.manifest.parent / "seen").is_dir()
    assert folder.run("run", "--", "sh", "-c", "echo $A $B").stdout == "site own\n"
    folder.manifest.write_text("hpcpkg:\n  include:: []\n  specs: [$apps]\n")
    assert "apps" in folder.run("concretize", status=1).stderr


def test_a_bad_view_yaml_is_named_with_its_line(site):
    path = site.configure("view", "view:\n  default: {root: v, lnk: all}")
    assert f"{path}:2" in Folder(site, "{specs: []}").run("install", status=1).stderr


def test_a_requirement_of_all_that_names_no_package_is_warned_of(site):
    toy(site, "app", versions=("1.0", "2.0"))
    site.configure("packages", "packages: {all: {require: [zen4, '@1.0']}}")
    result = site.run("spec", "app")
    assert "no package named zen4" in result.stderr and "app@1.0" in result.stdout


def test_of_externals_for_several_compilers_the_graphs_own_is_taken(site):
    site.recipe("lib")
    site.recipe("app", NEEDS_C + 'depends_on("lib")')
    compilers = {"gcc": ["10.3.1", "12.1.1", "13.3.1"], "llvm": ["19.1.3"]}
    packages = {
        name: {
            "externals": [
                {"spec": f"@{v}", "prefix": f"/{v}", "extra_attributes": {"compilers": {"c": "cc"}}}
                for v in versions
            ]
        }
        for name, versions in compilers.items()
    }
    built_by = ["%gcc@10.3.1", "", "%gcc@=13.3.1"]
    libs = [{"spec": f"lib@1.0 {by}", "prefix": f"/lib{n}"} for n, by in enumerate(built_by)]
    site.configure("packages", json.dumps({"packages": {**packages, "lib": {"externals": libs}}}))
    workspace = site.workspace(overrides=["machines:old:target:x86_64", "config:machine:old"])
    for compiler, number in {"gcc@10": 0, "gcc@13": 2, "gcc@12": 0, "llvm": 1}.items():
        nodes = concretize(workspace, [f"app %{compiler}"]).nodes.values()
        assert [n.external.prefix for n in nodes if n.name == "lib"] == [f"/lib{number}"]


def test_a_compiler_removes_entries_from_the_paths_of_builds(site):
    body = "def install(self, ctx):\n    (ctx.prefix / 'seen').write_text(ctx.env['LIST'])"
    site.recipe("app", NEEDS_C + body)
    site.configure("config", "config: {build_environment: {set: {LIST: '/a:/b/:/c:/d'}}}")
    version = subprocess.check_output(["gcc", "-dumpfullversion"], text=True).strip()
    compiler = {
        "spec": f"gcc@{version}",
        "paths": {"cc": shutil.which("gcc")},
        "environment": {"remove_path": {"LIST": "/b:/d", "ABSENT": "/a"}},
    }
    site.configure("compilers", json.dumps({"compilers": [{"compiler": compiler}]}))
    site.run("install", "app %gcc")
    assert (site.workspace().store.one_matching(Spec("app")).prefix / "seen").read_text() == "/a:/c"


def test_harmless_slips_in_packages_yaml_stop_no_solve(site):
    toy(site, "app")
    toy(site, "smi-tool")
    text = """
        packages:
          all: {version: []}
          smi-tool: {buildable: false, externals: [{spec: smitool@1.0, prefix: /usr}]}
          hip:
            externals:
            - {spec: hip@4, prefix: /opt/hip, extra_attributes: {compilers: {hip: /opt/hipcc}}}
        """
    site.configure("packages", text)
    warnings = site.run("spec", "app").stderr
    assert "smitool@1.0 is not an install of smi-tool" in warnings
    assert re.search(r"ignored keys.* hip \(\d\)", warnings)
    assert "cannot be satisfied" in site.run("spec", "smi-tool", status=1).stderr


def test_an_error_names_a_toolchain_unless_more_was_asked_of_its_packages(site):
    site.recipe("app", NEEDS_C)
    site.configure("toolchains", TOOLCHAINS)
    refusal = site.run("find", "app", "%fast", status=1).stderr
    assert "app %fast is not installed" in refusal and "virtuals" not in refusal
    refusal = site.run("find", "app", "%fast", "%[when=%fortran] fortran=gcc@12", status=1).stderr
    assert "gcc@12" in refusal and "%fast@12" not in refusal
