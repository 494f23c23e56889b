"""What asking for a spec does besides testing it: it sets flags, and it excuses variants."""

from __future__ import annotations

from enum import Enum
from functools import partial

from hpcpkg.model.spec import ANY_VALUE, LANGUAGES, Edge, FlagRequest, Spec, VariantRequest
from hpcpkg.solver.candidates import allows
from hpcpkg.solver.encode.matching import Matcher
from hpcpkg.solver.encode.slots import Slot, Virtual


class Voice(Enum):
    """Who asks for a value. Each may move a sticky variant."""

    USER = "user"  # the request or the site: the values cost nothing, and replace the default
    RECIPE = "recipe"  # a package that the request leads to by default: the values cost nothing
    # Any other package. If its values were free, the solver would pull it in just for that.
    STRANGER = "stranger"


def ask(matcher: Matcher, cause: int, place: Slot | Virtual, spec: Spec, voice: Voice) -> None:
    """Note that ``spec`` is asked of ``place`` wherever ``cause`` holds."""
    if not cause or not (spec.variants or spec.flags or spec.edges):
        return
    facts, slots = matcher.facts, matcher.slots
    if isinstance(place, Virtual):
        for slot, offer in place.offers.items():
            if spec.name in ("", place.name, slot.name) and not slot.is_leaf:
                ask(matcher, facts.both(cause, offer), slot, spec, voice)
        return
    requests: list[VariantRequest | FlagRequest] = [*spec.variants, *spec.flags]
    for request in requests:
        if request.propagate:
            matcher.deferred.append(partial(_propagate, matcher, cause, place, request, voice))
        elif isinstance(request, FlagRequest):
            place.flags.append((cause, request))
        else:
            ask_values(matcher, cause, place, request, voice)
    for edge in spec.edges:
        wanted = cause if edge.when is None else facts.both(cause, matcher.test(place, edge.when))
        name = edge.spec.name
        if voice is Voice.USER and edge.direct and not edge.virtuals:
            _use_throughout(matcher, wanted, place, edge, spec.edges)
        if slots.universe.is_virtual(name) or slots.is_open(name):
            for other in slots.places(name, place):
                ask(matcher, wanted, other, edge.spec, voice)


def _use_throughout(
    matcher: Matcher, cause: int, slot: Slot, edge: Edge, edges: tuple[Edge, ...]
) -> None:
    """Any one language would meet ``%gcc@13``, but it is meant for all that the compiler has.

    That binds for C and C++, unless another of ``edges`` could mean them. Else it is a wish.
    """
    facts, routes = matcher.facts, {} if slot.is_leaf else slot.package.routes
    for language in (name for name in routes.get(edge.spec.name, ()) if name in LANGUAGES):
        offers = matcher.slots.virtual(language, slot).offers
        named = (other for other in offers if other.name == edge.spec.name)
        fits = {other: _fits(matcher, other, edge.spec, language) for other in named}
        taken = facts.any_of(facts.both(offers[other], fit) for other, fit in fits.items())
        needed = matcher.slots.link(slot, language).needed
        missed = facts.all_of([cause, needed, facts.any_of(fits.values()), facts.negation(taken)])
        rivals = (each for each in edges if each is not edge and each.direct)
        claimed = any(language in (e.virtuals or routes.get(e.spec.name, ())) for e in rivals)
        if claimed or language == "fortran":
            facts.penalize(missed, "named_compiler")
        else:
            facts.forbid(missed)


def _fits(matcher: Matcher, compiler: Slot, spec: Spec, language: str) -> int:
    able = matcher.test(compiler, Spec(language))
    if language != "fortran" and not spec.variants:
        # Or the solver would build it without the language, to be let off.
        able = matcher.facts.any_of([able, compiler.built])
    return matcher.facts.both(matcher.test(compiler, spec), able)


def ask_values(
    matcher: Matcher, cause: int, slot: Slot, request: VariantRequest, voice: Voice
) -> None:
    """Note that values of one variant are asked of the node built in ``slot``."""
    decls = () if slot.is_leaf else slot.package.variants.get(request.name, ())
    words = [w for w in request.values if w != ANY_VALUE and any(allows(d, w) for d in decls)]
    if not (cause and words):
        return
    facts, variant = matcher.facts, slot.variants[request.name]
    variant.asked.update(words)
    relation = "unlocks" if voice is Voice.STRANGER else "gives"
    for word in words:
        facts.add(f"{relation}({cause},{variant.values[word]}).")
    replaces = voice is Voice.USER or (request.exact and voice is Voice.RECIPE)
    if replaces and any(decl.multi for decl in decls):
        facts.add(f"replaces({cause},{variant.number}).")


def _propagate(
    matcher: Matcher, cause: int, top: Slot, request: VariantRequest | FlagRequest, voice: Voice
) -> None:
    """Pass ``request`` on to all that ``top`` links or runs. Every slot must be known."""
    for slot in matcher.slots.nodes.values():
        if isinstance(request, FlagRequest):
            slot.flags.append((matcher.facts.both(cause, matcher.linked(top, slot)), request))
        elif not slot.is_leaf and request.name in slot.package.variants:
            reached = matcher.facts.both(cause, matcher.linked(top, slot))
            ask_values(matcher, reached, slot, request, voice)
