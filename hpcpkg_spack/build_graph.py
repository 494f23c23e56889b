"""Presents the graph of one build as the specs and packages that Spack recipes expect."""

from __future__ import annotations

import os
import shutil
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from hpcpkg.formats import Concrete, download_name
from hpcpkg.package import Context, Offer
from hpcpkg_spack.api.builder import instantiate
from hpcpkg_spack.api.errors import InstallError
from hpcpkg_spack.api.executable import Executable, MakeExecutable
from hpcpkg_spack.api.host import ModuleChangePropagator
from hpcpkg_spack.api.packages import PackageBase
from hpcpkg_spack.api.prefix import Prefix, Resource, Stage
from hpcpkg_spack.api.spec import RUNTIME_TYPES, ConcreteSpec
from hpcpkg_spack.api.testing import Suite, install_test_root
from hpcpkg_spack.importer import find_recipe, is_known_namespace
from hpcpkg_spack.reading import version_sources
from hpcpkg_spack.wrappers import COMPILER_VARIABLES

if TYPE_CHECKING:
    from hpcpkg.api import Node

# For each global: its language, its variable, and a wrapper's name.
_COMPILER_NAMES = {
    "spack_cc": ("c", "CC", "cc"),
    "spack_cxx": ("cxx", "CXX", "c++"),
    "spack_fc": ("fortran", "FC", "f95"),
    "spack_f77": ("fortran", "F77", "f77"),
}


class BuildGraph:
    """Creates one spec and one package for each node that a recipe asks about.

    For a node that was built from a recipe in another format, its offer gives the libraries and
    commands, and the Spack recipe of the same name, if any, answers the rest.
    """

    def __init__(self, ctx: Context, recipe: type[PackageBase]) -> None:
        self.ctx = ctx
        self._recipe = recipe
        self._specs: dict[str, ConcreteSpec] = {}
        self.root = self.spec_of(ctx.spec.node)

    def spec_of(self, node: Node) -> ConcreteSpec:
        """The spec of ``node``."""
        if node.hash not in self._specs:
            self._specs[node.hash] = ConcreteSpec(Concrete(self.ctx.spec.graph, node), self)
        return self._specs[node.hash]

    def prefix_of(self, node: Node) -> str:
        """Where ``node`` is installed."""
        if node.hash == self.root.node.hash:
            return str(self.ctx.prefix)
        if node.hash not in self.ctx.receipts:
            raise InstallError(f"the recipe asks for the prefix of {node.label}, which has none")
        return str(self.ctx.receipts[node.hash].prefix)

    def package_of(self, node: Node) -> PackageBase:
        """A new instance of the recipe of ``node``."""
        spec = self.spec_of(node)
        recipe = self._recipe if spec == self.root else find_recipe(node.name, node.namespace)
        if recipe and self.non_spack_offer(node):
            spec.variants.add_missing(recipe)
        package = instantiate(recipe or PackageBase, spec)
        if recipe is None:
            vars(package)["name"] = node.name
        return package

    def non_spack_offer(self, node: Node) -> Offer | None:
        """The offer of ``node`` if it was built from a recipe in another format."""
        receipt = self.ctx.receipts.get(node.hash)
        return receipt.offer if receipt and not is_known_namespace(node.namespace) else None

    @cached_property
    def stage(self) -> Stage:
        """Where the root is built."""
        ctx = self.ctx
        archives = {name: str(path) for name, path in ctx.archives.items()}
        sources = version_sources(self._recipe, self.root.version)
        if sources and not sources[0].expand:  # recipes run or chmod the staged copy
            archives[""] = str(ctx.source / download_name(sources[0]))
        stages = {
            name: Stage(str(ctx.stage), str(folder), archives.get(name))
            for name, folder in ctx.resources.items()
        }
        resources = tuple(
            replace(stage, resource=Resource(name, SimpleNamespace(stage=stage)))
            for name, stage in stages.items()
        )
        return Stage(str(ctx.stage), str(ctx.source), archives.get(""), resources=resources)

    def test_suite(self, package: PackageBase) -> Suite:
        """The folders of a test, filled with the test files of the install and of the recipe."""
        origins = {"cache": install_test_root(package), "data": f"{package.package_dir}/test"}
        for name, origin in origins.items():
            if os.path.isdir(origin) and not (self.ctx.source / name).exists():
                shutil.copytree(origin, self.ctx.source / name)
        top = Prefix(self.ctx.source)
        return Suite(top, top.cache, top.data)

    def compiler_wrapper(self) -> Any:
        """A stand-in for Spack's compiler-wrapper node, which points at hpcpkg's wrappers."""
        wrappers = {
            language: Path(self.ctx.env[variable])
            for language, (variable, *_) in COMPILER_VARIABLES.items()
            if self.root.has_virtual_dependency(language) and variable in self.ctx.env
        }
        for language, path in wrappers.items():
            compiler = self.root[language].package
            known = getattr(compiler, "compiler_wrapper_link_paths", {})
            vars(compiler)["compiler_wrapper_link_paths"] = {**known, language: path.name}
        folder = next((path.parent for path in wrappers.values()), self.ctx.stage)
        return SimpleNamespace(package=SimpleNamespace(bin_dir=lambda: folder))

    @cached_property
    def visible_dependencies(self) -> list[ConcreteSpec]:
        """The direct dependencies and all that those link or run, dependencies first."""
        graph = self.ctx.spec.graph
        nodes = graph.closure(graph.children(self.root.node), RUNTIME_TYPES)
        return [self.spec_of(node) for node in nodes if node.hash in self.ctx.receipts]

    def set_module_globals(self) -> None:
        """Set the globals, such as ``make``, that each recipe's module gets from dependencies."""
        for spec in (*self.visible_dependencies, self.root):
            module: Any = ModuleChangePropagator(spec.package)
            module.prefix, module.dso_suffix = spec.prefix, "so"
            self._add_build_tools(module, self.ctx.jobs if spec.package.parallel else 1)
            self._add_compilers(module, spec)
            direct = set(spec.dependencies(deptype="all" if spec == self.root else RUNTIME_TYPES))
            for dependency in (each for each in self.visible_dependencies if each in direct):
                dependency.package.setup_dependent_package(module, spec)

    def _add_build_tools(self, module: Any, jobs: int) -> None:
        module.make_jobs = jobs
        module.configure = Executable("./configure")
        for name in ("make", "gmake", "ninja"):
            setattr(module, name, MakeExecutable(name, jobs=jobs))

    def _add_compilers(self, module: Any, spec: ConcreteSpec) -> None:
        for name, (language, variable, wrapper) in _COMPILER_NAMES.items():
            if variable in self.ctx.env:
                setattr(module, name, self.ctx.env[variable])
            elif spec.has_virtual_dependency(language):  # an MPI names all of its own
                setattr(module, name, str(self.ctx.wrappers.folder / wrapper))
