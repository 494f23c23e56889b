"""Code that tests share, with a module for each job. The names that most tests need are here."""

from support.archives import make_tarball
from support.graphs import PLATFORM, make_graph, make_node
from support.requirements import require, require_user_namespaces, skip_outside_ci
from support.site import CHECKOUT, HPCPKG, Site, Stack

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
