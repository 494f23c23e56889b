"""Rewrites the prefixes in a package's files for another store."""

from __future__ import annotations

import mmap
import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.locations import patchelf_command
from hpcpkg.base.programs import run_program
from hpcpkg.build.text_files import with_short_shebang, write_if_changed
from hpcpkg.buildcache.errors import Refused
from hpcpkg.model.node import HASH_LENGTH
from hpcpkg.store.short_links import is_short_link

_FILES_PER_CALL = 200


class PrefixReferences(NamedTuple):
    """The files of a package that contain a prefix, by type. Paths are relative."""

    links: list[str]
    texts: list[str]
    binaries: list[str]  # with a path among their data
    loaders: dict[str, list[tuple[str, str]]]  # ELF files: each field for the loader, and its value


class PathPattern:
    """Finds any of ``paths`` in a file, even if an earlier relocation padded it with slashes.

    The longest one wins. A path without a hash must end where its name ends: /opt/mpi is not found
    in /opt/mpich.
    """

    def __init__(self, paths: Iterable[str]) -> None:
        self._paths = {_unpadded(os.fsencode(path)): path for path in paths}
        choices = map(self._choice, sorted(self._paths, key=len, reverse=True))
        self.regex = re.compile(b"|".join(choices) or b"(?!)")

    def path_in(self, found: re.Match[bytes]) -> str:
        """The path that was matched, as it was given."""
        return self._paths[_unpadded(found[0])]

    @staticmethod
    def _choice(path: bytes) -> bytes:
        first, *others = map(re.escape, path.split(b"/")[1:])
        is_unique = re.search(rb"[a-z2-7]{%d}$" % HASH_LENGTH, path) or is_short_link(path)
        return b"/" + b"/+".join([first, *others]) + (b"" if is_unique else rb"(?![\w+-]|\.\w)")


def _unpadded(path: bytes) -> bytes:
    return re.sub(b"//+", b"/", path)


def hash_of_prefix(prefix: str, hashes: Iterable[str] = (), owners: Mapping[str, str] = {}) -> str:
    """The hash of the node that a prefix belongs to. A short link's is one of ``hashes``.

    ``owners`` has those of the projected prefixes that do not end in theirs.
    """
    if prefix in owners:
        return owners[prefix]
    if is_short_link(os.fsencode(prefix)):
        return next((each for each in hashes if each.startswith(os.path.basename(prefix))), "")
    return prefix[-HASH_LENGTH:]


class PathMap:
    """Replaces each path among the keys of ``new`` with its value."""

    def __init__(self, new: Mapping[str, str]) -> None:
        self._pattern = PathPattern(new)
        self._new = {old: os.fsencode(path) for old, path in new.items()}

    def _replacement(self, found: re.Match[bytes]) -> bytes:
        return self._new[self._pattern.path_in(found)]

    def apply_to_bytes(self, text: bytes) -> bytes:
        """Replace the prefixes in ``text``, in one pass since a new one may contain an old one."""
        return self._pattern.regex.sub(self._replacement, text)

    def apply_to_text(self, text: str) -> str:
        """Replace the prefixes in ``text``."""
        return os.fsdecode(self.apply_to_bytes(os.fsencode(text)))

    def apply_to_json(self, data: Any) -> Any:
        """Replace the prefixes in plain data, such as decoded JSON."""
        if isinstance(data, dict):
            return {key: self.apply_to_json(value) for key, value in data.items()}
        if isinstance(data, (list, tuple)):
            return list(map(self.apply_to_json, data))
        return self.apply_to_text(data) if isinstance(data, str) else data

    def apply_in_place(self, data: mmap.mmap) -> set[str]:
        """Overwrite each prefix whose replacement fits. Return the others.

        Slashes pad the remaining space. Ending the string early would break C++, Fortran and Rust,
        whose compilers have built its length into the code.
        """
        stale = set()
        for found in list(self._pattern.regex.finditer(data)):
            parent, name = os.path.split(self._replacement(found))
            if (slashes := len(found[0]) - len(parent) - len(name)) > 0:
                data[found.start() : found.end()] = parent + b"/" * slashes + name
            else:
                stale.add(self._pattern.path_in(found))
        return stale


