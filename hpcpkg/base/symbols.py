"""Reads the symbols of ELF files and static archives: what they define, and what they need."""

from __future__ import annotations

import io
import struct
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile

from hpcpkg.base.elf import ARCHIVE_MAGIC, ELF_ERRORS, ELF_MAGIC, archive_members
from hpcpkg.base.errors import HpcpkgError

FUNCTION, DATA, THREAD_DATA = "a function", "data", "thread-local data"
_KINDS = {1: DATA, 2: FUNCTION, 5: DATA, 6: THREAD_DATA, 10: FUNCTION}
_LOCAL, _GLOBAL = 0, 1
_VERSION_INDEX = 0x7FFF
_COPY_RELOCATION = {"EM_X86_64": 5, "EM_386": 5, "EM_AARCH64": 1024, "EM_PPC64": 19, "EM_RISCV": 4}
# Linkers and start-up files put these in every file, whatever it links.
_FROM_TOOLCHAIN = frozenset(
    {"_init", "_fini", "_end", "_edata", "__bss_start", "__gmon_start__"}
    | {"_ITM_registerTMCloneTable", "_ITM_deregisterTMCloneTable"}
)
_SAMPLE_BYTES = 96
_RELOCATION_REACH = 32  # a linker may rewrite the instructions around a relocation


class UnreadableSymbols(HpcpkgError):
    """A file begins as ELF, and its symbols cannot be read."""

    def __init__(self, path: Path) -> None:
        super().__init__(f"the symbols of {path} cannot be read")


class Definition(NamedTuple):
    """A symbol that a shared library exports."""

    version: str
    kind: str  # empty if the library does not say
    size: int


class Use(NamedTuple):
    """A symbol that a file takes from another. Data that the loader copies into it counts too."""

    name: str
    version: str = ""
    library: str = ""  # the soname that has to have the version

    def __str__(self) -> str:
        return f"{self.name}@{self.version}" if self.version else self.name


class Interface(NamedTuple):
    """What a file gives to others, and takes from them."""

    exports: dict[str, list[Definition]]
    versions: set[str]  # those that it defines
    uses: list[Use]
    needed_versions: list[tuple[str, str]]  # each soname and version


class ObjectCode(NamedTuple):
    """What identifies one member of a static library inside the files that link it."""

    functions: dict[str, int]  # the size of each global function
    sample: bytes  # a stretch of one that no linker changes; empty if all are too short


class _Symbol(NamedTuple):
    name: str
    binding: int
    kind: str
    section: int  # 0 if it is not defined
    value: int
    size: int


def read_interface(path: Path) -> Interface:
    """The dynamic symbols of an ELF file; of a static library, those that no member defines."""
    found = Interface(defaultdict(list), set(), [], [])
    undefined: set[str] = set()
    defined: set[str] = set()
    try:
        for elf in _elf_files(path):
            if elf["e_type"] != "ET_REL":
                _add_dynamic(elf, found)
                continue
            for symbol in _symbols(elf, "SHT_SYMTAB"):
                if symbol.binding != _LOCAL:
                    (defined if symbol.section else undefined).add(symbol.name)
    except (*ELF_ERRORS, struct.error, LookupError):
        raise UnreadableSymbols(path) from None
    found.uses.extend(map(Use, sorted(undefined - defined)))
    return found._replace(exports=dict(found.exports))


def read_functions(path: Path) -> set[tuple[str, int]]:
    """The name and size of each function in the symbol table. A stripped file has none."""
    try:
        symbols = (each for elf in _elf_files(path) for each in _symbols(elf, "SHT_SYMTAB"))
        return {(s.name, s.size) for s in symbols if s.section and s.kind == FUNCTION}
    except (*ELF_ERRORS, struct.error, LookupError):
        raise UnreadableSymbols(path) from None


def read_object_code(path: Path) -> list[ObjectCode]:
    """The members of a static library. Inline functions are left out: headers bring them too."""
    try:
        return [_object_code(elf) for elf in _elf_files(path)]
    except (*ELF_ERRORS, struct.error, LookupError):
        raise UnreadableSymbols(path) from None


def _elf_files(path: Path) -> Iterator[ELFFile]:
    with open(path, "rb") as file:
        magic = file.read(len(ARCHIVE_MAGIC))
        if magic.startswith(ELF_MAGIC):
            yield ELFFile(file)
        for span in archive_members(file) if magic == ARCHIVE_MAGIC else ():
            file.seek(span.start)
            if (member := file.read(len(span))).startswith(ELF_MAGIC):
                yield ELFFile(io.BytesIO(member))


