"""Code that tests share, with a module for each job. The names that most tests need are here."""

from support.site import (
    CHECKOUT,
    HPCPKG,
    PLATFORM,
    Site,
    Stack,
    make_graph,
    make_node,
    make_tarball,
    require,
    require_user_namespaces,
    skip_outside_ci,
)

__all__ = [
    "CHECKOUT",
    "HPCPKG",
    "PLATFORM",
    "Site",
    "Stack",
    "make_graph",
    "make_node",
    "make_tarball",
    "require",
    "require_user_namespaces",
    "skip_outside_ci",
]
