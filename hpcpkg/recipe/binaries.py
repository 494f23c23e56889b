"""Helpers for recipes of prebuilt software, which has one download for each CPU family."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from hpcpkg.model.source import Source
from hpcpkg.recipe.context import Context, RecipeError
from hpcpkg.recipe.directives import requires, resource
from hpcpkg.recipe.run_paths import dependency_folders, run_path_entries
from hpcpkg.recipe.sources import archive

FOLDER = "binaries"


def binaries(when: str, **by_family: Source | Sequence[Source]) -> None:
    """Declare the download, or its equivalents, for ``x86_64``, ``aarch64`` or ``ppc64le``.

    It is unpacked at ``ctx.resources["binaries"]``. On another CPU, ``when`` cannot be chosen.
    """
    for family, given in by_family.items():
        sources = [given] if isinstance(given, Source) else given
        resource(name=FOLDER, placement=FOLDER, sources=sources, when=f"{when} target={family}:")
    message = f"upstream has this only for {' and '.join(by_family)}"
    requires(*(f"target={family}:" for family in by_family), when=when, msg=message)


def manual(page: str, filename: str, *, sha256: str) -> Source:
    """A file that the user must download from ``page``, for example to accept a licence."""
    return archive(filename, sha256=sha256)._replace(kind="manual", location=page)


def install_library(ctx: Context, header: str, lib: str = "lib") -> None:
    """Install the ``include`` that holds ``header``, and the ``lib`` beside it, from a download."""
    found = sorted(ctx.resources[FOLDER].glob(f"**/include/{header}"), key=lambda f: len(f.parts))
    if not found:
        raise RecipeError(f"the download of {ctx.spec.name} has no include/{header}")
    top = found[0].parent.parent
    libraries = top / lib if (top / lib).is_dir() else top / "lib"
    for origin, name in ((top / "include", "include"), (libraries, "lib"), (top / "bin", "bin")):
        shutil.rmtree(ctx.prefix / name, ignore_errors=True)
        if origin.is_dir():
            ctx.link(origin, name)
    # A wheel cannot hold links, so it has libx.so.1 without the libx.so that -lx looks for.
    for library in sorted((ctx.prefix / "lib").glob("*.so.*")):
        link = library.with_name(re.sub(r"\.so\..*", ".so", library.name))
        if not os.path.lexists(link):
            link.symlink_to(library.name)


def add_run_paths(ctx: Context) -> None:
    """Let the installed libraries and commands find each other and those of the dependencies."""
    for file in sorted([*ctx.prefix.glob("lib/*.so*"), *ctx.prefix.glob("bin/*")]):
        if file.is_file() and not file.is_symlink() and _is_elf(file):
            entries = run_path_entries(ctx, file, dependency_folders(ctx))
            ctx.set_run_path(file, ["$ORIGIN/../lib", *entries])


def _is_elf(file: Path) -> bool:
    with file.open("rb") as stream:
        return stream.read(4) == b"\x7fELF"


def header_version(prefix: Path, header: str, *macros: str) -> str:
    """The numbers that a header of ``prefix`` gives ``macros``, joined by dots; or empty."""
    for file in (*prefix.glob(f"include/{header}"), *prefix.glob(f"include/*-linux-gnu/{header}")):
        text = file.read_text(errors="replace") if file.is_file() else ""
        defined = dict(re.findall(r"^\s*#\s*define\s+(\w+)\s+(\w+)", text, re.MULTILINE))
        # One macro may be defined as another.
        numbers = [defined.get(defined.get(name, ""), defined.get(name, "")) for name in macros]
        if all(number.isdigit() for number in numbers):
            return ".".join(numbers)
    return ""
