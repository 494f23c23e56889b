"""Puts wheels into a prefix, and points their binaries at the libraries of the graph."""

from __future__ import annotations

import base64
import hashlib
import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hpcpkg.base.files import regular_files
from hpcpkg.recipe.context import Context, RecipeError
from hpcpkg.recipe.run_paths import dependency_folders, run_path_entries

if TYPE_CHECKING:
    from installer.records import RecordEntry

# Smaller files are not worth linking while a recipe may still edit them; the store does it later.
_LINKED_BYTES = 1 << 20


def install_wheel(
    file: Path,
    prefix: Path,
    site_packages: Path,
    python: Path,
    twins: Sequence[Path] = (),
    link: Callable[[Path, Path], None] = os.link,
) -> None:
    """Unpack ``file``, and write its commands so that ``python`` runs them.

    A large binary file that one of the prefixes ``twins`` has, unchanged, is linked from there.
    """
    from zipfile import BadZipFile

    from installer import install
    from installer.destinations import SchemeDictionaryDestination
    from installer.exceptions import InstallerError
    from installer.records import InvalidRecordEntry, RecordEntry, parse_record_file
    from installer.sources import WheelFile

    folders = {"purelib": site_packages, "platlib": site_packages, "data": prefix}
    folders |= {"scripts": prefix / "bin", "headers": prefix / "include"}

    class Destination(SchemeDictionaryDestination):
        def write_to_fs(self, scheme: Any, path: str, *args: Any, **options: Any) -> Any:
            if Path(path).is_absolute() or ".." in Path(path).parts:
                raise RecipeError(f"{file.name} holds {path}, which is outside the prefix")
            # Wheels of one namespace share files, and a resumed install finds its own.
            target = folders[scheme] / path
            target.unlink(missing_ok=True)
            if path in large:
                copies = (twin / target.relative_to(prefix) for twin in twins)
                if any(_link_if_sound(copy, target, large[path], link) for copy in copies):
                    return large[path]
            record = super().write_to_fs(scheme, path, *args, **options)
            if target.suffix == ".py":
                # Its compiled form records this time, so only with the same one can it be shared.
                os.utime(target, (time.time(), file.stat().st_mtime))
            return record

    print(f"==> install {file.name}", flush=True)
    destination = Destination({k: str(v) for k, v in folders.items()}, str(python), "posix")
    try:
        with WheelFile.open(file) as wheel:
            rows = parse_record_file(wheel.read_dist_info("RECORD").splitlines()) if twins else ()
            records = (RecordEntry.from_elements(*row) for row in rows)
            large = {each.path: each for each in records if (each.size or 0) >= _LINKED_BYTES}
            install(wheel, destination, {"INSTALLER": b"hpcpkg\n"})
    except (InstallerError, InvalidRecordEntry, BadZipFile, KeyError, ValueError) as error:
        raise RecipeError(f"{file.name} is not a valid wheel: {error}") from None


def _link_if_sound(
    copy: Path, target: Path, record: RecordEntry, link: Callable[[Path, Path], None]
) -> bool:
    """Make ``target`` a hard link to ``copy``, if that is binary and as the wheel records it."""
    with suppress(OSError), open(copy, "rb") as file:
        digest, block = hashlib.sha256(), file.read(1 << 20)
        if b"\0" not in block or copy.is_symlink() or not record.hash_:
            return False
        while block:
            digest.update(block)
            block = file.read(1 << 20)
        if base64.urlsafe_b64encode(digest.digest()).decode().rstrip("=") == record.hash_.value:
            target.parent.mkdir(parents=True, exist_ok=True)
            link(copy, target)
            print(f"linked {record.path} from {copy}")
            return True
    return False


def complete_run_paths(ctx: Context) -> None:
    """Extend the run path of each binary that does not find a library of the graph by itself.

    A manylinux wheel expects the host to have some, such as zlib, and others to be loaded already.
    """
    files = sorted(regular_files(ctx.prefix))
    links = (path for path in ctx.prefix.rglob("*.so*") if path.is_symlink())
    own = {file.name: file.parent for file in (*files, *links)}
    offered = dependency_folders(ctx)

    for file, needed, run_path in _dynamic_sections(files):
        spelt = (folder.replace("${ORIGIN}", "$ORIGIN") for folder in run_path)
        searched = [Path(folder.replace("$ORIGIN", str(file.parent))) for folder in spelt]
        added = []
        for name in needed:
            if any((folder / name).exists() for folder in searched):
                continue
            if name in own:
                added.append(f"$ORIGIN/{os.path.relpath(own[name], file.parent)}")
            else:
                holders = [key for key, folder in offered.items() if (folder / name).exists()]
                added += run_path_entries(ctx, file, holders[:1])
        if added:
            ctx.set_run_path(file, [*run_path, *added])


def _dynamic_sections(files: list[Path]) -> Iterator[tuple[Path, list[str], list[str]]]:
    """Each ELF file, the libraries that it needs, and its run path."""
    from elftools.common.exceptions import ELFError
    from elftools.elf.elffile import ELFFile

    for file in files:
        with file.open("rb") as stream:
            try:
                segments = ELFFile(stream).iter_segments("PT_DYNAMIC")
                tags = [tag for segment in segments for tag in segment.iter_tags()]
            except ELFError:
                continue
        paths = ":".join(getattr(tag, "runpath", getattr(tag, "rpath", "")) for tag in tags)
        needed = [tag.needed for tag in tags if hasattr(tag, "needed")]
        yield file, needed, [folder for folder in paths.split(":") if folder]
