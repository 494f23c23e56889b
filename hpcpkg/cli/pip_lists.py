"""Lists the packages of an environment's ``pip:`` list compactly, under pip's names for them."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable

from hpcpkg.cli.terminal import screen_width
from hpcpkg.model.node import Node


def is_from_pip(node: Node) -> bool:
    """Whether ``node`` stands for a package of a ``pip:`` list."""
    return node.namespace == "pip"


def pip_name(node: Node) -> str:
    """``lightning==2.4.0``."""
    return f"{node.name.removeprefix('pip-')}=={node.version}"


def pip_lines(nodes: Iterable[Node], indent: str) -> list[str]:
    """The names and versions of ``nodes``, as many to a line as fit the screen."""
    text = "  ".join(pip_name(node) for node in sorted(nodes, key=lambda node: node.name))
    return textwrap.wrap(
        text,
        screen_width(),
        initial_indent=indent,
        subsequent_indent=indent,
        break_long_words=False,
        break_on_hyphens=False,
    )
