"""Infers the machine's fabric from the libraries that the site declares."""

from __future__ import annotations

from collections.abc import Iterator

from hpcpkg.model.host import Host
from hpcpkg.model.policy import ExternalDecl, Policy

FABRIC_LIBRARIES = ("rdma-core", "ucx", "libfabric")
_FABRIC_OF_PROVIDER = {"cxi": "slingshot", "efa": "efa", "opx": "omnipath", "psm2": "omnipath"}


def with_declared_fabrics(host: Host, policy: Policy) -> Host:
    """``host`` with the fabrics of the declared libraries, unless it has some already.

    Libraries found on first use do not count, since distributions install them on any machine.
    """
    decls = (d for name in FABRIC_LIBRARIES for d in policy.of(name).externals)
    declared = {fabric for decl in decls if not decl.found for fabric in _fabrics_of(decl)}
    return host._replace(fabrics=host.fabrics or tuple(sorted(declared)))


def _fabrics_of(decl: ExternalDecl) -> Iterator[str]:
    if decl.spec.name != "libfabric":
        verbs = decl.spec.variant("verbs")
        if verbs is None or verbs.accepts(True):
            yield "verbs"
    elif providers := decl.spec.variant("fabrics"):
        yield from filter(None, map(_FABRIC_OF_PROVIDER.get, providers.values))
    else:
        yield "ofi"
