"""Reads the ``container`` key of an environment's manifest."""

from __future__ import annotations

import re
import sys
from collections.abc import Collection, Mapping
from pathlib import PurePosixPath
from typing import NamedTuple

from hpcpkg.base.locations import is_system_path
from hpcpkg.config.entry import Entry
from hpcpkg.containers.base_images import (
    DEFAULT_SYSTEM,
    INSTALLERS,
    INTERPRETERS,
    RDMA_CORE,
    SYSTEMS,
    System,
)
from hpcpkg.environment_files.manifest import Manifest

FORMATS = ("docker", "apptainer", "singularity")
SECTIONS = ("runscript", "startscript", "test", "help")

_KEYS = ("format", "images", "os_packages", "labels", "prefix", "python", *FORMATS[1:])
_IGNORED = ("strip", "depfile", "template", "docker")
# A custom image is only assumed to have this Python and the glibc of RHEL 8.
_CUSTOM_IMAGE = System("{}.{}".format(*sys.version_info), "2.28", "", (), ())


class Stage(NamedTuple):
    """The base of one stage of an image."""

    image: str
    commands: tuple[str, ...]  # shell commands that install the system's packages


class Container(NamedTuple):
    """The manifest's settings for an image."""

    is_docker: bool
    build: Stage
    final: Stage
    prefix: PurePosixPath  # the folder in the image for the store, the view and the scripts
    pythons: tuple[str, ...]  # the build image has one of these
    glibc: str  # the oldest glibc that the build image may have
    labels: Mapping[str, str]
    sections: Mapping[str, str]  # of an Apptainer definition


def read_container(manifest: Manifest, format: str, externals: Collection[str]) -> Container:
    """Read the settings. ``format`` overrides the manifest's; ``externals`` are needed to run."""
    given = manifest.context.fields(manifest.get("container"), _KEYS, _IGNORED)
    format = format or (given["format"].choice(FORMATS) if "format" in given else "docker")
    is_docker = format == "docker"
    images_entry = given.get("images", Entry())
    images = manifest.context.fields(images_entry, ["os", "build", "final"], ["spack"])
    name, system = _system(images_entry, images)
    if system is not _CUSTOM_IMAGE:
        kept = (INTERPRETERS[each] for each in sorted(externals) if each in INTERPRETERS)
        system = system._replace(final=(*system.final, *kept))
        if "rdma-core" in externals:
            headers, libraries = RDMA_CORE[system.installer]
            system = system._replace(build=system.build + headers, final=system.final + libraries)
    build, final = (
        Stage(
            _image(images[stage], is_docker) if stage in images else name,
            _install_commands(given.get("os_packages", Entry()), stage, system),
        )
        for stage in ("build", "final")
    )
    python = r"3\.(9|[1-9]\d)", "a Python version from 3.9 on, such as 3.11"
    pythons = [_safe_text(item, *python) for item in given.get("python", Entry()).items()]
    sections = (given.get(key, Entry()).fields(SECTIONS) for key in FORMATS[1:])
    return Container(
        is_docker,
        build,
        final,
        _prefix(given["prefix"]) if "prefix" in given else PurePosixPath("/opt/hpcpkg"),
        tuple(pythons or [system.python]),
        system.glibc,
        _labels(given.get("labels", Entry()), is_docker),
        {key: entry.text() for each in sections for key, entry in each.items()},
    )


def _system(entry: Entry, images: Mapping[str, Entry]) -> tuple[str, System]:
    if "os" in images:
        name = images["os"].choice(SYSTEMS)
        return name, SYSTEMS[name]
    if len(images) == 1:
        raise entry.error("give both `build` and `final`", "or give `os`, for the other one")
    return ("", _CUSTOM_IMAGE) if images else (DEFAULT_SYSTEM, SYSTEMS[DEFAULT_SYSTEM])


def _safe_text(entry: Entry, pattern: str, wanted: str) -> str:
    """The entry's text, which must match ``pattern`` because it goes into a definition unquoted."""
    if not re.fullmatch(pattern, entry.text(), re.ASCII):
        raise entry.expected(wanted)
    return entry.text()


def _image(entry: Entry, is_docker: bool) -> str:
    name = _safe_text(entry, r"[\w./][\w./:@+-]*", "the name of an image, such as debian:12")
    if is_docker and is_local(name):
        raise entry.error("a Dockerfile cannot start from a file", "use `format: apptainer`")
    return name


def is_local(image: str) -> bool:
    """Whether ``image`` is the path of an Apptainer image."""
    return image.startswith(("/", ".")) or image.endswith(".sif")


def _prefix(entry: Entry) -> PurePosixPath:
    wanted = "an absolute path of letters, digits, '.', '-' and '_'"
    path = _safe_text(entry, r"(/\w[\w.-]*)+/?", wanted)
    if is_system_path(path):
        raise entry.error(f"{path} belongs to the image's system", "choose a folder of its own")
    return PurePosixPath(path)


def _install_commands(entry: Entry, stage: str, system: System) -> tuple[str, ...]:
    given = entry.fields(["command", "update", "build", "final"])
    package = r"\w[\w.+:=~-]*", "the name of one package"
    extra = [_safe_text(item, *package) for item in given.get(stage, Entry()).items()]
    packages = dict.fromkeys([*getattr(system, stage), *extra])
    if not packages:
        return ()
    name = given["command"].choice(INSTALLERS) if "command" in given else system.installer
    if not name:
        raise entry.error("`command` is needed", f"it is one of {', '.join(INSTALLERS)}")
    installer = INSTALLERS[name]
    update = [installer.update] if "update" not in given or given["update"].flag() else []
    return (*update, " ".join([installer.install, *packages]), installer.clean)


def _labels(entry: Entry, is_docker: bool) -> dict[str, str]:
    labels = {}
    for key, value in entry.mapping().items():
        _safe_text(value._replace(value=key), r"\w[\w./-]*", "a name of letters, digits and ./-_")
        labels[key] = text = value.text().strip()
        if not text.isprintable():
            raise value.error(f"the label {key} must be one line of printable text")
        if not is_docker and re.search(r"\{\{.*\}\}", text):
            raise value.error(f"Apptainer would take {{{{...}}}} in the label {key} for a variable")
    return labels
