"""Imports point down the layers, form no cycle, and leave the Spack adapter a plugin."""

import ast
from collections import Counter
from graphlib import CycleError, TopologicalSorter

import pytest

from support import CHECKOUT

# Bottom first. The packages of one layer do not import each other.
LAYERS = [
    ["base"],
    ["model"],
    ["config", "recipe"],
    ["package"],
    ["solver", "store", "fetch", "host", "environment_files"],
    ["remotes"],
    ["workspace", "build"],
    ["buildcache", "shell"],
    ["relink"],
    ["schedule", "modules"],
    ["externals"],
    ["concretize"],
    ["advice"],
    ["install", "pip"],
    ["environments", "slurm", "mirrors"],
    ["sbom", "doctor", "spack_interop", "replace"],
    ["containers"],
    ["ops"],
    ["authoring"],
    ["api", "formats"],
    ["cli"],
    ["__main__"],
]
RANK = {name: rank for rank, names in enumerate(LAYERS) for name in names}
MODULES = {
    ".".join(path.relative_to(CHECKOUT).with_suffix("").parts).removesuffix(".__init__"): path
    for package in ("hpcpkg", "hpcpkg_spack")
    for path in sorted((CHECKOUT / package).rglob("*.py"))
}
FOLDER_LINES = 3500


def imports_of(path):
    """Every module that a file imports, also inside functions and for type checking."""
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            for alias in node.names:
                submodule = f"{node.module}.{alias.name}"
                yield submodule if submodule in MODULES else node.module


IMPORTS = {name: set(imports_of(path)) for name, path in MODULES.items()}
CORE = [name for name in MODULES if name.startswith("hpcpkg.")]


def layer_of(module):
    return module.split(".")[1]


def test_imports_point_down():
    upward = [
        f"{module} imports {name}"
        for module in CORE
        for name in IMPORTS[module]
        if name.startswith("hpcpkg.") and layer_of(name) != layer_of(module)
        if RANK[layer_of(name)] >= RANK[layer_of(module)]
    ]
    assert upward == []


def test_no_modules_import_each_other():
    try:
        TopologicalSorter(IMPORTS).prepare()
    except CycleError as error:
        pytest.fail(" imports ".join(reversed(error.args[1])))


def test_the_spack_adapter_imports_only_the_public_modules():
    adapter = [name for name in MODULES if name.startswith("hpcpkg_spack")]
    used = {name for module in adapter for name in IMPORTS[module] if name in CORE}
    assert used <= {"hpcpkg.api", "hpcpkg.formats", "hpcpkg.package"}


@pytest.mark.parametrize(
    ("library", "allowed"),
    [("hpcpkg_spack", ()), ("clingo", ("solver",)), ("argparse", ("cli",)), ("rich", ("cli",))],
)
def test_libraries_stay_in_their_layer(library, allowed):
    users = {layer_of(m) for m in CORE for name in IMPORTS[m] if name.split(".")[0] == library}
    assert users <= set(allowed)


def test_recipes_import_only_the_public_module():
    names = {name for path in (CHECKOUT / "repo").rglob("*.py") for name in imports_of(path)}
    assert {name for name in names if name.startswith("hpcpkg")} == {"hpcpkg.package"}


def test_no_folder_outgrows_one_job():
    lines = Counter()
    for path in MODULES.values():
        lines[path.parent] += len(path.read_bytes().splitlines())
    assert {folder: count for folder, count in lines.items() if count > FOLDER_LINES} == {}
