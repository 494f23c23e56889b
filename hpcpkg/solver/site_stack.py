"""Which of the site's own MPI and GPU libraries fit a request, and in what order they are taken."""

from __future__ import annotations

from typing import TYPE_CHECKING

from hpcpkg.model.concrete import Concrete
from hpcpkg.model.node import Node
from hpcpkg.model.policy import ExternalDecl
from hpcpkg.model.spec import VariantRequest, value_words

if TYPE_CHECKING:
    from hpcpkg.solver.package import Package

# The ranks of a node of the site's stack, the best first.
CHOSEN_BEFORE, DECLARED, FOUND_FIRST, FOUND, OURS = range(5)

ASKED_FOR_ITSELF = "you asked for the package itself, which is then built"

# Values that mean shared memory, Ethernet or nothing, in the variants that choose networks.
_NO_FABRIC = {"false", "none", "cma", "shm", "sockets", "tcp", "udp", "rxm", "rxd", "mrail"}


def rank_of(package: Package, candidate: Concrete) -> int:
    """Where an install or an external of the site's stack stands in the order of choice."""
    node, universe = candidate.node, package.universe
    if node.hash in universe.below_existing_roots or package.is_installed_by_name(node):
        return CHOSEN_BEFORE
    for decl, external in package.declared:
        if (external.version, external.node.external) == (node.version, node.external):
            return DECLARED if not decl.found else FOUND_FIRST if decl.was_first else FOUND
    return OURS


def why_passed_over(package: Package, decl: ExternalDecl, node: Node) -> str:
    """Why an external is no candidate for this request; empty if it is one."""
    if package.is_named_by_hash(node):
        return ""
    lacking = [arch for arch in _wanted_gpus(package) if arch not in decl.facts.cuda_arch]
    if decl.facts.device_code and lacking:
        made_for = f"it is for CUDA {decl.facts.cuda}, and" if decl.facts.cuda else "it"
        return f"{made_for} has no code for sm_{lacking[0]}, only {decl.facts.device_code}"
    if not decl.found:
        return ""
    if fault := package.barring_fault(node.version):
        return f"its version is faulty: {fault.message}"
    missing, asked = missing_fabric(package, node), package.universe.named.get(package.name, ())
    is_chosen = any(
        not spec.versions.is_any or (missing and spec.variant(missing.name)) for spec in asked
    )
    if missing and not is_chosen and not package.obstacle(read=True):
        fabric = package.problem.host.fabrics[0]
        return f"it lacks {missing}, and so cannot use the machine's {fabric} fabric"
    return ASKED_FOR_ITSELF if _is_asked_for_itself(package) else ""


def missing_fabric(package: Package, node: Node) -> VariantRequest | None:
    """The value of a variant that ``node`` needs to use the machine's fabric, and lacks."""
    fabrics = package.problem.host.fabrics
    lines = (d for d in package.info.defaults if any(m.key == "host_fabric" for m in d.machine))
    line = next((d for d in lines if all(map(package.universe.meets, d.machine))), None)
    for request in line.variants if line and fabrics else ():
        wanted = [word for word in request.values if word not in _NO_FABRIC]
        if wanted and request.name in node.variants:
            held = set(value_words(node.variants[request.name])) - _NO_FABRIC
            # Every library for a network reaches verbs, and PSM2 is Omni-Path's own.
            reaches = held if fabrics == ("verbs",) else held.intersection(wanted)
            if not reaches and not ("omnipath" in fabrics and "psm2" in held):
                return VariantRequest(request.name, tuple(wanted[:1]))
    return None


def _is_asked_for_itself(package: Package) -> bool:
    roots = [spec for spec in package.problem.specs if spec.name == package.name]
    return (
        bool(roots)
        and not package.obstacle(read=True)
        and any(decl.version in spec.versions for spec in roots for decl in package.versions)
    )


def _wanted_gpus(package: Package) -> list[str]:
    """The GPUs that the request or the site names, or else those of the machine."""
    universe, name = package.universe, "cuda_arch"
    asked = (spec.variant(name) for specs in universe.named.values() for spec in specs)
    words = {word for request in asked if request for word in request.values}
    if not words:
        words = {w for root in package.problem.specs for w in universe.value_of(root, name)}
        words.update(w for decl in package.variants.get(name, ()) for w in package.default(decl))
    return sorted(word for word in words if word[0].isdigit())
