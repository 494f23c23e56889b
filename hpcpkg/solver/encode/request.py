"""The facts of the request itself."""

from __future__ import annotations

from functools import partial

from hpcpkg.model.spec import Spec, VariantRequest
from hpcpkg.solver.candidates import allows
from hpcpkg.solver.encode.asks import Voice, ask, ask_values
from hpcpkg.solver.encode.facts import TRUE
from hpcpkg.solver.encode.matching import Matcher
from hpcpkg.solver.encode.slots import Slot, Virtual
from hpcpkg.solver.explain.request_parts import only, parts_of
from hpcpkg.solver.package import NO_VALUE
from hpcpkg.solver.reasons import Limit

GPU_VARIANT = "cuda_arch"


def encode_request(matcher: Matcher, position: int, spec: Spec) -> Slot | Virtual:
    """Add one root, and return its place."""
    facts, slots = matcher.facts, matcher.slots
    is_virtual = matcher.universe.is_virtual(spec.name)
    place = slots.virtual(spec.name) if is_virtual else slots.node(spec.name)
    facts.add(f"root({place.present}).")
    whole = TRUE
    for part in parts_of(position, spec) if facts.explaining else ():
        alone, enforced = only(spec, part), facts.enforced(spec.name, part)
        _demand(matcher, enforced, place, alone)
        whole = facts.both(whole, enforced)
    _demand(matcher, whole, place, spec)
    for slot, cause in (place.offers if isinstance(place, Virtual) else {place: TRUE}).items():
        _share_gpus(matcher, cause, slot, spec)
    return place


def _demand(matcher: Matcher, cause: int, place: Slot | Virtual, spec: Spec) -> None:
    matcher.facts.demand(cause, matcher.test(place, spec, request=True))
    ask(matcher, cause, place, spec, Voice.USER)


def _share_gpus(matcher: Matcher, cause: int, root: Slot, spec: Spec) -> None:
    """Take the root's cuda_arch to all that it links or runs."""
    facts, package = matcher.facts, root.package
    if root.is_leaf or GPU_VARIANT not in package.variants:
        return
    asked = spec.variant(GPU_VARIANT)
    words = {word for decl in package.variants[GPU_VARIANT] for word in package.default(decl)}
    for rule in (*package.policy.requirements, *package.policy.preferences):
        for required in filter(None, (each.variant(GPU_VARIANT) for each in rule.specs)):
            words.update(required.values)
    for word in sorted(words.union(asked.values if asked else ()) - {NO_VALUE}):
        request = VariantRequest(GPU_VARIANT, (word,))
        limit = Limit("gpu", f"passes {request} on to all that it links")
        has_it = facts.both(cause, matcher.built(root, Spec(variants=(request,))))
        enforced = facts.enforced(root.name, limit, has_it)
        matcher.deferred.append(partial(_spread_gpu, matcher, enforced, root, request))


def _spread_gpu(matcher: Matcher, cause: int, root: Slot, request: VariantRequest) -> None:
    for slot in matcher.slots.nodes.values():
        if slot is root or (slot.is_leaf and not slot.picks):
            continue
        # A recipe that cannot take the value uses the name for something of its own.
        decls = slot.package.variants.get(request.name, ())
        if any(allows(decl, request.values[0]) for decl in decls):
            reached = matcher.facts.both(cause, matcher.linked(root, slot))
            matcher.facts.forbid(reached, matcher.refuses(slot, request))
            ask_values(matcher, reached, slot, request, Voice.USER)
