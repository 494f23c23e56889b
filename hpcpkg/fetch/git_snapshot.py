"""A git commit as one file, which can be verified without git.

It is a .tar.gz of the files under ``source/``. Ahead of them, ``git-objects`` holds the commit and
tree objects, through which the commit's id covers every file.
"""

from __future__ import annotations

import hashlib
import io
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import IO, NamedTuple

from hpcpkg.base.records import check_format
from hpcpkg.fetch.archive_formats import reporting_damage, tar_members
from hpcpkg.fetch.errors import FetchError
from hpcpkg.model.source import Source

TOP = "source"
OBJECTS_FILE = "git-objects"
FORMAT = 1
_MAX_OBJECTS_SIZE = 1 << 30


class Entry(NamedTuple):
    """A path in a commit."""

    kind: str  # "file", "exec", "link" or "submodule"
    id: str


def object_id(kind: str, content: IO[bytes], size: int) -> str:
    """The id (SHA-1) of a git object."""
    digest = hashlib.sha1(f"{kind} {size}\0".encode())
    while chunk := content.read(1 << 20):
        digest.update(chunk)
    return digest.hexdigest()


def read_objects(stream: IO[bytes]) -> dict[str, bytes]:
    """The objects in the output of ``git cat-file --batch``, by ids computed from their content."""
    objects = {}
    while header := stream.readline():
        _, kind, size = header.decode().split()
        content = stream.read(int(size))
        objects[object_id(kind, io.BytesIO(content), len(content))] = content
        stream.read(1)
    return objects


def entries_of(commit: str, objects: Mapping[str, bytes]) -> Iterator[tuple[str, Entry]]:
    """The files, links and submodules of one commit, by path."""
    trees = [("", objects[commit].split(maxsplit=2)[1].decode())]
    while trees:
        prefix, tree = trees.pop()
        data, start = objects[tree], 0
        while start < len(data):
            end = data.index(b"\0", start)
            digits, _, name = data[start:end].partition(b" ")
            start = end + 21
            path, mode, id = prefix + os.fsdecode(name), int(digits, 8), data[end + 1 : start].hex()
            if mode == 0o40000:
                trees.append((f"{path}/", id))
            else:
                plain = "exec" if mode & 0o100 else "file"
                yield path, Entry({0o120000: "link", 0o160000: "submodule"}.get(mode, plain), id)


def wants_submodule(source: Source, path: str) -> bool:
    """Whether the submodule at ``path`` is requested, or is inside or above one that is."""
    if isinstance(source.submodules, bool):
        return source.submodules
    asked = [f"{name.strip('/')}/" for name in source.submodules]
    return any(f"{path}/".startswith(name) or name.startswith(f"{path}/") for name in asked)


def verify_snapshot(path: Path, source: Source) -> None:
    """Raise ``FetchError`` unless a snapshot holds exactly the files of the source's commit."""
    mismatch = f"it is not commit {source.digest}"
    with reporting_damage(path.name), open(path, "rb") as file:
        members = tar_members(file)
        first, objects = next(members, (None, None))
        if not first or not objects or first.name != OBJECTS_FILE or first.size > _MAX_OBJECTS_SIZE:
            raise FetchError(f"{mismatch}: it has no {OBJECTS_FILE}")
        try:
            check_format(path.name, int(objects.readline().removeprefix(b"format ")), FORMAT)
            expected = dict(_expected_entries(source, source.digest, "", read_objects(objects)))
        except (KeyError, ValueError):
            raise FetchError(f"{mismatch}: its {OBJECTS_FILE} does not describe it") from None
        for member, content in members:
            entry = expected.pop(member.name, None)
            if content:
                kind = "exec" if member.mode & 0o100 else "file"
                matches = entry == Entry(kind, object_id("blob", content, member.size))
            elif member.issym():
                target = os.fsencode(member.linkname)
                matches = entry == Entry("link", object_id("blob", io.BytesIO(target), len(target)))
            else:
                is_empty_folder = entry is not None and entry.kind == "submodule"
                matches = member.isdir() and (is_empty_folder or member.name == TOP)
            if not matches:
                raise FetchError(f"{mismatch}: {member.name} differs")
    if expected:
        raise FetchError(f"{mismatch}: it lacks {next(iter(expected))}")


def _expected_entries(
    source: Source, commit: str, prefix: str, objects: Mapping[str, bytes]
) -> Iterator[tuple[str, Entry]]:
    for path, entry in entries_of(commit, objects):
        if entry.kind == "submodule" and wants_submodule(source, prefix + path):
            yield from _expected_entries(source, entry.id, f"{prefix}{path}/", objects)
        else:
            yield f"{TOP}/{prefix}{path}", entry
