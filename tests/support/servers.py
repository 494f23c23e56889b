"""HTTP servers on loopback, and ports that refuse or drop connections."""

import socket
import ssl
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

from support import require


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
    """A server. Each of its ``files`` is bytes, a function of the handler, or a list of those."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    if tls:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
    server.files, server.requests, server.closing = {}, [], threading.Event()
    server.url = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
    thread = threading.Thread(target=server.serve_forever, args=(0.01,))
    thread.start()
    try:
        yield server
    finally:
        server.closing.set()
        server.shutdown()
        server.server_close()
        thread.join()


def with_certificate(folder):
    """The ``tls`` for a server on loopback, and the file of its self-signed certificate."""
    key, certificate = folder / "key.pem", folder / "certificate.pem"
    command = [require("openssl"), "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "2"]
    command += ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([*command, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    return tls, certificate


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


def held_halfway(body, release):
    """An answer that stops after half of ``body``, until the event ``release`` is set."""

    def answer(handler):
        if "Range" in handler.headers:  # a probe
            handler.reply(200, body[:1024], {"Content-Length": len(body)})
            return
        handler.reply(200, body[: len(body) // 2], {"Content-Length": len(body)})
        release.wait(25)
        handler.wfile.write(body[len(body) // 2 :])

    return answer
