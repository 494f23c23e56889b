"""When a shipped recipe gives way to a later one. Both repositories are small stand-ins."""

import pytest
import yaml

from hpcpkg.config import load_config
from hpcpkg.model.host import Host
from hpcpkg.recipe.catalog import SHIPPED, Catalog, UnknownPackage
from hpcpkg.recipe.repository import Repository
from hpcpkg.solver.checker import check_graph
from hpcpkg.solver.config_checks import config_typos
from hpcpkg.solver.errors import InvalidRequest, Unsatisfiable
from hpcpkg.solver.hidden.choice import solve_revealing
from support.solver import HOST, problem_for, write_recipes

OWN = {"mine": 'depends_on("torch+distributed")', "taken": ""}
THIN = {
    "pillow": "",
    "numpy": 'version("2.0")\nfaulty("@1.1", "adds wrongly")',
    "torch": 'variant("cuda", default=False)\ndepends_on("numpy")',
    "trainer": 'depends_on("torch")\ndepends_on("pillow")',
    "fussy": 'version("2.0")\nversion("1.0")\ndepends_on("numpy@3", when="@2.0")',
    "codec": 'variant("libs", default="shared", values=("shared",))',
    "narrow": 'depends_on("numpy@2")',
    "wheeled": f'has_code = True\nwheels("wheeled-2.0-py3-none-any.whl {"0" * 64}")',
    "comms": 'variant("cuda", default=False)\nvariant("verbs", default=False)\n'
    'default_variants("+cuda", when="host_gpu=nvidia")\n'
    'default_variants("+verbs", when="host_gpu=nvidia")',
    "taken": "",
}
FULL = {
    "pillow": 'version("2.0")\nprovides("pil")',
    "numpy": 'version("3.0")\nversion("2.0")\nversion("1.1")\nversion("1.0")\n'
    'version("0.9", deprecated=True)',
    "torch": 'variant("distributed", default=True)\ndepends_on("numpy")',
    "fussy": "",
    "codec": 'variant("libs", default="shared", values=("shared", "static"))',
    "narrow": 'depends_on("numpy")',
    "wheeled": 'version("3.0")\nversion("2.0")\nversion("1.0")',
    "taken": 'variant("extra", default=False)',
    "plain": 'depends_on("torch")\ndepends_on("numpy@2:")\ndepends_on("pillow")',
    "vision": 'depends_on("pil")\ndepends_on("torch")',
    "speed": 'depends_on("torch+distributed")',
    "legacy": 'depends_on("numpy@1")',
    "newest": 'version("2.0")\nversion("1.0")\ndepends_on("numpy@3", when="@2.0")',
    "plots": 'variant("images", default=True)\ndepends_on("pil", when="+images")',
    "tables": 'variant("images", default=False)\ndepends_on("pil", when="+images")',
    "eager": 'version("2.0")\nversion("1.0")\ndepends_on("wheeled")\n'
    'depends_on("wheeled@3", when="@2.0")',
    "gpu": 'depends_on("torch+cuda")',
    "comms": 'variant("cuda", default=False)\nvariant("java", default=False)',
    "relic": 'depends_on("numpy@0.9")',
    "torn": 'depends_on("legacy")\ndepends_on("numpy@2")',
}


def repository(folder, namespace, recipes):
    write_recipes(folder / namespace, recipes)
    (folder / namespace / "repo.yaml").write_text(f"repo: {{namespace: {namespace}}}\n")
    return Repository(folder / namespace, folder / "index")


@pytest.fixture(scope="module")
def catalog(tmp_path_factory):
    folder, recipes = tmp_path_factory.mktemp("hidden"), {"own": OWN, SHIPPED: THIN, "full": FULL}
    return Catalog([repository(folder, *each) for each in recipes.items()])


def solved(catalog, request, **fields):
    """The solution, once the checker has passed it, and the reason for each hidden recipe."""
    problem = problem_for(catalog, request, **fields)
    _, solution, reasons = solve_revealing(problem)
    reused = solution.graph.nodes.keys() - solution.built
    site = (catalog, problem.host, problem.policy)
    assert check_graph(solution.graph, problem.specs, *site, reused) == []
    return solution, reasons


def policy_of(folder, packages):
    (folder / "config").mkdir()
    (folder / "config/packages.yaml").write_text(yaml.safe_dump({"packages": packages}))
    return load_config(folder, (), {}).packages


@pytest.mark.parametrize(
    ("wanted", "expected"),
    [
        ("pil", {"pillow": "the request needs pil"}),
        ("torch+distributed", {"torch": "the request needs torch+distributed"}),
        ("numpy@1", {"numpy": "the request needs numpy@1"}),
        ("codec libs=static", {"codec": "the request needs codec libs=static"}),
        ("trainer ^numpy@1", {"numpy": "the request needs numpy@1"}),
        ("vision", {"pillow": "vision needs pil"}),
        ("vision ^[virtuals=pil] pillow", {"pillow": "the request needs pil"}),
        ("speed", {"torch": "speed needs torch+distributed"}),
        ("mine", {"torch": "mine needs torch+distributed"}),
        ("legacy", {"numpy": "legacy needs numpy@1"}),
        ("trainer vision", {"pillow": "vision needs pil"}),
        ("tables+images", {"pillow": "tables needs pil"}),
        ("fussy@2.0", {"numpy": "fussy needs numpy@3"}),
        ("eager@2.0", {"wheeled": "eager needs wheeled@3"}),
        (
            "narrow ^numpy@1",
            {"narrow": "there is no answer without it", "numpy": "the request needs numpy@1"},
        ),
        ("plain", {}),
        ("tables", {}),
        ("plots~images", {}),
    ],
)
def test_only_the_recipes_that_are_needed_give_way(catalog, wanted, expected):
    solution, reasons = solved(catalog, wanted)
    assert reasons == expected
    nodes = [node for node in solution.graph.nodes.values() if node.name in THIN]
    assert {node.name for node in nodes if node.namespace == "full"} == set(expected)


