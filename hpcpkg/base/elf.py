"""Reads ELF files and static archives: their dynamic section, strings and completeness."""

from __future__ import annotations

import mmap
import os
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile

ELF_MAGIC = b"\x7fELF"
ARCHIVE_MAGIC = b"!<arch>\n"
_ARCHIVE_HEADER_SIZE = 60
# What pyelftools raises for a file whose offsets and sizes are damaged.
ELF_ERRORS = (ELFError, OSError, ValueError, TypeError, OverflowError, MemoryError)


class DynamicSection(NamedTuple):
    """The dynamic section of a program or a shared library."""

    needed: tuple[str, ...]
    run_path: tuple[str, ...]  # RUNPATH, or else RPATH, as written
    soname: str
    machine: str


def read_dynamic(path: Path) -> DynamicSection | None:
    """The dynamic section of ``path``; None if it has none or is not an ELF file."""
    try:
        with open(path, "rb") as file:
            if file.read(4) != ELF_MAGIC:
                return None
            elf = ELFFile(file)
            segment = next(elf.iter_segments("PT_DYNAMIC"), None)
            if segment is None or not segment["p_filesz"]:
                return None
            tags = list(segment.iter_tags())
    except ELF_ERRORS:
        return None
    by_kind = {tag.entry.d_tag: tag for tag in tags}
    run_path = by_kind["DT_RPATH"].rpath if "DT_RPATH" in by_kind else ""
    run_path = by_kind["DT_RUNPATH"].runpath if "DT_RUNPATH" in by_kind else run_path
    return DynamicSection(
        needed=tuple(tag.needed for tag in tags if tag.entry.d_tag == "DT_NEEDED"),
        run_path=tuple(filter(None, run_path.split(":"))),
        soname=by_kind["DT_SONAME"].soname if "DT_SONAME" in by_kind else "",
        machine=str(elf["e_machine"]),
    )


def read_strings(path: Path, section_name: str) -> list[str]:
    """The strings in a section of ``path``, such as ``.comment``; empty if it is missing."""
    try:
        with open(path, "rb") as file:
            section = ELFFile(file).get_section_by_name(section_name)
            if section is None or section["sh_size"] > os.fstat(file.fileno()).st_size:
                return []
            file.seek(section["sh_offset"])
            data = file.read(section["sh_size"])
    except ELF_ERRORS:
        return []
    return data.decode(errors="replace").split("\0")


def is_object(path: Path) -> bool:
    """Whether ``path`` is an object file: an ELF file that has not been linked."""
    with open(path, "rb") as file:
        head = file.read(18)
    return head.startswith(ELF_MAGIC) and head[16:] in (b"\1\0", b"\0\1")


def is_compiled(path: Path) -> bool:
    """Whether ``path`` is an ELF file or a static library."""
    with open(path, "rb") as file:
        return file.read(8).startswith((ELF_MAGIC, ARCHIVE_MAGIC))


def is_truncated(path: Path) -> bool:
    """Whether ``path`` is an ELF file or a static archive that was not written completely."""
    with open(path, "rb") as file:
        size, magic = os.fstat(file.fileno()).st_size, file.read(8)
        if magic == ARCHIVE_MAGIC:
            return not _is_complete_archive(file, size)
        # Assemblers and linkers write the header last, so an unfinished file begins with zeros.
        if not magic.startswith(ELF_MAGIC):
            is_binary = path.suffix in (".o", ".so", ".a") or os.access(path, os.X_OK)
            return is_binary and (len(magic) < 8 or not any(magic))
        try:
            header = ELFFile(file).header
        except ELF_ERRORS:
            return True
        return bool(header.e_shoff + header.e_shnum * header.e_shentsize > size)


def _is_complete_archive(file: BinaryIO, size: int) -> bool:
    end = max((span.stop for span in archive_members(file)), default=len(ARCHIVE_MAGIC))
    return size in (end, end + end % 2)


def archive_members(file: BinaryIO | mmap.mmap) -> Iterator[range]:
    """Where the content of each member of a static archive is, up to a damaged header."""
    position = len(ARCHIVE_MAGIC)
    while True:
        file.seek(0, os.SEEK_END)
        file.seek(min(position, file.tell()))
        length = file.read(_ARCHIVE_HEADER_SIZE)[48:58].strip()
        if not length.isdigit():
            return
        start = position + _ARCHIVE_HEADER_SIZE
        yield range(start, start + int(length))
        position = start + int(length) + int(length) % 2
