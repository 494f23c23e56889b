"""Repositories of recipes that repos.yaml gives by git, outside environments."""

import json
import os
import signal
import stat
import subprocess
import sys

import pytest

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.config import ConfigError
from hpcpkg.ops.repo_updates import update_repos
from hpcpkg.ops.repos import add_git_repo, remove_repo
from hpcpkg.remotes.storage import read_ref
from support import CHECKOUT
from support.archives import make_tarball
from support.forked import run_forked
from support.git import commit, git
from support.remotes import ONLINE, Recipes, recipe, serve_git
from support.reporting import WarningCollector

pytestmark = [pytest.mark.slow, pytest.mark.first_run]


@pytest.fixture
def lab(tmp_path):
    return Recipes(tmp_path / "lab")


def newest(site, **options):
    return max(each.version for each in site.workspace(**options).catalog.info("app").versions).text


def use(site, **keys):
    site.configure("repos", json.dumps({"repos": {"lab": keys}}, default=str))


def test_a_branch_stays_where_it_was_first_seen_until_it_is_updated(site, lab):
    site.configure("repos", f"repos:\n  lab: {lab.url}")
    assert newest(site) == "1.0"
    second = lab.release("2.0")
    assert newest(site) == "1.0"
    assert lab.first[:12] in run_forked(site, "repo", "list").stdout
    said = run_forked(site, "repo", "update").stderr
    assert f"moved from {lab.first[:7]} to {second[:7]}" in said
    lab.folder.rename(lab.folder.with_name("gone"))
    run_forked(site, "clean", "--all")
    assert newest(site) == "2.0"
    assert [path.name for path in site.root.glob("remotes/lab-*") if path.is_dir()] == [
        f"lab-{second}"
    ]
    assert "cannot get" in run_forked(site, "repo", "update", status=1).stderr


@pytest.mark.parametrize("key", ["branch", "tag", "commit", "short"])
def test_a_later_layer_changes_only_the_ref(site, lab, key):
    wanted = lab.release("2.0")
    git(lab.folder, "branch", "stable"), git(lab.folder, "tag", "-a", "-m", "Two", "1.10")
    lab.release("3.0")
    earlier = {"git": lab.url, "commit": lab.first, "last": True}
    site.configure("imported/a/repos", json.dumps({"repos": {"lab": earlier}}))
    value = {"branch": "stable", "tag": "1.10", "commit": wanted, "short": wanted[:9]}[key]
    site.configure("repos", f"repos: {{lab: {{{key.replace('short', 'commit')}: {value}}}}}")
    assert newest(site) == "2.0"
    assert site.workspace().config.repo_entries[-1].commit == wanted


def test_builtin_has_spacks_address_and_nothing_is_asked_without_upstream(site):
    site.configure("repos", "repos:\n  builtin:\n    tag: v2026.06.0")
    wanted = ("git", "https://github.com/spack/spack-packages.git", "refs/tags/v2026.06.0")
    assert site.workspace().config.repo_decls[0].git.key == wanted
    with pytest.raises(ConfigError, match=r"repos.yaml:\d.*does not list upstream"):
        newest(site)
    assert "not fetched" in run_forked(site, "repo", "list").stdout
    remove_repo(site.workspace(), "builtin")


def test_the_index_lists_the_repositories_and_paths_choose_among_them(site, tmp_path):
    mono = Recipes(tmp_path / "mono", "a/")
    index = {"spack-repo-index.yaml": "repo_index: {paths: [b, a]}"}
    other = {"b/repo.yaml": "repo: {namespace: b}", "b/packages/app/package.py": recipe("2.0")}
    commit(mono.folder, {**index, **other})
    use(site, git=mono.url)
    assert [each.namespace for each in site.workspace().catalog.repositories[:2]] == ["b", "mono"]
    use(site, git=mono.url, paths=["a"])
    assert newest(site) == "1.0"
    use(site, git=mono.url, paths=["c"])
    with pytest.raises(ConfigError, match="has no folder c"):
        newest(site)


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ("{git: /r, paths: [../x]}", "a path inside the repository"),
        ("{git: /r, paths: [/x]}", "a path inside the repository"),
        ("{git: /r, branch: --upload-pack=x}", "the name of a branch"),
        ("{git: /r, commit: main}", "7 to 40 hexadecimal digits"),
        ("{git: /r, path: /s}", "does not go with 'path'"),
        ("{tag: v1}", "needs the key 'path' or 'git'"),
        ("{git: /r, brnch: a}", "unknown key 'brnch'"),
        ("{git: 'https://h/" + "x" * 4000 + "'}", "at most 4,000 characters"),
    ],
    ids=lambda text: text[:30],
)
def test_a_bad_entry_is_refused_with_its_line(site, keys, words):
    site.configure("repos", f"repos:\n  lab: {keys}")
    with pytest.raises(ConfigError, match=f"repos.yaml:2.*{words}"):
        site.workspace().config.check("repos")


def test_add_update_and_remove(site, lab):
    file = site.root / "config/repos.yaml"
    before = file.read_text()
    git(lab.folder, "tag", "v1"), lab.release("2.0"), git(lab.folder, "tag", "v2")
    failed = run_forked(site, "repo", "add", "--tag", "v3", lab.url, status=1)
    assert "has no tag v3" in failed.stderr and file.read_text() == before
    for _ in range(2):
        said = run_forked(site, "repo", "add", "--tag", "v1", lab.url).stderr
        assert f"added lab, with 1 recipe, at commit {lab.first[:7]}" in said
    assert file.read_text().count(lab.url) == 1 and newest(site) == "1.0"
    run_forked(site, "repo", "update", "lab", "--branch", "none", status=1)
    assert newest(site) == "1.0"
    run_forked(site, "repo", "update", "lab", "--branch", "main")
    assert newest(site) == "2.0" and "v1" not in file.read_text().replace(lab.url, "")
    run_forked(site, "repo", "remove", "lab")
    assert lab.url not in file.read_text()


