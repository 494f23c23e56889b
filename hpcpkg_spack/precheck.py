"""Stops a build before it compiles if it is certain to call an unsupported function."""

from __future__ import annotations

import ast
import inspect
import textwrap
from collections.abc import Iterator
from types import FunctionType
from typing import Any

from hpcpkg_spack.api.builder import builder_of
from hpcpkg_spack.api.errors import Unsupported
from hpcpkg_spack.api.methods import callbacks
from hpcpkg_spack.api.namespace import UNSUPPORTED
from hpcpkg_spack.api.packages import PackageBase

_UNCONDITIONAL = (ast.Expr, ast.Assign, ast.AugAssign, ast.Return)


def refuse_unsupported(package: PackageBase) -> None:
    """Raise if a phase or a callback calls an unsupported function unconditionally."""
    for function in _phase_functions(package):
        if isinstance(function, FunctionType) and UNSUPPORTED.intersection(
            function.__code__.co_names
        ):
            # A method cannot be dedented if a line of one of its strings is further left.
            source = textwrap.indent(inspect.getsource(function), " ")
            block: Any = ast.parse(f"if True:\n{source}").body[0]
            for name in _unconditional_names(block.body[0].body):
                if name in UNSUPPORTED:
                    raise Unsupported(name)


def _phase_functions(package: PackageBase) -> Iterator[object]:
    builder = builder_of(package)
    for owner in (package, builder):
        for phase in builder.phases:
            yield getattr(type(owner), phase, None)
            yield from callbacks(owner, "before", phase)
            yield from callbacks(owner, "after", phase)


def _unconditional_names(body: list[ast.stmt]) -> Iterator[str]:
    for statement in body:
        nodes = list(ast.walk(statement))
        if isinstance(statement, ast.With):
            yield from _unconditional_names(statement.body)
        elif isinstance(statement, _UNCONDITIONAL) and not any(
            isinstance(n, ast.IfExp) for n in nodes
        ):
            yield from (node.id for node in nodes if isinstance(node, ast.Name))
        if any(isinstance(node, ast.Return) for node in nodes):
            return
