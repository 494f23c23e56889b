import json

import pytest

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.concretize.options import SolveOptions
from hpcpkg.environments.changes.outdated import obstacles_by_hash, outdated_in_environment
from hpcpkg.environments.changes.upgrading import names_to_upgrade, plan_upgrade
from hpcpkg.environments.locking import lock
from hpcpkg.install.installer import install
from hpcpkg.model.parser import parse_spec
from support.environments import Folder
from support.recipes import toy

pytestmark = pytest.mark.slow

ONE, TWO, THREE = ("1.0",), ("1.0", "2.0"), ("1.0", "2.0", "3.0")


def upgraded(folder, *names):
    """The nodes that an upgrade would lock, by name, and the plan."""
    plan = plan_upgrade(folder.workspace(), frozenset(names), SolveOptions())
    return {node.name: node for node in plan.new.graph.nodes.values()}, plan


def moved(folder, *names):
    _, plan = upgraded(folder, *names)
    found = (f"{node.name}@{node.version}" for node in plan.new.graph.nodes.values())
    return sorted(set(found).difference(folder.locked()))


def why(folder, name):
    nodes, plan = upgraded(folder, name)
    return obstacles_by_hash(folder.workspace(), plan.new)[nodes[name].hash].explain(nodes[name])


def test_a_rebuilt_package_keeps_its_version_variants_and_provider(site):
    def recipes(versions, fast, style):
        for name in ("lib", "other", "tool"):
            toy(site, name, versions=versions)
        body = f"""
            variant("fast", default={fast})
            variant("style", default={style!r}, values=("a", "b", "c"))
            depends_on("lib")
            depends_on("other")
            depends_on("net")
            depends_on("tool", type="build")
            """
        toy(site, "app", body, versions=versions)

    recipes(ONE, False, "b")
    toy(site, "znet", 'provides("net")')
    folder = Folder(site, "specs: [app]")
    old = {node.name: node for node in lock(folder.workspace()).lockfile.graph.nodes.values()}
    recipes(TWO, True, "c")
    toy(site, "anet", 'provides("net")')
    install(site.workspace(), [parse_spec("app")])  # all new, and ready to be reused

    new, _ = upgraded(folder, "lib")
    assert moved(folder, "lib") == ["lib@2.0"]
    assert new["app"].variants == old["app"].variants and new["app"] != old["app"]
    assert all(new[name] == old[name] for name in ("other", "tool", "znet"))
    assert moved(folder, "app") == ["app@2.0"]
    assert moved(folder, "tool") == ["tool@2.0"]
    assert moved(folder) == ["app@2.0", "lib@2.0", "other@2.0"]
    assert upgraded(folder)[0]["app"].variants == old["app"].variants

    workspace = folder.workspace()
    assert names_to_upgrade(workspace, ["net"]) == {"znet"}
    with pytest.raises(HpcpkgError, match="has no package lbi") as caught:
        names_to_upgrade(workspace, ["lbi"])
    assert caught.value.hint == "did you mean lib?"
    with pytest.raises(HpcpkgError, match="more than a name"):
        names_to_upgrade(workspace, ["lib@2"])


def test_others_move_only_if_they_must_and_nothing_is_given_up(site):
    toy(site, "base")
    toy(site, "lib", 'depends_on("base")')
    app = 'variant("fast", default=True)\ndepends_on("lib")\n'
    toy(site, "app", app, versions=TWO)
    folder = Folder(site, "specs: [app]")
    lock(folder.workspace())
    toy(site, "base", versions=TWO)
    toy(site, "lib", 'depends_on("base")\ndepends_on("base@2:", when="@3")', versions=THREE)
    assert moved(folder, "lib") == ["base@2.0", "lib@3.0"]

    # Neither an older app nor one without +fast is a price for a newer lib.
    toy(site, "app", app + 'depends_on("lib@:2", when="@2+fast")', versions=TWO)
    assert moved(folder, "lib") == ["lib@2.0"]
    assert why(folder, "lib") == "app@2.0 needs lib@:2"
    toy(site, "app", app + 'conflicts("^lib@3", when="+fast")', versions=TWO)
    assert why(folder, "lib").startswith("3.0 needs other changes: ")
    assert "app +fast -> ~fast" in why(folder, "lib")
    toy(site, "app", app + 'conflicts("^lib@3", msg="it is too new")', versions=TWO)
    assert "it is too new" in why(folder, "lib")
    folder.write("specs: [app ^lib@1]")
    assert why(folder, "lib") == "the manifest asks for app ^lib@1"


def test_outdated_tells_what_would_move_and_what_holds_the_rest_back(site):
    names = ("free", "held", "bad", "old", "liked", "same", "theirs")
    for name in names:
        toy(site, name, versions=TWO if name == "bad" else ONE)
    theirs = "theirs: {externals: [{spec: theirs@1.0, prefix: /usr}]}"
    folder = Folder(
        site, f"specs: [{', '.join(names)}]\npackages: {{{theirs}}}".replace("held", "held@1")
    )
    lock(folder.workspace())
    toy(site, "free", versions=(*TWO, "3.0rc1", "develop"))
    toy(site, "held", versions=TWO)
    toy(site, "theirs", versions=TWO)
    toy(site, "bad", 'faulty("@2.0", msg="it sums wrongly")', versions=TWO)
    toy(site, "old", 'version("1.0", deprecated=True)', versions=("2.0",))
    toy(site, "liked", 'version("1.5", preferred=True)', versions=TWO)
    before = folder.lockfile.read_bytes()

    found = {each["name"]: each for each in json.loads(folder.run("outdated", "--json").stdout)}
    assert {name: (each["upgrade"], each["newest"]) for name, each in found.items()} == {
        "bad": ("1.0", "1.0"),
        "free": ("2.0", "2.0"),
        "held": ("1.0", "2.0"),
        "liked": ("1.5", "2.0"),
        "old": ("2.0", "2.0"),
    }
    assert found["bad"]["faulty"] == "it sums wrongly" and found["old"]["deprecated"]
    assert found["held"]["held_back"] == "the manifest asks for held@1"
    assert found["liked"]["held_back"].startswith("1.5 is the default; `add liked@")
    everything = outdated_in_environment(folder.workspace(), externals=True)
    assert everything[-1].held_back == "it is the site's own, in /usr"
    assert moved(folder, "theirs") == []
    assert folder.lockfile.read_bytes() == before

    install(site.workspace(), [parse_spec("held@1")])
    assert site.run("outdated").stdout.splitlines()[1].split() == ["held", "1.0", "2.0", "2.0"]


def test_each_root_of_an_environment_that_is_not_unified_moves_within_its_spec(site):
    toy(site, "lib", versions=TWO)
    folder = Folder(site, "specs: [lib@1, lib@2]\nconcretizer: {unify: false}")
    lock(folder.workspace())
    toy(site, "lib", versions=(*THREE, "1.1", "2.1"))
    assert moved(folder, "lib") == moved(folder) == ["lib@1.1", "lib@2.1"]
