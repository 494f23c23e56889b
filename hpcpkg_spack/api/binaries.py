"""Links and edits libraries and programs, with the build's compiler."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from hpcpkg.formats import patchelf_command
from hpcpkg_spack.api.executable import Executable
from hpcpkg_spack.api.files import force_symlink


def _c_compiler() -> Executable:
    return Executable(os.environ.get("CC", "cc"))


def static_to_shared_library(
    static_lib: Any,
    shared_lib: Any = None,
    *,
    arguments: Iterable[str] = (),
    version: object = None,
    compat_version: object = None,
    compiler_output: Any = None,
) -> None:
    """Link all of an archive as ``NAME.so.VERSION``, whose soname ends in ``compat_version``."""
    plain = Path(shared_lib or Path(static_lib).with_suffix(".so"))
    file, soname = (
        plain.with_name(f"{plain.name}.{suffix}") if suffix else plain
        for suffix in (version or compat_version, compat_version or version)
    )
    whole = ("-Wl,--whole-archive", static_lib, "-Wl,--no-whole-archive")
    options = ("-shared", f"-Wl,-soname,{soname.name}", "-o", file)
    _c_compiler()(*options, *whole, *arguments, output=compiler_output)
    for link in {plain, soname} - {file}:
        force_symlink(file.name, link)


def compile_c_and_execute(
    source_file: Any, include_flags: Iterable[str], link_flags: Iterable[str]
) -> str:
    """Compile ``source_file`` in the current folder, run it, and return its output."""
    includes = " ".join(include_flags).split()  # one item may hold several flags
    _c_compiler()(*includes, source_file, "-o", "check", *link_flags)
    return str(Executable("./check")(output=str))


def delete_rpath(path: Any) -> None:
    """Take the run path out of a library or a program."""
    Executable(patchelf_command())("--remove-rpath", path)


def fix_darwin_install_name(path: object) -> None:
    """Do nothing: only macOS has install names."""


def make_package_test_rpath(pkg: object, test_dir: object) -> None:
    """Do nothing: only Windows lacks run paths."""