class PrefixMap(PathMap):
    """Replaces the prefixes ``old`` with those in ``new``, which are keyed by hash."""

    def __init__(
        self, old: Iterable[str], new: Mapping[str, Path], owners: Mapping[str, str] = {}
    ) -> None:
        self.hashes = {prefix: hash_of_prefix(prefix, new, owners) for prefix in old}
        super().__init__({prefix: str(new[key]) for prefix, key in self.hashes.items()})


def relocate(prefix: Path, mentions: PrefixReferences, prefix_map: PrefixMap) -> set[str]:
    """Relocate the files of ``prefix``. Return the hashes whose old prefix stays in a binary."""
    relocate_texts(prefix, mentions.texts, prefix_map)
    stale = relocate_binaries(prefix, mentions.binaries, prefix_map)
    edits = {
        name: [(field, old, prefix_map.apply_to_text(old)) for field, old in fields]
        for name, fields in mentions.loaders.items()
    }
    edit_loader_fields(prefix, edits)
    relocate_links(prefix, mentions.links, prefix_map)
    return {prefix_map.hashes[each] for each in stale}


def relocate_texts(prefix: Path, names: Collection[str], prefix_map: PathMap) -> None:
    """Rewrite the text files ``names`` of ``prefix``."""
    for path in _distinct_files(prefix, names):
        original = path.read_bytes()
        moved = prefix_map.apply_to_bytes(original)
        if moved != original:
            # A long "#!" line moves the script to this name, and no write may follow a link.
            if os.path.islink(script := path.with_name(f".{path.name}.script")):
                script.unlink()
            write_if_changed(path, original, with_short_shebang(path, moved))
    for name in names:
        _drop_bytecode(prefix / name)


def relocate_binaries(prefix: Path, names: Iterable[str], prefix_map: PathMap) -> set[str]:
    """Rewrite the files ``names`` in place. Return the paths whose replacement is too long."""
    stale: set[str] = set()
    for path in _distinct_files(prefix, names):
        with open(path, "r+b") as file, mmap.mmap(file.fileno(), 0) as data:
            stale |= prefix_map.apply_in_place(data)
    return stale


def relocate_links(prefix: Path, names: Iterable[str], prefix_map: PathMap) -> None:
    """Change the targets of the symbolic links ``names`` of ``prefix``."""
    for name in names:
        link = _safe_path(prefix, name)
        target = prefix_map.apply_to_text(os.readlink(link))
        link.unlink()
        link.symlink_to(target)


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


def edit_loader_fields(prefix: Path, edits: Mapping[str, list[tuple[str, str, str]]]) -> None:
    """Change ELF files' fields for the loader. Each edit is the field, its value and a new one."""
    by_edit: dict[tuple[str, ...], list[Path]] = {}
    for name, fields in edits.items():
        for field, old, new in fields:
            if new != old:
                edit = _patchelf_options(field, old, new)
                by_edit.setdefault(edit, []).append(regular_file(prefix, name))
    command = patchelf_command() if by_edit else ""
    for edit, paths in by_edit.items():
        for start in range(0, len(paths), _FILES_PER_CALL):
            result = run_program([command, *edit, *paths[start : start + _FILES_PER_CALL]])
            if result.status:
                raise HpcpkgError(f"patchelf cannot relocate it: {result.stderr.strip()}")


def _patchelf_options(field: str, old: str, new: str) -> tuple[str, ...]:
    if not new:
        return ("--remove-rpath",)
    return {
        "rpath": ("--force-rpath", "--set-rpath", new),
        "runpath": ("--set-rpath", new),
        "needed": ("--replace-needed", old, new),
        "soname": ("--set-soname", new),
        "interpreter": ("--set-interpreter", new),
    }[field]
