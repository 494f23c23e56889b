"""The ``conda`` kind of source: one conda-forge package, downloaded by the site's micromamba."""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import Any

from hpcpkg.fetch.clients import micromamba
from hpcpkg.fetch.download_session import Session
from hpcpkg.fetch.errors import ChecksumMismatch, FetchError, NotFound, ServerFailed
from hpcpkg.fetch.layout import filename_of
from hpcpkg.model.source import Source

# A file's name does not include its platform, and a mirror may be made for another machine.
_PLATFORMS = ("", "linux-64", "linux-aarch64", "linux-ppc64le")
_CHANNEL = ("--override-channels", "--channel", "conda-forge")


def download(source: Source, folder: Path, session: Session) -> Path:
    """Look the package up, then download it by its URL, which solves and installs nothing."""
    # Given the URL as an argument, micromamba would solve, and fetch the dependencies too.
    listed = folder / "explicit.txt"
    listed.write_text(f"@EXPLICIT\n{_channel_record(source, session)['url']}\n")
    options = ["--yes", "--quiet", "--download-only", "--prefix", str(folder / "unused")]
    _run(session, folder, "create", *options, *_CHANNEL, "--file", str(listed))
    file = next((folder / "pkgs").rglob(filename_of(source)), None)
    if file is None:
        raise NotFound(f"micromamba did not download {filename_of(source)}")
    return file


def probe(source: Source, session: Session) -> int | None:
    """The size that the channel lists for the package."""
    size = _channel_record(source, session).get("size")
    return size if isinstance(size, int) else None


def _channel_record(source: Source, session: Session) -> dict[str, Any]:
    """The channel's entry for the file."""
    if not re.fullmatch(r"\w[\w.+-]*=[\w.!+]+=[\w.+]+", f"{source.location}={source.ref}"):
        raise FetchError("a conda package is named as NAME=VERSION=BUILD")
    other_digests: list[str] = []
    for platform in _PLATFORMS:
        try:
            records = _search(source, platform, session)
        except FetchError as error:
            if not platform or isinstance(error, ServerFailed):
                raise
            continue
        for record in (record for record in records if record["fn"] == filename_of(source)):
            if record.get(source.algorithm, source.digest) == source.digest:
                return record
            other_digests.append(record[source.algorithm])
    if other_digests:
        raise ChecksumMismatch(source.algorithm, other_digests[0])
    raise NotFound(f"conda-forge has no {filename_of(source)}")


def _search(source: Source, platform: str, session: Session) -> list[dict[str, Any]]:
    options = ["--json", *_CHANNEL, *(["--platform", platform] if platform else [])]
    spec = f"{source.location}=={source.ref}"
    with session.lock("conda"):  # the first search downloads the channel's list for the others
        if (spec, platform) not in session.query_cache:
            found = _run(session, session.state("conda"), "search", *options, spec)
            session.query_cache[spec, platform] = found
    try:
        return list(json.loads(session.query_cache[spec, platform])["result"]["pkgs"])
    except (ValueError, KeyError, TypeError):
        raise FetchError("micromamba's answer to a search cannot be read") from None


def _run(session: Session, root: Path, *arguments: str) -> str:
    private = {"MAMBA_ROOT_PREFIX": str(root), "CONDA_PKGS_DIRS": str(root / "pkgs")}
    program = micromamba(session.environ) or "micromamba"
    return session.run([program, *arguments], cwd=root, env=private)
