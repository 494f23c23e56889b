"""`hpcpkg dependents` and `hpcpkg dependencies`."""

import pytest

from hpcpkg.recipe.repository import Repository
from support.environments import Folder
from support.store import put


@pytest.fixture
def recipes(site):
    site.configure("repos", f"repos:: ['{site.repo}']")
    site.recipe("base", versions=("1.0", "2.0"))
    site.recipe("tool")
    site.recipe("checker")
    site.recipe("fast", 'provides("net")\ndepends_on("ba" + "se@2:")')
    site.recipe("slow", 'provides("net")')
    site.recipe("lib", 'depends_on("base@:1")\ndepends_on("tool", type="build")')
    app = """
        variant("net", default=True)
        depends_on("lib", when="@2:")
        depends_on("net", when="+net")
        depends_on("checker", type="test")
    """
    site.recipe("app", app, versions=("1.0", "2.0"))


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("dependencies app", "checker fast lib slow"),
        ("dependencies -t app", "base checker fast lib slow tool"),
        ("dependencies -tV --deptype link,run app", "base lib net"),
        ("dependencies app@1 ~net", "checker"),
        ("dependencies net", "fast slow"),
        ("dependents base", "fast lib"),
        ("dependents base@2", "fast"),
        ("dependents -t base", "app fast lib"),
        ("dependents slow", "app"),
        ("dependents net", "app"),
        ("dependents -t tool", "app lib"),
        ("dependents --deptype link tool", ""),
    ],
)
def test_recipes(hpcpkg, recipes, line, expected):
    assert hpcpkg(line).out.split() == expected.split()


def test_mistakes_are_named(hpcpkg, recipes):
    assert "did you mean base" in hpcpkg("dependents bsae", status=1).err
    assert "'lnik' is not build" in hpcpkg("dependencies --deptype lnik app", status=2).err


def test_a_broken_recipe_is_named_and_left_out(site, hpcpkg, recipes):
    site.recipe("lib", "depends_on(")
    for line, expected in [("dependents base", "fast"), ("dependencies -t app~net", "checker lib")]:
        printed = hpcpkg(line)
        assert printed.out.split() == expected.split() and "cannot be read: lib" in printed.err


@pytest.mark.slow
def test_of_many_recipes_only_the_changed_are_read_again(site, hpcpkg, recipes, monkeypatch):
    for number in range(120):
        site.recipe(f"p{number}", 'depends_on("tool")')
    assert len(site.run("dependents", "tool").stdout.split()) == 121
    site.recipe("p7", 'depends_on("slow")')
    read, info = [], Repository.info
    monkeypatch.setattr(
        Repository, "info", lambda self, name: read.append(name) or info(self, name)
    )
    assert hpcpkg("dependents slow").out.split() == ["app", "p7"]
    assert read == ["p7"]


def names(printed):
    return [line.split(" ", 1)[1] for line in printed.out.splitlines()]


def test_installs(site, hpcpkg):
    store = site.workspace().store
    old, new = put(store, "zlib", "1.0"), put(store, "zlib", "2.0")
    tool = put(store, "tool", on=[old])
    app = put(store, "app", on=[put(store, "lib", on=[tool], types=("build",))])
    put(store, "other", on=[new])
    assert hpcpkg("dependents -i zlib@1").out == f"{tool.node.short_hash} tool@1.0\n"
    assert names(hpcpkg(f"dependents -t /{old.node.hash}")) == ["app@1.0", "lib@1.0", "tool@1.0"]
    assert names(hpcpkg("dependents -it --deptype link zlib@1")) == ["tool@1.0"]
    assert names(hpcpkg("dependencies -it --deptype link app")) == ["lib@1.0"]
    assert new.node.short_hash in hpcpkg("dependents -i zlib", status=1).err
    hpcpkg("uninstall -y tool")
    below = names(hpcpkg(f"dependencies -t /{app.node.hash}"))
    assert below == ["lib@1.0", "tool@1.0 (removed)", "zlib@1.0"]
    assert names(hpcpkg("dependents -it zlib@1")) == ["app@1.0", "lib@1.0"]


@pytest.mark.slow
def test_an_environment_has_its_own_installs(site, hpcpkg, recipes):
    site.recipe("outsider", 'depends_on("base@1")')
    site.run("install", "outsider")
    site.run("install", "base@2")
    env = Folder(site, "specs: [lib]")
    env.run("install")
    assert names(hpcpkg(f"-e {env.path} dependents -i base")) == ["lib@1.0"]
    assert names(hpcpkg("dependents -i base@1")) == ["lib@1.0", "outsider@1.0"]
