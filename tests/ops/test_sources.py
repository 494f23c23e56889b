"""`hpcpkg fetch` and `hpcpkg stage`."""

from pathlib import Path

import pytest

from support import make_tarball
from support.environments import Folder
from support.forked import run_forked
from support.recipes import script
from support.spack_recipes import SpackRepo

pytestmark = pytest.mark.slow

PATCH = "--- a/text\n+++ b/text\n@@ -1 +1 @@\n-plain\n+patched\n"


@pytest.fixture
def served(site, server):
    """`app` needs `lib`, and `tool` to be built. Their sources are on the server alone."""
    needs = 'depends_on("lib")\ndepends_on("tool", type="build")'
    for name, body in {"app": needs, "lib": "", "tool": ""}.items():
        digest = make_tarball(site.folder / "archive", {"name": name})
        server.files[f"/{name}.tgz"] = (site.folder / "archive").read_bytes()
        line = f'version("1.0", url="{server.url}/{name}.tgz", sha256="{digest}")'
        script(site, name, "cp name $PREFIX", f"{line}\n{body}", versions=(), files={"unused": ""})
    site.environ["HPCPKG_SOURCES"] = "cache,upstream"
    return server


def fetched(site, *words, **options):
    rows = [line.split() for line in run_forked(site, *words, **options).stdout.splitlines()]
    assert all(Path(path).is_file() for _, path in rows)
    return sorted(title.removesuffix("@1.0") for title, _ in rows)


def test_what_is_fetched_is_then_installed_with_no_server(site, served):
    assert fetched(site, "fetch", "app") == ["app"]
    run_forked(site, "install", "lib")
    assert fetched(site, "fetch", "-m", "app") == ["app", "tool"]
    assert fetched(site, "fetch", "-D", "app") == ["app", "lib", "tool"]
    assert site.installed() == ["lib"]
    served.files.clear()
    run_forked(site, "install", "app")
    assert fetched(site, "fetch", "-m", "app") == []


def test_an_environment_is_fetched_as_far_as_it_can_be(site, served):
    env = Folder(site, "specs: [app]")
    assert fetched(site, "-e", env.path, "fetch", "lib") == ["lib"]
    served.files["/tool.tgz"] = b"something else"
    assert fetched(site, "-e", env.path, "fetch", status=1) == ["app", "lib"]


@pytest.fixture
def patched(site):
    body = """
patch("fix.patch")
depends_on("lib")
def patch(self, ctx):
    ctx.write("where", str(ctx.dependency("lib").prefix))
"""
    site.recipe("lib")
    code = f"test ! -e {site.folder}/fail; cp text $PREFIX"
    script(site, "app", code, body, files={"text": "plain\n"}).with_name("fix.patch").write_text(
        PATCH
    )
    site.configure("config", f"config: {{build_stage: [{site.folder}/stage]}}")


def stage(site, *words):
    return Path(run_forked(site, "stage", *words).stdout.strip())


def test_a_staged_tree_is_patched_and_builds_nothing(site, patched):
    tree = stage(site, "app")
    assert (tree / "text").read_text() == "patched\n" and site.installed() == []
    run_forked(site, "install", "lib")
    assert (tree / "where").read_text() == str(site.prefix("lib"))
    run_forked(site, "clean")
    assert not tree.parent.exists()


def test_edits_are_neither_built_nor_lost(site, patched):
    (site.folder / "fail").touch()
    run_forked(site, "install", "app", status=1)
    (edited := stage(site, "app") / "text").write_text("mine\n")
    (site.folder / "fail").unlink()
    run_forked(site, "install", "app")
    assert "resuming" in run_forked(site, "log", "app").stdout
    assert (site.prefix("app") / "text").read_text() == "patched\n"
    assert "your changes are kept" in run_forked(site, "stage", "app").stderr
    assert "has changed since it was staged" in run_forked(site, "clean", "--all").stderr
    assert edited.read_text() == "mine\n"
    renamed = edited.parent.rename(edited.parent.with_name("mine"))
    assert "renamed" in run_forked(site, "stage", "app", status=1).stderr
    assert (renamed / "text").read_text() == "mine\n"


def test_a_path_of_the_users_gets_the_source_alone(site, patched):
    path = site.folder / "src/app"
    assert stage(site, "-p", path, "app") == path
    assert sorted(each.name for each in path.iterdir()) == ["text", "where"]
    env = Folder(site, f"specs: [app]\ndevelop: {{app: {{spec: app@1.0, path: {path}}}}}")
    run_forked(site, "-e", env.path, "install")  # which must not patch it again
    assert (site.prefix("app") / "text").read_text() == "patched\n"
    (path / "text").write_text("mine")
    assert "not an empty folder" in run_forked(site, "stage", "-p", path, "app", status=1).stderr
    assert (path / "text").read_text() == "mine"
    assert "it has none" in run_forked(site, "stage", "lib", status=1).stderr


def test_an_environment_stages_what_has_a_source(site, served):
    env = Folder(site, "specs: [app]")
    run_forked(site, "-e", env.path, "install", "lib")
    printed = run_forked(site, "-e", env.path, "stage", "-s", "--exclude", "tool").stdout
    assert [Path(line, "name").read_text() for line in printed.splitlines()] == ["app"]


def test_a_patch_method_that_needs_an_install_is_left_out(site):
    repo = SpackRepo(site.folder)
    body = """
        depends_on("tool", type="build")
        def patch(self):
            filter_file("plain", "half", "text")
            Executable(self.spec["tool"].prefix.bin.tool)()
    """
    repo.recipe("app", body, files={"text": "plain\n"})
    repo.recipe("tool", 'has_code = False\nversion("1")')
    run_forked(site, "repo", "add", repo.top)
    result = run_forked(site, "stage", "app")
    assert "may need tool to be installed" in result.stderr
    assert Path(result.stdout.strip(), "text").read_text() == "plain\n"