@pytest.mark.parametrize("wanted", [*sorted(THIN), "trainer ^torch+cuda", "trainer fussy"])
def test_a_graph_of_shipped_recipes_stays_as_it_is(catalog, wanted):
    alone, _ = solved(Catalog(catalog.repositories[:2]), wanted)
    solution, reasons = solved(catalog, wanted)
    assert (solution.graph, reasons) == (alone.graph, {})


@pytest.mark.parametrize(("name", "root"), [("newest", "@2.0"), ("plots", "+images")])
def test_a_package_keeps_its_best_version_and_its_defaults(catalog, name, root):
    assert solved(catalog, name)[0].graph == solved(catalog, name + root)[0].graph


def test_a_dependent_stays_behind_rather_than_have_a_wheel_compiled(catalog):
    solution, reasons = solved(catalog, "eager")
    assert (str(solution.graph.root_nodes[0].version), reasons) == ("1.0", {})


def test_a_namespace_settles_the_recipe(catalog):
    assert solved(catalog, "full.numpy")[0].graph.root_nodes[0].namespace == "full"
    assert solved(catalog, "vision ^full.pillow")[1] == {}
    with pytest.raises(InvalidRequest, match="numpy has no version 1"):
        solved(catalog, "hpcpkg.numpy@1")
    with pytest.raises(Unsatisfiable):
        solved(catalog, "speed ^hpcpkg.torch")


def test_a_recipe_of_the_site_never_gives_way(catalog):
    with pytest.raises(InvalidRequest, match="taken has no variant extra"):
        solved(catalog, "taken+extra")


def test_a_version_that_the_shipped_recipe_knows_as_faulty_is_avoided(catalog):
    assert str(solved(catalog, "numpy@1")[0].graph.root_nodes[0].version) == "1.0"


def test_the_defaults_for_the_machine_hold_under_the_hidden_recipe(catalog):
    for host, cuda in ((HOST, False), (Host(HOST.platform, ("80",)), True)):
        (root,) = solved(catalog, "comms+java", host=host)[0].graph.root_nodes
        assert root.variants == {"cuda": cuda, "java": True}


@pytest.mark.parametrize("rule", ["+distributed", "full.torch"])
def test_a_requirement_of_the_site_is_a_need(catalog, tmp_path, rule):
    policy = policy_of(tmp_path, {"torch": {"require": rule}})
    assert list(solved(catalog, "trainer", policy=policy)[1]) == ["torch"]
    assert list(config_typos(problem_for(catalog, "trainer", policy=policy), {"torch"})) == []


def test_a_preference_is_no_need_and_says_so(catalog, tmp_path):
    policy = policy_of(tmp_path, {"torch": {"variants": "+distributed"}})
    assert solved(catalog, "trainer", policy=policy)[1] == {}
    (warning,) = config_typos(problem_for(catalog, "trainer", policy=policy), {"torch"})
    assert "only full.torch has +distributed" in warning


@pytest.mark.parametrize("wanted", ["vision", "speed", "legacy"])
def test_what_a_hidden_recipe_made_is_reused_and_stays_pinned(catalog, wanted):
    graph = solved(catalog, wanted)[0].graph
    for kept in ({"installed": [graph]}, {"pinned": graph}):
        again, reasons = solved(catalog, wanted, **kept)
        assert (again.graph, set(again.built), reasons) == (graph, set(), {})


def test_an_install_of_the_shipped_recipe_is_kept_where_it_serves(catalog):
    trainer = solved(catalog, "trainer")[0].graph
    solution, _ = solved(catalog, "vision", installed=[trainer])
    assert {solution.graph.nodes[key].name for key in solution.built} == {"vision", "pillow"}


@pytest.mark.parametrize(
    ("wanted", "error", "text"),
    [
        ("torch+distribute", InvalidRequest, "did you mean +distributed?"),
        ("torch+cudaa", InvalidRequest, "did you mean +cuda?"),
        ("torch+cuda+distributed", InvalidRequest, "this is with full.torch"),
        ("numpy@7", InvalidRequest, "numpy has no version 7"),
        ("pill", UnknownPackage, "pil"),
        ("torn", Unsatisfiable, "numpy@1"),
        ("relic", Unsatisfiable, "only full.numpy has, and only with --deprecated"),
        ("speed ^torch+cuda", InvalidRequest, "this is with full.torch"),
        ("speed gpu", Unsatisfiable, "this is with full.torch"),
    ],
)
def test_what_neither_recipe_serves_is_explained(catalog, wanted, error, text):
    with pytest.raises(error) as raised:
        solved(catalog, wanted)
    assert text in "\n".join([raised.value.cause, *raised.value.details, raised.value.hint])


def test_a_hidden_recipe_that_is_broken_troubles_no_other_request(tmp_path):
    thin = repository(tmp_path, SHIPPED, {"numpy": 'version("2.0")'})
    full = repository(tmp_path, "full", {"numpy": "oops(", "plain": 'depends_on("numpy")'})
    assert solved(Catalog([thin, full]), "plain")[1] == {}
    with pytest.raises(InvalidRequest, match="numpy has no version 1"):
        solved(Catalog([thin, full]), "numpy@1")
