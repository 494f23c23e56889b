"""A setting that would change the result is obeyed, or stops the solves that it would change."""

import json

import pytest

from support import require
from support.environments import Folder
from support.recipes import toy
from support.site import nodes_of

pytestmark = pytest.mark.slow


@pytest.fixture
def greeters(site):
    """`app` and `other` need the virtual `greeting`, and `hello` is its usual provider."""
    for name in ("hello", "hi"):
        toy(site, name, 'provides("greeting")', versions=("1.0", "2.0"))
    for name in ("app", "other"):
        toy(site, name, 'depends_on("greeting")')
    assert "hello" in nodes_of(site, "app")


def test_concretizer_yaml_binds_commands_and_environments(site):
    toy(site, "app", versions=("1.0", "2.0"))
    site.run("install", "app@1.0")
    site.run("config", "add", "concretizer:reuse:false")
    assert nodes_of(site, "app")["app"]["version"] == "2.0"
    for keys, version in (("", "2.0"), (", concretizer: {reuse: true}", "1.0")):
        folder = Folder(site, f"{{specs: [app]{keys}}}", name=version)
        folder.run("concretize")
        assert list(folder.locked()) == [f"app@{version}"]


def test_a_filter_on_externals_is_obeyed(site):
    toy(site, "app")
    externals = [{"spec": f"app@{v}", "prefix": f"/opt/{v}"} for v in ("0.1", "0.2")]
    site.configure("packages", json.dumps({"packages": {"app": {"externals": externals}}}))
    site.configure("concretizer", "concretizer: {reuse: {exclude: [app]}}")
    assert nodes_of(site, "app")["app"]["prefix"] == "/opt/0.2"
    site.configure(
        "concretizer", "concretizer: {reuse: {from: [{type: external, exclude: ['@0.2']}]}}"
    )
    assert nodes_of(site, "app")["app"]["prefix"] == "/opt/0.1"


@pytest.mark.parametrize(
    ("name", "version"),
    [
        *((name, "1.0") for name in ("packages.yml", "package.yaml", "Pakages.yaml")),
        *((name, "2.0") for name in ("packages-old.yaml", "packages2.yaml", "notes.yaml")),
    ],
)
def test_a_misnamed_file_is_read_and_a_copy_is_not(site, name, version):
    toy(site, "app", versions=("1.0", "2.0"))
    (site.root / "config" / name).write_text("packages: {app: {require: '@1.0'}}")
    assert nodes_of(site, "app")["app"]["version"] == version
    assert name in site.run("spec", "app").stderr


@pytest.mark.parametrize("entry", ["all", "app"])
def test_the_old_key_compiler_chooses_the_compiler(site, entry):
    require("clang")
    site.recipe("app", 'depends_on("c", type="build")')
    assert "gcc" in nodes_of(site, "app")
    site.configure("packages", f"packages: {{{entry}: {{compiler: [pgi, clang, gcc]}}}}")
    assert nodes_of(site, "app").keys() == {"app", "llvm"}


@pytest.mark.parametrize(("entry", "of_other"), [("all", "hi"), ("app", "hello")])
def test_providers_count_with_their_versions_and_under_one_package(site, greeters, entry, of_other):
    site.configure("packages", f"packages: {{{entry}: {{providers: {{greeting: [hi@1, hello]}}}}}}")
    assert nodes_of(site, "app")["hi"]["version"] == "1.0"
    assert of_other in nodes_of(site, "other")


def test_package_attributes_stop_only_the_build_that_they_would_change(site, greeters):
    path = site.configure("packages", "packages: {hello: {package_attributes: {parallel: false}}}")
    assert f"{path}:1" in site.run("install", "app", status=1).stderr
    site.run("install", "app ^hi")


