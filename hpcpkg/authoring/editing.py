"""Writes versions and checksums into a recipe, and leaves the rest of its text as it is."""

from __future__ import annotations

import ast
from collections.abc import Mapping

from hpcpkg.authoring.template import literal
from hpcpkg.base.errors import HpcpkgError
from hpcpkg.model.version import Version


class NotEditable(HpcpkgError):
    """A recipe whose versions are not plain ``version("...")`` lines."""


def version_line(version: Version, arguments: Mapping[str, str]) -> str:
    """The directive that declares ``version``."""
    keywords = "".join(f", {key}={literal(value)}" for key, value in arguments.items())
    return f"version({literal(version.text)}{keywords})"


def with_version(text: bytes, version: Version, arguments: Mapping[str, str]) -> bytes:
    """The recipe ``text`` with ``arguments`` given to ``version``, which is added if it is new."""
    for key, value in arguments.items():
        tree = ast.parse(text)
        call = next((c for c in ast.walk(tree) if _version_of(c) == version), None)
        if not isinstance(call, ast.Call):
            return _with_line(text, tree, version, version_line(version, arguments))
        text = _with_argument(text, call, key, value)
    return text


def _version_of(node: ast.AST) -> Version | None:
    """The version that ``node`` declares, if it is a call such as ``version("1.0")``."""
    if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "version" and node.args:
        first = node.args[0]
        return Version(str(first.value)) if isinstance(first, ast.Constant) else None
    return None


def _with_line(text: bytes, tree: ast.Module, version: Version, line: str) -> bytes:
    """Insert ``line`` among the class's own versions, never in a ``with`` block that alters it."""
    bodies = (node.body for node in tree.body if isinstance(node, ast.ClassDef))
    calls = (each.value for body in bodies for each in body if isinstance(each, ast.Expr))
    plain = [(call, known) for call in calls if (known := _version_of(call))]
    if not plain:
        raise NotEditable('it has no plain version("...") line to put another beside')
    lines = text.splitlines(keepends=True)
    older = next((call for call, known in plain if known < version), None)
    neighbour = older or plain[-1][0]
    at = neighbour.lineno - 1 if older else neighbour.end_lineno or 0
    while older and lines[at - 1].lstrip().startswith(b"#"):
        at -= 1  # the comment is about the older version
    ending = b"\r\n" if b"\r\n" in text else b"\n"
    lines[at - 1] = lines[at - 1].rstrip(b"\r\n") + ending
    indent = lines[neighbour.lineno - 1][: neighbour.col_offset]
    lines.insert(at, indent + line.encode() + ending)
    return b"".join(lines)


def _with_argument(text: bytes, call: ast.Call, key: str, value: str) -> bytes:
    def offset(line: int | None, column: int | None) -> int:
        return sum(map(len, text.splitlines(keepends=True)[: (line or 1) - 1])) + (column or 0)

    given = next((keyword.value for keyword in call.keywords if keyword.arg == key), None)
    last = given or call.args[-1]
    end = offset(last.end_lineno, last.end_col_offset)
    start = offset(given.lineno, given.col_offset) if given else end
    new = literal(value) if given else f", {key}={literal(value)}"
    return text[:start] + new.encode() + text[end:]
