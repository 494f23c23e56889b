"""Checks that packages loaded together agree on the dependencies that they would share.

A shell has one PATH, one PYTHONPATH and one ``mpirun``. Libraries are found by RPATH, so each
program keeps its own.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.model.graph import RUNTIME_TYPES
from hpcpkg.model.node import Node
from hpcpkg.model.receipt import Receipt
from hpcpkg.model.spec import LANGUAGES


def check_no_clash(receipts: Sequence[Receipt]) -> None:
    """Raise an error unless the packages of ``receipts`` can be used in one shell.

    Of several builds of one package only the last counts, since loading swaps them.
    """
    roots = {receipt.node.name: receipt for receipt in receipts}.values()
    providers = defaultdict(list)
    for root in roots:
        for node in root.graph.closure([root.node], RUNTIME_TYPES):
            for key in (node.name, *node.provides):
                providers[key].append((node, root.node))
    for root in roots:
        for key, node in shared_dependencies(root):
            for other, user in providers[key]:
                if user is not root.node and identity_of(other) != identity_of(node):
                    raise _clash(root.node, node, user, other)


def _clash(user: Node, node: Node, other_user: Node, other: Node) -> HpcpkgError:
    pairs = ((user, node), (other_user, other))
    return HpcpkgError(
        f"{user.name} and {other_user.name} cannot be loaded together",
        details=[
            f"{a.label} needs {b.label}" if a != b else f"{a.label} is requested" for a, b in pairs
        ],
        hint="unload one, use `hpcpkg run` for each, or install them in one command",
    )


def identity_of(node: Node) -> object:
    """A key that is equal for the same install. One external can have several hashes."""
    return (node.name, node.version, node.external.prefix) if node.external else node.hash


def shared_dependencies(receipt: Receipt) -> Iterator[tuple[str, Node]]:
    """The dependencies that are found through the shell's variables: run-time ones, and MPI.

    Each is yielded with its name, and again with each virtual that it provides at run time.
    """
    graph = receipt.graph
    for node in graph.closure([receipt.node], RUNTIME_TYPES):
        for edge in (edge for edge in node.dependencies if "run" in edge.types):
            virtuals = (each for each in edge.virtuals if each not in LANGUAGES)
            yield from ((name, graph.nodes[edge.hash]) for name in (edge.name, *virtuals))
        if "mpi" in node.provides:
            yield "mpi", node
