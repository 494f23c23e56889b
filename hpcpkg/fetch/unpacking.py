"""Turns a fetched source into a source tree."""

from __future__ import annotations

import os
from pathlib import Path
from typing import IO
from zipfile import ZipFile

from hpcpkg.base.ownership import scratch_folder
from hpcpkg.fetch import archive_formats
from hpcpkg.fetch.errors import BadArchive
from hpcpkg.fetch.git_snapshot import TOP
from hpcpkg.fetch.layout import filename_of
from hpcpkg.fetch.safe_extraction import Extraction, Limits, check_links
from hpcpkg.model.source import Fetched, Source


def unpack(fetched: Fetched, destination: Path) -> None:
    """Unpack a source into ``destination``, merging with what is there.

    A single top folder is stripped, except from wheels and conda packages. An archive that is
    refused, with ``BadArchive``, leaves ``destination`` as it was.
    """
    with scratch_folder(destination.parent / f".{destination.name}.unpacking") as folder:
        scratch = folder / "tree"
        with archive_formats.reporting_damage(filename_of(fetched.source)):
            extraction = Extraction(scratch, Limits())
            may_strip = _extract(Path(fetched.path), fetched.source, extraction)
            extraction.finish()
            top = _top_folder(scratch, fetched.source) if may_strip else ""
            prefix = f"{top}/" if top else ""
            links = [link[len(prefix) :] for link in extraction.links if link.startswith(prefix)]
            check_links(links, scratch / top, destination)
            moves = _plan_merge(scratch / top, destination.resolve())
        for origin, target in moves:
            os.replace(origin, target)


def _extract(path: Path, source: Source, extraction: Extraction) -> bool:
    """Extract ``path``, and return whether a single top folder should be stripped."""
    if path.is_dir():
        _copy_tree(path, "", extraction)
        return False
    name = filename_of(source)
    with open(path, "rb") as file:
        suffix = archive_formats.format_of(file)
        status = path.stat()
        if not source.expand:
            # A download has no file mode, and an installer has to be executable.
            mode = 0o755 if file.read(4).startswith((b"#!", b"\x7fELF")) else 0o644
            file.seek(0)
            extraction.add_file(name, file, status.st_size, mode, status.st_mtime)
            return False
        if suffix == "zip" and name.endswith(".conda"):
            _read_conda(file, extraction)
            return False
        if suffix == "zip":
            archive_formats.read_zip(ZipFile(file), extraction)
            return not name.endswith(".whl")
        if archive_formats.is_tar(file):
            archive_formats.read_tar(file, extraction)
            if source.kind == "conda":
                extraction.remove_top_folder("info")
            return source.kind != "conda"
        if not suffix:
            raise BadArchive("it is not an archive", hint="expand=False takes a file as it is")
        content = archive_formats.decompressed(file)
        extraction.add_file(name.removesuffix(f".{suffix}"), content, 0, 0o644, status.st_mtime)
        return False


def _read_conda(file: IO[bytes], extraction: Extraction) -> None:
    with ZipFile(file) as package:
        payloads = [name for name in package.namelist() if name.startswith("pkg-")]
        if not payloads:
            raise BadArchive("it is not a conda package")
        with package.open(payloads[0]) as payload:
            archive_formats.read_tar(payload, extraction)
    extraction.remove_top_folder("info")


def _copy_tree(folder: Path, prefix: str, extraction: Extraction) -> None:
    for path in folder.iterdir():
        name, status = prefix + path.name, path.lstat()
        if path.name == ".git":  # a tree's digest does not cover it
            continue
        if path.is_symlink():
            extraction.add_symlink(name, os.readlink(path))
        elif path.is_dir():
            extraction.add_folder(name, status.st_mtime)
            _copy_tree(path, f"{name}/", extraction)
        elif path.is_file():
            with open(path, "rb") as file:
                extraction.add_file(name, file, status.st_size, status.st_mode, status.st_mtime)


def _top_folder(tree: Path, source: Source) -> str:
    """The name of the one folder that holds everything, if there is one."""
    if source.algorithm == "commit":
        return TOP
    # Archives made on a Mac have metadata files beside their top folder.
    mac_metadata = ("._", "__MACOSX", ".DS_Store")
    entries = [path for path in tree.iterdir() if not path.name.startswith(mac_metadata)]
    return entries[0].name if len(entries) == 1 and _is_folder(entries[0]) else ""


def _plan_merge(origin: Path, target: Path) -> list[tuple[Path, Path]]:
    """The renames that merge ``origin`` into ``target``."""
    if not os.path.lexists(target) or not (_is_folder(origin) or _is_folder(target)):
        return [(origin, target)]
    if not (_is_folder(origin) and _is_folder(target)):
        raise BadArchive(f"{target} would be both a folder and a file or link")
    return [move for path in origin.iterdir() for move in _plan_merge(path, target / path.name)]


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()
