import os
import pickle
import shutil
from itertools import combinations

from hpcpkg.recipe.catalog import Catalog
from hpcpkg.recipe.indexing.imports import imports_in
from hpcpkg.recipe.native import NativeFormat
from hpcpkg.recipe.repository import Repository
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


def own_catalog(site):
    return Catalog([Repository(site.repo, site.folder / "index")])


def write_modules(folder, monkeypatch, **bodies):
    for name, body in bodies.items():
        (folder / f"{name}.py").write_text(f"from hpcpkg.package import *\n{body}\n")
    monkeypatch.syspath_prepend(folder)


def recipe_with(site, name, imports, base="Package", body=""):
    path = site.recipe(name, body, base=base)
    path.write_text(f"{imports}\n{path.read_text()}")


def test_indexing_imports_no_recipe_whose_ancestry_is_known(site, tmp_path, monkeypatch):
    mixins = {f"mixin{n}": f"class Mixin{n}(Package): pass" for n in range(4)}
    write_modules(tmp_path, monkeypatch, **mixins)
    local = "def libs(self):\n    if True:\n        libraries = []"
    for size in range(1, 5):
        for chosen in combinations(range(4), size):
            imports = "\n".join(f"from mixin{n} import Mixin{n}" for n in chosen)
            bases = ", ".join(f"Mixin{n}" for n in chosen)
            recipe_with(site, "p" + "".join(map(str, chosen)), imports, bases, local)
    names, read = [], NativeFormat.read
    monkeypatch.setattr(NativeFormat, "read", lambda *args: names.append(args[2]) or read(*args))
    assert own_catalog(site).providers == {}
    assert names == ["p0", "p1", "p2", "p3"]


def test_abilities_that_a_recipe_imports_are_found(site, tmp_path, monkeypatch):
    write_modules(
        tmp_path,
        monkeypatch,
        quiet_base="class Base(Package): pass",
        finding_base="class Base(Package):\n    executables = ['tool']",
        offers="def offer():\n    provides('talk')",
    )
    recipe_with(site, "a", "from quiet_base import Base", "Base")
    recipe_with(site, "b", "from finding_base import Base")
    recipe_with(site, "c", "from offers import offer")
    recipe_with(site, "detects", "from finding_base import Base", "Base", "# longer than the rest")
    recipe_with(site, "talks", "from offers import offer", body="offer()")
    recipe_with(site, "nested", "", body="if True:\n    libraries = ['libnested']")
    catalog = own_catalog(site)
    assert catalog.providers == {"talk": ("talks",)}
    assert sorted(catalog.detectable()) == ["detects", "nested"]


def test_providers_that_processes_discover_at_once_are_all_kept(site):
    site.recipe("plain")
    for name in ("one", "two"):
        site.recipe(name, "globals()['pro' + 'vides']('talk')")
    first, second = own_catalog(site), own_catalog(site)
    assert first.providers == second.providers == {}
    first.info("one")
    second.info("two")
    assert own_catalog(site).providers == {"talk": ("one", "two")}


def test_imports_are_found_without_parsing():
    text = b"""import os, a.b as c  # why
from . import (d,  # not this
    e as f)
    from ..g.h import *
import the data first
"""
    assert imports_in(text) == [
        *[(0, "os"), (0, "a.b"), (1, ""), (1, "d"), (1, "e")],
        *[(2, "g.h"), (2, "g.h.*")],
    ]