@pytest.mark.parametrize(
    "fault", [{"modules": ["retired/1.0"]}, {"prefix": "/opt/hi", "dependencies": [{"id": "gone"}]}]
)
def test_nothing_else_is_installed_in_the_place_of_a_broken_external(site, greeters, fault):
    externals = [{"spec": "hi@1.0", **fault}]
    site.configure("packages", json.dumps({"packages": {"hi": {"externals": externals}}}))
    for request in ("app", "hi"):
        assert "hi@1.0 cannot be used" in site.run("install", request, status=1).stderr
    for request in ("app ^hello", "hi@2"):
        site.run("install", request)

    externals.append({"spec": "hi@0.9", "prefix": str(site.folder)})
    site.configure("packages", json.dumps({"packages": {"hi": {"externals": externals}}}))
    assert nodes_of(site, "--fresh", "app")["hi"]["external"]


def test_a_groups_reuse_replaces_the_manifests(site):
    toy(site, "app", versions=("1.0", "2.0"))
    site.run("install", "app@1.0")
    group = "{group: g, specs: [app], override: {concretizer: {reuse: {exclude: [other]}}}}"
    folder = Folder(site, f"{{specs: [{group}], concretizer: {{reuse: {{exclude: [app]}}}}}}")
    folder.run("concretize")
    assert list(folder.locked()) == ["app@1.0"]


def test_an_environment_in_a_mirror_takes_the_sites_unify_along(site):
    toy(site, "app", versions=("1.0", "2.0"))
    settings = site.configure("concretizer", "concretizer: {unify: false}")
    Folder(site, "specs: [app@1.0, app@2.0]").run("mirror", "create", "-d", site.folder / "mirror")
    settings.unlink()
    site.run("env", "create", "there", site.folder / "mirror/environment")
    site.run("-e", "there", "install")
    assert site.installed() == ["app", "app"]


@pytest.mark.parametrize(
    ("unify", "libs"), [("true", ["1.0"]), ("when_possible", ["1.0"]), ("false", ["1.0", "2.0"])]
)
def test_unify_holds_for_the_specs_of_a_command(site, unify, libs):
    toy(site, "lib", versions=("1.0", "2.0"))
    toy(site, "old", 'depends_on("lib@1.0")')
    toy(site, "any", 'depends_on("lib")')
    site.configure("concretizer", f"concretizer: {{unify: {unify}}}")
    nodes = json.loads(site.run("spec", "--json", "old", "any").stdout)["nodes"]
    assert sorted(node["version"] for node in nodes if node["name"] == "lib") == libs
    site.run("sbom", "lib@1.0", "lib@2.0", status=int(unify == "true"))
    site.run("install", "old", "any")
    assert site.installed().count("lib") == len(libs)
    site.run("install", "lib@1.0", "lib@2.0", status=int(unify == "true"))


def test_in_tests_a_spec_as_it_does_in_spacks_recipes(site):
    toy(site, "lib")
    texts = ["+fast", "app@1", "lib", "lib@1", "^lib", "~fast", "@2", "lib@2", "other", "other@1"]
    body = f"""
        variant("fast", default=True, description="Fast")
        depends_on("lib")
        def install(self, ctx):
            ctx.write(ctx.prefix / "held", " ".join(text for text in {texts} if text in ctx.spec))
        """
    site.recipe("app", body)
    site.run("install", "app")
    assert (site.prefix("app") / "held").read_text().split() == texts[:5]


@pytest.mark.parametrize(
    ("linking", "status"),
    [
        ("rpath", 0),
        ("{type: rpath, bind: false, missing_library_policy: warn}", 0),
        ("runpath", 1),
        ("{type: runpath}", 1),
        ("{bind: true}", 1),
    ],
)
def test_shared_linking_is_refused_only_if_it_would_change_binaries(site, linking, status):
    site.recipe("plain")
    site.configure("config", f"config: {{shared_linking: {linking}}}")

    said = site.run("spec", "plain", status=status).stderr

    assert ("links only with RPATHs" in said) == bool(status)
