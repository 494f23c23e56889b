"""Seeded random repositories: against brute force, and lazy against full expansion."""

import itertools
import os
import random

import pytest

from hpcpkg.model.concrete import Concrete
from hpcpkg.model.graph import Graph
from hpcpkg.model.node import Dependency, External, Node
from hpcpkg.model.parser import parse_spec
from hpcpkg.model.policy import ExternalDecl, PackagePolicy, Policy, Requirement
from hpcpkg.model.spec import value_words
from hpcpkg.solver import solve
from hpcpkg.solver.checker import check_graph
from hpcpkg.solver.errors import Unsatisfiable
from hpcpkg.solver.expansion import Expansion
from hpcpkg.solver.pool import PackagePool
from support.solver import HOST, catalog_of, problem_for, solve_and_check

pytestmark = pytest.mark.slow

SEEDS = range(int(os.environ.get("HPCPKG_TEST_SEEDS", "20")))
CRITERIA = ("root_version", "root_variants", "providers", "other_variants", "other_version")


class Maker:
    """Makes packages p0, p1, ..., each of which depends on later ones. The last two provide v."""

    def __init__(self, seed, count, rich):
        self.random = random.Random(seed)
        self.names = [f"p{number}" for number in range(count)]
        self.rich = rich

    def attribute(self):
        extra = ["@2:", "@:2", "m=a", "m=b", "m:=a", "+x@1", "+y"] if self.rich else []
        return self.random.choice(["@1", "@2", "+x", "~x", *extra])

    def on(self, name):
        if name == "v":
            return self.random.choice(["v", "v", "v@2"])
        return f"{name} {self.attribute()}" if self.random.random() < 0.5 else name

    def condition(self, later):
        if later and self.random.random() < 0.25:
            return self.random.choice("^^%") + self.on(self.random.choice(later))
        return self.attribute()

    def recipe(self, position):
        pick, is_provider = self.random, position >= len(self.names) - 2
        later = [] if is_provider else [*self.names[position + 1 : -2], "v"]
        lines = ['version("1")', 'version("2")', f'variant("x", default={pick.random() < 0.5})']
        if self.rich:
            lines += ['version("3")', 'variant("m", default="a", values=("a", "b"), multi=True)']
            lines.append(f'variant("y", default={pick.random() < 0.5}, when="@2:")')
            lines += ['depends_on("cxx", type="build")'] * (pick.random() < 0.5)
            lines += [f'conflicts("%gcc@{pick.choice("89")}", when="{self.attribute()}")']
            either = f'requires("{self.attribute()}", "{self.attribute()}", policy="any_of")'
            lines += [either] * (pick.random() < 0.2)
            lines += ['tags = ("build-tools",)'] * (pick.random() < 0.3)
        if is_provider:
            lines += ['provides("v@1")', f'provides("v@2", when="{self.attribute()}")']
        for name in pick.choices(later, k=pick.randint(1, 3)) if later else ():
            # A dependency that is its own condition may or may not be there.
            others = later[later.index(name) + 1 :]
            when = self.condition(others) if pick.random() < 0.6 else ""
            kind = pick.choice(["link", "link", "run", "build"])
            lines.append(f'depends_on("{self.on(name)}", when="{when}", type="{kind}")')
        if pick.random() < 0.5:
            lines.append(f'conflicts("{self.condition(later)}", when="{self.attribute()}")')
        if pick.random() < 0.15:
            lines.append(f'requires("{self.condition(later)}", when="{self.attribute()}")')
        return "\n".join(lines)

    def recipes(self):
        made = {name: self.recipe(position) for position, name in enumerate(self.names)}
        return {**made, "gcc": 'tags = ("compiler",)\nprovides("cxx")'}

    def policy(self):
        """Two compilers, one other external, and a requirement."""
        compiler = External("/usr", attributes={"compilers": {"cxx": "c++"}})
        compilers = tuple(ExternalDecl(parse_spec(f"gcc@{major}"), compiler) for major in "89")
        supplied, bound = self.random.sample(self.names[1:], 2)
        external = ExternalDecl(parse_spec(f"{supplied}@2"), External("/opt"))
        rule = Requirement((parse_spec(self.attribute()),))
        return Policy(
            {
                "gcc": PackagePolicy(externals=compilers),
                supplied: PackagePolicy(externals=(external,)),
                bound: PackagePolicy(requirements=(rule,)),
            }
        )

    def request(self):
        own = self.attribute() if self.random.random() < 0.5 else ""
        own = self.random.choice([own, own, "++x", "%gcc@8"]) if self.rich else own
        below = f" ^{self.on(self.random.choice(self.names[1:]))}"
        return f"p0 {own}{below if self.rich and self.random.random() < 0.5 else ''}"


