"""What can go wrong between a recipe's source and its unpacked tree."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.secrets import redact
from hpcpkg.fetch.layout import filename_of
from hpcpkg.model.source import Artifact, Source

_BUSY = re.compile(
    r"(?i)\b(429|503) +(?:too many|service|error)|\b(?:error|status|code)[: ]+(429|503)\b(?!\.\d)"
)


class FetchError(HpcpkgError):
    """One place failed to give one source. Others may still have it."""

    def __init__(self, cause: str, *, hint: str = "") -> None:
        super().__init__(redact(cause), hint=hint)


class NotFound(FetchError):
    """The place answered, and does not have the file."""


class ServerFailed(FetchError):
    """A server was busy, stalled or broke off, however often it was asked."""


class Unreachable(ServerFailed):
    """No connection to a server could be made."""


class TimedOut(Unreachable):
    """A server was silent for the whole time-out, as when a firewall drops its packets."""


class WebPage(NotFound):
    """A page came in place of the file."""

    def __init__(self) -> None:
        super().__init__("got a web page, not the file: a proxy or a log-in page is in the way")


class ChecksumMismatch(FetchError):
    """What came is not what the recipe describes."""

    def __init__(self, algorithm: str, *, expected: str, actual: str) -> None:
        super().__init__(f"wrong checksum: its {algorithm} is {actual}")
        self.expected = expected
        self.actual = actual


class BadArchive(HpcpkgError):
    """An archive is damaged, too large, or would write outside its folder."""


class Unavailable(NamedTuple):
    """An artifact that no place could give."""

    artifact: Artifact
    sources: tuple[Source, ...]  # the artifact's, and the site's equivalents
    failures: tuple[str, ...]  # why each place failed
    folder: str  # where a file that was got by hand is found
    is_absent: bool = False  # every place lacks it or is unreachable: none was busy or wrong


class MissingSources(HpcpkgError):
    """Lists everything that could not be had, so that one trip gets it all."""

    def __init__(self, unavailable: Sequence[Unavailable], command: str = "") -> None:
        listed = _merged(unavailable)
        count = len(listed)
        wanted = [_files(missing) for missing in listed]
        distinct = {(filename_of(source), source.digest) for files in wanted for source in files}
        names = [name for name, _ in distinct]
        details: list[str] = []
        for missing, files in zip(listed, wanted):
            details += _describe(missing)
            details += [
                f"  that name is not unique: save it as {missing.artifact.package}/{name}"
                for name in map(filename_of, files)
                if names.count(name) > 1
            ]
        hint = "`hpcpkg mirror create` gathers sources on a machine that can reach them"
        if names:
            hint = f"put one file of each, under the name shown, in {unavailable[0].folder}; {hint}"
        super().__init__(
            f"{count} source{'s' * (count != 1)} cannot be had",
            details=details,
            hint=hint,
            command=command,
        )
        self.unavailable = tuple(unavailable)


def client_failure(cause: str, output: str = "") -> FetchError:
    """The error for a failed client, such as apt. Its ``output`` tells a busy server apart."""
    # A proxy that cannot reach a server answers CONNECT with 503.
    text = re.sub(r"(?m)^.*(CONNECT|Tunnel connection).*$", "", f"{cause}\n{output}")
    if busy := _BUSY.search(text):
        status = busy[1] or busy[2]
        return ServerFailed(cause if status in cause else f"{cause} (HTTP {status})")
    return NotFound(cause) if re.search(r"\b404 +Not Found", cause) else FetchError(cause)


def title_of(artifact: Artifact) -> str:
    """What messages call an artifact."""
    title = f"{artifact.package}@{artifact.version}"
    return f"{title} ({redact(artifact.name)})" if artifact.name else title


def _merged(unavailable: Sequence[Unavailable]) -> list[Unavailable]:
    """One entry for the parts of a package that one download would satisfy."""
    groups: dict[object, list[Unavailable]] = {}
    for missing in unavailable:
        files, artifact = _files(missing), missing.artifact
        key = (artifact.package, artifact.version, files[0].digest) if files else artifact
        groups.setdefault(key, []).append(missing)
    return [_as_one(group) if group[1:] else group[0] for group in groups.values()]


def _as_one(group: list[Unavailable]) -> Unavailable:
    first, *others = group
    shared = set.intersection(*({source.digest for source in each.sources} for each in group))
    name = f"{first.artifact.name or 'its code'} and {len(others)} more"
    return first._replace(
        artifact=first.artifact._replace(name=name),
        sources=tuple(source for source in first.sources if source.digest in shared),
        failures=tuple(dict.fromkeys(failure for each in group for failure in each.failures)),
    )


def _files(missing: Unavailable) -> list[Source]:
    """The sources that a person could download, without repeats."""
    files = (source for source in missing.sources if source.digest and source.kind != "git")
    return list({(filename_of(source), source.digest): source for source in files}.values())


def _describe(missing: Unavailable) -> Iterator[str]:
    yield title_of(missing.artifact)
    for source in _files(missing):
        yield f"  {filename_of(source)}  {source.algorithm} {source.digest}"
    for source in missing.sources:
        if source.kind == "git" and source.digest:
            yield f"  {redact(source.location)}  {source.algorithm} {source.digest}"
    for failure in missing.failures:
        yield f"    {failure}"
