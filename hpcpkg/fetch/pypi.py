"""The ``pypi`` kind of source: one file of the site's Python index, downloaded by pip."""

from __future__ import annotations

import re
from pathlib import Path

from hpcpkg.fetch.clients import python_with_pip
from hpcpkg.fetch.download_session import Session
from hpcpkg.fetch.errors import FetchError, NotFound
from hpcpkg.fetch.layout import filename_of
from hpcpkg.model.source import Source

# A project may spell its name with any case and any of "-", "_" and ".", from file to file.
_PRELUDE = """
import hashlib, os, re, runpy, shutil, sys

def normal(path):
    return re.sub(r"[-_.]+", "-", os.path.basename(path)).lower()

def is_distribution(path):
    return re.search(r"[.](whl|tar[.]\\w+|tgz|zip)$", os.fspath(path))

target, digest = sys.argv.pop(1), sys.argv.pop(1)
"""

# pip has no way to download a source archive without running its build backend, which may compile
# the whole project. But it must read a file before it can unpack it, and Python's audit hooks see
# that: this script takes the file at that moment, and stops pip. It uses none of pip's private API.
_PIP_UNTIL_DOWNLOADED = """
taken = []

def has_digest(path):
    algorithm, _, wanted = digest.partition(":")
    actual = hashlib.new(algorithm)
    with open(path, "rb") as file:
        while chunk := file.read(1 << 20):
            actual.update(chunk)
    return actual.hexdigest() == wanted

def take(event, arguments):
    if event != "open" or taken or not isinstance(arguments[0], (str, os.PathLike)):
        return
    path, _, flags = arguments
    is_named = normal(path) == normal(target)
    if not (is_named or is_distribution(path)):
        return
    if flags & os.O_ACCMODE == os.O_RDONLY and os.path.isfile(path):
        taken.append(path)
        if not (is_named or has_digest(path)):
            return taken.clear()
        is_download = os.fspath(path).startswith(os.environ["TMPDIR"] + os.sep)
        (os.rename if is_download else shutil.copyfile)(path, target)
        os._exit(0)

sys.addaudithook(take)
runpy.run_module("pip", run_name="__main__", alter_sys=True)
"""

# pip cannot report a size either. This watches its requests through the standard library's HTTP
# client, and stops it at the headers of the answer that holds the file.
_PIP_UNTIL_ANSWERED = """
import http.client, urllib.parse
wanted = normal(target)
Connection, asked = http.client.HTTPConnection, []
put, get = Connection.putrequest, Connection.getresponse

def finish(size):
    print("size", size, flush=True)
    os._exit(0)

def putrequest(self, method, url, *arguments, **options):
    name = urllib.parse.unquote(urllib.parse.urlsplit(url).path.rpartition("/")[2])
    if normal(name) == wanted:
        asked.append(url)
    elif not asked and is_distribution(name):
        os._exit(0)
    return put(self, method, url, *arguments, **options)

def getresponse(self):
    response = get(self)
    if asked and response.status == 200:
        finish(response.getheader("Content-Length", ""))
    if response.status in (429, 503):
        print("WARNING: HTTP status", response.status, file=sys.stderr)
    return response

def local_file(event, arguments):
    if event == "open" and normal(str(arguments[0])) == wanted:
        finish(os.path.getsize(arguments[0]))

Connection.putrequest, Connection.getresponse = putrequest, getresponse
sys.addaudithook(local_file)
runpy.run_module("pip", run_name="__main__", alter_sys=True)
"""


def download(source: Source, folder: Path, session: Session) -> Path:
    """Download a wheel, for any platform, or a source archive. Nothing in it is run."""
    _run_pip(_PIP_UNTIL_DOWNLOADED, source, folder, session)
    file = folder / filename_of(source)
    if not file.exists():
        raise NotFound(f"pip: this release has no {file.name}")
    return file


def probe(source: Source, session: Session) -> int | None:
    """The size of the file, as the index's server announces it.

    If pip chooses a file of another name, only a download shows whether it has the checksum.
    """
    with session.scratch() as folder:
        printed = _run_pip(_PIP_UNTIL_ANSWERED, source, folder, session)
    size = re.search(r"(?m)^size (\d*)", printed)
    if not size:
        with session.scratch() as folder:
            return download(source, folder, session).stat().st_size
    return int(size[1]) if size[1] else None


def _run_pip(script: str, source: Source, folder: Path, session: Session) -> str:
    """Run ``pip download`` for one file, inside ``script``, and return what was printed."""
    python = python_with_pip(session.environ)
    if python is None:
        raise FetchError("pip is not installed")
    if not re.fullmatch(r"\w[\w.-]*==[\w.!+-]+", pin := f"{source.location}=={source.ref}"):
        raise FetchError(f"{pin!r} does not name a release")
    # With a hash, pip picks the file that has it, and refuses any other before unpacking it.
    is_supported = source.algorithm in ("sha256", "sha384", "sha512")
    digest = f"{source.algorithm}:{source.digest}" if is_supported else f"sha256:{'0' * 64}"
    (folder / "wanted.txt").write_text(f"{pin} --hash={digest}\n")
    (folder / "tmp").mkdir()
    file = folder / filename_of(source)
    command = [python, "-c", _PRELUDE + script, str(file), digest, "download", "-r", "wanted.txt"]
    command += ["--no-deps", "--no-cache-dir", "--no-input", "--disable-pip-version-check"]
    command += ["--ignore-requires-python", "--dest", "tmp", *selection_options(file.name)]
    try:
        return session.run(command, cwd=folder, env={"TMPDIR": str(folder / "tmp")})
    except FetchError as error:
        reason = re.sub(r" \(from versions:[^)]*\)?", "", error.cause.partition(": ")[2])
        if "DO NOT MATCH THE HASHES" in reason:
            reason = f"this release has no {file.name}"
        raise error.replace(cause=f"pip: {reason}") from None


def selection_options(filename: str) -> list[str]:
    """The options under which pip accepts a file, whatever Python and machine it runs on."""
    tags = re.search(r"-([^-]+)-([^-]+)-([^-]+)\.whl$", filename)
    if not tags:
        return ["--no-binary=:all:"]
    python, abi, platform = (tag.split(".")[-1] for tag in tags.groups())
    options = ["--only-binary=:all:", f"--abi={abi}", f"--platform={platform}"]
    if version := re.fullmatch(r"([a-z]+)(\d+)", python):
        options += [f"--implementation={version[1]}", f"--python-version={version[2]}"]
    return options
