"""A web server on loopback, git repositories and archives, for the tests of fetching."""

import hashlib
import io
import os
import socket
import subprocess
import tarfile
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

from hpcpkg.base.report import Warnings
from hpcpkg.config.values import Mirror, Settings
from hpcpkg.fetch import Fetcher, MissingSources
from hpcpkg.model.source import Artifact, Source


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path = unquote(self.path)
        self.server.requests.append((path, self.headers))
        answer = self.server.files.get(path.partition("?")[0])
        if isinstance(answer, list):
            answer = answer.pop(0) if len(answer) > 1 else answer[0]
        if callable(answer):
            answer(self)
        else:
            self.reply(404 if answer is None else 200, answer or b"")

    do_HEAD = do_GET

    def reply(self, status, body=b"", headers=None):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@contextmanager
def serving(tls=None):
    """A server. Each of its ``files`` is bytes, a function of the handler, or a list of turns."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    if tls:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
    server.files, server.requests, server.closing = {}, [], threading.Event()
    server.url = f"http{'s' * bool(tls)}://127.0.0.1:{server.server_port}"
    thread = threading.Thread(target=server.serve_forever, args=(0.01,))
    thread.start()
    try:
        yield server
    finally:
        server.closing.set()
        server.shutdown()
        server.server_close()
        thread.join()


@contextmanager
def refusing():
    """The URL of a loopback port on which nothing listens."""
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{unused.getsockname()[1]}"


@contextmanager
def dropping():
    """The URL of a loopback port that drops packets, as a firewall does: its queue is full."""
    full = socket.create_server(("127.0.0.1", 0), backlog=0)
    with full, socket.create_connection(full.getsockname()):
        yield f"http://127.0.0.1:{full.getsockname()[1]}"


def reply(status, body=b"", headers=None):
    return lambda handler: handler.reply(status, body, headers)


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def url_source(url, data, **fields):
    return Source("url", url, sha256(data), filename=url.rpartition("/")[2], **fields)


def artifact(*sources, package="demo"):
    return Artifact(package, "1.0", sources)


def member(name, type=tarfile.REGTYPE, data=b"", **fields):
    info = tarfile.TarInfo(name)
    info.type, info.size = type, len(data)
    for field, value in fields.items():
        setattr(info, field, value)
    return info, data


def link(name, target):
    return member(name, tarfile.SYMTYPE, linkname=target)


def tar_bytes(*members, compression=""):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=f"w:{compression}") as archive:
        for info, data in members:
            archive.addfile(info, io.BytesIO(data))
    return buffer.getvalue()


def write(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return path


def listing(folder):
    """The files and links below a folder, sorted."""
    paths = (path for path in folder.rglob("*") if path.is_symlink() or not path.is_dir())
    return sorted(str(path.relative_to(folder)) for path in paths)


def make_fetcher(folder, *, mirrors=(), environ=None, **settings):
    """A fetcher that knows nothing of this machine's proxies and indexes."""
    environ = {"PATH": os.environ["PATH"], "HOME": str(folder), **(environ or {})}
    named = [Mirror(f"m{number}", url) for number, url in enumerate(mirrors)]
    folders = (folder / "downloads", folder / "by-hand")
    return Fetcher(*folders, Settings(folder, (), **settings), named, environ, Warnings())


def fetch_one(fetcher, *sources):
    fetched, unavailable = fetcher.fetch_all([artifact(*sources)])
    assert not unavailable, unavailable[0].failures
    return fetched[artifact(*sources)]


def complaint(fetcher, *sources):
    """All that a user is told when the sources cannot be had."""
    fetched, unavailable = fetcher.fetch_all([artifact(*sources)])
    assert not fetched
    error = MissingSources(unavailable)
    return "\n".join([error.cause, *error.details, error.hint])


def git(folder, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    environ = {"PATH": os.environ["PATH"], "HOME": str(folder)}
    command = ["git", *identity, *arguments]
    return subprocess.check_output(command, cwd=folder, env=environ, text=True).strip()


def commit(folder, files, submodules=None):
    """Commit ``files`` (name: text) and ``submodules`` (path: (url, commit)). Return the id."""
    folder.mkdir(exist_ok=True)
    git(folder, "init", "-q", "--initial-branch=main")
    for name, text in files.items():
        write(folder / name, text.encode()).chmod(0o755 if text.startswith("#!") else 0o644)
    for path, (url, _) in (submodules or {}).items():
        git(folder, "config", "-f", ".gitmodules", f"submodule.{path}.path", path)
        git(folder, "config", "-f", ".gitmodules", f"submodule.{path}.url", url)
    git(folder, "add", ".")
    for path, (_, id) in (submodules or {}).items():
        git(folder, "update-index", "--add", "--cacheinfo", f"160000,{id},{path}")
    git(folder, "commit", "-q", "-m", "Change")
    return git(folder, "rev-parse", "HEAD")
