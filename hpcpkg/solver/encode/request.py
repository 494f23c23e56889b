"""The facts of the request itself."""

from __future__ import annotations

import re
from functools import partial

from hpcpkg.model.spec import Spec, VariantRequest
from hpcpkg.recipe.gpus import GPU_KINDS
from hpcpkg.solver.encode.facts import TRUE
from hpcpkg.solver.encode.matching import Matcher
from hpcpkg.solver.encode.requested_values import Requester, request_spec, request_values
from hpcpkg.solver.encode.slots import Slot, Virtual
from hpcpkg.solver.explain.request_parts import parts_of, with_only_part


def encode_request(matcher: Matcher, position: int, spec: Spec, wanted: int) -> Slot | Virtual:
    """Add a root that is required where ``wanted`` holds, and return its place."""
    facts, slots = matcher.facts, matcher.slots
    is_virtual = matcher.pool.is_virtual(spec.name)
    place = slots.virtual(spec.name) if is_virtual else slots.node(spec.name)
    facts.add(f"root({wanted},{place.present}).")
    whole = wanted
    for part in parts_of(position, spec) if facts.explaining else ():
        alone, enforced = with_only_part(spec, part), facts.enforced(spec.name, part)
        _demand(matcher, enforced, place, alone)
        whole = facts.both(whole, enforced)
    _demand(matcher, whole, place, spec)
    for slot, cause in (place.offers if isinstance(place, Virtual) else {place: TRUE}).items():
        for name in () if slot.is_leaf else slot.package.variants:
            _propagate_archs(matcher, facts.both(wanted, cause), slot, spec, name)
    return place


def _demand(matcher: Matcher, cause: int, place: Slot | Virtual, spec: Spec) -> None:
    matcher.facts.demand(cause, matcher.test(place, spec, request=True))
    request_spec(matcher, cause, place, spec, Requester.USER)


def _propagate_archs(matcher: Matcher, cause: int, root: Slot, spec: Spec, name: str) -> None:
    """If ``name`` is a GPU variant, pass the root's values on to all that it links or runs."""
    facts, package = matcher.facts, root.package
    if not (gpu := package.gpu_of(name)):
        return
    words = {word for decl in package.variants[name] for word in package.default(decl)}
    rules = (*package.policy.requirements, *package.policy.preferences)
    specs = [spec, *(each for rule in rules for each in rule.specs)]
    words.update(*(asked.values for each in specs if (asked := each.variant(name))))
    # Values such as "none" and "auto" name no GPU.
    for word in sorted(word for word in words if re.match(GPU_KINDS[gpu].pattern, word)):
        request = VariantRequest(name, (word,))
        text = f"passes {request} on to all that it links"
        has_it = facts.both(cause, matcher.built(root, Spec(variants=(request,))))
        enforced = facts.builtin(root.name, "gpu", text, when=has_it)
        matcher.deferred.append(partial(_require_arch, matcher, enforced, root, gpu, word))


def _require_arch(matcher: Matcher, cause: int, root: Slot, gpu: str, arch: str) -> None:
    for slot in matcher.slots.nodes.values():
        if slot is root or (slot.is_leaf and not slot.picks):
            continue
        for name in slot.package.gpu_variants(gpu):
            # A recipe that cannot take the value uses the variant for something of its own.
            if slot.package.has_value(name, arch):
                request = VariantRequest(name, (arch,))
                reached = matcher.facts.both(cause, matcher.linked(root, slot))
                matcher.facts.forbid(reached, matcher.has_other_values(slot, request))
                request_values(matcher, reached, slot, request, Requester.USER)
