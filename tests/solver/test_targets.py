"""The choice of CPU targets leaves the shape of the graph alone."""

from support.solver import catalog_of, problem_for, solve_and_check


def test_a_lower_target_makes_up_no_dependencies(tmp_path):
    # Targets and nodes are both small numbers, so no predicate may be used for both.
    recipes = {
        "app": 'conflicts("target=zen2:")\ndepends_on("tool", type="build")',
        "tool": 'tags = ("build-tools",)',
    }
    graph = solve_and_check(problem_for(catalog_of(tmp_path, recipes), "app")).graph

    assert {n.name: n.platform.target for n in graph.in_order()} == {"app": "zen", "tool": "zen3"}
