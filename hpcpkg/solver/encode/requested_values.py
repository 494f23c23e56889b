"""The side effects of requesting a spec: it sets flags, and makes non-default values free."""

from __future__ import annotations

from enum import Enum
from functools import partial

from hpcpkg.model.spec import ANY_VALUE, LANGUAGES, Edge, FlagRequest, Spec, VariantRequest
from hpcpkg.solver.candidates import allows_value
from hpcpkg.solver.encode.matching import Matcher
from hpcpkg.solver.encode.slots import Slot, Virtual


class Requester(Enum):
    """Who requests a variant's value. Each of them may change a sticky variant."""

    USER = "user"  # the request or the site: the values cost nothing, and replace the default
    DEFAULT = "default"  # a package in the request's default graph: the values cost nothing
    # Any other package. If its values were free, the solver would pull it in just for that.
    OTHER = "other"


def request_spec(
    matcher: Matcher, cause: int, place: Slot | Virtual, spec: Spec, by: Requester
) -> None:
    """Record that ``spec`` is requested of ``place`` wherever ``cause`` holds."""
    if not cause or not (spec.variants or spec.flags or spec.edges or spec.ref or spec.commit):
        return
    facts, slots = matcher.facts, matcher.slots
    if isinstance(place, Virtual):
        for slot, offer in place.offers.items():
            if spec.name in ("", place.name, slot.name) and not slot.is_leaf:
                request_spec(matcher, facts.both(cause, offer), slot, spec, by)
        return
    if spec.has_git and spec.name in ("", place.name):
        slots.pool.git_requests[place.name, spec] = None
    requests: list[VariantRequest | FlagRequest] = [*spec.variants, *spec.flags]
    for request in requests:
        if request.propagate:
            matcher.deferred.append(partial(_propagate, matcher, cause, place, request, by))
        elif isinstance(request, FlagRequest):
            place.flags.append((cause, request))
        else:
            request_values(matcher, cause, place, request, by)
    for edge in spec.edges:
        wanted = cause if edge.when is None else facts.both(cause, matcher.test(place, edge.when))
        name = edge.spec.name
        if by is Requester.USER and edge.direct and not edge.virtuals:
            _use_for_all_languages(matcher, wanted, place, edge, spec.edges)
        if slots.pool.is_virtual(name) or slots.is_known(name):
            for other in slots.places(name, place):
                request_spec(matcher, wanted, other, edge.spec, by)


def _use_for_all_languages(
    matcher: Matcher, cause: int, slot: Slot, edge: Edge, edges: tuple[Edge, ...]
) -> None:
    """Use a compiler such as ``%gcc@13`` for all its languages, though one would meet the spec.

    This is required for C and C++, unless another of ``edges`` could mean them, else preferred.
    """
    facts, names = matcher.facts, {} if slot.is_leaf else slot.package.dependency_names
    for language in (name for name in names.get(edge.spec.name, ()) if name in LANGUAGES):
        offers = matcher.slots.virtual(language, slot).offers
        named = (other for other in offers if other.name == edge.spec.name)
        fits = {other: _can_compile(matcher, other, edge.spec, language) for other in named}
        taken = facts.any_of(facts.both(offers[other], fit) for other, fit in fits.items())
        needed = matcher.slots.link(slot, language).needed
        missed = facts.all_of([cause, needed, facts.any_of(fits.values()), facts.negation(taken)])
        rivals = (each for each in edges if each is not edge and each.direct)
        claimed = any(language in (e.virtuals or names.get(e.spec.name, ())) for e in rivals)
        if claimed or language == "fortran":
            facts.penalize(missed, "named_compiler")
        else:
            facts.forbid(missed)


def _can_compile(matcher: Matcher, compiler: Slot, spec: Spec, language: str) -> int:
    able = matcher.test(compiler, Spec(language))
    if language != "fortran" and not spec.variants:
        # Otherwise the solver would build it without the language, to escape this rule.
        able = matcher.facts.any_of([able, compiler.built])
    return matcher.facts.both(matcher.test(compiler, spec), able)


def request_values(
    matcher: Matcher, cause: int, slot: Slot, request: VariantRequest, by: Requester
) -> None:
    """Record that values of one variant are requested of the node built in ``slot``."""
    decls = () if slot.is_leaf else slot.package.variants.get(request.name, ())
    words = [w for w in request.values if w != ANY_VALUE and any(allows_value(d, w) for d in decls)]
    if not (cause and words):
        return
    facts, variant = matcher.facts, slot.variants[request.name]
    variant.asked.update(words)
    if any(decl.sticky for decl in decls):
        matcher.pool.sticky_requests.update(words)
    relation = "requests" if by is Requester.OTHER else "requests_free"
    for word in words:
        facts.add(f"{relation}({cause},{variant.values[word]}).")
    replaces = by is Requester.USER or (request.exact and by is Requester.DEFAULT)
    if replaces and any(decl.multi for decl in decls):
        facts.add(f"replaces({cause},{variant.number}).")


def _propagate(
    matcher: Matcher, cause: int, top: Slot, request: VariantRequest | FlagRequest, by: Requester
) -> None:
    """Pass ``request`` on to all that ``top`` links or runs. Every slot must be known."""
    for slot in matcher.slots.nodes.values():
        if isinstance(request, FlagRequest):
            slot.flags.append((matcher.facts.both(cause, matcher.linked(top, slot)), request))
        elif not slot.is_leaf and request.name in slot.package.variants:
            reached = matcher.facts.both(cause, matcher.linked(top, slot))
            request_values(matcher, reached, slot, request, by)
