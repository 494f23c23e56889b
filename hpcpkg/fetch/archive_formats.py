"""Reads the members of tar and zip archives, with any compression."""

from __future__ import annotations

import errno
import io
import stat
import subprocess
import tarfile
import time
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import IO, Any, cast

from hpcpkg.fetch.errors import BadArchive
from hpcpkg.fetch.safe_extraction import Extraction, Limits

_MAGIC = (
    (b"\x1f\x8b", "gz"),
    (b"\x1f\x9d", "Z"),
    (b"BZh", "bz2"),
    (b"\xfd7zXZ\0", "xz"),
    (b"\x5d\0\0", "lzma"),
    (b"\x28\xb5\x2f\xfd", "zst"),
    (b"PK\x03\x04", "zip"),
    (b"PK\x05\x06", "zip"),
)
_CODECS = {"gz": "gzip", "bz2": "bz2", "xz": "lzma", "lzma": "lzma"}
_MAX_HEADER_SIZE = 16 << 20  # tarfile holds a long name or a pax header in memory
_DEFAULT_LIMITS = Limits()
# tarfile and zipfile raise these for a bad name, number or version, or an endless chain of headers.
_MALFORMED = (ValueError, OverflowError, NotImplementedError, RecursionError)
_DAMAGE = (EOFError, tarfile.TarError, zipfile.BadZipFile, zlib.error, *_MALFORMED)
# gzip and bz2 raise OSError for bad data, but with no errno; a bad offset is EINVAL.
_DAMAGE_ERRNOS = (None, errno.ENAMETOOLONG, errno.EINVAL)


def extract_tar(archive: Path, folder: Path, *, limits: Limits = _DEFAULT_LIMITS) -> None:
    """Unpack the tar archive of a prefix into a new or empty folder, or raise ``BadArchive``.

    Nothing is ever written outside ``folder``, which the caller removes after a failure. Symbolic
    links may point out of it, as a prefix's do, so use ``unpacking.unpack`` for sources.
    """
    with reporting_damage(archive.name), open(archive, "rb") as file:
        extraction = Extraction(folder, limits)
        read_tar(file, extraction)
        extraction.finish()


@contextmanager
def reporting_damage(name: str) -> Iterator[None]:
    """Turn every error in the content of the archive ``name`` into a ``BadArchive``."""
    try:
        yield
    except BadArchive as error:
        raise error.replace(cause=f"cannot unpack {name}: {error.cause}") from None
    except Exception as error:
        is_bad_data = isinstance(error, OSError) and error.errno in _DAMAGE_ERRNOS
        is_codec = type(error).__name__ in ("LZMAError", "ZstdError")  # not imported unless used
        if not (is_bad_data or is_codec or isinstance(error, _DAMAGE)):
            raise
        raise BadArchive(f"cannot unpack {name}: it is damaged or cut short ({error})") from None


def format_of(file: IO[bytes]) -> str:
    """A file's format by its magic number ("zip", "gz"), or "". Names are unreliable."""
    start = file.read(8)
    file.seek(0)
    return next((name for magic, name in _MAGIC if start.startswith(magic)), "")


def decompressed(file: IO[bytes]) -> IO[bytes]:
    """The decompressed content of a file, from its start. It need not be compressed."""
    file.seek(0)
    compression = format_of(file)
    if compression == "zst":
        from zstandard import ZstdDecompressor

        reader = ZstdDecompressor(max_window_size=1 << 31)
        return reader.stream_reader(file, read_across_frames=True, closefd=False)
    if compression == "Z" and isinstance(file, io.BufferedReader):
        return io.BufferedReader(_GzipProcess(file.name))
    if compression not in _CODECS:
        return file
    try:
        return cast("IO[bytes]", import_module(_CODECS[compression]).open(file))
    except ImportError:  # as when Python was compiled without the library's headers
        raise BadArchive(
            f"this Python lacks the module {_CODECS[compression]}",
            hint="run hpcpkg with another Python",
        ) from None


def is_tar(file: IO[bytes]) -> bool:
    """Whether a file is a tar archive, compressed or not."""
    try:
        tarfile.TarInfo.frombuf(decompressed(file).read(512), "utf-8", "surrogateescape")
    except tarfile.HeaderError:
        return False
    return True


