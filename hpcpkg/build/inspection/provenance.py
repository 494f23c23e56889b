"""Finds out which compiler and which CUDA release built a set of shared libraries."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

from hpcpkg.base.elf import read_dynamic, read_strings
from hpcpkg.build.inspection.fatbin import binary_contents, ptx_version
from hpcpkg.model.version import Version

# For each compiler: a pattern for its run-time libraries and Fortran module symbols, and one for
# the line that it leaves in .comment. GCC is last, since the C library's start-up files put its
# line in every library.
_COMPILERS = {
    "intel-oneapi-compilers": (
        r"lib(ifcore|ifport|imf|intlc|svml)\w*\.so|mpi\w*_mp_\w+_$",
        r"Intel\(R\)\D*(\d[\d.]*\d)",
    ),
    "nvhpc": (r"lib(nvf|nvc|nvcpumath)\.so", r"NVC\D*(\d[\d.]*\d)"),
    "cce": (r"lib(craymath|csup|fi|modules)\.so", r"Cray \D*(\d[\d.]*\d)"),
    "llvm": (r"lib(flang|FortranRuntime)|_QMmpi", r"^(?!Cray|AMD).*clang version (\d[\d.]*\d)"),
    "gcc": (r"libgfortran\.so|__\w+_MOD_", r"^GCC: \(.*\) (\d[\d.]*\d)"),
}
KNOWN_COMPILERS = frozenset(_COMPILERS)
_CUDA_MINUS_PTX = 4  # PTX 7 came with CUDA 11, 8 with 12, and 9 with 13


def compilers_of(libraries: Sequence[Path]) -> list[str]:
    """The compilers that built ``libraries``, as ``gcc@12.2.0`` or ``gcc``; Fortran's first."""
    names = [name for library in libraries for name in read_strings(library, ".dynstr")]
    comments = [line for library in libraries for line in read_strings(library, ".comment")]
    linked: list[str] = []
    in_comment: list[str] = []
    for name, (symbols, signature) in _COMPILERS.items():
        matches = filter(None, (re.search(signature, line) for line in comments))
        newest = max((Version(match[1]) for match in matches), default=None)
        compiler = f"{name}@{newest}" if newest else name
        if any(map(re.compile(symbols).match, names)):
            linked.append(compiler)
        elif newest and not (name == "gcc" and (linked or in_comment)):
            in_comment.append(compiler)
    return linked + in_comment


def cuda_major_of(libraries: Sequence[Path]) -> str:
    """The major release of CUDA that ``libraries`` were built with; empty if it is unknown."""
    sections = filter(None, map(read_dynamic, libraries))
    for soname in (soname for section in sections for soname in section.needed):
        if linked := re.fullmatch(r"libcudart\.so\.(\d+)(\.\d+)?", soname):
            return linked[1]
    # NVIDIA links the runtime statically, so only nvcc's output shows the release.
    for library in libraries:
        if version := ptx_version(library):
            return str(version + _CUDA_MINUS_PTX) if version >= 7 else ""
    for library in libraries:
        with binary_contents(library) as data:
            if banner := re.search(rb"\+cuda(\d\d)\.\d", data):
                return banner[1].decode()
    return ""
