"""The ``uv`` kind of source: one file of a Python index, located by uv and downloaded by hpcpkg.

Its location is the project's name, followed by any options that name more places to look.
"""

from __future__ import annotations

import json
import re
import shutil
from pathlib import Path

from hpcpkg.fetch.download_session import Session
from hpcpkg.fetch.errors import FetchError, NotFound, client_failure
from hpcpkg.fetch.layout import filename_of
from hpcpkg.fetch.python_index.uv import Uv, failure_lines, files_of, packages_in, split_options
from hpcpkg.fetch.urls import local_path
from hpcpkg.model.source import Source


def download(source: Source, folder: Path, session: Session) -> Path:
    """Download the file. Nothing in it is run."""
    url, file = _url(source, session), folder / filename_of(source)
    if path := local_path(url):
        shutil.copyfile(path, file)
    else:
        session.http.download(url, file)
    return file


def probe(source: Source, session: Session) -> int | None:
    """The size of the file."""
    url = _url(source, session)
    path = local_path(url)
    return path.stat().st_size if path else session.http.probe(url)[0]


def _url(source: Source, session: Session) -> str:
    if source not in session.query_cache:
        session.query_cache[source] = _locate(source, session)
    return str(session.query_cache[source])


def _locate(source: Source, session: Session) -> str:
    project, _, options = source.location.partition(" ")
    if not re.fullmatch(r"\w[\w.-]*==[\w.!+-]+", pin := f"{project}=={source.ref}"):
        raise FetchError(f"{pin!r} does not name a release")
    name, uv = filename_of(source), Uv(session, split_options(options))
    # uv lists the files for this Python and later ones, if the project supports this one.
    series = re.search(r"-cp3(\d+)-(?!abi3)\w+-[^-]+\.whl$", name)
    python = f"3.{series[1] if series else 99}.99"
    arguments = ["compile", "--format=pylock.toml", "--no-deps", "--universal"]
    with session.scratch() as folder:
        # With the metadata given, uv neither downloads nor builds anything to learn it.
        metadata = f"name = {json.dumps(project)}\nversion = {json.dumps(source.ref)}\n"
        (folder / "uv.toml").write_text(f"[[pip.dependency-metadata]]\n{metadata}")
        outcome = uv.run(folder, [*arguments, f"--python-version={python}"], [pin])
        if outcome.status:
            lines = failure_lines(outcome)
            if lines[0].startswith("No solution"):
                raise NotFound(f"uv: the index has no {pin}")
            raise client_failure(f"uv: {lines[-1]}", outcome.stderr)
        files = [file for each in packages_in(outcome.stdout) for file in files_of(each, folder)]
    for file in files:
        if file.name == name:
            return uv.with_login(file.url)
    raise NotFound(f"uv: this release has no {name}")
