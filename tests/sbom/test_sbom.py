"""Bills of materials, judged by each format's own validator."""

import hashlib
import json
import os

import pytest

from hpcpkg.model.licenses import license_of
from hpcpkg.model.parser import parse_spec
from hpcpkg.sbom.document import bill_of_materials, graph_to_describe
from support import Site, make_tarball
from support.files import write
from support.recipes import toy
from support.sbom import by_name, validate_sbom

PATCH = "--- a/data\n+++ b/data\n@@ -1 +1 @@\n-old\n+new\n"
INSTALL = "def install(self, ctx):\n    ctx.write(ctx.prefix / 'file', 'text')\n"


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    """app is installed, from the equivalent of a source that is unavailable."""
    site = Site(tmp_path_factory.mktemp("sbom"))
    site.configure("config", "config: {find_tools: false}")
    external = {"spec": "vendor@7", "prefix": str(site.folder)}
    site.configure("packages", json.dumps({"packages": {"vendor": {"externals": [external]}}}))
    site.recipe("vendor", "buildable = False\nlicense('Vendor terms (2020)')")
    site.recipe("tool", f"license('MIT')\n{INSTALL}", files={"a": "tool"})
    site.recipe("helper", INSTALL, versions=("1.0", "2.0"))
    copy, extra = site.folder / "copy.tar.gz", site.folder / "extra.tar.gz"
    site.used, site.extra = make_tarball(copy, {"data": "old\n"}), make_tarball(extra, {"b": "b"})
    body = f"""
homepage = "https://example.org/my app"
version("3.0", url="https://user:secret@example.org/app-3.0.tar.gz", sha256="{"a" * 64}",
        sources=[archive({copy.as_uri()!r}, sha256={site.used!r})])
version("2.0", git="https://example.org/app.git", commit="{"b" * 40}")
license("apache-2.0 or MIT")
license("LicenseRef-Extra", when="@3:")
patch("fix.patch")
resource(name="extra", url={extra.as_uri()!r}, sha256={site.extra!r})
depends_on("tool", type="build")
depends_on("helper", type="run")
depends_on("vendor", type="link")
{INSTALL}"""
    site.recipe("app", body, versions=(), files={"unused": ""}).with_name("fix.patch").write_text(
        PATCH
    )
    site.run("install", "app@3")
    return site


def described(site, spec, format):
    workspace = site.workspace()
    graph = graph_to_describe(workspace, [parse_spec(spec)])
    return validate_sbom(json.dumps(bill_of_materials(workspace, graph, format)))


@pytest.mark.slow
def test_spdx_of_an_install(stack):
    document = validate_sbom(stack.run("sbom", "app").stdout)
    packages = by_name(document["packages"])
    app = packages["app"]
    assert app["checksums"] == [{"algorithm": "SHA256", "checksumValue": stack.used}]
    assert app["licenseDeclared"] == "(Apache-2.0 OR MIT) AND LicenseRef-Extra"
    assert packages["helper"]["licenseDeclared"] == "NOASSERTION"
    assert packages["extra.tar.gz"]["checksums"][0]["checksumValue"] == stack.extra
    patch_digest = hashlib.sha256(PATCH.encode()).hexdigest()
    assert packages["fix.patch"]["checksums"][0]["checksumValue"] == patch_digest
    assert "status: external" in packages["vendor"]["comment"]
    names = {package["SPDXID"]: name for name, package in packages.items()}
    relations = {
        (names.get(r["spdxElementId"]), r["relationshipType"], names[r["relatedSpdxElement"]])
        for r in document["relationships"]
    }
    assert relations == {
        (None, "DESCRIBES", "app"),
        ("tool", "BUILD_DEPENDENCY_OF", "app"),
        ("helper", "RUNTIME_DEPENDENCY_OF", "app"),
        ("vendor", "DEPENDENCY_OF", "app"),
        ("app", "CONTAINS", "extra.tar.gz"),
        ("fix.patch", "PATCH_APPLIED", "app"),
    }


