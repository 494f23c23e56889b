"""Spack's recipes behind the shipped ones: a small stand-in repository, and then the real one."""

import json
import shutil

import pytest

from hpcpkg.concretize.problem import build_problem
from hpcpkg.concretize.solving import concretize
from hpcpkg.ops.repos import add_repo
from hpcpkg.solver.checker import check_graph
from support import Site
from support.environments import Folder
from support.spack_recipes import SpackRepo

INSTALL = """
has_code = False

def install(self, spec, prefix):
    touch(join_path(prefix, "{name}-by-spack"))
"""
PYTHON = """
version("3.11.15")
variant("pythoncmd", default=True)
executables = ["^python3$"]

@classmethod
def determine_version(cls, exe):
    return Executable(exe)("-V", output=str).split()[1]

@classmethod
def determine_variants(cls, exes, version):
    return "~pythoncmd"
"""
STAND_INS = {
    "py-pillow": 'version("12.0")\nprovides("pil")',
    "py-torch": 'version("2.9")\nvariant("distributed", default=True)',
    "py-numpy": 'version("1.26.4")',
    "python": PYTHON,
    "py-plots": 'version("1.0")\ndepends_on("pil", type="run")',
}
NEEDS = {
    "pil": "py-pillow",
    "py-torch+distributed": "py-torch",
    "python+pythoncmd": "python",
    "py-numpy@1": "py-numpy",
}


@pytest.fixture
def site(site):
    repo = site.later = SpackRepo(site.folder)
    for name, body in STAND_INS.items():
        repo.recipe(name, body + INSTALL.format(name=name))
    add_repo(site.workspace(), repo.top)
    return site


@pytest.mark.slow
def test_a_shipped_recipe_gives_way_if_it_lacks_what_a_dependent_looks_up(site):
    repo = site.later
    repo.recipe("py-h5py", 'version("3.0")\ndepends_on("zstd", when="@3:")')
    reads = 'version("1")\ndepends_on("py-h5py", type="{}")\ndef install(self, spec, _): spec["{}"]'
    for name, kind, expected, namespace in (
        ("filters", "run", "zstd", "toy"),
        ("tool-user", "build", "zstd", "hpcpkg"),
        ("other", "run", "py-numpy", "hpcpkg"),
    ):
        repo.recipe(name, reads.format(kind, expected))
        nodes = checked_graph(site.workspace(), name).nodes.values()
        assert [node.namespace for node in nodes if node.name == "py-h5py"] == [namespace]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("version", "needed", "rules", "is_external"),
    [
        ("1.0.1", "meson", {}, False),
        ("1.9.0", "meson", {}, True),
        ("1.0.1", "meson@:1.2", {}, True),
        ("1.0.1", "meson", {"buildable": False}, True),
        ("1.0.1", "meson", {"prefer": ["@1.0"]}, True),
    ],
)
def test_an_old_meson_is_used_only_if_it_is_asked_for(site, version, needed, rules, is_external):
    site.later.recipe("app", f'version("1")\ndepends_on("{needed}", type="build")')
    entry = {"externals": [{"spec": f"meson@{version}", "prefix": "/made-up"}], **rules}
    site.configure("packages", json.dumps({"packages": {"meson": entry}}))
    nodes = checked_graph(site.workspace(), "app").nodes.values()
    assert [bool(node.external) for node in nodes if node.name == "meson"] == [is_external]


def checked_graph(workspace, request):
    graph, problem = concretize(workspace, [request]), build_problem(workspace, [request])
    assert check_graph(graph, problem.specs, problem.catalog, problem.host, problem.policy) == []
    return graph


@pytest.mark.slow
def test_a_virtual_a_variant_and_a_version_that_only_spack_has(site):
    workspace = site.workspace()
    for request, name in NEEDS.items():
        (root,) = checked_graph(workspace, request).root_nodes
        assert (root.name, root.namespace, root.external) == (name, "toy", None)
    assert checked_graph(workspace, "py-numpy").root_nodes[0].namespace == "hpcpkg"


@pytest.mark.slow
@pytest.mark.usefixtures("python_with_headers")
def test_the_hosts_install_has_the_variants_that_the_hidden_recipe_detects(site):
    workspace = site.workspace()
    (host,) = concretize(workspace, ["python"]).root_nodes
    (root,) = concretize(workspace, ["python~pythoncmd"]).root_nodes
    assert (root.external.prefix, root.version) == (host.external.prefix, host.version)


