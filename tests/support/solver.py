"""Solving without a workspace, with every answer verified by the independent checker."""

import textwrap

from hpcpkg.model.concrete import Concrete
from hpcpkg.model.host import Host, Platform
from hpcpkg.model.parser import parse_specs
from hpcpkg.recipe.catalog import Catalog
from hpcpkg.recipe.repository import Repository
from hpcpkg.solver.checker import check_graph
from hpcpkg.solver.problem import Problem
from hpcpkg.solver.solve import solve
from hpcpkg.solver.targets import Targets

HOST = Host(Platform("linux", "debian12", "2.36", "zen3"))
TARGETS = Targets.from_archspec()


def write_recipes(repo, recipes):
    """Write class bodies as recipes. Line 1 of a body is line 3 of its file."""
    (repo / "packages").mkdir(parents=True, exist_ok=True)
    (repo / "repo.yaml").write_text("repo: {namespace: test}\n")
    for name, body in recipes.items():
        base = "CudaPackage" if "# cuda" in body else "Package"
        body += "" if "version(" in body or "# no versions" in body else '\nversion("1.0")'
        text = textwrap.indent(f"{body}\nhas_code = False\n", "    ")
        path = repo / "packages" / name / "package.py"
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"from hpcpkg.package import *\nclass Recipe({base}):\n{text}")


def catalog_of(folder, recipes):
    write_recipes(folder / "repo", recipes)
    return Catalog([Repository(folder / "repo", folder / "index")])


def problem_for(catalog, request, installed=(), host=HOST, **fields):
    """The problem of ``request``, where the graphs ``installed`` can be reused."""

    def reusable(name):
        return [Concrete(g, node) for g in installed for node in g.in_order() if node.name == name]

    return Problem(tuple(parse_specs(request)), catalog, host, TARGETS, reusable=reusable, **fields)


def solve_and_check(problem):
    """The solution, once the independent checker has passed it."""
    solution = solve(problem)
    reused = solution.graph.nodes.keys() - solution.built
    found = check_graph(
        solution.graph, problem.specs, problem.catalog, problem.host, problem.policy, reused
    )
    assert found == [], found
    return solution
