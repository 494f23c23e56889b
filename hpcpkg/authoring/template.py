"""Generates the text of a new recipe."""

from __future__ import annotations

import json
import re
import textwrap
from collections.abc import Sequence

from hpcpkg.authoring.dependency_guesses import Need
from hpcpkg.authoring.source_tree import SourceTree
from hpcpkg.authoring.urls import forge_repository, url_template
from hpcpkg.model.source import Source
from hpcpkg.model.version import Version

# For each build system: its class, the attribute for a folder below the top, and its method.
_SYSTEMS = {
    "cmake": ("CMakePackage", "root_cmakelists_dir", "cmake_args"),
    "meson": ("MesonPackage", "", "meson_args"),
    "autotools": ("AutotoolsPackage", "configure_directory", "configure_args"),
    "python": ("PythonPackage", "", ""),
    "makefile": ("MakefilePackage", "build_directory", ""),
    "generic": ("Package", "", ""),
}
_COPY_ALL = """\
def install(self, ctx):
    # TODO: no build system was found, so the files are installed as they are.
    ctx.copy(".", ".")"""
_COPY_PRODUCTS = """\
def install(self, ctx):
    # TODO: the Makefile cannot install into a prefix, so check that this takes what you need.
    for path in filter(lambda each: each.is_file(), ctx.source.rglob("*")):
        if path.suffix in (".h", ".hpp", ".mod"):
            ctx.copy(path, f"include/{path.name}")
        elif path.suffix == ".a" or ".so" in path.suffixes:
            ctx.copy(path, f"lib/{path.name}")
        elif path.stat().st_mode & 0o100 and path.read_bytes().startswith(b"\\x7fELF"):
            ctx.copy(path, f"bin/{path.name}")"""


def recipe_text(
    name: str, version: Version, source: Source, tree: SourceTree, needs: Sequence[Need]
) -> str:
    """A recipe for ``tree``. What is left for its author is marked TODO."""
    base = _SYSTEMS[tree.system][0]
    licence, expand = tree.license, "" if source.expand else ", expand=False"
    blocks = [
        _docstring(tree.description or f"TODO: say what {name} is."),
        "\n".join(_attributes(version, source, tree)),
        f"license({literal(licence)})" if licence else '# TODO: license("SPDX-IDENTIFIER")',
        f"version({literal(version.text)}, sha256={literal(source.digest)}{expand})",
        "\n".join(map(_dependency, sorted(needs, key=_is_todo))),
        _methods(tree),
    ]
    body = textwrap.indent("\n\n".join(filter(None, blocks)), "    ")
    used = [word for word in ("depends_on", "license", "version") if f"\n    {word}(" in body]
    imports = f"from hpcpkg.package import {', '.join([base, *used])}"
    return f"{imports}\n\n\nclass {_class_name(name, base)}({base}):\n{body}\n"


def literal(text: str) -> str:
    """``text`` as a Python string literal, in double quotes."""
    return json.dumps(text, ensure_ascii=False)


def _class_name(name: str, base: str) -> str:
    joined = "".join(word.capitalize() for word in re.split(r"[-_]", name))
    is_taken = joined in (base, "None", "True", "False") or joined[0].isdigit()
    return f"The{joined}" if is_taken else joined


def _docstring(text: str) -> str:
    lines = textwrap.wrap(textwrap.shorten(text, 300), 88, break_long_words=False)
    escaped = "\n".join(literal(line)[1:-1] for line in lines)
    return f'"""{escaped}\n"""' if lines[1:] else f'"""{escaped}"""'


def _attributes(version: Version, source: Source, tree: SourceTree) -> list[str]:
    values = {
        "homepage": tree.metadata.get("Home-page") or forge_repository(source.location),
        "url": url_template(source.location, version),
    }
    if tree.folder != tree.top:
        values[_SYSTEMS[tree.system][1]] = str(tree.folder.relative_to(tree.top))
    lines = [f"{key} = {literal(value)}" for key, value in values.items() if value]
    if tree.system == "python" and tree.modules:
        lines.append(f"import_modules = {_tuple(tree.modules)}")
    return lines


def _tuple(words: Sequence[str]) -> str:
    return f"({', '.join(map(literal, words))}{',' if len(words) == 1 else ''})"


def _is_todo(need: Need) -> bool:
    return not (need.is_required and need.has_recipe)


def _dependency(need: Need) -> str:
    types = _tuple(need.types) if need.types[1:] else "".join(map(literal, need.types))
    line = f"depends_on({literal(need.name)}{f', type={types}' if types else ''})"
    if not _is_todo(need):
        return line
    state = "required" if need.is_required else "perhaps needed"
    return f"# TODO: {state}{'' if need.has_recipe else ', and has no recipe'}: {line}"


def _methods(tree: SourceTree) -> str:
    if tree.system == "generic":
        return _COPY_ALL
    if tree.system == "makefile":
        # An install target that ignores the prefix would write into the system's folders.
        signs = (r"(?m)^[\w -]*(?<![\w-])install[\w -]*:", r"\$[({](PREFIX|prefix)[)}]")
        return "" if all(re.search(sign, tree.build_text) for sign in signs) else _COPY_PRODUCTS
    method = _SYSTEMS[tree.system][2]
    return method and f"def {method}(self, ctx):\n    return []"
