"""Outside a build's own stage, only `base/ownership.py` removes or renames files."""

import ast

import pytest

from support import CHECKOUT

SOURCES = sorted(p for name in ("hpcpkg", "hpcpkg_spack") for p in (CHECKOUT / name).rglob("*.py"))
# These work only on a tree that a build, a pull or an unpacking has just made.
WITHIN_A_BUILD = (
    "hpcpkg/recipe/binaries.py",
    "hpcpkg/recipe/context.py",
    "hpcpkg/recipe/hard_links.py",
    "hpcpkg/recipe/run_paths.py",
    "hpcpkg/recipe/systems/",
    "hpcpkg/build/resume/rollback.py",
    "hpcpkg/build/source_tree.py",
    "hpcpkg/buildcache/relocation.py",
    "hpcpkg/fetch/safe_extraction.py",
    "hpcpkg/fetch/unpacking.py",
    "hpcpkg_spack/api/",
    "hpcpkg_spack/bridge.py",
)
OF_ANY_OBJECT = {"unlink", "rmdir", "rmtree", "rename", "renames", "removedirs", "remove_tree"}
OF_A_MODULE = {"os": {"remove", "replace", "truncate"}, "shutil": {"move"}}


def deletions(code):
    """The lines of ``code`` that name a way to remove or replace a file."""
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.Attribute):
            module = getattr(node.value, "id", "")
            if node.attr in OF_ANY_OBJECT | OF_A_MODULE.get(module, set()):
                yield node.lineno
        elif isinstance(node, ast.ImportFrom):
            names = {alias.name for alias in node.names}
            if names & (OF_ANY_OBJECT | OF_A_MODULE.get(node.module, set())):
                yield node.lineno
        elif isinstance(node, ast.Call) and _is_replace_of_a_path(node):
            yield node.lineno


def _is_replace_of_a_path(call):
    """That of a string takes two arguments, and those of errors and workspaces take keywords."""
    arguments = [*call.args, *(each for each in call.keywords if each.arg == "target")]
    return getattr(call.func, "attr", "") == "replace" and len(arguments) == 1


@pytest.mark.slow
def test_no_other_module_deletes():
    names = {str(path.relative_to(CHECKOUT)): path for path in SOURCES}
    found = [
        f"{name}:{line}"
        for name, path in names.items()
        if not name.startswith((*WITHIN_A_BUILD, "hpcpkg/base/ownership.py"))
        for line in deletions(path.read_bytes())
    ]
    assert found == []


def test_the_search_finds_each_spelling():
    code = "p.unlink()\nos.remove(p)\nfrom shutil import move\np.replace(q)\nt.replace(a, b)"
    assert sorted(deletions(code)) == [1, 2, 3, 4]
