"""Lists the packages of an environment's ``pip:`` list compactly, under pip's names for them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TextIO

from hpcpkg.cli.fitting import packed
from hpcpkg.cli.terminal import screen_width
from hpcpkg.model.node import Node
from hpcpkg.model.pip import PREFIX

_MOST_LINES = 4


def pip_name(node: Node) -> str:
    """``lightning==2.4.0``; for the user's own code, ``mycode==0.1(editable)``."""
    origin = "(editable)" if node.variants.get("editable") else "(folder)" if node.dev_path else ""
    return f"{node.name.removeprefix(PREFIX)}=={node.variants.get('release', node.version)}{origin}"


def pip_lines(nodes: Iterable[Node], indent: str, stream: TextIO, rest: str = "") -> list[str]:
    """The names and versions of ``nodes``, as in ``paragraph``."""
    names = [pip_name(node) for node in sorted(nodes, key=lambda node: node.name)]
    return paragraph(names, indent, stream, rest)


def paragraph(names: Sequence[str], indent: str, stream: TextIO, rest: str = "") -> list[str]:
    """``names``, many to a line. A terminal gets a few lines, and ``rest`` says where all are."""
    most = _MOST_LINES if rest and stream.isatty() else len(names)
    lines = packed(names, screen_width(stream) - len(indent), most, "  ")
    is_cut = bool(lines) and lines[-1].endswith(" more")
    return [indent + line for line in (*lines, *([f"({rest})"] if is_cut else []))]
