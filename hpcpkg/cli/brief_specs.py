"""Describes the nodes of a graph by what sets them apart from the defaults and from each other."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.model.concrete import Concrete
from hpcpkg.model.graph import Graph
from hpcpkg.model.node import SHORT_HASH_LENGTH, Node
from hpcpkg.model.pip import is_pip
from hpcpkg.model.spec import LANGUAGES, FlagRequest, Spec, VariantRequest, value_words
from hpcpkg.recipe.catalog import Catalog
from hpcpkg.recipe.gpus import GPU_KINDS
from hpcpkg.recipe.info import IMPLICIT_GPU_VARIANTS

Word = tuple[str, str]  # text, and the name of its style; empty for none

_SHIPPED = "hpcpkg"  # the namespace of the shipped recipes
_GPU_SWITCHES = [kind.switch for kind in GPU_KINDS.values()]


class BriefSpecs:
    """The short form of each node of ``graph``, which is the answer to ``requests``."""

    def __init__(
        self, graph: Graph, nodes: Iterable[Node], catalog: Catalog, requests: Sequence[Spec]
    ) -> None:
        self._graph, self._catalog = graph, catalog
        self._requests = [spec for request in requests for spec in request.walk()]
        built = [node for node in nodes if not node.external]
        self._target = _most_common(node.platform.target for node in built)
        self._namespace = _most_common(node.namespace for node in built)
        used = [compilers_of(graph, node) for node in built]
        self._compilers = {
            language: _most_common(each[language] for each in used if language in each)
            for language in LANGUAGES
            if any(language in each for each in used)
        }

    def words(self, node: Node) -> Iterator[Word]:
        """What follows the name and version. A word that needs a space before it has one."""
        if is_pip(node):  # its variants only say where its file is
            return
        shown = sorted(self._notable_variants(node), key=lambda each: (not each.is_boolean, each))
        for variant in shown:
            is_off = variant.is_boolean and variant.values == ("false",)
            style = "red" if is_off else "green" if variant.is_boolean else "yellow"
            yield ("" if variant.is_boolean else " ") + str(variant), style
        for name, flags in sorted(node.flags.items()):
            yield f" {FlagRequest(name, flags)}", "yellow"
        yield from git_words(node)
        if node.external:
            return
        if node.platform.target != self._target:
            yield f" target={node.platform.target}", "magenta"
        compilers = compilers_of(self._graph, node).items()
        others = {language: c for language, c in compilers if c != self._compilers[language]}
        for word in compiler_words(others):
            yield f" {word}", "magenta"
        if node.dev_path:
            yield f" (developed in {node.dev_path})", "blue"
        if node.namespace != self._namespace:
            yield f" (recipe from {node.namespace})", "blue"

    def shared(self) -> Iterator[Word]:
        """The target, compilers and repository of every node that names no other."""
        if not self._target:
            return
        yield f"target={self._target}", "magenta"
        distinct = set(self._compilers.values())
        words = [f"%{min(distinct)}"] if len(distinct) == 1 else compiler_words(self._compilers)
        yield from ((f" {word}", "magenta") for word in words)
        if self._namespace not in (_SHIPPED, ""):
            yield f" (recipes from {self._namespace})", "blue"

    def _notable_variants(self, node: Node) -> Iterator[VariantRequest]:
        """Those that are not the default, that were asked for, or that put a GPU to use."""
        if not node.variants:
            return
        try:
            declared = self._catalog.info(node.name, node.namespace).variants
        except HpcpkgError:  # a lockfile may outlive its recipes
            declared = ()
        concrete = Concrete(self._graph, node)
        decls = {decl.name: decl for decl in declared if concrete.holds(decl.when)}
        asked = {
            variant.name
            for spec in self._requests
            for variant in spec.variants
            if variant.propagate or spec.name == node.name or spec.name in node.provides
        }
        for name, value in node.variants.items():
            decl, words = decls.get(name), value_words(value)
            is_for_gpu = name in (*_GPU_SWITCHES, *IMPLICIT_GPU_VARIANTS) or (decl and decl.gpu)
            is_on = words not in ((), ("false",), ("none",))
            is_default = decl is not None and value_words(decl.default) == words
            if name in asked or not is_default or (is_for_gpu and is_on):
                yield VariantRequest(name, words)


def git_words(node: Node) -> Iterator[Word]:
    """The commit that a branch or tag was resolved to, or that it is unresolved."""
    if node.is_unresolved:
        yield " (unresolved)", "yellow"
    elif node.git and node.git.ref:
        yield f" commit={node.git.commit[:SHORT_HASH_LENGTH]}", "yellow"


def compilers_of(graph: Graph, node: Node) -> dict[str, str]:
    """For each language of ``node``, its compiler as ``gcc@12.2.0``."""
    return {
        language: f"{edge.name}@{graph.nodes[edge.hash].version}"
        for edge in node.dependencies
        for language in edge.virtuals
        if language in LANGUAGES
    }


def compiler_words(compilers: Mapping[str, str]) -> list[str]:
    """A word such as ``%c,cxx=gcc@12.2.0`` for each compiler."""
    languages = defaultdict(list)
    for language, compiler in compilers.items():
        languages[compiler].append(language)
    return [f"%{','.join(served)}={compiler}" for compiler, served in languages.items()]


def _most_common(values: Iterable[str]) -> str:
    """The commonest value, and the first of those that tie; empty if there is none."""
    return next((value for value, _ in Counter(values).most_common(1)), "")
