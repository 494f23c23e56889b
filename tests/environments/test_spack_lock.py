"""spack.lock as the starting pins of an environment's first solve."""

import json
import shutil

import pytest

from hpcpkg.base.errors import FormatError
from hpcpkg.environment_files.spack_lock import parse_spack_lock
from hpcpkg.environments.locking import lock
from hpcpkg.model.host import target_lineage
from support.environments import Folder
from support.forked import run_forked
from support.git import commit
from support.reporting import WarningCollector
from support.spack_locks import spack_lock

pytestmark = pytest.mark.slow

NODES = {
    "a": ("app@1.0", {"fast": False, "langs": ["b"], "build_system": "cmake"}, ["l", "net=r"]),
    "l": ("lib@1.1", {}, []),
    "r": ("rare@1.0", {}, []),
}
APP = """
variant("fast", default=True, description="-")
variant("langs", default="a", values=("a", "b"), multi=True, description="-")
depends_on("c", type="build")
depends_on("lib")
depends_on("net")
"""


class Notes(WarningCollector):
    def note(self, message):
        self.messages.append(message)


@pytest.fixture
def folder(site):
    site.recipe("app", APP, versions=["2.0", "1.0"])
    site.recipe("lib", 'version("0.9", deprecated=True)', versions=["3.0", "2.0", "1.1"])
    for name in ("common", "rare"):
        site.recipe(name, 'provides("net")')
    gcc = {"prefix": "/usr", "extra_attributes": {"compilers": {"c": shutil.which("gcc")}}}
    compilers = [{"spec": f"gcc@{each} languages:=c", **gcc} for each in ("12.1.0", "11.1.0")]
    packages = {"all": {"providers": {"net": ["common"]}}, "gcc": {"externals": compilers}}
    site.configure("packages", json.dumps({"packages": packages}))
    return Folder(site, "specs: [app]")


def solved(folder, nodes=NODES, version=6, roots=None, force=False, **keys):
    """The nodes that a first solve locks, by name, and what it says of spack.lock."""
    text = spack_lock(
        version, roots or {"app": "a"}, nodes, **{"compiler": ("gcc", "11.1.0"), **keys}
    )
    (folder.path / "spack.lock").write_text(text)
    graph = lock(folder.workspace(reporter=(notes := Notes())), force=force).lockfile.graph
    assert (folder.path / "spack.lock").read_text() == text
    said = "".join(each for each in notes.messages if "spack.lock" in each)
    return {node.name: node for node in graph.nodes.values()}, said


@pytest.mark.parametrize("version", range(1, 8))
def test_every_choice_is_kept(folder, version):
    generic = target_lineage(folder.workspace().host.platform.target)[-1]
    nodes, said = solved(folder, version=version, target=generic)
    assert sorted(map(str, nodes.values()))[::2] == ["app@1.0~fast langs=b", "lib@1.1"]
    assert "rare" in nodes and nodes["gcc"].version.text == "11.1.0"
    assert nodes["app"].platform.target == nodes["lib"].platform.target == generic
    assert "\n" not in said and "packages are as it has them" in said


def test_force_and_an_own_lockfile_take_its_place(folder):
    nodes, said = solved(folder, force=True)
    assert (str(nodes["app"]), said) == ("app@2.0+fast langs=a", "")
    assert solved(folder) == (nodes, "")


def test_what_cannot_be_kept_is_said_and_the_rest_is_kept(folder):
    folder.write("specs: [app+fast]")
    changed = {
        "a": ("app@1.0", {"fast": False, "old": True}, ["l", "net=r", "g"]),
        "l": ("lib@1.5", {}, []),
        "r": ("vendor@8", {"external": "/opt/vendor"}, []),
        "g": ("gone@1", {}, []),
    }
    nodes, said = solved(folder, changed, target="a64fx", compiler=("gcc", "9.4.0"))
    assert (str(nodes["app"]), str(nodes["lib"])) == ("app@1.0+fast langs=a", "lib@2.0")
    assert nodes["gcc"].external
    for words in (
        "compiler gcc@9.4.0 -> gcc@",
        "target a64fx -> ",
        "not in the graph: gone, vendor",
        "lib: 1.5 -> 2.0 (not in the recipe of test)",
        "app: ~fast -> +fast, has no +old, net from vendor -> common",
    ):
        assert words in said


