"""The audit's checks by solving: can each variant be turned on, and each condition hold?"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from hpcpkg.authoring.audit_rules import Finding
from hpcpkg.authoring.conditions import conditions_of, is_in_recipe, quote_conditions
from hpcpkg.model.concrete import Concrete
from hpcpkg.model.graph import Graph
from hpcpkg.model.host import Host, Platform
from hpcpkg.model.node import External
from hpcpkg.model.origin import Origin
from hpcpkg.model.policy import ExternalDecl, PackagePolicy, Policy
from hpcpkg.model.spec import LANGUAGES, Spec, VariantRequest
from hpcpkg.model.version import Version, VersionSet
from hpcpkg.recipe.catalog import SHIPPED, Catalog
from hpcpkg.recipe.formats import BrokenRecipe
from hpcpkg.recipe.info import RecipeInfo, VersionDecl
from hpcpkg.solver.engine import Deadline
from hpcpkg.solver.errors import SolveError, SolveTimeout
from hpcpkg.solver.expansion import Expansion
from hpcpkg.solver.hidden.choice import any_graph
from hpcpkg.solver.pool import PackagePool
from hpcpkg.solver.problem import Problem
from hpcpkg.solver.solve import search, solve
from hpcpkg.solver.targets import Targets
from hpcpkg.workspace import Workspace

_MACHINES = (
    Host(Platform("linux", "rhel9", "2.34", "x86_64_v4"), ("80",)),
    Host(Platform("linux", "ubuntu24.04", "2.39", "neoverse_v2"), ("90",)),
    Host(Platform("linux", "rhel8", "2.28", "power9le"), ("70",)),
    Host(Platform("linux", "rhel7", "2.17", "haswell"), ("60",)),
)
# A package that only a vendor installs is assumed to exist in these versions too.
_OLD_AND_NEW = (Version("0"), Version("9999"))
_FIX = "loosen one of the rules that rule it out, or remove it"


class _BuildableCatalog(Catalog):
    """A catalog in which vendors' packages are buildable, so they can have any variants."""

    def info(self, name: str, namespace: str = "") -> RecipeInfo:
        info = super().info(name, namespace)
        if info.buildable:
            return info
        versions = info.versions + tuple(map(VersionDecl, _OLD_AND_NEW))
        return info._replace(buildable=True, versions=versions)


class _SimulatedSite:
    """A site with every compiler and vendor's package, and none of the user's own."""

    def __init__(self, workspace: Workspace) -> None:
        catalog = _BuildableCatalog(workspace.catalog.repositories)
        names = catalog.compilers
        compilers = {name: PackagePolicy(externals=_externals(catalog, name)) for name in names}
        self._problem = Problem(
            specs=(),
            catalog=catalog,
            host=_MACHINES[0],
            targets=Targets.from_archspec(),
            policy=Policy(compilers, workspace.config.packages.default_providers),
            deprecated=True,
            time_limit=workspace.config.settings.solve_time_limit,
        )

    def first_graph(self, spec: Spec, machines: Sequence[Host]) -> Graph | None:
        """A graph for ``spec`` on the first of ``machines`` that has one."""
        catalog = self._problem.catalog
        may_reveal = catalog.hidden and catalog.info(spec.name).namespace != SHIPPED
        for host in machines:
            problem = self._problem._replace(specs=(spec,), host=host)
            deadline = Deadline(problem.time_limit)
            try:
                if may_reveal and (graph := any_graph(problem, deadline)):
                    return graph
                expansion = Expansion(PackagePool(problem))
                if solution := search(expansion, deadline):
                    return solution.graph
            except SolveTimeout:
                raise
            except SolveError:
                continue
        return None

    def is_unlisted(self, spec: Spec) -> bool:
        """Whether ``spec`` asks for versions that its recipe lacks, and only a site can have."""
        catalog = self._problem.catalog
        with suppress(BrokenRecipe):
            if spec.name in catalog:
                versions = catalog.info(spec.name).versions
                return not any(decl.version in spec.versions for decl in versions)
        return False

    def explain_failure(self, spec: Spec) -> tuple[str, ...]:
        """The solver's explanation of why ``spec`` fails on the first machine."""
        try:
            solve(self._problem._replace(specs=(spec,)))
        except SolveError as error:
            return error.details or (error.cause,)
        return ()


def _externals(catalog: Catalog, compiler: str) -> tuple[ExternalDecl, ...]:
    """An imaginary external for each version of ``compiler``."""
    site = External("/opt", attributes={"compilers": dict.fromkeys(LANGUAGES, compiler)})
    versions = []
    with suppress(BrokenRecipe):
        versions = [decl.version for decl in catalog.info(compiler).versions]
    return tuple(ExternalDecl(Spec(compiler, VersionSet.exactly(v)), site) for v in versions)