def tar_members(file: IO[bytes]) -> Iterator[tuple[tarfile.TarInfo, IO[bytes] | None]]:
    """Each member, with its content if it is a file, in one pass."""
    file.seek(0)
    # zstd and compress do not report a truncated file; the other decompressors raise an error.
    valid_endings = [bytes(512)] if format_of(file) in ("zst", "Z") else [bytes(512), b""]
    stream = _ForwardStream(decompressed(file))
    with tarfile.TarFile(fileobj=cast("IO[bytes]", stream)) as archive:
        while member := archive.next():
            archive.members.clear()  # type: ignore[attr-defined]
            stream.allowance = member.size + _MAX_HEADER_SIZE
            yield member, archive.extractfile(member) if member.isreg() else None
            stream.allowance = _MAX_HEADER_SIZE
    if stream.last_read not in valid_endings:
        raise EOFError("the list of members is incomplete")


def read_tar(file: IO[bytes], extraction: Extraction) -> None:
    """Extract the members of a tar archive through ``extraction``."""
    for member, content in tar_members(file):
        if content:
            extraction.add_file(member.name, content, member.size, member.mode, member.mtime)
        elif member.isdir():
            extraction.add_folder(member.name, member.mtime)
        elif member.issym():
            extraction.add_symlink(member.name, member.linkname)
        elif member.islnk():
            extraction.add_hard_link(member.name, member.linkname)
        elif member.ischr() or member.isblk():
            raise BadArchive(f"{member.name!r} is a device")
        else:
            extraction.count_member(member.name)  # a pipe, say, which is left out


def read_zip(archive: zipfile.ZipFile, extraction: Extraction) -> None:
    """Extract the members of a zip archive through ``extraction``."""
    members = archive.infolist()
    extraction.check_totals(len(members), sum(member.file_size for member in members))
    for member in members:
        mode = member.external_attr >> 16
        mtime = time.mktime((*member.date_time, 0, 0, -1))
        if member.filename.endswith("/"):
            extraction.add_folder(member.filename, mtime)
            continue
        try:
            content = archive.open(member)
        except RuntimeError as error:  # a password, or a compression that Python lacks
            raise BadArchive(f"{member.filename!r} cannot be read: {error}") from None
        with content:
            if stat.S_ISLNK(mode):
                target = content.read(4096).decode(errors="surrogateescape")
                extraction.add_symlink(member.filename, target)
            else:
                extraction.add_file(member.filename, content, member.file_size, mode | 0o644, mtime)


class _GzipProcess(io.RawIOBase):
    """The content of a ``.Z`` file, from the host's gzip: Python has no reader for that format."""

    _gzip: subprocess.Popen[bytes] | None = None

    def __init__(self, path: str) -> None:
        with open(path, "rb") as file:
            try:
                streams: Any = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
                self._gzip = subprocess.Popen(["gzip", "-dc"], 0, stdin=file, **streams)
            except FileNotFoundError:
                raise BadArchive("a .Z file needs gzip, which is not installed") from None

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        assert self._gzip and isinstance(self._gzip.stdout, io.RawIOBase)
        count = self._gzip.stdout.readinto(buffer)
        if not count and self._gzip.wait():
            raise EOFError("gzip cannot read it")
        return count or 0

    def close(self) -> None:
        if self._gzip:
            with self._gzip:
                self._gzip.kill()
        super().close()


class _ForwardStream:
    """A forward-only stream for tarfile, which is faster than tarfile's stream mode."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self._position = 0
        self.last_read = b""
        self.allowance = _MAX_HEADER_SIZE  # bytes that may still be read; the caller resets it

    def read(self, size: int) -> bytes:
        if not 0 <= size <= self.allowance:
            raise BadArchive("a member's header is too large")
        self.allowance -= size
        return self._advance(size)

    def _advance(self, size: int) -> bytes:
        self.last_read = self._stream.read(size)
        self._position += len(self.last_read)
        return self.last_read

    def tell(self) -> int:
        return self._position

    def seekable(self) -> bool:
        return True

    def seek(self, position: int) -> None:
        if position < self._position:
            raise BadArchive("its members overlap")
        while (remaining := position - self._position) and self._advance(min(remaining, 1 << 20)):
            pass
