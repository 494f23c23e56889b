"""Tar archives, and their checksums."""

import gzip
import hashlib
import io
import tarfile
import textwrap


def make_tarball(path, files, top="src"):
    """Write a .tar.gz of ``files`` (name: text) and return its sha256. Scripts are executable."""
    path.parent.mkdir(parents=True, exist_ok=True)
    # With the time in gzip's header, a recipe that is written again would have another source.
    with (
        gzip.GzipFile(path, "wb", mtime=0) as packed,
        tarfile.open(fileobj=packed, mode="w") as archive,
    ):
        for name, text in files.items():
            data = textwrap.dedent(text).lstrip("\n").encode()
            member = tarfile.TarInfo(f"{top}/{name}")
            member.size, member.mode = len(data), 0o755 if data.startswith(b"#!") else 0o644
            archive.addfile(member, io.BytesIO(data))
    return hashlib.sha256(path.read_bytes()).hexdigest()


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def member(name, type=tarfile.REGTYPE, data=b"", **fields):
    info = tarfile.TarInfo(name)
    info.type, info.size = type, len(data)
    for field, value in fields.items():
        setattr(info, field, value)
    return info, data


def link(name, target):
    return member(name, tarfile.SYMTYPE, linkname=target)


def tar_bytes(*members, compression=""):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=f"w:{compression}") as archive:
        for info, data in members:
            archive.addfile(info, io.BytesIO(data))
    return buffer.getvalue()
