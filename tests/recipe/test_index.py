import os
import pickle
import shutil

from hpcpkg.recipe.native import NativeFormat
from support import Site


def test_a_fingerprint_changes_with_all_that_a_recipe_is_read_from(site, tmp_path):
    seen = []

    def is_new():
        first, again = (site.workspace().catalog.fingerprint("thing") for _ in range(2))
        assert first == again
        seen.append(first)
        return seen.count(first) == 1

    assert is_new()
    folder = site.recipe("thing", "patch('fix.patch')").parent
    assert is_new()  # broken, for want of its patch
    (folder / "fix.patch").write_text("one")
    assert is_new()
    (folder / "fix.patch").write_text("other")
    assert is_new()
    (folder / "data.txt").write_text("")
    assert is_new()
    site.recipe("unrelated")
    assert not is_new()
    other = Site(tmp_path / "other")
    (other.repo / "repo.yaml").write_text("repo: {namespace: other}")
    other.recipe("thing")
    site.configure("repos", f"repos: [{other.repo}, {site.repo}]")
    assert is_new()
    shutil.rmtree(other.repo / "packages/thing")
    shutil.rmtree(folder)
    assert site.workspace().catalog.fingerprint("thing") == seen[0]


def test_a_warm_fingerprint_decodes_no_recipe(site, monkeypatch):
    site.recipe("thing")
    cold = site.workspace().catalog.fingerprint("thing")
    catalog, calls = site.workspace().catalog, []
    monkeypatch.setattr(pickle, "loads", calls.append)
    monkeypatch.setattr(NativeFormat, "read", calls.append)
    assert (catalog.fingerprint("thing"), calls) == (cold, [])


def test_forked_processes_fill_one_index(site, monkeypatch):
    names = [f"p{number}" for number in range(9)]
    for name in names:
        site.recipe(name)
    catalog, children = site.workspace().catalog, []
    for start in range(3):
        if not (child := os.fork()):
            try:
                for name in ["p0", *names[start::3]]:
                    catalog.info(name)
            finally:
                os._exit(0)
        children.append(child)
    for child in children:
        os.waitpid(child, 0)
    monkeypatch.delattr(NativeFormat, "read")
    catalog = site.workspace().catalog
    assert [catalog.info(name).name for name in names] == names
