"""Scans a package's files for prefixes before a push, and finds those that are compiled in."""

from __future__ import annotations

import io
import mmap
import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile

from hpcpkg.base.elf import ARCHIVE_MAGIC, ELF_ERRORS, ELF_MAGIC, archive_members, read_dynamic
from hpcpkg.build.toolchain import HEADER_MARK
from hpcpkg.buildcache.entry import CompiledIn
from hpcpkg.buildcache.relocation import PathPattern, PrefixReferences, hash_of_prefix

# What follows a prefix in the __FILE__ of an assertion in a dependency's or a compiler's header.
_HEADER = re.compile(rb"/include(?:%s|/c\+\+/)" % re.escape(HEADER_MARK.encode()))
_MAX_STRING_LENGTH = 1 << 14


class PrefixScan:
    """Searches the files ``names`` of ``prefix`` for any of ``prefixes``.

    A path that is compiled into a file matching ``relocatable`` need not be replaced. ``hashes``
    and ``owners`` are as for ``hash_of_prefix``.
    """

    def __init__(
        self,
        prefix: Path,
        names: Iterable[str],
        prefixes: Iterable[str],
        relocatable: Sequence[str],
        hashes: Collection[str] = (),
        owners: Mapping[str, str] = {},
    ) -> None:
        self.mentions = PrefixReferences([], [], [], {})
        self.compiled_in: dict[str, CompiledIn] = {}
        self.in_relocatable: set[str] = set()  # hashes whose prefix is compiled into such a file
        self.run_path: set[str] = set()  # every folder in which a binary looks for libraries
        self.rooms: dict[str, CompiledIn] = {}  # as ``compiled_in``, by path, without reports
        self._paths, self._relocatable, self._hashes = PathPattern(prefixes), relocatable, hashes
        self._pattern, self._owners = self._paths.regex, owners
        for name in names:
            self._scan(name, prefix / name)

    def _scan(self, name: str, path: Path) -> None:
        if path.is_symlink():
            if self._pattern.search(os.fsencode(os.readlink(path))):
                self.mentions.links.append(name)
        # Bytecode names its source file, and Python corrects that on import.
        elif path.is_file() and path.stat().st_size and path.parent.name != "__pycache__":
            with (
                open(path, "rb") as file,
                mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data,
            ):
                if data.find(b"\0") >= 0:
                    self._scan_binary(name, path, data)
                elif self._pattern.search(data):
                    self.mentions.texts.append(name)

    def _scan_binary(self, name: str, path: Path, data: mmap.mmap) -> None:
        fields = list(loader_fields(path)) if data[:4] == ELF_MAGIC else []
        for field, value in fields:
            self.run_path.update(value.split(":") if field.endswith("path") else ())
        if with_prefix := [pair for pair in fields if self._pattern.search(os.fsencode(pair[1]))]:
            self.mentions.loaders[name] = with_prefix

        found = list(self._pattern.finditer(data))
        metadata = list(_metadata_ranges(data)) if found else []
        found = [each for each in found if not any(each.start() in span for span in metadata)]
        if found:
            self.mentions.binaries.append(name)
        if any(fnmatchcase(name, pattern) for pattern in self._relocatable):
            self.in_relocatable.update(map(self._hash_in, found))
            return
        for each in found:
            if not _is_informational(data, each):
                node_hash, here = self._hash_in(each), CompiledIn(len(each[0]), name)
                self.compiled_in[node_hash] = min(here, self.compiled_in.get(node_hash, here))
                if not _is_in_report(data, each):
                    prefix = self._paths.path_in(each)
                    self.rooms[prefix] = min(here, self.rooms.get(prefix, here))

    def _hash_in(self, found: re.Match[bytes]) -> str:
        return hash_of_prefix(self._paths.path_in(found), self._hashes, self._owners)


def _is_in_report(data: mmap.mmap, found: re.Match[bytes]) -> bool:
    """Whether a path is in a text of many lines such as ``C compiler: PATH``, which is printed."""
    before = data[max(0, found.start() - _MAX_STRING_LENGTH) : found.start()].rpartition(b"\0")[2]
    return bool(re.search(rb"\n *[A-Za-z][\w +/-]*: [^\n]*\Z", before))


def _is_informational(data: mmap.mmap, found: re.Match[bytes]) -> bool:
    """Whether a path is that of a header in an assertion, or part of a configure command line."""
    before = data[max(0, found.start() - _MAX_STRING_LENGTH) : found.start()].rpartition(b"\0")[2]
    after = data[found.end() : found.end() + _MAX_STRING_LENGTH].partition(b"\0")[0]
    return bool(_HEADER.match(after)) or b"--prefix=" in before + after


def loader_fields(path: Path) -> Iterator[tuple[str, str]]:
    """Each field of an ELF file that tells the loader of a path or a name, with its value."""
    dynamic = read_dynamic(path)
    if dynamic is None:
        return
    with open(path, "rb") as file:
        elf = ELFFile(file)
        for segment in elf.iter_segments("PT_INTERP"):
            yield "interpreter", segment.get_interp_name()
        is_runpath = any(next(elf.iter_segments("PT_DYNAMIC")).iter_tags("DT_RUNPATH"))
    yield "runpath" if is_runpath else "rpath", ":".join(dynamic.run_path)
    yield "soname", dynamic.soname
    yield from (("needed", library) for library in dynamic.needed)


def _metadata_ranges(data: mmap.mmap) -> Iterator[range]:
    """The parts of an ELF file or a static library that only debuggers and the loader read."""
    if data[:4] == ELF_MAGIC:
        yield from _metadata_sections(data, 0)
    for span in archive_members(data) if data[: len(ARCHIVE_MAGIC)] == ARCHIVE_MAGIC else ():
        yield from _metadata_sections(io.BytesIO(data[span.start : span.stop]), span.start)


def _metadata_sections(stream: mmap.mmap | io.BytesIO, base: int) -> list[range]:
    try:
        return [
            range(base + section["sh_offset"], base + section["sh_offset"] + section["sh_size"])
            for section in ELFFile(stream).iter_sections()
            if section["sh_type"] != "SHT_NOBITS"
            if section.name in (".dynstr", ".interp")
            or not section["sh_flags"] & SH_FLAGS.SHF_ALLOC
        ]
    except ELF_ERRORS:
        return []
