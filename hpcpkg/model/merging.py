"""Merges and compares specs, for toolchains and for the cells and exclusions of a matrix."""

from __future__ import annotations

from hpcpkg.base import limits
from hpcpkg.base.errors import HpcpkgError
from hpcpkg.model.spec import Edge, Spec, VariantRequest

_MATRIX_HINT = "a matrix joins one item of each row; write a dependency as ^NAME"


def merge_specs(first: Spec, second: Spec, hint: str = _MATRIX_HINT) -> Spec:
    """One spec with the constraints of both. Raises, with ``hint``, if they conflict."""
    versions = first.versions & second.versions
    if not versions or (first.name and second.name and first.name != second.name):
        raise _conflict(first, second, hint)
    commit = max(first.commit, second.commit, key=len)
    ref = first.ref or second.ref
    if second.ref not in ("", ref) or not all(
        map(commit.startswith, (first.commit, second.commit))
    ):
        raise _conflict(first, second, hint)
    variants = {request.name: request for request in first.variants}
    for request in second.variants:
        earlier = variants.setdefault(request.name, request)
        if earlier.values != request.values and (earlier.is_boolean or earlier.exact):
            raise _conflict(first, second, hint)
        variants[request.name] = _merged_variant(earlier, request)
    flags = {request.name: request for request in first.flags}
    for more in second.flags:
        words = flags[more.name].words if more.name in flags else ()
        flags[more.name] = more._replace(words=words + more.words)
        if sum(len(word) + 1 for word in flags[more.name].words) > limits.SPEC_LENGTH:
            raise HpcpkgError(f"a spec may be at most {limits.SPEC_LENGTH:,} characters long")
    machine = {request.key: request for request in first.machine}
    if any(machine.setdefault(request.key, request) != request for request in second.machine):
        raise _conflict(first, second, hint)
    return Spec(
        name=first.name or second.name,
        versions=versions,
        ref=ref,
        commit=commit,
        variants=tuple(sorted(variants.values())),
        flags=tuple(sorted(flags.values())),
        machine=tuple(sorted(machine.values())),
        hash=first.hash or second.hash,
        namespace=first.namespace or second.namespace,
        edges=_joined_edges(first.edges + second.edges, hint),
    )


def implies(request: Spec, part: Spec) -> bool:
    """Whether ``request`` has every constraint of ``part``."""
    values = {each.name: each.values for each in request.variants}
    return (
        part.name in ("", request.name)
        and request.versions <= part.versions
        and request.hash.startswith(part.hash)
        and part.accepts_git(*request.git_names)
        and all(each.name in values and each.accepts(values[each.name]) for each in part.variants)
        and set(part.flags) <= set(request.flags)
        and set(part.machine) <= set(request.machine)
        and all(_has_edge(request, edge) for edge in part.edges)
    )


def _has_edge(request: Spec, wanted: Edge) -> bool:
    edges = (edge for edge in request.edges if edge.direct or not wanted.direct)
    return any(implies(edge.spec, wanted.spec) for edge in edges)


def _merged_variant(first: VariantRequest, second: VariantRequest) -> VariantRequest:
    values = tuple(sorted({*first.values, *second.values}))
    exact, propagate = first.exact or second.exact, first.propagate or second.propagate
    return VariantRequest(first.name, values, exact, propagate)


def _joined_edges(edges: tuple[Edge, ...], hint: str) -> tuple[Edge, ...]:
    joined: dict[Edge, Edge] = {}
    for edge in edges:
        key = edge._replace(spec=Spec(edge.spec.name))
        joined[key] = (
            edge._replace(spec=merge_specs(joined[key].spec, edge.spec, hint))
            if key in joined
            else edge
        )
    return tuple(sorted(joined.values(), key=lambda edge: not edge.direct))


def _conflict(first: Spec, second: Spec, hint: str) -> HpcpkgError:
    return HpcpkgError(f"'{first}' and '{second}' cannot both hold of one package", hint=hint)
