"""Downloads a file whose checksum is not known yet."""

from __future__ import annotations

import shutil
from pathlib import Path

from hpcpkg.base import ownership
from hpcpkg.base.transfers import Transfer
from hpcpkg.fetch import archive_formats
from hpcpkg.fetch.checksums import file_digest
from hpcpkg.fetch.download_cache import adding_to_cache
from hpcpkg.fetch.download_session import Session
from hpcpkg.fetch.errors import FetchError, NotFound
from hpcpkg.fetch.layout import filename_of, stored_path
from hpcpkg.fetch.urls import local_path
from hpcpkg.model.source import Fetched, Source
from hpcpkg.workspace import Workspace


def download(workspace: Workspace, session: Session, source: Source) -> Fetched:
    """Download ``source`` into the cache, and return it with the checksum of its file."""
    with session.scratch() as folder:
        file, local = folder / "download", local_path(source.location)
        try:
            if local is None:
                transfer = Transfer(filename_of(source), None, folder)
                with workspace.reporter.downloads([None]) as watcher, watcher.watching(transfer):
                    session.http.download(source.location, file)
            elif local.is_file():
                shutil.copyfile(local, file)
            else:
                raise NotFound("it is a folder" if local.is_dir() else "no such file")
            if source.expand and not _is_archive(file):
                hint = "it may be a web page: the project's, or one from a proxy or a log-in"
                raise FetchError("it is not an archive", hint=hint)
        except FetchError as error:
            cause = f"cannot download {source.location}: {error.cause}"
            raise FetchError(cause, hint=error.hint) from None
        source = source._replace(digest=file_digest(file, source.algorithm))
        with adding_to_cache(workspace.sources.downloads, source, source.location) as draft:
            file.chmod(0o600)
            ownership.move(file, draft)
    return Fetched(source, str(workspace.sources.downloads / stored_path(source)))


def _is_archive(path: Path) -> bool:
    with open(path, "rb") as file:
        return bool(archive_formats.format_of(file) or archive_formats.is_tar(file))
