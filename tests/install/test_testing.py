"""`install --test`."""

import json
import re

import pytest

from support import require
from support.environments import Folder
from support.forked import run_forked
from support.recipes import toy
from support.site import nodes_of
from support.spack_recipes import SETUP, SpackRepo

pytestmark = pytest.mark.slow

# Each method notes that it ran, and fails if a file of its name says so.
NOTING = """
def note(self, ctx, what):
    script = f"echo {ctx.spec.name}.{what} >> notes; test ! -e {ctx.spec.name}.{what}"
    ctx.run("sh", "-c", script, cwd=FOLDER)
def build(self, ctx): self.note(ctx, "build+tests" if ctx.run_tests else "build")
def check(self, ctx): self.note(ctx, "check")
def installcheck(self, ctx): self.note(ctx, "installcheck")
def test(self, ctx):
    ctx.run(ctx.spec.name)
    self.note(ctx, "test")
"""


def noting(site, name, body=""):
    toy(site, name, body + NOTING.replace("FOLDER", repr(str(site.folder))))


def notes(site):
    text = (site.folder / "notes").read_text()
    (site.folder / "notes").write_text("")
    return text.split()


def all_tests(name):
    return [f"{name}.{what}" for what in ("build+tests", "check", "installcheck", "test")]


@pytest.fixture
def app(site):
    noting(site, "lib")
    noting(site, "app", 'depends_on("lib")')


@pytest.mark.parametrize(("which", "below"), [("root", ["lib.build"]), ("all", all_tests("lib"))])
def test_the_chosen_packages_are_tested(site, app, which, below):
    run_forked(site, "install", "--test", which, "app")
    assert notes(site) == [*below, *all_tests("app")]


@pytest.mark.parametrize("phase", ["check", "installcheck", "test"])
def test_a_failed_test_fails_the_install(site, app, phase):
    (site.folder / f"lib.{phase}").touch()
    error = run_forked(site, "install", "--test", "all", "app", status=1).stderr
    assert f"the {phase} phase failed" in error and "not built, since they need it: app" in error
    assert not site.workspace().store.all()


def test_a_resumed_build_does_not_skip_its_tests(site):
    noting(
        site,
        "app",
        'phases = ("build", "more", "install")\ndef more(self, ctx): self.note(ctx, "more")',
    )
    (site.folder / "app.more").touch()
    run_forked(site, "install", "app", status=1)
    (site.folder / "app.more").unlink()
    run_forked(site, "install", "--test", "root", "app")
    assert notes(site)[2:4] == ["app.build+tests", "app.check"]


def test_what_is_installed_or_pulled_gets_its_smoke_test(site, app):
    require("ssh-keygen")
    run_forked(site, "install", "app")
    notes(site)
    said = run_forked(site, "install", "--test", "root", "app").stderr
    assert notes(site) == ["app.test"] and "the tests of its build were not run" in said
    run_forked(site, "buildcache", "push", site.folder / "cache", "app")
    run_forked(site, "mirror", "add", "team", site.folder / "cache")
    run_forked(site, "uninstall", "-y", "app")
    (site.folder / "app.test").touch()
    said = run_forked(site, "install", "--test", "all", "app", status=1).stderr
    assert "from the cache team" in said and "failed its smoke test, and stays installed" in said
    assert notes(site) == ["lib.test", "app.test"]


def test_test_dependencies_change_nothing_that_is_stored(site):
    toy(site, "lib", versions=("1.0", "2.0"))
    toy(site, "checker", 'depends_on("lib", type="run")')
    body = """
        depends_on("lib@1")
        depends_on("checker", type="test")
        depends_on("absent", type="test", when="@2:")
        def check(self, ctx):
            ctx.run("checker")
            assert ctx.dependency("checker").spec.satisfies("^lib@1")
    """
    toy(site, "app", body)
    env, solved = Folder(site, "specs: [app]"), nodes_of(site, "app")
    assert "checker" in run_forked(site, "install", "--dry-run", "--test", "root", "app").stdout
    run_forked(site, "-e", env.path, "install", "--test", "root")
    (receipt,) = site.workspace().store.named("app")
    assert receipt.graph.nodes.keys() == {node["hash"] for node in solved.values()}
    assert receipt.node.with_hash() == receipt.node
    assert "checker" not in env.lockfile.read_text() + json.dumps(receipt.environment)
    assert "checker" in run_forked(site, "gc", "--dry-run").stdout


def test_a_test_dependency_that_needs_the_package_is_left_out(site):
    toy(site, "checker", 'depends_on("app", type="run")')
    noting(site, "app", 'depends_on("checker", type="test")')
    said = run_forked(site, "install", "--test", "root", "app").stderr
    assert "gets only its smoke test" in said and notes(site) == ["app.build", "app.test"]


