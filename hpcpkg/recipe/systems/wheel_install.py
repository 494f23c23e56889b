"""Installs wheels into a prefix, and points their binaries at the graph's libraries."""

from __future__ import annotations

import mmap
import os
import time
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


def install_wheel(ctx: Context, file: Path, site_packages: Path, python: Path) -> None:
    """Unpack ``file`` into the prefix, and write its commands so that ``python`` runs them.

    A large binary file that one of ``ctx.twins`` has unchanged is hard-linked from there.
    """
    from zipfile import BadZipFile

    from installer import install
    from installer.destinations import SchemeDictionaryDestination
    from installer.exceptions import InstallerError
    from installer.records import InvalidRecordEntry, RecordEntry, parse_record_file
    from installer.sources import WheelFile

    folders = {"purelib": site_packages, "platlib": site_packages, "data": ctx.prefix}
    folders |= {"scripts": ctx.prefix / "bin", "headers": ctx.prefix / "include"}

    class Destination(SchemeDictionaryDestination):
        def write_to_fs(self, scheme: Any, path: str, *args: Any, **options: Any) -> Any:
            if Path(path).is_absolute() or ".." in Path(path).parts:
                raise RecipeError(f"{file.name} holds {path}, which is outside the prefix")
            # Wheels of one namespace share files, and a resumed install finds its own.
            target = folders[scheme] / path
            target.unlink(missing_ok=True)
            if path in large:
                copies = (twin / target.relative_to(ctx.prefix) for twin in ctx.twins)
                if any(_link_if_identical(ctx, copy, target, large[path]) for copy in copies):
                    return large[path]
            record = super().write_to_fs(scheme, path, *args, **options)
            if target.suffix == ".py":
                # The bytecode records this time, so it can be shared only if the time is fixed.
                os.utime(target, (time.time(), file.stat().st_mtime))
            return record

    print(f"==> install {file.name}", flush=True)
    destination = Destination({k: str(v) for k, v in folders.items()}, str(python), "posix")
    try:
        with WheelFile.open(file) as wheel:
            lines = wheel.read_dist_info("RECORD").splitlines() if ctx.twins else []
            records = (RecordEntry.from_elements(*row) for row in parse_record_file(lines))
            large = {each.path: each for each in records if (each.size or 0) >= _LINKED_BYTES}
            install(wheel, destination, {"INSTALLER": b"hpcpkg\n"})
    except (InstallerError, InvalidRecordEntry, BadZipFile, KeyError, ValueError) as error:
        raise RecipeError(f"{file.name} is not a valid wheel: {error}") from None


def _link_if_identical(ctx: Context, copy: Path, target: Path, record: RecordEntry) -> bool:
    """Make ``target`` a hard link to ``copy``, if that is binary and matches the wheel's record."""
    with suppress(OSError), open(copy, "rb") as file:
        if b"\0" not in file.read(1 << 20) or copy.is_symlink() or not record.hash_:
            return False
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            is_identical = record.hash_.validate(content)  # type: ignore[arg-type]
        if is_identical:
            target.parent.mkdir(parents=True, exist_ok=True)
            ctx.link_from_twin(copy, target)
            print(f"linked {record.path} from {copy}")
            return True
    return False


def complete_run_paths(ctx: Context) -> None:
    """Extend the run path of each binary that does not find a library of the graph by itself.

    A manylinux wheel expects the host to have some, such as zlib, and others to be loaded already.
    """
    from hpcpkg.base.elf import read_dynamic

    files = sorted(regular_files(ctx.prefix))
    links = (path for path in ctx.prefix.rglob("*.so*") if path.is_symlink())
    own = {file.name: file.parent for file in (*files, *links)}
    offered = dependency_folders(ctx)

    for file in files:
        if not (dynamic := read_dynamic(file)):
            continue
        normalized = (folder.replace("${ORIGIN}", "$ORIGIN") for folder in dynamic.run_path)
        searched = [Path(folder.replace("$ORIGIN", str(file.parent))) for folder in normalized]
        added = []
        for name in dynamic.needed:
            if any((folder / name).exists() for folder in searched):
                continue
            if name in own:
                added.append(f"$ORIGIN/{os.path.relpath(own[name], file.parent)}")
            else:
                providers = [key for key, folder in offered.items() if (folder / name).exists()]
                added += run_path_entries(ctx, file, providers[:1])
        if added:
            ctx.set_run_path(file, [*dynamic.run_path, *added])
