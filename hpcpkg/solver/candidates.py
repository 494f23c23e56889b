"""Helpers for candidates, the nodes that a solve can reuse: externals and earlier builds."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from hpcpkg.model.concrete import Concrete
from hpcpkg.model.graph import RUNTIME_TYPES, Graph
from hpcpkg.model.host import Host, Platform
from hpcpkg.model.node import Inputs, Node
from hpcpkg.model.policy import ExternalDecl
from hpcpkg.model.spec import LANGUAGES, Spec, VariantValue, When, value_words
from hpcpkg.model.version import Version, VersionSet
from hpcpkg.recipe.info import ProvidesDecl, RecipeInfo, VariantDecl


def standalone(node: Node) -> Concrete:
    """A node in a graph of its own, so that specs can be matched against it."""
    return Concrete(Graph((node.hash,), {node.hash: node}), node)


def typed_value(decl: VariantDecl | None, words: Sequence[str]) -> VariantValue:
    """The value, as a bool, string or tuple, of a variant that is set to ``words``."""
    if len(words) != 1 or (decl and decl.multi):
        return tuple(sorted(words))
    is_boolean = isinstance(decl.default, bool) if decl else True
    return words[0] == "true" if is_boolean and words[0] in ("true", "false") else words[0]


def override_conditions(info: RecipeInfo, decl: ProvidesDecl, virtual: Spec) -> list[When]:
    """The conditions under which a narrower ``provides`` overrides an unconditional one."""
    return [
        other.when
        for other in (() if decl.when else info.provides)
        for each in other.virtuals
        if other.when and each.name == virtual.name
        if each.versions != virtual.versions and each.versions <= virtual.versions
    ]


def provided_by(info: RecipeInfo, spec: Concrete) -> dict[str, str]:
    """The virtuals that a node provides, each with its versions."""
    found: dict[str, VersionSet] = {}
    for decl in info.provides:
        for virtual in decl.virtuals if spec.holds(decl.when) else ():
            if not any(map(spec.holds, override_conditions(info, decl, virtual))):
                found[virtual.name] = found.get(virtual.name, virtual.versions) | virtual.versions
    return {name: str(versions) for name, versions in sorted(found.items())}


def external_node(decl: ExternalDecl, info: RecipeInfo, platform: Platform) -> Concrete:
    """The node of an external. Variants that the site left open take the recipe's defaults."""
    version = decl.spec.versions.single
    assert version is not None, "the configuration refuses an external without one version"
    definitions = {variant.name: variant for variant in info.variants}
    given = {v.name: typed_value(definitions.get(v.name), v.values) for v in decl.spec.variants}
    node = Node(info.name, version, platform, info.namespace, given, external=decl.external)
    node = node._replace(compiler=decl.facts.compiler, inputs=Inputs(source=decl.real_version))
    # A default can enable a conditional variant, which has a default in turn.
    for _ in info.variants:
        spec = standalone(node)
        variants = {v.name: v.default for v in info.variants if spec.holds(v.when)} | given
        if variants == node.variants:
            break
        node = node._replace(variants=variants)
    compilers = decl.external.attributes.get("compilers", {})
    provides = {
        virtual: versions
        for virtual, versions in provided_by(info, standalone(node)).items()
        if virtual not in LANGUAGES or compilers.get(virtual)
    }
    return standalone(node._replace(provides=provides).with_hash())


def is_still_declared(stored: Concrete, externals: Iterable[Concrete]) -> bool:
    """Whether ``externals`` include the stored external, with the same runtime dependencies."""
    return any(
        (each.version, each.node.external) == (stored.version, stored.node.external)
        and stored.node.inputs.source in ("", each.node.inputs.source)
        and _runtime_dependencies(each) == _runtime_dependencies(stored)
        for each in externals
    )


def _runtime_dependencies(spec: Concrete) -> set[tuple[str, Version, str]]:
    below = spec.graph.children(spec.node, RUNTIME_TYPES)
    return {(n.name, n.version, n.external.prefix if n.external else "") for n in below}


def why_incompatible(node: Node, host: Host, lineage: Sequence[str]) -> str:
    """Why ``node`` cannot run on ``host``; empty if it can."""
    built, wanted = node.platform, host.platform
    if built.system != wanted.system:
        return f"it was built for {built.system}, not {wanted.system}"
    if built.target not in lineage:
        return f"it was built for target={built.target}, which {lineage[0]} cannot run"
    if not (built.libc and wanted.libc):
        same = (built.os, built.libc) == (wanted.os, wanted.libc)
        return "" if same else f"it was built for {built.os}, not {wanted.os}"
    if Version(built.libc) > Version(wanted.libc):
        return f"it needs glibc {built.libc}, and the host has {wanted.libc}"
    return ""


def allows_value(decl: VariantDecl, word: str) -> bool:
    """Whether a variant's definition allows the value ``word``, under some condition."""
    return (
        decl.values is None
        or word in value_words(decl.default)
        or any(each.value == word for each in decl.values)
    )
