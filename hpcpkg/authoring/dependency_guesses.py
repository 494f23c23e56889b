"""Guesses a source tree's dependencies from its build files, and matches them to recipes."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from hpcpkg.authoring.source_tree import SourceTree
from hpcpkg.authoring.urls import package_name
from hpcpkg.base.errors import HpcpkgError
from hpcpkg.recipe.catalog import Catalog

_ALIASES = {
    **dict.fromkeys(("z", "zlib"), "zlib-api"),
    **dict.fromkeys(("cudatoolkit", "cudart"), "cuda"),
    **dict.fromkeys(("python3", "pythoninterp", "pythonlibs"), "python"),
    **dict.fromkeys(("fftw", "fftw3"), "fftw-api"),
    **dict.fromkeys(("lzma", "liblzma"), "xz"),
    **dict.fromkeys(("ssl", "crypto", "libssl", "libcrypto"), "openssl"),
    "bz2": "bzip2",
    "curses": "ncurses",
    "jpeg": "libjpeg-turbo",
    "sqlite3": "sqlite",
}
_PART_OF_TOOLCHAIN = ("threads", "pthread", "openmp", "m", "dl", "rt", "c", "nsl", "socket")
_TOOLS = ("pkgconfig", "flex", "bison", "perl", "python")


class Need(NamedTuple):
    """A dependency that the build files look for."""

    name: str  # a package or a virtual; as the build files spell it, if there is no recipe
    types: tuple[str, ...] = ()  # empty for the default
    is_required: bool = True
    has_recipe: bool = True


def guess_dependencies(tree: SourceTree, catalog: Catalog) -> list[Need]:
    """The compilers, tools and libraries of ``tree``, each once."""
    needs = {language: Need(language, ("build",)) for language in tree.languages}
    for need in _from_build_files(tree):
        word = package_name(need.name)
        forms = (_ALIASES.get(word, word), f"lib{word}", word.removeprefix("lib"))
        name = next((form for form in forms if form in catalog or form in catalog.providers), "")
        types = need.types or (("build",) if name in _TOOLS else ())
        if word and word not in _PART_OF_TOOLCHAIN:
            earlier = needs.get(name or word, Need("", is_required=False))
            is_required = need.is_required or earlier.is_required
            types = tuple(sorted({*types, *earlier.types}))
            needs[name or word] = Need(name or word, types, is_required, bool(name))
    return list(needs.values())


def _from_build_files(tree: SourceTree) -> Iterator[Need]:
    text = tree.build_text
    if tree.system == "cmake":
        unconditional = _unconditional_lines(text, r"if\s*\(", r"endif\s*\(")
        for call in re.finditer(r"(?i)\bfind_package\s*\(\s*([\w-]+)([^)]*)", text):
            yield Need(call[1], is_required="REQUIRED" in call[2] and call[0] in unconditional)
    elif tree.system == "meson":
        unconditional = _unconditional_lines(text, r"if\b", r"endif\b")
        for call in re.finditer(r"(?<![\w.])dependency\s*\(\s*'([^']+)'([^)]*)", text):
            is_optional = re.search(r"required\s*:\s*(?!\s|true)", call[2])
            yield Need("pkgconfig")
            yield Need(call[1], is_required=not is_optional and call[0] in unconditional)
    elif tree.system == "autotools":
        yield from _from_autotools(tree)
    elif tree.system == "makefile":
        yield from (Need(name, is_required=False) for name in re.findall(r"\s-l(\w+)", text))
        if re.search(r"(?m)^\w+\s*[:?]?=\s*mpi(cc|cxx|c\+\+|f90|fort)\b", text):
            yield Need("mpi")
    elif tree.system == "python":
        yield from _from_python(tree)


def _unconditional_lines(text: str, start: str, end: str) -> str:
    """The lines of ``text`` that are outside every block from ``start`` to ``end``."""
    kept, depth = [], 0
    for line in text.splitlines():
        depth += bool(re.match(rf"(?i)\s*{start}", line))
        if depth == 0:
            kept.append(line)
        elif re.match(rf"(?i)\s*{end}", line):
            depth -= 1
    return "\n".join(kept)


def _from_autotools(tree: SourceTree) -> Iterator[Need]:
    text = tree.build_text
    if not (tree.folder / "configure").exists():
        macros = {"automake": "AM_INIT_AUTOMAKE", "libtool": "LT_INIT|PROG_LIBTOOL"}
        tools = ["autoconf", "m4", *(tool for tool in macros if re.search(macros[tool], text))]
        yield from (Need(tool, ("build",)) for tool in tools)
    for call in re.finditer(r"(?m)^( *)PKG_CHECK_MODULES\([^,]*,\W*([\w+.-]+)([^)]*)", text):
        yield Need("pkgconfig")
        # Without an action-if-not-found, the macro stops configure.
        yield Need(call[2], is_required=not call[1] and call[3].count(",") < 2)
    for name in re.findall(r"AC_CHECK_LIB\(\[?(\w+)", text):
        yield Need(name, is_required=False)


def _from_python(tree: SourceTree) -> Iterator[Need]:
    from build import BuildException, BuildSystemTableValidationError, ProjectBuilder

    if any((tree.top / name).exists() for name in ("pyproject.toml", "setup.py")):
        try:
            backend = sorted(ProjectBuilder(tree.top).build_system_requires)
        except (BuildException, BuildSystemTableValidationError) as error:
            raise HpcpkgError(f"the project's pyproject.toml cannot be read: {error}") from None
        # setuptools has not needed wheel since version 70.1, and many projects still list it.
        yield from (n for n in _distributions(backend, ("build",)) if n.name != "py-wheel")
    yield from _distributions(tree.metadata.get_all("Requires-Dist", []), ("build", "run"))


def _distributions(requirements: Iterable[str], types: tuple[str, ...]) -> Iterator[Need]:
    for text in requirements:
        name, marker = re.match(r"\s*([\w.-]+)", text), text.partition(";")[2]
        if name and "extra" not in marker:
            yield Need(f"py-{package_name(name[1])}", types, is_required=not marker)
