"""Lmod's hierarchy: the level that a module is in, and the levels that loading it unlocks.

The layers are the compiler and the site's virtuals. A level has a provider for some of them, and
its folder is ``Core``, ``Compiler/COMPILER``, ``MPI/COMPILER/MPI``, ``MPI-LAPACK/COMPILER/MPI/
LAPACK`` and so on. Below a virtual, the compiler is ``Core`` for what a core compiler built.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

from hpcpkg.base.locations import is_system_path
from hpcpkg.config.modules.sets import COMPILER, Hierarchy
from hpcpkg.model.concrete import Concrete
from hpcpkg.model.graph import RUNTIME_TYPES
from hpcpkg.model.node import Node
from hpcpkg.model.template import compiler_of

CORE = "Core"

# By layer, the packages whose modules have to be loaded before those of a level can be.
Level = Mapping[str, Node]


class Variable(NamedTuple):
    """The variable by which the loaded provider of a layer tells the others of itself."""

    name: str


class UnlockedLevels(NamedTuple):
    """What the module of a compiler or another provider does to unlock levels of the hierarchy."""

    families: tuple[str, ...] = ()
    folders: tuple[str, ...] = ()  # for MODULEPATH
    # Levels that also need other providers, which may be loaded before or after this one. The one
    # that comes last adds the folder, of which each of these has the parts.
    shared_folders: tuple[tuple[str | Variable, ...], ...] = ()
    variables: tuple[tuple[str, str], ...] = ()


class Levels:
    """Places packages in one hierarchy."""

    def __init__(self, hierarchy: Hierarchy) -> None:
        self._hierarchy = hierarchy
        self._layers = (COMPILER, *hierarchy.virtuals)
        self._known: dict[str, Level] = {}

    def level_of(self, spec: Concrete) -> Level:
        """The level that the module of a package is in."""
        if spec.node.hash not in self._known:
            self._known[spec.node.hash] = self._place(spec)
        return self._known[spec.node.hash]

    def joint_layers(self, spec: Concrete) -> list[str]:
        """The layers of a package's level, if no one provider with its own level leads there."""
        level = self.level_of(spec)
        hashes = {node.hash for node in level.values()}
        for node in level.values():
            above = self.level_of(Concrete(spec.graph, node)).values()
            if hashes <= {each.hash for each in (node, *above)}:
                return []
        return list(level)

    def folder(self, level: Level) -> str:
        """The folder of a level, within the root."""
        return "/".join(map(str, self._parts({name: _key(level[name]) for name in level})))

    def within(self, level: Level) -> Iterator[Level]:
        """The levels that are open whenever ``level`` is: itself, Core and those between."""
        return ({name: level[name] for name in names} for names in _subsets(list(level)))

    def layers_of(self, spec: Concrete) -> list[str]:
        """The layers in which a package is a provider with levels of its own."""
        own = [COMPILER] if spec.node.is_compiler and not self._is_core(spec) else []
        return own + [name for name in self._hierarchy.virtuals if _provides(spec.node, name)]

    def unlocked(self, spec: Concrete, root: Path) -> UnlockedLevels:
        """The levels that a package's module unlocks; none unless it is a provider."""
        node, own = spec.node, self.layers_of(spec)
        families = [name for name in own if name != COMPILER]
        if node.is_compiler:  # a LAPACK that comes with it must not swap it out
            families = [COMPILER, *(name for name in families if name == "mpi")]
        fixed = {name: _key(each) for name, each in self.level_of(spec).items()} if own else {}
        folders, shared = [], []
        for chosen in filter(None, _subsets(own)):
            known = {**fixed, **dict.fromkeys(chosen, _key(node))}
            for others in _subsets([name for name in self._layers if name not in known]):
                parts = (str(root), *self._parts({**known, **{n: _variable(n) for n in others}}))
                if others:
                    shared.append(parts)
                else:
                    folders.append("/".join(map(str, parts)))
        return UnlockedLevels(
            tuple(name.replace("-", "_") for name in families),
            tuple(folders),
            tuple(shared),
            tuple((_variable(name).name, _key(node)) for name in own),
        )

    def _parts(self, keys: Mapping[str, str | Variable]) -> list[str | Variable]:
        virtuals = [name for name in self._hierarchy.virtuals if name in keys]
        if not virtuals:
            return ["Compiler", keys[COMPILER]] if keys else [CORE]
        return ["-".join(virtuals).upper(), keys.get(COMPILER, CORE), *(keys[v] for v in virtuals)]

    def _place(self, spec: Concrete) -> Level:
        hierarchy = self._hierarchy
        if spec.node.is_compiler or any(map(spec.satisfies, hierarchy.core_specs)):
            return {}
        skipped = {
            n for when, names in hierarchy.skipped_layers if spec.satisfies(when) for n in names
        }
        skipped.update(self.layers_of(spec))
        level: dict[str, Node] = {}
        for name in (name for name in hierarchy.virtuals if name not in skipped):
            if provider := _provider_of(spec, name):
                # A provider can be loaded only within its own level, which has to fit this one.
                needed = {**self.level_of(provider), name: provider.node}
                fits = all(level.get(each, node).hash == node.hash for each, node in needed.items())
                if fits and skipped.isdisjoint(needed):
                    level.update(needed)
        compiler = compiler_of(spec)
        if compiler and COMPILER not in skipped and not self._is_core(compiler):
            level.setdefault(COMPILER, compiler.node)
        return {name: level[name] for name in self._layers if name in level}

    def _is_core(self, compiler: Concrete) -> bool:
        if self._hierarchy.core_compilers is not None:
            return any(map(compiler.satisfies, self._hierarchy.core_compilers))
        external = compiler.node.external
        return external is not None and is_system_path(external.prefix)


def _key(node: Node) -> str:
    return f"{node.name}/{node.version}-{node.short_hash}"


def _variable(layer: str) -> Variable:
    return Variable(f"HPCPKG_LMOD_{layer.upper().replace('-', '_')}")


def _subsets(names: Sequence[str]) -> Iterator[tuple[str, ...]]:
    """Every subset of ``names``, the smallest first."""
    return (some for size in range(len(names) + 1) for some in combinations(names, size))


def _provides(node: Node, layer: str) -> bool:
    return layer in node.provides or layer == node.name


def _provider_of(spec: Concrete, layer: str) -> Concrete | None:
    """The provider that a package links or runs, preferably one that is used as such.

    A compiler's own MPI or LAPACK counts only then.
    """
    *below, _ = nodes = spec.graph.closure([spec.node], RUNTIME_TYPES)
    used = {edge.hash for node in nodes for edge in node.dependencies if layer in edge.virtuals}
    found = [node for node in below if node.hash in used]
    found += [node for node in below if _provides(node, layer) and not node.is_compiler]
    return Concrete(spec.graph, found[0]) if found else None
