"""Translates what recipes say about ``PLATFORM_PACKAGES``, which are not nodes in hpcpkg."""

from __future__ import annotations

from hpcpkg.formats import (
    PLATFORM_PACKAGES,
    DependencyDecl,
    Edge,
    MachineRequest,
    RecipeInfo,
    Requirement,
    Spec,
)

When = tuple[Spec, ...]  # conditions that must all hold


def translate_spec(spec: Spec) -> Spec:
    """Rewrite ``^glibc@2.25:`` in ``spec`` as ``host_glibc=2.25:``."""
    libc = next((edge for edge in spec.edges if edge.spec.name == "glibc"), None)
    if libc is None:
        return spec
    return spec._replace(
        edges=tuple(edge for edge in spec.edges if edge is not libc),
        machine=tuple(sorted({*spec.machine, _host_glibc(libc.spec)})),
    )


def translate_recipe(info: RecipeInfo) -> RecipeInfo:
    """Remove the dependencies on platform packages, and rewrite the conditions on glibc."""
    platform = [decl for decl in info.dependencies if decl.spec.name in PLATFORM_PACKAGES]
    dependencies = (decl for decl in info.dependencies if decl.spec.name not in PLATFORM_PACKAGES)
    return info._replace(
        dependencies=tuple(
            decl._replace(when=_conditions(decl.when)) if any(s.edges for s in decl.when) else decl
            for decl in dependencies
        ),
        conflicts=tuple(
            decl._replace(spec=_conflict_spec(decl.spec, info), when=_conditions(decl.when))
            for decl in info.conflicts
        ),
        requirements=(
            *(decl._replace(when=_conditions(decl.when)) for decl in info.requirements),
            *(_glibc_requirement(decl) for decl in platform if decl.spec.name == "glibc"),
        ),
        patches=tuple(decl._replace(when=_conditions(decl.when)) for decl in info.patches),
    )


def _host_glibc(glibc: Spec) -> MachineRequest:
    return MachineRequest("host_glibc", str(glibc.versions))


def _conditions(when: When) -> When:
    return tuple(map(translate_spec, when))


def _glibc_requirement(decl: DependencyDecl) -> Requirement:
    wanted = Spec(machine=(_host_glibc(decl.spec),))
    return Requirement((wanted,), when=_conditions(decl.when), origin=decl.origin)


def _conflict_spec(spec: Spec, info: RecipeInfo) -> Spec:
    """Rewrite a conflict with another package, such as ``gcc@:4``, as ``^gcc@:4``."""
    if spec.name not in ("", info.name):
        below = tuple(edge for edge in spec.edges if not edge.direct)
        direct = tuple(edge for edge in spec.edges if edge.direct)
        spec = Spec(edges=(Edge(spec._replace(edges=direct)), *below))
    return translate_spec(spec)