@pytest.mark.slow
def test_cyclonedx_of_an_install(stack, tmp_path):
    assert stack.run("sbom", "--format", "cyclonedx", "-o", tmp_path / "bom", "app").stdout == ""
    document = validate_sbom((tmp_path / "bom").read_text())
    components = by_name(document["components"])
    app, tool = components["app"], components["tool"]
    assert app["hashes"] == [{"alg": "SHA-256", "content": stack.used}]
    assert (components["helper"]["scope"], tool["scope"]) == ("required", "excluded")
    assert {"name": "hpcpkg:depends-on:build", "value": tool["bom-ref"]} in app["properties"]
    assert set(by_name(app["components"])) == {"extra.tar.gz", "fix.patch"}
    edges = {each["ref"]: each["dependsOn"] for each in document["dependencies"]}
    assert edges["stack"] == [app["bom-ref"]]
    assert len(edges[app["bom-ref"]]) == 3


def test_what_is_not_installed_has_its_recipes_source_and_no_password(stack):
    document = described(stack, "app@3 ^helper@1.0", "spdx")
    app = by_name(document["packages"])["app"]
    assert app["downloadLocation"] == "https://example.org/app-3.0.tar.gz"
    assert app["checksums"][0]["checksumValue"] == "a" * 64
    assert "status: not installed" in app["comment"]
    assert "secret" not in json.dumps([document, described(stack, "app ^helper@1.0", "cyclonedx")])


def test_a_commit_is_no_checksum_of_a_file(stack):
    app = by_name(described(stack, "app@2", "spdx")["packages"])["app"]
    assert app["downloadLocation"] == f"git+https://example.org/app.git@{'b' * 40}"
    assert "checksums" not in app
    assert "hashes" not in by_name(described(stack, "app@2", "cyclonedx")["components"])["app"]


@pytest.mark.slow
def test_an_install_needs_no_recipe(stack):
    result = stack.run("-c", "repos::[]", "sbom", "app")
    app = by_name(validate_sbom(result.stdout)["packages"])["app"]
    assert app["checksums"][0]["checksumValue"] == stack.used
    assert "the licence of app@3.0" in result.stderr


def test_source_date_epoch_makes_it_repeatable(stack):
    first, second = (stack.run("sbom", "app", env={"SOURCE_DATE_EPOCH": "86400"}) for _ in "12")
    assert first.stdout == second.stdout
    assert "1970-01-02T00:00:00Z" in first.stdout
    refused = stack.run("sbom", "app", env={"SOURCE_DATE_EPOCH": "now"}, status=1)
    assert "SOURCE_DATE_EPOCH is 'now'" in refused.stderr


@pytest.mark.parametrize("format", ["spdx", "cyclonedx"])
def test_a_shipped_stack(site, format):
    document = described(site, "py-numpy", format)
    assert "pkg:pypi/numpy@" in json.dumps(document)


@pytest.mark.slow
def test_every_shipped_licence_is_an_spdx_expression(site):
    catalog = site.workspace().catalog
    texts = {decl.identifier for name in catalog.names() for decl in catalog.info(name).licenses}
    assert {text for text in texts if license_of([text]).expression != text} == set()


@pytest.mark.slow
@pytest.mark.parametrize("format", ["spdx", "cyclonedx"])
def test_an_environment(stack, tmp_path, format):
    folder = tmp_path / "team"
    folder.mkdir()
    (folder / "hpcpkg.yaml").write_text(
        "hpcpkg: {specs: [app, helper@1.0], concretizer: {unify: false}}"
    )
    document = validate_sbom(stack.run("-e", folder, "sbom", "--format", format).stdout)
    listed = document.get("packages") or document["components"]
    assert [each["name"] for each in listed].count("helper") == 2
    assert document.get("metadata", {}).get("component", document)["name"] == "team"
    assert not (folder / "hpcpkg.lock").exists()
    assert "give a spec, or an environment" in stack.run("sbom", status=2).stderr


def test_the_output_goes_through_a_link(stack, tmp_path):
    link = tmp_path / "out"
    link.symlink_to("/proc/self/fd/1")
    assert json.loads(stack.run("sbom", "-o", link, "app").stdout)["name"] == "app@3.0"
    assert link.is_symlink()


@pytest.mark.slow
def test_a_bill_of_materials_replaces_only_another(site):
    toy(site, "app")
    notes = write(site.folder / "out/notes")
    for _ in range(2):
        site.run("sbom", "-o", notes, "app")
    assert sorted(os.listdir(notes.parent)) == ["notes", "notes.kept"]
    assert notes.with_name("notes.kept").read_text() == "mine"