def all_graphs(catalog, names):
    """Every graph of p0 that has just the dependencies that its recipes ask for."""
    settings = list(itertools.product(range(2), (True, False)))
    for provider in names[-2:]:
        used = [*names[:-2], provider]
        for choice in itertools.product(settings, repeat=len(used)):
            nodes = {}
            for name, (version, x) in reversed(list(zip(used, choice))):
                info = catalog.info(name)
                node = Node(name, info.versions[version].version, HOST.platform, variants={"x": x})
                nodes[name] = completed(info, node._replace(hash=name), nodes, provider)
            yield Graph(("p0",), nodes).below(nodes["p0"])


def completed(info, node, nodes, provider):
    """``node`` with its edges. Later packages come first, as only they appear in conditions."""
    # Twice, since a condition may be about what lies below another directive's package.
    for decl in 2 * sorted(info.dependencies, key=lambda decl: decl.spec.name, reverse=True):
        if Concrete(Graph((), {**nodes, node.name: node}), node).holds(decl.when):
            name, virtuals = (provider, ("v",)) if decl.spec.name == "v" else (decl.spec.name, ())
            types = {t for edge in node.dependencies if edge.name == name for t in edge.types}
            others = tuple(edge for edge in node.dependencies if edge.name != name)
            edge = Dependency(name, name, tuple(sorted(types.union(decl.types))), virtuals)
            node = node._replace(dependencies=(*others, edge))
    spec = Concrete(Graph((), {}), node._replace(dependencies=()))
    versions = [str(decl.virtuals[0].versions) for decl in info.provides if spec.holds(decl.when)]
    return node._replace(provides={"v": ",".join(versions)} if versions else {})


def cost_of(graph, problem, defaults, last):
    catalog = problem.catalog
    given = {("p0", request.values) for request in problem.specs[0].variants}
    for node in graph.nodes.values():
        for decl in catalog.info(node.name).dependencies if node.name in defaults else ():
            if Concrete(graph, node).holds(decl.when):
                given.update((decl.spec.name, request.values) for request in decl.spec.variants)
        for rule in catalog.info(node.name).requirements if node.name in defaults else ():
            if not rule.specs[1:] and Concrete(graph, node).holds(rule.when):
                given.update((node.name, request.values) for request in rule.specs[0].variants)
    cost = dict.fromkeys(CRITERIA, 0)
    for node in graph.nodes.values():
        scope, x = "root" if node.name == "p0" else "other", node.variants["x"]
        cost[f"{scope}_version"] += node.version.text == "1"
        strays = x != catalog.info(node.name).variants[0].default
        cost[f"{scope}_variants"] += strays and (node.name, value_words(x)) not in given
    cost["providers"] = int(last in graph.nodes)
    return (*cost.values(), len(graph.nodes))


def cost_or_none(problem):
    try:
        return solve_and_check(problem).cost
    except Unsatisfiable as error:
        assert 0 < len(error.details) <= 9
        return None


@pytest.mark.parametrize("seed", SEEDS)
def test_the_answer_is_the_best_of_all_graphs(tmp_path, seed):
    maker = Maker(seed, count=5, rich=False)
    recipes = maker.recipes()
    problem = problem_for(catalog_of(tmp_path, recipes), maker.request())
    defaults = Expansion(PackagePool(problem)).defaults
    graphs = {str(sorted(g.nodes.items())): g for g in all_graphs(problem.catalog, maker.names)}
    valid = [g for g in graphs.values() if not check_graph(g, problem.specs, problem.catalog, HOST)]
    best = min((cost_of(g, problem, defaults, maker.names[-1]) for g in valid), default=None)

    cost = cost_or_none(problem)

    assert (cost and tuple(cost[each] for each in (*CRITERIA, "builds"))) == best


@pytest.mark.parametrize("seed", SEEDS)
def test_lazy_and_full_expansion_cost_the_same(tmp_path, seed, monkeypatch):
    maker = Maker(seed, count=12, rich=True)
    catalog = catalog_of(tmp_path, maker.recipes())
    installed, policy = [], maker.policy()
    for name in maker.random.sample(maker.names[1:], 2) if seed % 2 else ():
        problem = problem_for(catalog, f"{name} {maker.attribute()}", policy=policy)
        installed += [solve_and_check(problem).graph] if cost_or_none(problem) else []
    problem = problem_for(catalog, maker.request(), installed, policy=policy)

    cost = cost_or_none(problem._replace(lazy=False))
    assert cost_or_none(problem) == cost
    monkeypatch.setattr(solve, "_LAZY_ROUNDS", 1)  # all recipes are read after the first leaf
    assert cost_or_none(problem) == cost
