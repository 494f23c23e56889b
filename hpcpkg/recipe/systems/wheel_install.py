"""Puts wheels into a prefix, and points their binaries at the libraries of the graph."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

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


def link_to_dependencies(ctx: Context) -> None:
    """Extend the run path of each library that needs one that only a dependency has.

    A manylinux wheel expects the host to have some libraries, such as zlib.
    """
    linked = (ctx.receipts[e.hash] for e in ctx.spec.node.dependencies if "link" in e.types)
    folders = [Path(folder) for receipt in linked for folder in receipt.offer.library_dirs]
    folders = [f for f in folders if not is_system_path(f) and f.name != "stubs"]
    libraries = list(ctx.prefix.rglob("*.so*")) if folders else []
    own = {library.name for library in libraries}
    for library, needed, run_path in _dynamic_sections(libraries):
        wanted = [str(f) for f in folders if any((f / name).exists() for name in needed - own)]
        if set(wanted) - set(run_path):
            ctx.set_run_path(library, [*run_path, *wanted])


def _dynamic_sections(files: list[Path]) -> Iterator[tuple[Path, set[str], list[str]]]:
    """Each ELF file, the libraries that it needs, and its run path."""
    from elftools.common.exceptions import ELFError
    from elftools.elf.elffile import ELFFile

    for file in files:
        if file.is_symlink() or not file.is_file():
            continue
        with file.open("rb") as stream:
            try:
                segments = ELFFile(stream).iter_segments("PT_DYNAMIC")
                tags = [tag for segment in segments for tag in segment.iter_tags()]
            except ELFError:
                continue
        paths = ":".join(getattr(tag, "runpath", getattr(tag, "rpath", "")) for tag in tags)
        needed = {tag.needed for tag in tags if hasattr(tag, "needed")}
        yield file, needed, [folder for folder in paths.split(":") if folder]
