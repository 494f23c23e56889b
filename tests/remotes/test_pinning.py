"""The lockfile's pins of repositories and includes, and the commands that move them."""

import json
import shutil

import pytest

from hpcpkg.base.errors import FormatError
from hpcpkg.containers import context
from hpcpkg.environment_files.lockfile import lockfile_text, parse_lockfile
from hpcpkg.environments.locking import lock
from support import CHECKOUT, Site
from support.environments import Folder
from support.forked import run_forked
from support.git import commit, git
from support.remotes import ONLINE, Recipes, pins_of, run_in, serve_file, serve_git
from support.servers import serving, with_certificate

pytestmark = pytest.mark.slow

SAMPLE = (CHECKOUT / "tests/formats/lockfile-3.json").read_bytes()


@pytest.fixture
def lab(tmp_path):
    return Recipes(tmp_path / "lab")


@pytest.fixture
def other(tmp_path, used_root):
    """Another machine."""
    return Site(tmp_path / "other").copy_caches(used_root)


def locked(site, lab, keys=""):
    folder = Folder(site, f"specs: [app]\nrepos: {{lab: {{git: '{lab.url}'{keys}}}}}")
    run_in(folder, "install")
    return folder


def test_another_machine_installs_the_pinned_recipes_and_settings(site, other, lab, tmp_path):
    settings = commit(tmp_path / "site", {"p.yaml": "packages: {app: {require: '@1.0'}}"})
    keys = f"specs: [app]\nrepos: {{lab: '{lab.url}'}}\ninclude: [{{git: {tmp_path}/site}}]"
    folder = Folder(site, keys)
    run_in(folder, "concretize")
    assert pins_of(folder) == [lab.first, settings]
    lab.release("2.0", body="def install(self, ctx): raise ValueError")
    commit(tmp_path / "site", {"p.yaml": "packages: {app: {require: '@2.0'}}"})
    copy = Folder(other, keys)
    shutil.copy(folder.lockfile, copy.lockfile)
    run_in(copy, "install")
    assert other.installed() == ["app"] and copy.lockfile.read_text() == folder.lockfile.read_text()
    assert "nothing has changed" in run_in(copy, "concretize").stderr
    said = run_in(copy, "concretize", "--force").stderr
    assert f"changed lab: {lab.first[:7]} -> " in said and list(copy.locked()) == ["app@2.0"]


def test_outdated_upgrade_and_rollback(site, lab):
    folder = locked(site, lab)
    second = lab.release("1.0", "2.0")
    package, repo = json.loads(run_in(folder, "outdated", "--json").stdout)
    assert package["upgrade"] == "2.0" and pins_of(folder) == [lab.first]
    assert (repo["name"], repo["commit"], repo["new_commit"]) == ("lab", lab.first, second)
    assert f"lab  {lab.first[:7]} -> {second[:7]}" in run_in(folder, "upgrade", "app").stdout
    assert (list(folder.locked()), pins_of(folder)) == (["app@2.0"], [second])
    shutil.rmtree(lab.folder)
    run_forked(site, "clean", "--all")
    assert f"lab stays at {second[:7]}" in run_in(folder, "upgrade").stderr
    assert f"lab  {second[:7]} -> {lab.first[:7]}" in run_in(folder, "rollback").stdout
    assert folder.workspace().config.repo_entries[0].commit == lab.first
    run_in(folder, "install")
    assert (list(folder.locked()), pins_of(folder)) == (["app@1.0"], [lab.first])


def test_rollback_takes_back_the_roots_that_an_include_brought(site, tmp_path):
    site.recipe("app"), site.recipe("lib")
    commit(tmp_path / "site", {"roots.yaml": "specs: [app]"})
    folder = Folder(site, "include: [{git: ../site}]")
    manifest = folder.manifest.read_text()
    run_in(folder, "install")
    commit(tmp_path / "site", {"roots.yaml": "specs: [app, lib]"})
    assert "Repository or include" in run_in(folder, "outdated").stdout
    run_in(folder, "upgrade")
    assert sorted(folder.locked()) == ["app@1.0", "lib@1.0"]
    said = run_in(folder, "rollback").stderr
    assert "took" not in said and "next install" not in said
    assert folder.roots() == ["app"] and folder.manifest.read_text() == manifest


