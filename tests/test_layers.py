"""Imports point down the layers, and only down."""

import ast

import pytest

from support import CHECKOUT

LAYERS = [
    ["base"],
    ["model"],
    ["config", "recipe"],
    ["package"],
    ["solve", "store", "fetch", "modules", "host"],
    ["build"],
    ["bincache"],
    ["schedule"],
    ["ops"],
    ["api"],
    ["cli"],
    ["__main__"],
]
RANK = {name: rank for rank, names in enumerate(LAYERS) for name in names}
SOURCES = sorted(set((CHECKOUT / "hpcpkg").rglob("*.py")) - {CHECKOUT / "hpcpkg/__init__.py"})


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module


def layer_of(path):
    return path.relative_to(CHECKOUT / "hpcpkg").parts[0].removesuffix(".py")


def test_imports_point_down():
    upward = [
        f"{path.relative_to(CHECKOUT)} imports {name}"
        for path in SOURCES
        for name in imports_of(path)
        if name.startswith("hpcpkg.")
        for target in [name.split(".")[1]]
        if target != layer_of(path) and RANK[target] >= RANK[layer_of(path)]
    ]
    assert upward == []


@pytest.mark.parametrize(
    ("library", "allowed"),
    [("hpcpkg_spack", ()), ("clingo", ("solve",)), ("argparse", ("cli",)), ("rich", ("cli",))],
)
def test_libraries_stay_in_their_layer(library, allowed):
    users = {layer_of(p) for p in SOURCES for n in imports_of(p) if n.split(".")[0] == library}
    assert users <= set(allowed)


def test_recipes_import_only_the_public_module():
    names = {name for path in (CHECKOUT / "repo").rglob("*.py") for name in imports_of(path)}
    assert {name for name in names if name.startswith("hpcpkg")} == {"hpcpkg.package"}