def _unpack(elf: ELFFile, layout: str, section: Any) -> Iterator[tuple[Any, ...]]:
    """The rows of a table. pyelftools takes seconds for those of a large library."""
    return struct.iter_unpack(("<" if elf.little_endian else ">") + layout, section.data())


def _symbols(elf: ELFFile, table: str) -> Iterator[_Symbol]:
    for section in elf.iter_sections(table):
        names, is_wide = elf.get_section(section["sh_link"]).data(), elf.elfclass == 64
        for row in _unpack(elf, "IBxHQQ" if is_wide else "IIIBxH", section):
            start, info, index, value, size = row if is_wide else (row[0], *row[3:], *row[1:3])
            name = names[start : names.index(b"\0", start)].decode(errors="replace")
            yield _Symbol(name, info >> 4, _KINDS.get(info & 15, ""), index, value, size)


def _relocations(elf: ELFFile, section: Any) -> Iterator[tuple[int, int, int]]:
    """The offset, type and symbol's index of each relocation in ``section``."""
    word, bits = ("Q", 32) if elf.elfclass == 64 else ("I", 8)
    for offset, info, *_ in _unpack(elf, word * (3 if section.is_RELA() else 2), section):
        yield offset, info & ((1 << bits) - 1), info >> bits


def _relocation_sections(elf: ELFFile) -> list[Any]:
    return [each for each in elf.iter_sections() if each["sh_type"] in ("SHT_RELA", "SHT_REL")]


def _add_dynamic(elf: ELFFile, found: Interface) -> None:
    sections = {section["sh_type"]: section for section in elf.iter_sections()}
    if not sections and any(elf.iter_segments("PT_DYNAMIC")):
        raise ValueError("its section headers were removed")
    own: dict[int, str] = {}
    needed: dict[int, tuple[str, str]] = {}
    if section := sections.get("SHT_GNU_verdef"):
        own = {head["vd_ndx"]: next(names).name for head, names in section.iter_versions()}
        own.pop(1, None)  # the file's own name
    if section := sections.get("SHT_GNU_verneed"):
        for library, versions in section.iter_versions():
            needed.update({each["vna_other"]: (library.name, each.name) for each in versions})
    found.versions.update(own.values())
    found.needed_versions.extend(needed.values())
    indexes = list(_unpack(elf, "H", table)) if (table := sections.get("SHT_GNU_versym")) else []
    copied = _copied_symbols(elf)
    for position, symbol in enumerate(_symbols(elf, "SHT_DYNSYM")):
        if symbol.binding == _LOCAL or symbol.name in _FROM_TOOLCHAIN:
            continue
        index = indexes[position][0] & _VERSION_INDEX if indexes else 0
        if symbol.section and position not in copied:
            definition = Definition(own.get(index, ""), symbol.kind, symbol.size)
            found.exports[symbol.name].append(definition)
        else:
            soname, version = needed.get(index, ("", ""))
            found.uses.append(Use(symbol.name, version, soname))


def _copied_symbols(elf: ELFFile) -> set[int]:
    """The indexes of the data that a program has room for, and that the loader copies there."""
    if not any(elf.iter_segments("PT_INTERP")):
        return set()
    copy = _COPY_RELOCATION.get(elf["e_machine"])
    rows = (row for section in _relocation_sections(elf) for row in _relocations(elf, section))
    return {symbol for _, kind, symbol in rows if kind == copy}


def _object_code(elf: ELFFile) -> ObjectCode:
    functions = [
        symbol
        for symbol in _symbols(elf, "SHT_SYMTAB")
        if symbol.section and symbol.size and (symbol.binding, symbol.kind) == (_GLOBAL, FUNCTION)
    ]
    sample = b""
    if largest := max(functions, key=lambda symbol: symbol.size, default=None):
        start, end = largest.value, largest.value + largest.size
        tables = (each for each in _relocation_sections(elf) if each["sh_info"] == largest.section)
        offsets = (row[0] for table in tables for row in _relocations(elf, table))
        stops = sorted({start, end, *(each for each in offsets if start < each < end)})
        low, high = max(zip(stops, stops[1:]), key=lambda pair: pair[1] - pair[0])
        code = elf.get_section(largest.section)
        is_shared = code["sh_flags"] & SH_FLAGS.SHF_GROUP
        if high - low >= _SAMPLE_BYTES + 2 * _RELOCATION_REACH and not is_shared:
            sample = code.data()[low + _RELOCATION_REACH : high - _RELOCATION_REACH]
    return ObjectCode({symbol.name: symbol.size for symbol in functions}, sample)
