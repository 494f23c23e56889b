"""Adds hpcpkg itself to a mirror: its wheel, those of its dependencies, and a set-up script."""

from __future__ import annotations

import csv
import io
import os
import shutil
import sys
from collections.abc import Sequence
from importlib.metadata import Distribution, distributions
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from hpcpkg import __version__
from hpcpkg.base.checksummed import set_aside_if_edited, with_checksum
from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.files import write_atomically
from hpcpkg.base.listings import replacing_folder
from hpcpkg.base.locations import PACKAGE_DIR, shipped
from hpcpkg.base.modes import file_mode_in, make_folders_like_parent
from hpcpkg.base.ownership import NotOwned
from hpcpkg.fetch import FetchError
from hpcpkg.fetch.clients import python_with_pip
from hpcpkg.fetch.download_session import Session
from hpcpkg.model.host import Platform, target_lineage
from hpcpkg.workspace import Workspace

_SCRIPT_HEAD = b"#!/bin/sh\n# Installs hpcpkg from this folder"
_ADDED_BY_INSTALLERS = ("RECORD", "INSTALLER", "REQUESTED", "direct_url.json", "uv_cache.json")


def add_hpcpkg(
    workspace: Workspace, folder: Path, platform: Platform, python_versions: Sequence[str] = ()
) -> Path:
    """Put hpcpkg's wheels for ``platform`` in ``folder``, and return their set-up script.

    ``python_versions`` are those that the other machine may have; the default is this one's.
    """
    script = folder / "setup.sh"
    if os.path.lexists(script) and not _is_setup_script(script):
        raise NotOwned(script, "move it, or choose another folder")
    session = Session(workspace.sources.downloads, workspace.environ, timeout=0)
    family = target_lineage(platform.target)[-1]
    for_platform = _platform_options(platform.libc, family)
    with session.scratch() as scratch:
        wheel = _own_wheel(session, scratch)
        for version in dict.fromkeys(python_versions or ["{}.{}".format(*sys.version_info)]):
            workspace.reporter.note(f"gathering hpcpkg's wheels for Python {version} on {family}")
            wheels = scratch / f"python{version}-{family}"
            options = ["--only-binary=:all:", f"--python-version={version}", *for_platform]
            wanted = [str(wheel), "pip"]
            while wanted:
                _pip(session, scratch, "download", *options, f"--dest={wheels}", *wanted)
                wanted = _missing_requirements(wheels, version)
            # The script installs every wheel in a folder, so old ones must go, and none be missing.
            make_folders_like_parent(folder / "hpcpkg-wheels")
            with replacing_folder(
                folder / "hpcpkg-wheels" / wheels.name, workspace.reporter.warn
            ) as new:
                for each in wheels.iterdir():
                    shutil.copyfile(each, new / each.name)
                    (new / each.name).chmod(file_mode_in(new))
    text = with_checksum((shipped("share") / "mirror" / "setup.sh").read_text(encoding="utf-8"))
    set_aside_if_edited(script, text, workspace.reporter.warn)
    write_atomically(script, text)
    script.chmod(file_mode_in(folder) | folder.stat().st_mode & 0o111)
    return script


def _missing_requirements(wheels: Path, python_version: str) -> list[str]:
    """What the wheels in a folder need under another Python, and the folder lacks.

    ``pip download`` evaluates markers for the Python that runs it, whatever it downloads for.
    """
    python = {"python_version": python_version, "python_full_version": f"{python_version}.0"}
    present = [each for path in wheels.iterdir() for each in distributions(path=[str(path)])]
    names = {canonicalize_name(each.metadata["Name"]) for each in present}
    return [
        f"{need.name}{need.specifier}"
        for need in (Requirement(text) for each in present for text in each.requires or ())
        if canonicalize_name(need.name) not in names
        if need.marker and need.marker.evaluate({**python, "extra": ""})
    ]


def _platform_options(glibc: str, family: str) -> list[str]:
    """pip's ``--platform`` options. A glibc's tag does not imply older ones, so all are listed."""
    if not glibc:
        return []
    tags = [f"manylinux_2_{minor}" for minor in range(int(glibc.split(".")[1]), 4, -1)]
    return [f"--platform={tag}_{family}" for tag in (*tags, "manylinux2014")]


def _own_wheel(session: Session, scratch: Path) -> Path:
    """The wheel of the hpcpkg that is running, be it a checkout or installed."""
    if (PACKAGE_DIR / "_data").is_dir():
        for installed in distributions(name="hpcpkg", path=[str(PACKAGE_DIR.parent)]):
            return _repack(installed, scratch / f"hpcpkg-{__version__}-py3-none-any.whl")
        raise HpcpkgError(f"{PACKAGE_DIR} has no record of its files", hint="install it with pip")
    _pip(session, scratch, "wheel", "--no-deps", "--wheel-dir=.", str(PACKAGE_DIR.parent))
    return next(scratch.glob("hpcpkg-*.whl"))


def _repack(installed: Distribution, wheel: Path) -> Path:
    """Turn an installed distribution back into its wheel."""
    record = io.StringIO()
    info = f"hpcpkg-{installed.version}.dist-info"
    with ZipFile(wheel, "w", ZIP_DEFLATED, strict_timestamps=False) as archive:
        for file in installed.files or ():
            is_generated = file.parts[0] == info and file.name in _ADDED_BY_INSTALLERS
            if file.hash and not is_generated and file.parts[0] != "..":
                archive.write(str(file.locate()), str(file))
                csv.writer(record).writerow(
                    [file, f"{file.hash.mode}={file.hash.value}", file.size]
                )
        archive.writestr(f"{info}/RECORD", f"{record.getvalue()}{info}/RECORD,,\n")
    return wheel


def _pip(session: Session, cwd: Path, *arguments: str) -> None:
    python = python_with_pip(session.environ)
    if python is None:
        raise HpcpkgError("gathering hpcpkg's wheels needs pip, which is not installed")
    try:
        session.run([python, "-m", "pip", *arguments, "--no-input"], cwd=cwd)
    except FetchError as error:
        raise HpcpkgError(
            "cannot gather hpcpkg's wheels",
            details=[error.cause.replace(os.path.basename(python), "pip", 1)],
            hint="pip must be able to reach its index; the sources are in the mirror",
        ) from None


def _is_setup_script(path: Path) -> bool:
    return path.is_file() and path.read_bytes().startswith(_SCRIPT_HEAD)
