"""The checker has to find each kind of fault, or its silence would mean nothing."""

import pytest

from hpcpkg.model.graph import Graph
from hpcpkg.model.node import Dependency
from hpcpkg.model.version import Version
from hpcpkg.solver.checker import check_graph
from support.solver import HOST, catalog_of, problem_for, solve_and_check

RECIPES = {
    "app": "\n".join(
        [
            'version("2.0")\nversion("1.0")\nversion("0.1")',
            'variant("net", values=any_combination_of("tcp", conditional("verbs", when="@1")))',
            'variant("gpu", default=False)\nconflicts("+gpu")\nrequires("net=tcp", when="@0.1")',
            'depends_on("lib@2")\ndepends_on("mpi")',
        ]
    ),
    "lib": 'version("2.0")\nversion("1.0")',
    "mpich": 'provides("mpi")\ndepends_on("lib")',
}


def with_variants(**changes):
    return lambda node: node._replace(variants={**node.variants, **changes})


def with_edges(change):
    return lambda node: node._replace(dependencies=tuple(change(node.dependencies)))


@pytest.mark.parametrize(
    ("name", "change", "fault"),
    [
        ("app", lambda node: node._replace(name="lib"), "does not match the request"),
        ("app", lambda node: node._replace(version=Version("7")), "not a declared version"),
        ("app", lambda node: node._replace(version=Version("0.1")), "breaks the requirement"),
        ("app", lambda node: node._replace(variants={}), "the variant gpu is missing"),
        ("app", with_variants(other=True), "the variant other is not defined"),
        ("app", with_variants(gpu=True), "meets the conflict"),
        ("app", with_variants(net=("verbs",)), "is not allowed"),
        ("app", with_variants(net=("none", "tcp")), "wrong number of values"),
        ("app", with_edges(lambda edges: edges[1:]), "lacks lib@2"),
        (
            "app",
            with_edges(lambda es: (e._replace(types=(*e.types, "run")) for e in es)),
            "needs it",
        ),
        ("lib", lambda node: node._replace(version=Version("1.0")), "lacks lib@2"),
        ("mpich", lambda node: node._replace(provides={}), "which does not provide it"),
        ("mpich", with_edges(lambda es: [es[0]._replace(hash="twin")]), "2 nodes of lib"),
        ("lib", lambda n: n._replace(dependencies=(Dependency("lib", n.hash, ("run",)),)), "cycle"),
    ],
)
def test_a_spoilt_graph_is_refused(tmp_path, name, change, fault):
    problem = problem_for(catalog_of(tmp_path, RECIPES), "app")
    graph = solve_and_check(problem).graph
    nodes = {key: change(node) if node.name == name else node for key, node in graph.nodes.items()}
    nodes["twin"] = next(n for n in graph.nodes.values() if n.name == "lib")._replace(hash="twin")

    found = check_graph(Graph(graph.roots, nodes), problem.specs, problem.catalog, HOST)

    assert any(fault in each for each in found), found
