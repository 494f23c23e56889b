"""The paths of a source in the download cache or a mirror, in hpcpkg's layout and Spack's."""

from __future__ import annotations

import re

from hpcpkg.model.source import Artifact, Source

# A later layout gets a folder of its own, so that one mirror can serve old and new releases.
LAYOUT = "sources-v1"
_EXTENSION = r"\.(tar(\.\w+)?|t[gbx]z2?|zip|whl|gz|bz2|xz|zst|Z)$"


def filename_of(source: Source) -> str:
    """The name of a source's file. It has no folder part, whatever the recipe says."""
    if source.kind == "git" and not source.filename:
        project = re.split("[/:]", source.location.rstrip("/"))[-1].removesuffix(".git")
        return f"{project or 'checkout'}.tar.gz"
    name = source.filename.rpartition("/")[2]
    return name if name.strip(".") else "download"


def stored_path(source: Source) -> str:
    """Where hpcpkg keeps a source, below the top of a cache or mirror."""
    key = source.digest
    if source.algorithm == "commit" and source.submodules is True:
        key += "-submodules"
    elif source.algorithm == "commit" and isinstance(source.submodules, tuple):
        from zlib import crc32

        key += f"-submodules-{crc32(' '.join(sorted(source.submodules)).encode()):08x}"
    return f"{LAYOUT}/{key}/{filename_of(source)}"


def plain_paths(artifact: Artifact, source: Source) -> list[str]:
    """Where a person would put a source in a plain folder."""
    if source.algorithm == "commit":
        return []
    return [f"{artifact.package}/{filename_of(source)}", filename_of(source)]


def mirror_paths(artifact: Artifact, source: Source) -> list[str]:
    """Every path at which a mirror may hold a source: in hpcpkg's layout, Spack's, or by name."""
    paths = [stored_path(source)]
    if source.algorithm == "commit":  # Spack's git archives cannot be verified against a commit
        return paths
    found = re.search(_EXTENSION, filename_of(source))
    extension = found[0] if found else ""
    if source.algorithm != "tree":
        stem = f"_source-cache/archive/{source.digest[:2]}/{source.digest}"
        paths += [stem + extension, stem]
    if not artifact.name:
        paths.append(f"{artifact.package}/{artifact.package}-{artifact.version}{extension}")
    return list(dict.fromkeys([*paths, *plain_paths(artifact, source)]))