def test_a_lost_version_switches_no_variant_to_be_rid_of_its_package(folder):
    body = 'variant("own", default=True, description="-")\ndepends_on("lib", when="~own")'
    folder.site.recipe("app", body)
    nodes, said = solved(
        folder, {"a": ("app@1.0", {"own": False}, ["l"]), "l": ("lib@0.5", {}, [])}
    )
    assert str(nodes["app"]) == "app@1.0~own"
    assert "lib: 0.5 -> 1.1" in said


def test_a_version_that_has_since_been_deprecated_is_kept(folder):
    nodes, said = solved(folder, {**NODES, "l": ("lib@0.9", {}, [])})
    assert str(nodes["lib"]) == "lib@0.9" and "kept, though deprecated: lib@0.9" in said


def test_a_branch_keeps_its_commit(folder, tmp_path):
    first, _ = (commit(tmp_path / "code", {"file": text}) for text in "ab")
    body = f"has_code = True\nversion('main', git={str(tmp_path / 'code')!r}, branch='main')"
    folder.site.recipe("app", body, versions=())
    assert solved(folder, {"a": ("app@main", {"commit": first}, [])})[0]["app"].commit == first


@pytest.mark.parametrize("version", [5, 6])
def test_a_commit_that_the_manifest_does_not_ask_for_is_said_to_be_lost(folder, version):
    variants = {"commit": "ab" * 20} if version > 5 else {}
    nodes, said = solved(
        folder, {**NODES, "l": (f"lib@git.{'ab' * 20}=1.1", variants, [])}, version
    )
    assert str(nodes["lib"]) == "lib@1.1" and "lib: commit abababa -> the release" in said


def test_a_branch_with_no_version_gives_way_to_a_release(folder):
    nodes, said = solved(folder, {**NODES, "l": ("lib@git.feature/x", {}, [])}, 4)
    assert f"lib: git.feature_x -> {nodes['lib'].version}" in said


def test_env_create_takes_the_roots_and_each_keeps_its_own_graph(folder, tmp_path):
    nodes = {**NODES, "b": ("app@2.0", {}, ["m", "net=r"]), "m": ("lib@2.0", {}, [])}
    roots = {"app%gcc@11.1.0~fast ^rare": "a", "app@2": "b"}
    (tmp_path / "spack.lock").write_text(spack_lock(4, roots, nodes, compiler=("gcc", "11.1.0")))
    site = folder.site
    run_forked(site, "env", "create", "moved", tmp_path / "spack.lock")
    assert "spack.lock" not in {path.name for path in site.root.rglob("*")}
    assert "started from" in run_forked(site, "-e", "moved", "concretize").stderr
    lockfile = site.workspace().in_environment("moved").environment.lockfile
    found = {
        str(root.spec): [
            str(n.version) for n in lockfile.below([root]).in_order() if n.name == "lib"
        ]
        for root in lockfile.roots
    }
    assert found == {"app~fast %gcc@11.1.0 ^rare": ["1.1"], "app@2": ["2.0"]}
    run_forked(site, "env", "remove", "-y", "moved")
    assert not (site.root / "environments/moved").exists()


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('"lockfile-version": 6', '"lockfile-version": 8', "has version 8"),
        ('"concrete_specs"', '"others"', "it lacks 'concrete_specs'"),
        ('"hash": "l", "parameters"', '"hash": "r", "parameters"', "leads to another package"),
        ('"name": "app"', '"name": "../app"', "is not a name"),
        ('"roots"', '\n<<<<<<< ours\n"roots"', "spack.lock:2: the lockfile has merge-conflict"),
        ("}}}", "", "it is not JSON"),
    ],
)
def test_a_damaged_file_is_refused(old, new, words):
    with pytest.raises(FormatError, match=words):
        parse_spack_lock(
            spack_lock(6, {"app": "a"}, NODES).replace(old, new).encode(), "spack.lock"
        )
