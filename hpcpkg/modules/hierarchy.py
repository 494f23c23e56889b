"""Lmod's hierarchy: the level that a module is in, and the levels that loading it unlocks.

The levels are ``Core``, ``Compiler/COMPILER`` and ``MPI/COMPILER/MPI``. In the last, the compiler
is ``Core`` for what a core compiler built.
"""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from hpcpkg.base.locations import is_system_path
from hpcpkg.config.modules import Hierarchy
from hpcpkg.model.concrete import Concrete
from hpcpkg.model.graph import RUNTIME_TYPES
from hpcpkg.model.node import Node
from hpcpkg.model.spec import LANGUAGES
from hpcpkg.modules.names import compiler_of

CORE = "Core"
# An MPI in Core, such as a vendor's, works with every compiler. Through these variables the
# module that is loaded second finds the first, and unlocks the level of the pair.
_COMPILER_VARIABLE, _MPI_VARIABLE = "HPCPKG_LMOD_COMPILER", "HPCPKG_LMOD_MPI"


class Level(NamedTuple):
    """The packages whose modules have to be loaded before those of a level can be."""

    compiler: Node | None = None
    mpi: Node | None = None

    @property
    def folder(self) -> str:
        """The level's folder, within the root."""
        if self.mpi:
            return f"MPI/{_key(self.compiler) if self.compiler else CORE}/{_key(self.mpi)}"
        return f"Compiler/{_key(self.compiler)}" if self.compiler else CORE


class UnlockedLevels(NamedTuple):
    """What the module of a compiler or an MPI does to unlock levels of the hierarchy."""

    families: tuple[str, ...] = ()
    folders: tuple[str, ...] = ()  # for MODULEPATH
    # (start, variable, end): if the variable is set, its value completes a folder for MODULEPATH.
    conditional_folders: tuple[tuple[str, str, str], ...] = ()
    variables: tuple[tuple[str, str], ...] = ()


def level_of(hierarchy: Hierarchy, spec: Concrete) -> Level:
    """The level that the module of a package is in."""
    if _is_compiler(spec.node) or any(map(spec.satisfies, hierarchy.core_specs)):
        return Level()
    compiler = compiler_of(spec)
    own = compiler.node if compiler and not _is_core(hierarchy, compiler) else None
    mpi = _mpi_of(spec) if hierarchy.mpi and "mpi" not in spec.node.provides else None
    if mpi is None:
        return Level(own)
    return Level(level_of(hierarchy, mpi).compiler or own, mpi.node)


def unlocked_levels(hierarchy: Hierarchy, spec: Concrete, root: Path) -> UnlockedLevels:
    """The levels that a package's module unlocks; none unless it is a compiler or an MPI."""
    node = spec.node
    is_compiler, is_mpi = _is_compiler(node), hierarchy.mpi and "mpi" in node.provides
    families = tuple(name for name, holds in (("compiler", is_compiler), ("mpi", is_mpi)) if holds)
    levels: list[Level] = []
    conditional_folders, variables = [], []
    if is_compiler and not _is_core(hierarchy, spec):
        levels += [Level(node), Level(node, node)] if is_mpi else [Level(node)]
        conditional_folders.append((f"{root}/MPI/{_key(node)}/", _MPI_VARIABLE, ""))
        variables.append((_COMPILER_VARIABLE, _key(node)))
    if is_mpi:
        compiler = level_of(hierarchy, spec).compiler
        levels.append(Level(compiler, node))
        if compiler is None:
            conditional_folders.append((f"{root}/MPI/", _COMPILER_VARIABLE, f"/{_key(node)}"))
            variables.append((_MPI_VARIABLE, _key(node)))
    folders = tuple(f"{root}/{level.folder}" for level in levels)
    return UnlockedLevels(families, folders, tuple(conditional_folders), tuple(variables))


def _key(node: Node) -> str:
    return f"{node.name}/{node.version}-{node.short_hash}"


def _is_compiler(node: Node) -> bool:
    return any(language in node.provides for language in LANGUAGES)


def _is_core(hierarchy: Hierarchy, compiler: Concrete) -> bool:
    if hierarchy.core_compilers is not None:
        return any(map(compiler.satisfies, hierarchy.core_compilers))
    external = compiler.node.external
    return external is not None and is_system_path(external.prefix)


def _mpi_of(spec: Concrete) -> Concrete | None:
    """The MPI that a package links or runs. A compiler's own counts only if it is used as one."""
    *below, _ = nodes = spec.graph.closure([spec.node], RUNTIME_TYPES)
    used = {edge.hash for node in nodes for edge in node.dependencies if "mpi" in edge.virtuals}
    for node in below:
        if node.hash in used or ("mpi" in node.provides and not _is_compiler(node)):
            return Concrete(spec.graph, node)
    return None
