"""What becomes of the nodes that Spack puts under every package, and hpcpkg does not.

hpcpkg has its own compiler wrapper, links a compiler's runtime from where the compiler has it, and
records the C library in a node's platform.
"""

from __future__ import annotations

from hpcpkg.model.policy import Requirement
from hpcpkg.model.spec import Edge, MachineRequest, Spec, When
from hpcpkg.recipe.info import DependencyDecl, RecipeInfo

IMPLICIT = frozenset(
    {"compiler-wrapper", "gcc-runtime", "libgfortran", "fortran-rt", "libc", "glibc", "musl"}
)
# The C library, and what comes with a vendor's machine: these can only be externals.
_NEVER_BUILT = frozenset(
    {"compiler-wrapper", "gcc-runtime", "glibc", "musl", "egl", "essl", "xl", "spectrum-mpi"}
    | {"cce", "cray-fftw", "cray-libsci", "cray-mpich", "cray-mvapich2", "cray-pmi", "mpt"}
    | {"fj", "fujitsu-mpi", "fujitsu-ssl2", "hpcx-mpi"}
)


def on_platform(spec: Spec) -> Spec:
    """``spec`` with ``^glibc@2.25:`` written as ``host_glibc=2.25:``."""
    libc = next((edge for edge in spec.edges if edge.spec.name == "glibc"), None)
    if libc is None:
        return spec
    return spec._replace(
        edges=tuple(edge for edge in spec.edges if edge is not libc),
        machine=tuple(sorted({*spec.machine, _host_glibc(libc.spec)})),
    )


def translated(info: RecipeInfo) -> RecipeInfo:
    """``info`` without those nodes."""
    implicit = [decl for decl in info.dependencies if decl.spec.name in IMPLICIT]
    dependencies = (decl for decl in info.dependencies if decl.spec.name not in IMPLICIT)
    return info._replace(
        buildable=info.name not in _NEVER_BUILT,
        dependencies=tuple(
            decl._replace(when=_conditions(decl.when)) if _has_edges(decl.when) else decl
            for decl in dependencies
        ),
        conflicts=tuple(
            decl._replace(spec=_about_self(decl.spec, info), when=_conditions(decl.when))
            for decl in info.conflicts
        ),
        requirements=(
            *(decl._replace(when=_conditions(decl.when)) for decl in info.requirements),
            *(_glibc_requirement(decl) for decl in implicit if decl.spec.name == "glibc"),
        ),
        patches=tuple(decl._replace(when=_conditions(decl.when)) for decl in info.patches),
    )


def _host_glibc(glibc: Spec) -> MachineRequest:
    return MachineRequest("host_glibc", str(glibc.versions))


def _has_edges(when: When) -> bool:
    return any(spec.edges for spec in when)


def _conditions(when: When) -> When:
    return tuple(map(on_platform, when))


def _glibc_requirement(decl: DependencyDecl) -> Requirement:
    wanted = Spec(machine=(_host_glibc(decl.spec),))
    return Requirement((wanted,), when=_conditions(decl.when), origin=decl.origin)


def _about_self(spec: Spec, info: RecipeInfo) -> Spec:
    """A conflict with another package, by its bare name, is one with that dependency."""
    if spec.name not in ("", info.name):
        below = tuple(edge for edge in spec.edges if not edge.direct)
        direct = tuple(edge for edge in spec.edges if edge.direct)
        spec = Spec(edges=(Edge(spec._replace(edges=direct)), *below))
    return on_platform(spec)
