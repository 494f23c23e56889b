"""What `dependents` and `dependencies` share: their options, and their list of installs."""

from __future__ import annotations

from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Iterable

from hpcpkg.cli.arguments import add_specs
from hpcpkg.model.node import Node
from hpcpkg.model.spec import DEPENDENCY_TYPES
from hpcpkg.store import Store


def add_relation_options(parser: ArgumentParser) -> None:
    """Add the spec, and the options that say which edges are followed."""
    add_specs(parser, "a package or a virtual; with -i or a hash, one install")
    add = parser.add_argument
    add("-i", "--installed", action="store_true", help="of an install, and not of a recipe")
    add("-t", "--transitive", action="store_true", help="at any depth")
    purpose = f"follow only these, such as link,run (default: {','.join(DEPENDENCY_TYPES)})"
    add("--deptype", type=_types, default=DEPENDENCY_TYPES, metavar="TYPES", help=purpose)


def print_nodes(store: Store, nodes: Iterable[Node]) -> None:
    """Print the short hash, the name and the version of each node."""
    for node in nodes:
        remark = " (external)" if node.external else "" if store.receipt(node) else " (removed)"
        print(f"{node.short_hash} {node.name}@{node.version_text}{remark}")


def _types(text: str) -> tuple[str, ...]:
    words = tuple(word.strip() for word in text.split(","))
    if unknown := [word for word in words if word not in (*DEPENDENCY_TYPES, "all")]:
        raise ArgumentTypeError(f"{unknown[0]!r} is not {', '.join(DEPENDENCY_TYPES)} or all")
    return DEPENDENCY_TYPES if "all" in words else words