class _Goal(NamedTuple):
    """A spec that at least one graph should satisfy."""

    spec: Spec
    origin: Origin
    fault: str  # the message if no graph does


class Reachability:
    """Checks recipes by solving. Goals are batched and graphs reused, so few need a solve."""

    def __init__(self, workspace: Workspace) -> None:
        self._site = _SimulatedSite(workspace)
        self._solved_nodes: dict[str, list[Concrete]] = {}

    def findings(self, info: RecipeInfo) -> Iterator[Finding]:
        """The variants and conditions of a recipe that no solve can satisfy."""
        whole = _Goal(Spec(info.name), Origin(info.file, 1), f"no solve can install {info.name}")
        failed: list[_Goal] = []
        if not self._is_met(whole) and not self._solve(whole.spec, _MACHINES):
            failed.append(whole)
        pending = [] if failed else list(_goals(info, self._site))
        while pending := [goal for goal in pending if not self._is_met(goal)]:
            batch = _compatible_batch(pending)
            while len(batch) > 1 and not self._solve(_merge(g.spec for g in batch) or Spec()):
                batch = batch[: len(batch) // 2]
            if len(batch) == 1 and not self._solve(batch[0].spec, _MACHINES):
                failed += batch
            # A goal that includes a failed one would only repeat its finding.
            pending = [g for g in pending if g not in batch and not _includes_any(g, failed)]
        for goal in failed:
            yield Finding(goal.origin, goal.fault, _FIX, self._site.explain_failure(goal.spec))

    def _is_met(self, goal: _Goal) -> bool:
        return any(node.satisfies(goal.spec) for node in self._solved_nodes.get(goal.spec.name, ()))

    def _solve(self, spec: Spec, machines: Sequence[Host] = _MACHINES[:1]) -> bool:
        if (graph := self._site.first_graph(spec, machines)) is None:
            return False
        for node in graph.nodes.values():
            if not node.external:
                self._solved_nodes.setdefault(node.name, []).append(Concrete(graph, node))
        return True


def _goals(info: RecipeInfo, site: _SimulatedSite) -> Iterator[_Goal]:
    for decl in info.variants:
        is_boolean = isinstance(decl.default, bool)
        words = ["true"] if is_boolean else [each.value for each in decl.values or ()]
        # The values that a mixin lists are shared by all recipes, and one may rule some out.
        for word in words if is_boolean or is_in_recipe(decl.origin) else ():
            request = VariantRequest(decl.name, (word,))
            origin = decl.origin if is_in_recipe(decl.origin) else Origin(info.file, 1)
            if word != "none" and not _is_for_externals(info, request):
                spec = Spec(info.name, variants=(request,))
                yield _Goal(spec, origin, f"no solve can turn on {request}")
    unlisted = [decl.when for decl in info.dependencies if site.is_unlisted(decl.spec)]
    for condition in conditions_of(info):
        # Conditions on dependencies and machines depend on the site, and are not checked.
        own = _merge(Spec(info.name, each.versions, each.variants) for each in condition.when)
        if own and condition.role == "when" and condition.when not in unlisted:
            yield _Goal(own, condition.origin, f"{quote_conditions(condition.when)} can never hold")


def _is_for_externals(info: RecipeInfo, request: VariantRequest) -> bool:
    """Whether a value exists only to describe externals: a conflict rules it out for builds."""
    never_built = (each.spec for each in info.conflicts if each.message and not each.when)
    return bool(info.executables or info.libraries) and Spec(variants=(request,)) in never_built


def _merge(specs: Iterable[Spec]) -> Spec | None:
    """The intersection of ``specs``; None if they differ on a variant or share no version."""
    whole, *others = specs
    for spec in others:
        requests = {*whole.variants, *spec.variants}
        versions = whole.versions & spec.versions
        if not versions or len(requests) != len({request.name for request in requests}):
            return None
        whole = whole._replace(versions=versions, variants=tuple(sorted(requests)))
    return whole


def _compatible_batch(goals: Sequence[_Goal]) -> list[_Goal]:
    batch, whole = [], goals[0].spec
    for goal in goals:
        if joined := _merge([whole, goal.spec]):
            batch.append(goal)
            whole = joined
    return batch


def _includes_any(goal: _Goal, failed: Sequence[_Goal]) -> bool:
    return any(_merge([goal.spec, each.spec]) == goal.spec for each in failed)