def test_a_password_reaches_no_message_record_or_other_user(site, lab, server):
    url = serve_git(server, lab.folder).replace("://", "://ann:s3cr$et@")
    site.environ["HPCPKG_SOURCES"] = ONLINE
    shown = [run_forked(site, "repo", "add", url), run_forked(site, "repo", "list")]
    shown.append(run_forked(site, "repo", "add", "--name", "x", url + "x", status=1))
    assert "nothing proves" in shown[0].stderr and newest(site) == "1.0"
    assert not any("s3cr" in each.stdout + each.stderr for each in shown)
    assert not any("s3cr" in path.read_text() for path in site.root.glob("remotes/*.json"))
    for path in (site.root / f"remotes/lab-{lab.first}", site.root / "config/repos.yaml"):
        assert not stat.S_IMODE(path.stat().st_mode) & 0o077


def test_several_commands_fetch_at_once_after_one_was_killed(site, lab):
    use(site, git=lab.url)
    script = (
        "import os, signal; from hpcpkg.base import ownership; from hpcpkg.api import Workspace\n"
        "move, die = ownership.move, lambda: os.kill(os.getpid(), signal.SIGKILL)\n"
        "ownership.move = lambda a, b: die() if 'remotes' in b.parts else move(a, b)\n"
        "Workspace().catalog"
    )
    killed = subprocess.run([sys.executable, "-c", script], env=site.environ)
    assert killed.returncode == -signal.SIGKILL and list(site.root.glob("remotes/.*.partial"))
    running = [site.start("repo", "list") for _ in range(3)]
    assert all(lab.first[:12] in each.communicate()[0] for each in running)
    assert newest(site) == "1.0" and not list(site.root.glob("remotes/.*.partial"))


def test_a_destination_is_cloned_once_and_is_then_the_users(site, lab, tmp_path):
    clone = tmp_path / "my/clone"
    add_git_repo(site.workspace(), lab.url, destination=str(clone), ref={"branch": "main"})
    assert git(clone, "symbolic-ref", "HEAD") == "refs/heads/main"
    second = lab.release("2.0")
    (clone / "packages/app/package.py").write_text(recipe("1.5"))
    assert newest(site) == "1.5"
    with pytest.raises(HpcpkgError, match="has edits"):
        update_repos(site.workspace())
    git(clone, "checkout", "-q", ".")
    (updated,) = update_repos(site.workspace())[1]
    assert updated[1:] == (lab.first, second) and newest(site) == "2.0"
    own, _ = commit(clone, {"notes": "mine"}), lab.release("3.0")
    with pytest.raises(HpcpkgError, match="fast-forward"):
        update_repos(site.workspace())
    remove_repo(site.workspace(), "lab")
    run_forked(site, "clean", "--all")
    assert git(clone, "rev-parse", "HEAD") == own


def test_a_clone_moves_to_another_tag_only_on_request(site, lab, tmp_path):
    git(lab.folder, "tag", "v1")
    use(site, git=lab.url, tag="v1", destination=tmp_path / "clone")
    assert newest(site) == "1.0"
    for tag in ("v2", "v3"):
        lab.release(tag[1]), git(lab.folder, "tag", tag)
        use(site, git=lab.url, tag=tag, destination=tmp_path / "clone")
        assert newest(site, reporter=(warnings := WarningCollector())) != tag[1]
        update_repos(site.workspace())
        assert newest(site, reporter=warnings) == tag[1]
        assert [f"is not at the tag {tag}" in each for each in warnings.messages] == [True]
    commit(tmp_path / "clone", {"notes": "on no branch"})
    with pytest.raises(HpcpkgError, match="on no branch"):
        update_repos(site.workspace())


def test_a_destination_that_is_no_clone_is_read_and_never_written(site, tmp_path):
    site.recipe("app", versions=["7.0"])
    site.configure("repos", f"repos: {{builtin: {{destination: {site.repo}}}}}")
    assert newest(site) == "7.0" and update_repos(site.workspace())[1] == []
    assert sorted(os.listdir(site.repo)) == ["packages", "repo.yaml"]


def test_no_recipe_is_created_or_edited_in_a_copy(site, lab):
    use(site, git=lab.url)
    make_tarball(archive := site.folder / "tool-1.0.tar.gz", {"Makefile": ""})
    assert "copy of one" in run_forked(site, "create", "--repo", "lab", archive, status=1).stderr
    assert "copy of one" in run_forked(site, "edit", "app", status=1).stderr
    run_forked(site, "create", archive)
    assert (site.root / "repo/packages/tool/package.py").exists()


def test_a_record_of_format_1_opens():
    assert read_ref(CHECKOUT / "tests/formats/remote-ref-1.json", "git") == "5e" * 20


def test_a_commit_that_is_no_repository_is_named_and_not_moved_to(site, lab):
    use(site, git=lab.url)
    assert newest(site) == "1.0"
    git(lab.folder, "rm", "-q", "repo.yaml")
    faulty, before = lab.release("2.0"), (site.root / "config/repos.yaml").read_text()
    for words in ((), ("lab", "--commit", faulty)):
        said = run_forked(site, "repo", "update", *words, status=1).stderr
        assert f"repos.yaml:1, repos:lab: {lab.url}, at commit {faulty[:7]}" in said
        assert newest(site) == "1.0" and (site.root / "config/repos.yaml").read_text() == before
    use(site, git=lab.url, commit=faulty)
    with pytest.raises(ConfigError, match=r"repos.yaml:1.*is not a recipe repository"):
        newest(site)
