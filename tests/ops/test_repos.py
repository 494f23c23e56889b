import shutil

import pytest

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.locations import shipped
from hpcpkg.ops.repos import add_repo, remove_repo

pytestmark = pytest.mark.first_run


def make_repo(folder, namespace):
    (folder / "packages").mkdir(parents=True)
    (folder / "repo.yaml").write_text(f"repo: {{namespace: {namespace}}}\n")
    return folder


@pytest.mark.parametrize("form", ["repos: [{}]", "repos: {}", "repos:\n  test: {}"])
def test_add_goes_first_and_remove_undoes_it(site, tmp_path, form):
    site.configure("repos", form.replace("{}", str(site.repo)))
    lab = make_repo(tmp_path / "l$b: x", "lab")
    for _ in range(2):
        add_repo(site.workspace(), lab)
        assert site.workspace().config.repos == (lab, site.repo, shipped("repo"))
    remove_repo(site.workspace(), "lab")
    assert site.workspace().config.repos == (site.repo, shipped("repo"))
    remove_repo(site.workspace(), str(site.repo))
    assert site.workspace().config.repos == (shipped("repo"),)


def test_a_repository_in_spacks_format_goes_last_unless_asked(site, tmp_path):
    folder = make_repo(tmp_path / "spack_repo/lab", "lab, api: v2.0")
    add_repo(site.workspace(), folder)
    assert site.workspace().config.repos == (site.repo, shipped("repo"), folder)
    add_repo(site.workspace(), folder, first=True)
    assert site.workspace().config.repos == (folder, site.repo, shipped("repo"))


def test_what_is_refused_changes_nothing(site, tmp_path):
    workspace, before = site.workspace(), (site.root / "config/repos.yaml").read_text()
    for action, argument, words in [
        (add_repo, tmp_path / "nowhere", "does not exist"),
        (add_repo, make_repo(tmp_path / "twin", "test"), "already has the namespace"),
        (remove_repo, "tset", "no repository has"),
        (remove_repo, "hpcpkg", "not the user's"),
    ]:
        with pytest.raises(HpcpkgError, match=words):
            action(workspace, argument)
    assert (site.root / "config/repos.yaml").read_text() == before


def test_a_repository_that_is_gone_is_listed_and_removed(site, tmp_path):
    lab = make_repo(tmp_path / "lab", "lab")
    site.run("repo", "add", "lab", cwd=tmp_path)
    assert site.run("repo", "list").stdout.split()[:3] == ["lab", "hpcpkg", str(lab)]
    shutil.rmtree(lab)
    assert "does not exist" in site.run("repo", "list").stderr
    site.run("repo", "remove", lab)
    assert str(lab) not in site.run("repo", "list").stdout


def test_invalid_yaml_in_a_repo_yaml_is_reported_with_its_line(site, tmp_path):
    (tmp_path / "other").mkdir()
    (tmp_path / "other/repo.yaml").write_text("repo:\n  namespace: a\n  namespace: b\n")
    assert "repo.yaml:3" in site.run("repo", "add", tmp_path / "other", status=1).stderr