@pytest.mark.slow
def test_a_package_from_a_hidden_recipe_is_installed_reused_and_explained(site):
    note = "in place of shipped recipes, using toy.py-pillow (py-plots needs pil)"
    assert site.run("install", "py-plots").stderr.count(note) == 1
    marker = site.prefix("pil") / "py-pillow-by-spack"
    built = marker.stat().st_mtime_ns
    assert note not in site.run("install", "py-plots", "pil").stderr
    assert (site.installed(), marker.stat().st_mtime_ns) == (["py-pillow", "py-plots"], built)
    assert "py-plots" in site.run("why", "py-plots", "py-pillow").stdout


@pytest.mark.slow
def test_a_lockfile_holds_the_recipe_that_was_chosen(site):
    first, copy = Folder(site, "specs: [py-numpy@1]"), Folder(site, "specs: []", "copy")
    first.run("concretize")
    before = first.locked()
    first.run("add", "pil")
    first.run("concretize")
    assert before.items() < first.locked().items()
    nodes = json.loads(first.lockfile.read_text())["graph"]["nodes"]
    assert {node["namespace"] for node in nodes} == {"toy"}
    for file in (first.manifest, first.lockfile):
        shutil.copy(file, copy.path)
    copy.run("install")
    assert copy.locked() == first.locked()
    assert (copy.view / "py-numpy-by-spack").exists()


@pytest.mark.slow
def test_outdated_and_upgrade_follow_the_recipe_that_was_chosen(site):
    folder = Folder(site, "specs: [py-plots]")
    folder.run("install")
    recipe = next(site.folder.glob("toy-checkout/**/py_pillow/package.py"))
    recipe.write_text(recipe.read_text().replace('version("12.0")', 'version("12.1")'))
    (row,) = [line for line in folder.run("outdated").stdout.splitlines() if "py-pillow" in line]
    assert set(row.split()) == {"py-pillow", "12.0", "12.1"}
    folder.run("upgrade")
    assert set(folder.locked()) == {"py-plots@1.0", "py-pillow@12.1"}


@pytest.mark.slow
def test_add_keeps_a_root_that_only_the_hidden_recipe_serves(site):
    folder = Folder(site, "specs: [py-torch+distributed]")
    folder.run("add", "py-torch@2")
    assert folder.roots() == ["py-torch+distributed", "py-torch@2"]


@pytest.mark.slow
def test_the_commands_that_look_know_both_recipes(site):
    assert "toy.py-torch" in site.run("info", "py-torch").stdout
    assert "distributed" in site.run("info", "toy.py-torch").stdout
    assert "pil is a virtual" in site.run("info", "pil", status=1).stderr
    assert "py-pillow" in site.run("providers", "pil").stdout
    assert "no variant" not in site.run("location", "-i", "py-torch+distributed", status=1).stderr


@pytest.mark.slow
def test_the_audit_lets_a_sites_recipe_need_a_hidden_one(site):
    needs = '"""Draws."""\n' + "".join(f"depends_on({each!r})\n" for each in NEEDS)
    site.recipe("mine", needs)
    site.run("audit", "mine")
    site.recipe("mine", f'{needs}depends_on("py-torch+scattered")')
    assert "scattered" in site.run("audit", "mine", status=1).stdout


@pytest.fixture(scope="module")
def with_spack_last(checkout, tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("last"))
    add_repo(site.workspace(), checkout)
    return site.workspace()


@pytest.mark.long
@pytest.mark.parametrize(
    "wanted", ["py-torchvision", "py-matplotlib", "py-jupyterlab", "py-deepspeed", "py-jax", *NEEDS]
)
def test_spacks_own_recipes_solve_when_added_last(with_spack_last, wanted):
    (root,) = checked_graph(with_spack_last, wanted).root_nodes
    assert root.namespace == "builtin"


@pytest.mark.long
@pytest.mark.parametrize("wanted", ["openmpi", "horovod", "xgboost", "lbann+cuda cuda_arch=70"])
def test_spacks_own_recipes_change_no_shipped_graph(with_spack_last, fresh_site, wanted):
    assert concretize(with_spack_last, [wanted]) == concretize(fresh_site.workspace(), [wanted])
