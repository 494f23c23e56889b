"""What keeps a solve from slowing down with recipes that it does not use."""

import pytest

from hpcpkg.concretize.solving import concretize
from hpcpkg.recipe.native import NativeFormat
from support.solver import write_recipes

FILLERS = {f"filler{number}": "" for number in range(520)}


@pytest.fixture
def large(site):
    recipes = {"app": 'depends_on("talk")', "chat": 'version("1.0")\nprovides("talk")', **FILLERS}
    write_recipes(site.repo, recipes)
    site.workspace().catalog.providers  # noqa: B018 (it builds the index)
    return site


@pytest.fixture
def reads(monkeypatch):
    names, read = [], NativeFormat.read

    def counted(self, location, name):
        names.append(name)
        return read(self, location, name)

    monkeypatch.setattr(NativeFormat, "read", counted)
    return names


def names_in(site, request):
    return sorted(node.name for node in concretize(site.workspace(), [request]).nodes.values())


@pytest.mark.slow
def test_indexing_imports_one_of_the_recipes_that_are_alike(reads, large):
    assert len([name for name in reads if name in FILLERS]) <= 1
    assert large.workspace().catalog.providers["talk"] == ("chat",)


def test_a_virtual_that_is_inherited_is_found(site, monkeypatch, tmp_path):
    base = "from hpcpkg.package import *\nclass Talker(Package):\n    provides('talk')\n"
    (tmp_path / "talkers.py").write_text(base)
    monkeypatch.syspath_prepend(tmp_path)
    for name in ("one", "two"):
        path = site.recipe(name, base="Talker")
        path.write_text(f"from talkers import Talker\n{path.read_text()}")

    assert site.workspace().catalog.providers["talk"] == ("one", "two")


@pytest.mark.slow
def test_only_the_recipe_that_changed_is_read_again(large, reads):
    assert names_in(large, "app") == ["app", "chat"]
    write_recipes(large.repo, {"chat": 'version("2.0")\nprovides("talk")'})
    reads.clear()

    assert "2.0" in {n.version.text for n in concretize(large.workspace(), ["app"]).nodes.values()}
    assert [name for name in reads if name in ("app", "chat", *FILLERS)] == ["chat"]


def edit(site, name, directive):
    """Change one recipe, and no other file."""
    with open(site.repo / "packages" / name / "package.py", "a") as file:
        file.write(f"    {directive}\n")


@pytest.mark.slow
def test_a_new_provider_is_noticed_when_it_is_named(large):
    edit(large, "filler7", 'provides("talk")')

    assert names_in(large, "app ^filler7") == ["app", "filler7"]


@pytest.mark.slow
def test_a_new_provider_is_noticed_when_nothing_else_solves(large):
    edit(large, "filler7", 'provides("talk")')
    edit(large, "app", 'conflicts("^chat")')

    assert names_in(large, "app") == ["app", "filler7"]
