"""Makes the files of a prefix point at another store."""

from __future__ import annotations

import mmap
import os
import re
import subprocess
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.locations import patchelf_command
from hpcpkg.build.scripts import rewrite, with_short_shebang
from hpcpkg.buildcache.errors import Refused
from hpcpkg.model.node import HASH_LENGTH

_FILES_A_CALL = 200


class Mentions(NamedTuple):
    """The files of a prefix that mention a prefix, by how they are mended. Paths are relative."""

    links: list[str]
    texts: list[str]
    binaries: list[str]  # with a path among their data
    loaders: dict[str, list[tuple[str, str]]]  # ELF files: each field for the loader, and its value


def prefix_pattern(prefixes: Iterable[str]) -> re.Pattern[bytes]:
    """Matches any of ``prefixes``, also as an earlier move has padded it."""
    halves = (os.path.split(os.fsencode(prefix)) for prefix in prefixes)
    choices = [re.escape(parent) + b"/+" + re.escape(name) for parent, name in halves]
    return re.compile(b"|".join(choices) or b"(?!)")


def hash_in(found: re.Match[bytes]) -> str:
    """The hash of the node whose prefix was matched."""
    return found[0][-HASH_LENGTH:].decode()


class Move:
    """From the prefixes ``old`` to those in ``new``, which are by hash."""

    def __init__(self, old: Iterable[str], new: Mapping[str, Path]) -> None:
        self._pattern = prefix_pattern(old)
        self._new = {node_hash: os.fsencode(prefix) for node_hash, prefix in new.items()}

    def of_bytes(self, text: bytes) -> bytes:
        """``text`` after the move. It takes one pass, since a new prefix may hold an old one."""
        return self._pattern.sub(lambda found: self._new[hash_in(found)], text)

    def of_text(self, text: str) -> str:
        """``text`` after the move."""
        return os.fsdecode(self.of_bytes(os.fsencode(text)))

    def of_data(self, data: Any) -> Any:
        """Decoded JSON after the move."""
        if isinstance(data, dict):
            return {key: self.of_data(value) for key, value in data.items()}
        if isinstance(data, list):
            return list(map(self.of_data, data))
        return self.of_text(data) if isinstance(data, str) else data

    def in_place(self, data: mmap.mmap) -> set[str]:
        """Overwrite each prefix that has room for its successor. Return the hashes of the others.

        Slashes fill what is left over. Ending the string early would break C++, Fortran and Rust,
        whose compilers have built its length into the code.
        """
        stale = set()
        for found in list(self._pattern.finditer(data)):
            parent, name = os.path.split(self._new[hash_in(found)])
            if (slashes := len(found[0]) - len(parent) - len(name)) > 0:
                data[found.start() : found.end()] = parent + b"/" * slashes + name
            else:
                stale.add(hash_in(found))
        return stale


def relocate(prefix: Path, mentions: Mentions, move: Move) -> set[str]:
    """Mend the files of ``prefix``. Return the hashes whose old prefix stays in a binary file."""
    for path in _distinct_files(prefix, mentions.texts):
        original = path.read_bytes()
        moved = move.of_bytes(original)
        if moved != original:
            # A long "#!" line moves the script to this name, and no write may follow a link.
            if os.path.islink(twin := path.with_name(f".{path.name}.script")):
                twin.unlink()
            rewrite(path, original, with_short_shebang(path, moved))
    for name in mentions.texts:
        _drop_bytecode(prefix / name)
    stale: set[str] = set()
    for path in _distinct_files(prefix, mentions.binaries):
        with open(path, "r+b") as file, mmap.mmap(file.fileno(), 0) as data:
            stale |= move.in_place(data)
    _edit_loader_fields(prefix, mentions.loaders, move)
    for name in mentions.links:
        link = member(prefix, name)
        target = move.of_text(os.readlink(link))
        link.unlink()
        link.symlink_to(target)
    return stale


def member(folder: Path, name: str) -> Path:
    """The path ``name`` in ``folder``, provided that the way to it passes through no link."""
    path, parts = folder / name, name.split("/")
    ways = (folder.joinpath(*parts[:depth]) for depth in range(1, len(parts)))
    if {"", ".", ".."}.intersection(parts) or any(map(os.path.islink, ways)):
        raise Refused(f"its archive would change {name!r}, which is outside the prefix")
    return path


def plain_file(folder: Path, name: str) -> Path:
    """As ``member``, for what has to be a file and no link."""
    path = member(folder, name)
    if path.is_symlink() or not path.is_file():
        raise Refused(f"its archive lacks the file {name!r}")
    return path


def _distinct_files(prefix: Path, names: Iterable[str]) -> Iterator[Path]:
    """One name for each file, since hard links must not be moved twice."""
    paths = (plain_file(prefix, name) for name in names)
    return iter({path.stat().st_ino: path for path in paths}.values())


def _drop_bytecode(path: Path) -> None:
    """Remove what Python compiled from a file that has changed."""
    folder = path.with_name("__pycache__")
    if path.suffix == ".py" and folder.is_dir() and not folder.is_symlink():
        for compiled in folder.iterdir():
            if compiled.name.startswith(f"{path.stem}."):
                compiled.unlink()


def _edit_loader_fields(
    prefix: Path, loaders: Mapping[str, list[tuple[str, str]]], move: Move
) -> None:
    alike: dict[tuple[str, ...], list[Path]] = {}
    for name, fields in loaders.items():
        for field, old in fields:
            if (new := move.of_text(old)) != old:
                edit = _patchelf_options(field, old, new)
                alike.setdefault(edit, []).append(plain_file(prefix, name))
    command = patchelf_command() if alike else ""
    for edit, paths in alike.items():
        for start in range(0, len(paths), _FILES_A_CALL):
            files = paths[start : start + _FILES_A_CALL]
            result = subprocess.run([command, *edit, *files], capture_output=True)
            if result.returncode:
                said = result.stderr.decode(errors="replace").strip()
                raise HpcpkgError(f"patchelf cannot relocate it: {said}")


def _patchelf_options(field: str, old: str, new: str) -> tuple[str, ...]:
    return {
        "rpath": ("--force-rpath", "--set-rpath", new),
        "runpath": ("--set-rpath", new),
        "needed": ("--replace-needed", old, new),
        "soname": ("--set-soname", new),
        "interpreter": ("--set-interpreter", new),
    }[field]