def test_a_moved_pin_keeps_no_build_that_its_recipes_cannot_make(site, lab):
    lab.release("1.0", name="lib"), lab.release("1.0", body="depends_on('lib')")
    lab.release("1.0", name="tool")
    folder = Folder(site, f"specs: [app, tool]\nrepos: {{lab: '{lab.url}'}}")
    run_in(folder, "install")
    before = folder.locked()
    lab.release("1.0", "2.0", name="tool")
    second = lab.release("1.0", name="lib", body="def install(self, ctx): ctx.run('true')")
    said = run_in(folder, "repo", "update").stderr
    assert f"its recipe has changed, at commit {second[:7]}" in said and pins_of(folder) == [second]
    assert [name for name in before if folder.locked()[name] == before[name]] == ["tool@1.0"]


def test_a_new_tag_in_the_manifest_is_locked_by_install(site, lab):
    git(lab.folder, "tag", "v1")
    folder = locked(site, lab, ", tag: v1")
    second = lab.release("1.0", "2.0")
    git(lab.folder, "tag", "v2"), git(lab.folder, "tag", "-f", "v1")
    run_in(folder, "install")
    assert pins_of(folder) == [lab.first]
    folder.manifest.write_text(folder.manifest.read_text().replace("tag: v1", "tag: v2"))
    run_in(folder, "install")
    assert (list(folder.locked()), pins_of(folder)) == (["app@1.0"], [second])
    folder.write("specs: []")
    run_in(folder, "concretize")
    assert json.loads(folder.lockfile.read_text())["format"] == 1


def test_a_new_environment_asks_unless_the_user_has_a_commit_in_use(site, lab):
    keys = f"specs: [app]\nrepos: {{lab: '{lab.url}'}}"
    first, second, third = (Folder(site, keys, name) for name in "abc")
    run_in(first, "concretize")
    moved = lab.release("2.0")
    run_in(second, "concretize")
    run_forked(site, "repo", "add", lab.url)
    last = lab.release("3.0")
    run_in(third, "concretize"), run_in(second, "concretize", "--force")
    assert [pins_of(each) for each in (first, second, third)] == [[lab.first], [last], [moved]]
    assert site.workspace().config.repo_entries[0].commit == moved


def test_a_clone_that_has_left_the_pin_is_not_touched(site, lab, tmp_path):
    folder = locked(site, lab, ", destination: ../clone")
    own = commit(tmp_path / "clone", {"packages/app/package.py": "raise ValueError"})
    said = run_in(folder, "info", "app")
    assert "1.0" in said.stdout and "which the lockfile pins" in said.stderr
    assert git(tmp_path / "clone", "rev-parse", "HEAD") == own
    shutil.rmtree(tmp_path / "clone"), lab.release("2.0")
    run_in(folder, "install")
    assert git(tmp_path / "clone", "rev-parse", "main") == lab.first


def test_a_mirror_carries_them_to_a_machine_with_no_network(site, other, lab, server, tmp_path):
    site.environ["HPCPKG_SOURCES"] = ONLINE
    url = serve_git(server, lab.folder).replace("://", "://ann:hunter22@")
    site.configure("repos", f"repos: {{lab: '{url}'}}")
    folder = Folder(site, f"include: [{serve_file(server, 'roots.yaml', 'specs: [app]')}]")
    said = run_in(folder, "mirror", "create", "-d", tmp_path / "mirror").stderr
    assert "also needs" not in said and "not copied" not in said
    assert "hunter22" not in folder.lockfile.read_text()
    server.requests.clear()
    run_forked(other, "mirror", "add", "usb", tmp_path / "mirror")
    for name, origin in [("whole", tmp_path / "mirror/environment"), ("bare", folder.lockfile)]:
        run_forked(other, "env", "create", name, origin)
        run_forked(other, "-e", name, "install")
        assert "1.0" in run_forked(other, "-e", name, "info", "app").stdout
    assert other.installed() == ["app"] and not server.requests


