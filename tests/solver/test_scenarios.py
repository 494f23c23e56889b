"""Runs the files in scenarios/. Each has recipes, perhaps a packages.yaml, and cases.

A case has a `request`, and perhaps `installed` (requests that were solved before), `edited`
(recipes as they have changed since), `packages`, `host`, `pinned`, `develop` and `deprecated`.
It expects `gives` (specs that some node matches), `lacks` (specs that none does) and `builds` (the
names of the new nodes); or else `fails` (texts in the error), `omits` and `try`.
"""

from pathlib import Path

import pytest
import yaml

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.config import load_config
from hpcpkg.externals.dependencies import resolve_dependencies
from hpcpkg.model.concrete import Concrete
from hpcpkg.model.parser import parse_spec
from support.solver import HOST, catalog_of, problem_for, solve_and_check

CASE_KEYS = {"request", "installed", "edited", "packages", "host", "pinned", "develop"}
CASE_KEYS |= {"deprecated", "gives", "lacks", "builds", "fails", "omits", "try"}


def all_cases():
    for path in sorted(Path(__file__).with_name("scenarios").glob("*.yaml")):
        scenario = yaml.safe_load(path.read_text())
        for name, case in scenario["cases"].items():
            yield pytest.param(scenario, case, id=f"{path.stem}: {name}")


def policy_of(folder, packages, catalog):
    (folder / "config").mkdir(exist_ok=True)
    (folder / "config/packages.yaml").write_text(yaml.safe_dump({"packages": packages}))
    policy = load_config(folder, (), {}).packages
    written = {name: entry.externals for name, entry in policy.packages.items()}
    externals, _ = resolve_dependencies(written, catalog)
    entries = {n: policy.of(n)._replace(externals=externals.get(n, ())) for n in written}
    return policy._replace(packages=entries)


def posed(folder, scenario, case):
    catalog = catalog_of(folder, scenario["recipes"])
    shared = scenario.get("packages", {})

    def earlier(request):
        policy = policy_of(folder, shared, catalog)
        return solve_and_check(problem_for(catalog, request, policy=policy, deprecated=True)).graph

    installed = [earlier(request) for request in case.get("installed", ())]
    fields = {key: case[key] for key in ("develop", "deprecated") if key in case}
    if "pinned" in case:
        fields["pinned"] = earlier(case["pinned"])
    if "edited" in case:
        recipes = {**scenario["recipes"], **case["edited"]}
        catalog = catalog_of(folder / "later", {n: body for n, body in recipes.items() if body})
    machine = dict(case.get("host", {}))
    platform = {key: machine.pop(key) for key in ("target", "libc") if key in machine}
    host = HOST._replace(platform=HOST.platform._replace(**platform), **machine)
    policy = policy_of(folder, {**shared, **case.get("packages", {})}, catalog)
    return problem_for(catalog, case["request"], installed, host, policy=policy, **fields)


@pytest.mark.parametrize(("scenario", "case"), list(all_cases()))
def test_scenario(tmp_path, scenario, case):
    assert case.keys() <= CASE_KEYS
    problem = posed(tmp_path, scenario, case)
    (expect_failure if "fails" in case else expect_graph)(problem, case)


def expect_graph(problem, case):
    solution = solve_and_check(problem)
    graph = solution.graph
    nodes = [Concrete(graph, node) for node in graph.in_order()]
    shown = "\n".join(f"{node} {node.target} {node.node.dependencies}" for node in nodes)
    for text in case.get("gives", ()):
        assert any(node.satisfies(parse_spec(text)) for node in nodes), f"no {text} in\n{shown}"
    for text in case.get("lacks", ()):
        assert not any(node.satisfies(parse_spec(text)) for node in nodes), f"{text} in\n{shown}"
    if "builds" in case:
        assert sorted(graph.nodes[key].name for key in solution.built) == sorted(case["builds"])
    assert solve_and_check(problem._replace(lazy=False)).cost == solution.cost


def expect_failure(problem, case):
    with pytest.raises(HpcpkgError) as caught:
        solve_and_check(problem)
    error = caught.value
    lines = [line for line in (error.cause, *error.details, error.hint, error.command) if line]
    text = "\n".join(" ".join(line.split()) for line in lines)
    assert len(lines) <= 12, text
    for wanted in case["fails"]:
        assert wanted in text, text
    for unwanted in case.get("omits", ()):
        assert unwanted not in text, text
    if "try" in case:
        assert error.command == f"hpcpkg spec {case['try']}", text
        request = case["try"].removeprefix("--deprecated ")
        again = problem_for(problem.catalog, request, host=problem.host, policy=problem.policy)
        solve_and_check(again._replace(deprecated=request != case["try"]))
    with pytest.raises(type(error)):
        solve_and_check(problem._replace(lazy=False))
