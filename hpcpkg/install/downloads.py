"""Lists the files that a plan downloads, with their sizes."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from hpcpkg.base.secrets import redact
from hpcpkg.base.units import counted, format_size
from hpcpkg.fetch.errors import title_of
from hpcpkg.model.source import Artifact
from hpcpkg.schedule.plan import Plan

if TYPE_CHECKING:
    from hpcpkg.fetch.probing import Located


class Download(NamedTuple):
    """One file that a plan needs: a source, or a package from a binary cache."""

    title: str
    origin: str  # an index, a mirror, a binary cache or a URL
    size: int | None  # None if unknown
    is_local: bool = False


def source_downloads(located: Mapping[Artifact, Located]) -> list[Download]:
    """The files of the ``located`` sources. One that serves several parts is listed once."""
    files: dict[str, Download] = {}
    for artifact, ((place, source, url, mirror), size, is_local) in located.items():
        kind = "Python" if source.kind == "uv" else source.kind
        origin = f"the {kind} index" if place == "index" else redact(url)
        origin = f"the mirror {mirror}" if mirror else origin
        files.setdefault(source.digest, Download(title_of(artifact), origin, size, is_local))
    return list(files.values())


def downloads_of(plan: Plan, located: Mapping[Artifact, Located]) -> list[Download]:
    """The available files of ``plan``: its sources, and the packages that it pulls."""
    files = source_downloads({each: located[each] for each in plan.artifacts if each in located})
    for step in plan.steps:
        if binary := step.binary:
            origin = f"the binary cache {binary.mirror.name}"
            files.append(Download(step.node.label, origin, binary.signed.entry.size))
    return files


def download_table(downloads: Sequence[Download]) -> Iterator[str]:
    """A line for each file that has to be downloaded, with its size and origin."""
    for title, origin, size, is_local in downloads:
        if not is_local:
            yield f"{format_size(size):>12}  {title}, from {origin}"


def download_total(downloads: Sequence[Download]) -> str:
    """``to download: 3 files, 1.2 GB; local: 1 file, 4.0 MB``."""
    needed = [each.size for each in downloads if not each.is_local]
    local = [each.size for each in downloads if each.is_local]
    total = f"to download: {_count_and_size(needed)}"
    return f"{total}; local: {_count_and_size(local)}" if local else total


def _count_and_size(sizes: Sequence[int | None]) -> str:
    known = [size for size in sizes if size is not None]
    files = counted(len(sizes), "file")
    if not known:
        return f"{files} of unknown size" if sizes else "nothing"
    unknown = len(sizes) - len(known)
    text = f"{files}, {format_size(sum(known))}"
    return f"{text} and {unknown} of unknown size" if unknown else text
