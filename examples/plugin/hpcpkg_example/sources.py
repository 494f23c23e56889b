"""A kind of source whose location is the text of the file."""

from pathlib import Path

from hpcpkg.api import Source, SourceKind


def _download(source: Source, folder: Path, session: object) -> Path:
    path = folder / "text"
    path.write_text(source.location, encoding="utf-8")
    return path


TEXT = SourceKind("index", _download)
