"""Lists the packages of an environment's ``pip:`` list compactly, under pip's names for them."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable

from hpcpkg.model.node import Node
from hpcpkg.model.pip import PREFIX


def pip_name(node: Node) -> str:
    """``lightning==2.4.0``; for the user's own code, ``mycode==0.1(editable)``."""
    origin = "(editable)" if node.variants.get("editable") else "(folder)" if node.dev_path else ""
    return f"{node.name.removeprefix(PREFIX)}=={node.variants.get('release', node.version)}{origin}"


def pip_lines(nodes: Iterable[Node], indent: str, width: int) -> list[str]:
    """The names and versions of ``nodes``, as many to a line as fit ``width``."""
    text = "  ".join(pip_name(node) for node in sorted(nodes, key=lambda node: node.name))
    return textwrap.wrap(
        text,
        width,
        initial_indent=indent,
        subsequent_indent=indent,
        break_long_words=False,
        break_on_hyphens=False,
    )
