"""The errors of fetching and unpacking, and the report of missing sources."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from hpcpkg.base.errors import Command, HpcpkgError
from hpcpkg.base.secrets import redact
from hpcpkg.base.units import counted
from hpcpkg.fetch.layout import filename_of
from hpcpkg.model.source import Artifact, Source

_BUSY = (
    r"(?i)\b(429|503) +(?:too many|service|error)|\b(?:error|status|code)[: ]+(429|503)\b(?!\.\d)"
)


class FetchError(HpcpkgError):
    """One location failed to provide one source. Another may still have it."""

    def __init__(self, cause: str, *, hint: str = "") -> None:
        super().__init__(redact(cause), hint=hint)


class NotFound(FetchError):
    """The location answered, and does not have the file."""


class ServerFailed(FetchError):
    """A server was busy, stalled or dropped the connection on every attempt."""


class Unreachable(ServerFailed):
    """No connection to a server could be made."""


class TimedOut(Unreachable):
    """A server was silent for the whole time-out, as when a firewall drops its packets."""


class WebPage(NotFound):
    """A server sent a web page instead of the file."""

    def __init__(self) -> None:
        super().__init__("got a web page, not the file: a proxy or a log-in page intercepted it")


class ChecksumMismatch(FetchError):
    """A file does not have the checksum that its recipe declares."""

    def __init__(self, algorithm: str, actual: str) -> None:
        super().__init__(f"wrong checksum: its {algorithm} is {actual}")


class BadArchive(HpcpkgError):
    """An archive is damaged, too large, or would write outside its folder."""


class Unavailable(NamedTuple):
    """An artifact that no location could provide."""

    artifact: Artifact
    sources: tuple[Source, ...]  # the artifact's, and the site's equivalents
    failures: tuple[str, ...]  # why each location failed
    folder: str  # where the user can put a manually downloaded file
    is_absent: bool = False  # missing or unreachable everywhere, with no other failure


class MissingSources(HpcpkgError):
    """Lists all unavailable sources at once, so that the user can get them in one go."""

    def __init__(self, unavailable: Sequence[Unavailable], command: Command | None = None) -> None:
        listed = _merge_shared_downloads(unavailable)
        downloads = [_downloadable(missing) for missing in listed]
        distinct = {(filename_of(source), source.digest) for files in downloads for source in files}
        names = [name for name, _ in distinct]
        details: list[str] = []
        for missing, files in zip(listed, downloads):
            details += _describe(missing)
            details += [
                f"  that name is not unique: save it as {missing.artifact.package}/{name}"
                for name in map(filename_of, files)
                if names.count(name) > 1
            ]
        hint = "`hpcpkg mirror create` gathers sources on a machine that can reach them"
        if names:
            hint = f"put one file of each, under the name shown, in {unavailable[0].folder}; {hint}"
        cause = f"{counted(len(listed), 'source')} cannot be fetched"
        super().__init__(cause, details=details, hint=hint, command=command)
        self.unavailable = tuple(unavailable)


def client_failure(cause: str, output: str = "") -> FetchError:
    """The error for a failed program such as apt. ``output`` shows if a server was busy."""
    # A proxy that cannot reach a server answers CONNECT with 503.
    text = re.sub(r"(?m)^.*(CONNECT|Tunnel connection).*$", "", f"{cause}\n{output}")
    if busy := re.search(_BUSY, text):
        status = busy[1] or busy[2]
        return ServerFailed(cause if status in cause else f"{cause} (HTTP {status})")
    return NotFound(cause) if re.search(r"\b404 +Not Found", cause) else FetchError(cause)


def title_of(artifact: Artifact) -> str:
    """The name of an artifact in messages."""
    title = f"{artifact.package}@{artifact.version}"
    return f"{title} ({redact(artifact.name)})" if artifact.name else title


def _merge_shared_downloads(unavailable: Sequence[Unavailable]) -> list[Unavailable]:
    """Merge the entries for the parts of a package that one download would satisfy."""
    groups: dict[object, list[Unavailable]] = {}
    for missing in unavailable:
        files, artifact = _downloadable(missing), missing.artifact
        key = (artifact.package, artifact.version, files[0].digest) if files else artifact
        groups.setdefault(key, []).append(missing)
    return [_merge(group) if group[1:] else group[0] for group in groups.values()]


def _merge(group: list[Unavailable]) -> Unavailable:
    first, *others = group
    shared = set.intersection(*({source.digest for source in each.sources} for each in group))
    name = f"{first.artifact.name or 'main source'} and {len(others)} more"
    return first._replace(
        artifact=first.artifact._replace(name=name),
        sources=tuple(source for source in first.sources if source.digest in shared),
        failures=tuple(dict.fromkeys(failure for each in group for failure in each.failures)),
    )


def _downloadable(missing: Unavailable) -> list[Source]:
    """The sources that a person could download, without repeats."""
    files = (source for source in missing.sources if source.digest and source.kind != "git")
    return list({(filename_of(source), source.digest): source for source in files}.values())


def _describe(missing: Unavailable) -> Iterator[str]:
    yield title_of(missing.artifact)
    for source in _downloadable(missing):
        yield f"  {filename_of(source)}  {source.algorithm} {source.digest}"
    for source in missing.sources:
        if source.kind == "git" and source.digest:
            yield f"  {redact(source.location)}  {source.algorithm} {source.digest}"
    for failure in missing.failures:
        yield f"    {failure}"
