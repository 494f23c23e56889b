"""Nodes and graphs made by hand, without the solver."""

from hpcpkg.model.graph import Graph
from hpcpkg.model.host import Platform
from hpcpkg.model.node import Dependency, Node
from hpcpkg.model.version import Version

PLATFORM = Platform("linux", "debian12", "2.36", "x86_64")


def make_node(name, version="1.0", on=(), types=("build", "link"), **fields):
    """A sealed node that depends on the nodes ``on``."""
    edges = tuple(Dependency(node.name, node.hash, types) for node in on)
    fields = {"platform": PLATFORM, "dependencies": edges, **fields}
    return Node(name, Version(version), **fields).with_hash()


def make_graph(root, *others):
    return Graph((root.hash,), {node.hash: node for node in (root, *others)})
