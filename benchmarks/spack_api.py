"""How much of ``spack.package`` that a repository's recipes use is implemented.

    python benchmarks/spack_api.py SPACK_PACKAGES

Nothing is run: this reads the names that each recipe, and all that it imports from the repository,
takes from outside itself. A name counts as used even under a condition that Linux never meets.
"""

import argparse
import ast
import builtins
from collections import Counter
from functools import cache
from pathlib import Path
from typing import NamedTuple

from hpcpkg_spack.api.namespace import UNSUPPORTED, public_names

NOT_FOR_LINUX = {"HKEY", "WindowsRegistryView", "fix_darwin_install_name", "macos_version"}
# What a build puts in a recipe's module, beside the names that its dependencies put there.
OF_A_BUILD = {"spack_cc", "spack_cxx", "spack_fc", "spack_f77", "make_jobs", "dso_suffix", "prefix"}
OF_A_BUILD |= {"configure", "make", "gmake", "ninja", "__file__", "__qualname__"}


class Module(NamedTuple):
    taken: set[str]  # from spack.package by name, or used and bound nowhere in the file
    offered: set[str]  # to dependents' modules, at most
    imported: set[str]  # modules of the repository


def read(path):
    used, bound, named, imported, offered = set(), set(dir(builtins)), set(), set(), set()
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Name):
            (used if isinstance(node.ctx, ast.Load) else bound).add(node.id)
        elif isinstance(node, (ast.FunctionDef, ast.ClassDef, ast.ExceptHandler)):
            bound.add(node.name)
            if node.name == "setup_dependent_package":
                offered |= words_in(node)
        elif isinstance(node, ast.arg):
            bound.add(node.arg)
        elif isinstance(node, (ast.Import, ast.ImportFrom)):
            bound.update((each.asname or each.name).partition(".")[0] for each in node.names)
            origin, names = getattr(node, "module", None) or "", {each.name for each in node.names}
            if origin == "spack.package":
                named |= names - {"*"}
            imported |= {origin, *(f"{origin}.{name}".strip(".") for name in names)}
    return Module(named | (used - bound), offered, imported)


def words_in(function):
    nodes = list(ast.walk(function))
    attributes = {node.attr for node in nodes if isinstance(node, ast.Attribute)}
    return attributes | {node.value for node in nodes if isinstance(node, ast.Constant)}


def share(part, whole):
    return f"{part} of {whole} ({part / whole:.1%})"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    top = parser.parse_args().checkout / "repos"
    files = top.glob("spack_repo/builtin/**/*.py")
    modules = {".".join(path.relative_to(top).with_suffix("").parts): read(path) for path in files}
    known = set(public_names())
    others = OF_A_BUILD.union(*(module.offered for module in modules.values())) - known

    @cache
    def names_of(name):
        reached, pending = set(), {name}
        while pending:
            reached |= pending
            pending = {m for each in pending for m in modules[each].imported if m in modules}
            pending -= reached
        return set().union(*(modules[each].taken for each in reached)) - others

    recipes = [name for name in modules if name.endswith(".package")]
    users = Counter(each for module in modules.values() for each in module.taken - others)
    lacking = set(users) - (known - UNSUPPORTED)
    print("names implemented:", share(len(users) - len(lacking), len(users)))
    for label, gaps in (("recipes", lacking), ("macOS and Windows aside", lacking - NOT_FOR_LINUX)):
        whole = sum(not names_of(name) & gaps for name in recipes)
        print(f"{label}, using only those:", share(whole, len(recipes)))
    for name in sorted(lacking, key=lambda name: (-users[name], name)):
        print(f"  {name}: {users[name]} files")


if __name__ == "__main__":
    main()
