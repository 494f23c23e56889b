"""Decides whether one of the site's MPI, fabric or GPU libraries fits the request and machine."""

from __future__ import annotations

import re

from hpcpkg.model.node import Node
from hpcpkg.model.policy import ExternalDecl
from hpcpkg.model.spec import VariantRequest, value_words
from hpcpkg.recipe.gpus import GPU_KINDS
from hpcpkg.solver.recipe import ConfiguredRecipe

REQUESTED_AS_ROOT = "you asked for the package itself, which is then built"

# Values that mean shared memory, Ethernet or nothing, in the variants that choose networks.
_NO_FABRIC = {"false", "none", "cma", "shm", "sockets", "tcp", "udp", "rxm", "rxd", "mrail"}


def why_passed_over(recipe: ConfiguredRecipe, decl: ExternalDecl, node: Node) -> str:
    """Why an external cannot be used for this request; empty if it can."""
    if recipe.is_named_by_hash(node):
        return ""
    for gpu, supported in decl.facts.gpus.items():
        if lacking := [arch for arch in _wanted_archs(recipe, gpu) if arch not in supported]:
            made_for = f"it is for CUDA {decl.facts.cuda}, and" if decl.facts.cuda else "it"
            code = GPU_KINDS[gpu].code_prefix + lacking[0]
            return f"{made_for} has no code for {code}, only {decl.facts.device_code}"
    if not decl.found:
        return ""
    if fault := recipe.blocking_fault(node.version):
        return f"its version is faulty: {fault.message}"
    missing, asked = missing_fabric(recipe, node), recipe.context.named.get(recipe.name, ())
    is_chosen = any(
        not spec.versions.is_any or (missing and spec.variant(missing.name)) for spec in asked
    )
    if missing and not is_chosen and not recipe.build_blocker():
        fabric = recipe.problem.host.fabrics[0]
        return f"it lacks {missing}, and so cannot use the machine's {fabric} fabric"
    roots = (spec for spec in recipe.problem.specs if spec.name == recipe.name)
    is_root = any(recipe.has_version(spec.versions) for spec in roots)
    return REQUESTED_AS_ROOT if is_root and not recipe.build_blocker() else ""


def missing_fabric(recipe: ConfiguredRecipe, node: Node) -> VariantRequest | None:
    """The variant value that ``node`` lacks and needs to use the machine's fabric, if any."""
    fabrics = recipe.problem.host.fabrics
    decls = (d for d in recipe.info.defaults if any(m.key == "host_fabric" for m in d.machine))
    decl = next((d for d in decls if all(map(recipe.context.meets, d.machine))), None)
    for request in decl.variants if decl and fabrics else ():
        wanted = [word for word in request.values if word not in _NO_FABRIC]
        if wanted and request.name in node.variants:
            held = set(value_words(node.variants[request.name])) - _NO_FABRIC
            # Every network library supports verbs, and PSM2 is Omni-Path's native one.
            reaches = held if fabrics == ("verbs",) else held.intersection(wanted)
            if not reaches and not ("omnipath" in fabrics and "psm2" in held):
                return VariantRequest(request.name, tuple(wanted[:1]))
    return None


def _wanted_archs(recipe: ConfiguredRecipe, gpu: str) -> list[str]:
    """The architectures of ``gpu`` that the request or the site names, or else the defaults."""
    named = (s._replace(name=name) for name, specs in recipe.context.named.items() for s in specs)
    words = {word for request in recipe.gpu_requests(gpu, named) for word in request.values}
    if not words:
        for root in recipe.problem.specs:
            top = recipe.recipe_of(root.name)
            words.update(*(top.root_values(root, name) for name in top.gpu_variants(gpu)))
        decls = (d for name in recipe.gpu_variants(gpu) for d in recipe.variants[name])
        words.update(*map(recipe.default, decls))
    return sorted(word for word in words if re.match(GPU_KINDS[gpu].pattern, word))
