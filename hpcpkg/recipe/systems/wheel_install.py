"""Puts wheels into a prefix, and points their binaries at the libraries of the graph."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hpcpkg.base.files import regular_files
from hpcpkg.base.locations import is_system_path
from hpcpkg.recipe.context import Context, RecipeError


def install_wheel(file: Path, prefix: Path, site_packages: Path, python: Path) -> None:
    """Unpack ``file``, and write its commands so that ``python`` runs them."""
    from zipfile import BadZipFile

    from installer import install
    from installer.destinations import SchemeDictionaryDestination
    from installer.exceptions import InstallerError
    from installer.sources import WheelFile

    folders = {"purelib": site_packages, "platlib": site_packages, "data": prefix}
    folders |= {"scripts": prefix / "bin", "headers": prefix / "include"}

    class Destination(SchemeDictionaryDestination):
        def write_to_fs(self, scheme: Any, path: str, *args: Any, **options: Any) -> Any:
            if Path(path).is_absolute() or ".." in Path(path).parts:
                raise RecipeError(f"{file.name} holds {path}, which is outside the prefix")
            # Wheels of one namespace share files, and a resumed install finds its own.
            (folders[scheme] / path).unlink(missing_ok=True)
            return super().write_to_fs(scheme, path, *args, **options)

    print(f"==> install {file.name}", flush=True)
    destination = Destination({k: str(v) for k, v in folders.items()}, str(python), "posix")
    try:
        with WheelFile.open(file) as wheel:
            install(wheel, destination, {"INSTALLER": b"hpcpkg\n"})
    except (InstallerError, BadZipFile, KeyError, ValueError) as error:
        raise RecipeError(f"{file.name} is not a valid wheel: {error}") from None


def complete_run_paths(ctx: Context) -> None:
    """Extend the run path of each binary that does not find a library of the graph by itself.

    A manylinux wheel expects the host to have some, such as zlib, and others to be loaded already.
    """
    files = sorted(regular_files(ctx.prefix))
    links = (path for path in ctx.prefix.rglob("*.so*") if path.is_symlink())
    own = {file.name: file.parent for file in (*files, *links)}
    linked = (ctx.receipts[e.hash] for e in ctx.spec.node.dependencies if "link" in e.types)
    offered = [Path(folder) for receipt in linked for folder in receipt.offer.library_dirs]
    offered = [f for f in offered if not is_system_path(f) and f.name != "stubs"]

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
                added += [str(folder) for folder in offered if (folder / name).exists()][:1]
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