def test_an_images_context_has_the_pinned_recipes_and_settings(site, lab, tmp_path, monkeypatch):
    monkeypatch.setattr(context, "add_hpcpkg", lambda *arguments: None)  # it needs an index
    commit(tmp_path / "site", {"p.yaml": "packages: {app: {require: '@1.0'}}"})
    folder = Folder(site, f"specs: [app]\nrepos: {{lab: '{lab.url}'}}\ninclude: [{{git: ../site}}]")
    lock(folder.workspace())
    lab.release("2.0")
    context.write_context(folder.workspace(), context.plan_image(folder.workspace()), tmp_path)
    shutil.rmtree(lab.folder), shutil.rmtree(tmp_path / "site")
    image = (
        Site(tmp_path / "image").workspace().in_environment(tmp_path / "hpcpkg-context/environment")
    )
    assert [str(each.version) for each in image.catalog.info("app").versions] == ["1.0"]
    assert image.config.packages.of("app").requirements and not image.named_remotes()


def test_a_file_by_https_needs_no_checksum_and_is_pinned(site, other, tmp_path):
    tls, certificate = with_certificate(tmp_path)
    for each in (site, other):
        each.environ.update(HPCPKG_SOURCES=ONLINE, REQUESTS_CA_BUNDLE=str(certificate))
    with serving(tls) as server:
        digest = json.loads(serve_file(server, "a.yaml", "view: false"))["sha256"]
        folder, copy = (Folder(each, f"include: ['{server.url}/a.yaml']") for each in (site, other))
        run_in(folder, "concretize")
        assert pins_of(folder) == [digest]
        newer = json.loads(serve_file(server, "a.yaml", "view: true"))["sha256"]
        shutil.copy(folder.lockfile, copy.lockfile)
        assert "wrong checksum" in run_in(copy, "install", status=1).stderr
        run_in(copy, "concretize", "--force")
        assert pins_of(copy) == [newer]


def test_format_3_opens_and_is_written_as_it_was():
    lockfile = parse_lockfile(SAMPLE, "sample")
    assert [(pin.kind, pin.name, pin.ref[:15]) for pin in lockfile.remotes[:2]] == [
        ("git", "lab", "refs/heads/main"),
        ("file", "", ""),
    ]
    assert lockfile_text(lockfile).encode() == SAMPLE


@pytest.mark.parametrize(
    "change", [{"digest": "../" * 13 + "x"}, {"kind": "svn"}, {"ref": "1" * 40}, {"url": None}]
)
def test_a_damaged_pin_is_refused(change):
    data = json.loads(SAMPLE)
    data["remotes"][0].update(change)
    with pytest.raises(FormatError, match="is damaged"):
        parse_lockfile(json.dumps(data).encode(), "sample")


def test_a_copy_warns_of_a_repository_at_a_relative_path(site, lab):
    folder = Folder(site, "specs: [app]\nrepos: {lab: {git: ../lab}}")
    run_in(folder, "concretize")
    for name, origin in [("a", folder.path), ("b", folder.lockfile)]:
        assert "../lab is not copied" in run_forked(site, "env", "create", name, origin).stderr


def test_a_pinned_repository_that_only_the_first_machine_names_is_offered(site, other, lab):
    run_forked(site, "repo", "add", "--branch", "main", lab.url)
    folder, copy = (Folder(each, "specs: [app]") for each in (site, other))
    run_in(folder, "concretize")
    shutil.copy(folder.lockfile, copy.lockfile)
    lab.release("2.0")
    words = ["repo", "add", "--branch", "main", lab.url]
    assert f"try: hpcpkg {' '.join(words)}" in run_in(copy, "install", status=1).stderr
    run_forked(other, *words)
    run_in(copy, "install")
    assert (list(copy.locked()), pins_of(copy)) == (["app@1.0"], [lab.first])