def test_a_test_dependency_falls_back_to_a_version_that_has_a_source(site):
    site.recipe("checker", files={"a": ""}, versions=("1.0", "2.0"))
    (site.folder / "sources/checker-2.0.tar.gz").unlink()
    toy(site, "app", 'depends_on("checker", type="test")')
    assert "installed checker@1.0" in run_forked(site, "install", "--test", "root", "app").stderr


def test_a_working_tree_is_tested_each_time_that_it_is_built(site):
    noting(site, "app")
    (tree := site.folder / "tree").mkdir()
    env = Folder(site, f"specs: [app]\ndevelop: {{app: {{spec: app@1.0, path: {tree}}}}}")
    for edit in ("one", "two"):
        (tree / edit).touch()
        run_forked(site, "-e", env.path, "install", "--test", "root")
        assert notes(site) == all_tests("app")


def test_a_test_dependency_that_cannot_be_had_is_named(site):
    toy(site, "app", 'depends_on("checker@9", type="test")')
    toy(site, "checker")
    error = run_forked(site, "install", "--test", "root", "app", status=1).stderr
    assert "the tests of app@1.0" in error and "need checker@9" in error


MAKEFILE = "all:\ninstall:\n\ttouch $(PREFIX)/x\ntest: check\ncheck:\n\techo checked; {0}\n"
CMAKE = "cmake_minimum_required(VERSION 3.10)\nproject(p NONE)\nenable_testing()\n"
CMAKE += "add_test(NAME t COMMAND {0})\ninstall(FILES CMakeLists.txt DESTINATION .)\n"
SYSTEMS = {
    "MakefilePackage": {"Makefile": MAKEFILE},
    "AutotoolsPackage": {
        "configure": "#!/bin/sh\necho PREFIX=${{1#*=}} | cat - in > Makefile\n",
        "in": MAKEFILE.replace("test: check\ncheck", "installcheck"),
    },
    "CMakePackage": {"CMakeLists.txt": CMAKE},
    "MesonPackage": {"meson.build": "project('p')\ntest('t', find_program('{0}'))\n"},
}


@pytest.mark.parametrize("base", SYSTEMS)
def test_the_build_systems_run_the_projects_tests(site, base):
    require({"CMakePackage": "cmake", "MesonPackage": "meson"}.get(base, "make"))
    for name, command in (("good", "true"), ("bad", "false")):
        files = {path: text.format(command) for path, text in SYSTEMS[base].items()}
        site.recipe(name, base=base, files=files)
    error = run_forked(site, "install", "--test", "root", "good", "bad", status=1).stderr
    assert "error: bad@1.0" in error and "check phase failed" in error
    log = (site.workspace().store.named("good")[0].prefix / ".hpcpkg/build.log").read_text()
    assert log.splitlines().count("checked") == 1 or re.search("100% tests passed|Ok: +1", log)


@pytest.mark.parametrize(("options", "runs"), [("", "a b"), ("-R a", "a a b")])
def test_ctest_runs_again_only_if_the_check_target_left_tests_out(site, options, runs):
    require("cmake")
    text = CMAKE.format("true") + f"add_custom_target(check COMMAND ctest {options})\n"
    for name in "ab":
        text += f'add_test(NAME {name} COMMAND sh -c "echo {name} >> {site.folder}/runs")\n'
    site.recipe("app", base="CMakePackage", files={"CMakeLists.txt": text})
    run_forked(site, "install", "--test", "root", "app")
    assert sorted((site.folder / "runs").read_text().split()) == runs.split()


def test_a_spack_recipe_runs_its_callbacks_only_when_it_is_tested(site):
    toy(site, "checker")
    body = f"""
        depends_on("checker", type="test")
        install_time_test_callbacks = ["installcheck"]
        def note(self, what):
            print(what, file=open("{site.folder}/notes", "a"), flush=True)
        def install(self, spec, prefix):
            self.note(f"install:{{self.run_tests}}")
            install("setup", prefix)
        def installcheck(self):
            which("checker", required=True)()
            self.note(self.spec["checker"].name)
        @run_after("install")
        @on_package_attributes(run_tests=True)
        def guarded(self):
            self.note("guarded")
        def test_it(self):
            self.note(f"smoke:{{self.run_tests}}")
    """
    (repo := SpackRepo(site.folder)).recipe("app", body, files=SETUP)
    run_forked(site, "repo", "add", repo.top)
    run_forked(site, "install", "app")
    assert notes(site) == ["install:False"]
    run_forked(site, "uninstall", "-y", "app")
    run_forked(site, "install", "--test", "root", "app")
    assert notes(site) == ["install:True", "guarded", "checker", "smoke:False"]
