"""Reads which GPUs a file has code for, as ``cuobjdump --list-elf --list-ptx`` does.

nvcc wraps the code of each source file in a "fat binary": a header, then one entry for each GPU.
Fat binaries are found by their magic number, which works alike for executables, libraries, static
archives, and libraries that keep them in a section of their own.
"""

from __future__ import annotations

import mmap
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, Union

_MAGIC = b"\x50\xed\x55\xba"
_CONTAINER = _MAGIC + b"\x01\x00\x10\x00"  # version 1, with a header of 16 bytes
_SIZE = struct.Struct("<8xQ")
# Kind, header size, payload size, the major version of the code's format, capability, flags.
_ENTRY = struct.Struct("<H2xIQ10xHI8xQ")
_PTX, _MACHINE_CODE = 1, 2
_SUFFIXES = ((0x100000, "a"), (0x200000, "f"))

_BINARIES = (b"\x7fELF", b"!<arch>\n", _MAGIC)
_ELF_HEADER = struct.Struct("<8xB9xH28xI")  # ABI version, machine, flags
_EM_CUDA = 190
_Bytes = Union[bytes, mmap.mmap]


class DeviceCode(NamedTuple):
    """Code for one GPU."""

    capability: int  # 70 for a V100
    suffix: str = ""  # "a": for that GPU alone; "f": for its family
    is_ptx: bool = False  # PTX is compiled by the driver when the program starts

    @classmethod
    def for_arch(cls, arch: str) -> DeviceCode:
        """The machine code that a value of ``cuda_arch`` asks for."""
        number = arch.rstrip("af")
        return cls(int(number), arch[len(number) :])

    def runs_on(self, capability: int) -> bool:
        """Whether a GPU of that compute capability can run this."""
        if self.suffix == "a":
            return capability == self.capability
        same_family = capability // 10 == self.capability // 10
        return capability >= self.capability and (same_family or (self.is_ptx and not self.suffix))

    def __str__(self) -> str:
        return f"{'compute' if self.is_ptx else 'sm'}_{self.capability}{self.suffix}"


@contextmanager
def binary_contents(path: Path) -> Iterator[_Bytes]:
    """The bytes of an ELF file, a static archive or a fat binary; empty for other files."""
    with path.open("rb") as file:
        if not file.read(8).startswith(_BINARIES):
            yield b""
            return
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            yield data


def device_code(path: Path) -> set[DeviceCode]:
    """The kinds of device code in a file."""
    with binary_contents(path) as data:
        return {*_bare_cubin(data), *(code for code, _ in _entries(data))}


def ptx_version(path: Path) -> int:
    """The major version of the PTX in a file; 0 if it has none."""
    with binary_contents(path) as data:
        return next((version for code, version in _entries(data) if code.is_ptx), 0)


def _entries(data: _Bytes) -> Iterator[tuple[DeviceCode, int]]:
    """The code in every fat binary, each with the major version of its format."""
    start = data.find(_CONTAINER, 0)
    while start >= 0:
        entries, end = _read_container(data, start)
        yield from entries
        start = data.find(_CONTAINER, end)


def _read_container(data: _Bytes, start: int) -> tuple[list[tuple[DeviceCode, int]], int]:
    """The entries of the fat binary at ``start`` (none for a false match), and where it ends."""
    offset = start + _SIZE.size
    end = offset + _SIZE.unpack_from(data, start)[0] if offset <= len(data) else offset
    entries = []
    while offset + _ENTRY.size <= end <= len(data):
        kind, header, payload, version, capability, flags = _ENTRY.unpack_from(data, offset)
        if header < _ENTRY.size:
            break
        if kind in (_PTX, _MACHINE_CODE):
            suffix = next((letter for bit, letter in _SUFFIXES if flags & bit), "")
            entries.append((DeviceCode(capability, suffix, kind == _PTX), version))
        offset += header + payload
    return (entries, end) if offset == end else ([], start + 1)


def _bare_cubin(data: _Bytes) -> Iterator[DeviceCode]:
    if len(data) >= _ELF_HEADER.size and data[:4] == b"\x7fELF":
        abi, machine, flags = _ELF_HEADER.unpack_from(data)
        if machine == _EM_CUDA:
            yield DeviceCode((flags >> 8 if abi >= 8 else flags) & 0xFF)
