"""Rewrites the prefixes in a package's files for another store."""

from __future__ import annotations

import mmap
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.locations import patchelf_command
from hpcpkg.base.programs import run_program
from hpcpkg.build.text_files import with_short_shebang, write_if_changed
from hpcpkg.buildcache.errors import Refused
from hpcpkg.model.node import HASH_LENGTH

_FILES_PER_CALL = 200


class PrefixReferences(NamedTuple):
    """The files of a package that contain a prefix, by type. Paths are relative."""

    links: list[str]
    texts: list[str]
    binaries: list[str]  # with a path among their data
    loaders: dict[str, list[tuple[str, str]]]  # ELF files: each field for the loader, and its value


def prefix_pattern(prefixes: Iterable[str]) -> re.Pattern[bytes]:
    """A pattern for any of ``prefixes``, even if an earlier relocation padded it with slashes."""
    parts = (os.path.split(os.fsencode(prefix)) for prefix in prefixes)
    choices = [re.escape(parent) + b"/+" + re.escape(name) for parent, name in parts]
    return re.compile(b"|".join(choices) or b"(?!)")


def hash_in(found: re.Match[bytes]) -> str:
    """The hash of the node whose prefix was matched."""
    return found[0][-HASH_LENGTH:].decode()


class PrefixMap:
    """Replaces the prefixes ``old`` with those in ``new``, which are keyed by hash."""

    def __init__(self, old: Iterable[str], new: Mapping[str, Path]) -> None:
        self._pattern = prefix_pattern(old)
        self._new = {node_hash: os.fsencode(prefix) for node_hash, prefix in new.items()}

    def apply_to_bytes(self, text: bytes) -> bytes:
        """Replace the prefixes in ``text``, in one pass since a new one may contain an old one."""
        return self._pattern.sub(lambda found: self._new[hash_in(found)], text)

    def apply_to_text(self, text: str) -> str:
        """Replace the prefixes in ``text``."""
        return os.fsdecode(self.apply_to_bytes(os.fsencode(text)))

    def apply_to_json(self, data: Any) -> Any:
        """Replace the prefixes in decoded JSON."""
        if isinstance(data, dict):
            return {key: self.apply_to_json(value) for key, value in data.items()}
        if isinstance(data, list):
            return list(map(self.apply_to_json, data))
        return self.apply_to_text(data) if isinstance(data, str) else data

    def apply_in_place(self, data: mmap.mmap) -> set[str]:
        """Overwrite each prefix whose replacement fits. Return the hashes of the others.

        Slashes pad the remaining space. Ending the string early would break C++, Fortran and Rust,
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


def relocate(prefix: Path, mentions: PrefixReferences, prefix_map: PrefixMap) -> set[str]:
    """Relocate the files of ``prefix``. Return the hashes whose old prefix stays in a binary."""
    for path in _distinct_files(prefix, mentions.texts):
        original = path.read_bytes()
        moved = prefix_map.apply_to_bytes(original)
        if moved != original:
            # A long "#!" line moves the script to this name, and no write may follow a link.
            if os.path.islink(script := path.with_name(f".{path.name}.script")):
                script.unlink()
            write_if_changed(path, original, with_short_shebang(path, moved))
    for name in mentions.texts:
        _drop_bytecode(prefix / name)
    stale: set[str] = set()
    for path in _distinct_files(prefix, mentions.binaries):
        with open(path, "r+b") as file, mmap.mmap(file.fileno(), 0) as data:
            stale |= prefix_map.apply_in_place(data)
    _edit_loader_fields(prefix, mentions.loaders, prefix_map)
    for name in mentions.links:
        link = _safe_path(prefix, name)
        target = prefix_map.apply_to_text(os.readlink(link))
        link.unlink()
        link.symlink_to(target)
    return stale


def _safe_path(folder: Path, name: str) -> Path:
    """The path ``name`` in ``folder``. It is refused if it leaves it or passes through a link."""
    path, parts = folder / name, name.split("/")
    parents = (folder.joinpath(*parts[:depth]) for depth in range(1, len(parts)))
    if {"", ".", ".."}.intersection(parts) or any(map(os.path.islink, parents)):
        raise Refused(f"its archive would change {name!r}, which is outside the prefix")
    return path


def regular_file(folder: Path, name: str) -> Path:
    """The path of the regular file ``name`` in ``folder``, reached through no link."""
    path = _safe_path(folder, name)
    if path.is_symlink() or not path.is_file():
        raise Refused(f"its archive lacks the file {name!r}")
    return path


def _distinct_files(prefix: Path, names: Iterable[str]) -> Iterator[Path]:
    """One path for each inode, since hard links must not be relocated twice."""
    paths = (regular_file(prefix, name) for name in names)
    return iter({path.stat().st_ino: path for path in paths}.values())


def _drop_bytecode(path: Path) -> None:
    """Remove what Python compiled from a file that has changed."""
    folder = path.with_name("__pycache__")
    if path.suffix == ".py" and folder.is_dir() and not folder.is_symlink():
        for compiled in folder.iterdir():
            if compiled.name.startswith(f"{path.stem}."):
                compiled.unlink()


def _edit_loader_fields(
    prefix: Path, loaders: Mapping[str, list[tuple[str, str]]], prefix_map: PrefixMap
) -> None:
    by_edit: dict[tuple[str, ...], list[Path]] = {}
    for name, fields in loaders.items():
        for field, old in fields:
            if (new := prefix_map.apply_to_text(old)) != old:
                edit = _patchelf_options(field, old, new)
                by_edit.setdefault(edit, []).append(regular_file(prefix, name))
    command = patchelf_command() if by_edit else ""
    for edit, paths in by_edit.items():
        for start in range(0, len(paths), _FILES_PER_CALL):
            result = run_program([command, *edit, *paths[start : start + _FILES_PER_CALL]])
            if result.status:
                raise HpcpkgError(f"patchelf cannot relocate it: {result.stderr.strip()}")


def _patchelf_options(field: str, old: str, new: str) -> tuple[str, ...]:
    return {
        "rpath": ("--force-rpath", "--set-rpath", new),
        "runpath": ("--set-rpath", new),
        "needed": ("--replace-needed", old, new),
        "soname": ("--set-soname", new),
        "interpreter": ("--set-interpreter", new),
    }[field]
