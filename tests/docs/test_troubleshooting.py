"""Each message that the troubleshooting page quotes is still in the source."""

import ast
import re

import pytest

from support import CHECKOUT

PAGE = CHECKOUT / "docs/reference/troubleshooting.md"
SOURCE_FOLDERS = ("hpcpkg", "bin/lib")
VARIABLE = "…"


def quoted_messages():
    """The code spans in the first column of each table that is headed "Message"."""
    tables = re.findall(r"(?m)^\| Message \|.*\n\|[-|]+\n((?:\|.*\n)+)", PAGE.read_text("utf-8"))
    cells = [row.split("|")[1] for table in tables for row in table.splitlines()]
    assert cells and all("`" in cell for cell in cells)
    return [message for cell in cells for message in re.findall(r"`([^`]+)`", cell)]


def string_literals(node):
    """The strings in ``node``, except docstrings. An f-string's fields become ``VARIABLE``."""
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
        return
    if isinstance(node, ast.JoinedStr):
        yield "".join(p.value if isinstance(p, ast.Constant) else VARIABLE for p in node.values)
    elif isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node.value
    for child in ast.iter_child_nodes(node):
        yield from string_literals(child)


@pytest.fixture(scope="module")
def literals():
    files = (file for folder in SOURCE_FOLDERS for file in (CHECKOUT / folder).rglob("*.py"))
    return {text for file in files for text in string_literals(ast.parse(file.read_bytes()))}


@pytest.mark.parametrize("message", quoted_messages())
def test_a_quoted_message_is_in_the_source(message, literals):
    fragments = [fragment.strip() for fragment in message.split(VARIABLE) if fragment.strip()]
    pattern = re.compile(".*".join(map(re.escape, fragments)))
    assert any(map(pattern.search, literals)), f"no string says {message!r}: update {PAGE.name}"
