"""Solves as if anywhere: with every compiler and vendor's package at hand, on several machines."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from hpcpkg.model.graph import Graph
from hpcpkg.model.host import Host, Platform
from hpcpkg.model.node import External
from hpcpkg.model.policy import ExternalDecl, PackagePolicy, Policy
from hpcpkg.model.spec import LANGUAGES, Spec
from hpcpkg.model.version import Version, VersionSet
from hpcpkg.recipe.catalog import BrokenRecipe, Catalog
from hpcpkg.recipe.info import RecipeInfo, VersionDecl
from hpcpkg.solver.engine import Clock
from hpcpkg.solver.errors import SolveError, SolveTimeout
from hpcpkg.solver.frontier import Frontier
from hpcpkg.solver.problem import Problem
from hpcpkg.solver.solve import search, solve
from hpcpkg.solver.targets import Targets
from hpcpkg.solver.universe import Universe
from hpcpkg.workspace import Workspace

MACHINES = (
    Host(Platform("linux", "rhel9", "2.34", "x86_64_v4"), ("80",)),
    Host(Platform("linux", "ubuntu24.04", "2.39", "neoverse_v2"), ("90",)),
    Host(Platform("linux", "rhel8", "2.28", "power9le"), ("70",)),
    Host(Platform("linux", "rhel7", "2.17", "haswell"), ("60",)),
)
# Where a recipe lists no versions, a site is taken to have these.
_OLD_AND_NEW = (Version("0"), Version("9999"))


class _Supplied(Catalog):
    """A catalog in which what only a vendor installs can be had with any variants."""

    def info(self, name: str, namespace: str = "") -> RecipeInfo:
        info = super().info(name, namespace)
        if info.buildable:
            return info
        versions = info.versions + tuple(map(VersionDecl, _OLD_AND_NEW))
        return info._replace(buildable=True, versions=versions)


class AnySite:
    """Neither the user's configuration nor the store has a part in its answers."""

    def __init__(self, workspace: Workspace) -> None:
        catalog = _Supplied(workspace.catalog.repositories)
        names = {name for each in LANGUAGES for name in catalog.providers.get(each, ())}
        compilers = {name: PackagePolicy(externals=_installs(catalog, name)) for name in names}
        self._problem = Problem(
            specs=(),
            catalog=catalog,
            host=MACHINES[0],
            targets=Targets.from_archspec(),
            policy=Policy(compilers, workspace.config.packages.default_providers),
            deprecated=True,
            time_limit=workspace.config.settings.solve_time_limit,
        )

    def graphs(self, spec: Spec) -> Iterator[Graph | None]:
        """For each of ``MACHINES`` in turn, a graph for ``spec`` if there is one."""
        for host in MACHINES:
            problem = self._problem._replace(specs=(spec,), host=host)
            try:
                solution = search(Frontier(Universe(problem)), Clock(problem.time_limit))
            except SolveTimeout:
                raise
            except SolveError:
                solution = None
            yield solution.graph if solution else None

    def is_unlisted(self, spec: Spec) -> bool:
        """Whether ``spec`` asks for versions that its recipe lacks, and only a site can have."""
        catalog = self._problem.catalog
        with suppress(BrokenRecipe):
            if spec.name in catalog:
                versions = catalog.info(spec.name).versions
                return not any(decl.version in spec.versions for decl in versions)
        return False

    def why_not(self, spec: Spec) -> tuple[str, ...]:
        """The solver's account of why ``spec`` fails on the first machine."""
        try:
            solve(self._problem._replace(specs=(spec,)))
        except SolveError as error:
            return error.details or (error.cause,)
        return ()


def _installs(catalog: Catalog, compiler: str) -> tuple[ExternalDecl, ...]:
    site = External("/opt", attributes={"compilers": dict.fromkeys(LANGUAGES, compiler)})
    versions = []
    with suppress(BrokenRecipe):
        versions = [decl.version for decl in catalog.info(compiler).versions]
    return tuple(ExternalDecl(Spec(compiler, VersionSet.exactly(v)), site) for v in versions)
