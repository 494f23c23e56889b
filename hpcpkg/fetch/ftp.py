"""Lets requests download ``ftp://`` URLs, so that retries, resuming and redirects cover them."""

from __future__ import annotations

import ftplib
import io
import re
import socket
from base64 import b64decode
from contextlib import ExitStack, closing, suppress
from typing import Any
from urllib.parse import unquote, urlsplit

from requests import PreparedRequest, Response, exceptions
from requests.adapters import HTTPAdapter
from urllib3 import HTTPResponse
from urllib3.exceptions import MaxRetryError

from hpcpkg.base import limits
from hpcpkg.fetch.errors import FetchError


class FtpAdapter(HTTPAdapter):
    """Answers a GET with passive FTP, or passes it to the HTTP proxy that is set for FTP."""

    def send(self, request: PreparedRequest, *arguments: Any, **options: Any) -> Response:
        """The file as an HTTP response; or the server's refusal, with the nearest HTTP status."""
        if options.get("proxies"):
            return super().send(request, *arguments, **options)
        url = urlsplit(str(request.url))
        if not url.hostname:
            raise ValueError("no host")
        with ExitStack() as cleanup:
            client = cleanup.enter_context(closing(_Client(timeout=options["timeout"])))
            try:
                client.connect(url.hostname, url.port or ftplib.FTP_PORT)
                client.login(*_credentials(request))
                answer = _retrieve(client, unquote(url.path[1:]), request.headers.get("Range", ""))
            except (ftplib.error_temp, ftplib.error_perm) as refusal:
                return self.build_response(request, _error_response(str(refusal)))
            except socket.timeout:
                timeout = exceptions.ReadTimeout if client.sock else exceptions.ConnectTimeout
                raise timeout from None
            except (OSError, EOFError, ftplib.Error, UnicodeDecodeError) as error:
                unconnected = MaxRetryError(None, "", error)  # type: ignore[arg-type]
                raise exceptions.ConnectionError(error if client.sock else unconnected) from error
            cleanup.pop_all()
        return self.build_response(request, answer)


class _Client(ftplib.FTP):
    """ftplib's client, with a limit on the size of replies, which it reads into memory."""

    _received = 0

    def getline(self) -> str:
        line = super().getline()
        self._received += len(line) + 1
        if self._received > limits.FTP_REPLY_BYTES:
            raise FetchError(f"the server's replies are over {limits.FTP_REPLY_BYTES:,} bytes long")
        return line


class _Transfer(io.RawIOBase):
    """The content of a file. The last read fails unless the server confirms the transfer."""

    def __init__(self, client: _Client, data: socket.socket) -> None:
        self._client, self._data = client, data
        self._ended = False

    def readinto(self, buffer: Any) -> int:
        count = self._data.recv_into(buffer)
        if not count and not self._ended:
            self._ended = True
            try:
                self._client.voidresp()
            except (ftplib.Error, EOFError, UnicodeDecodeError) as error:
                raise ConnectionAbortedError from error
        return count

    def close(self) -> None:
        self._data.close()
        self._client.close()
        super().close()


def _credentials(request: PreparedRequest) -> list[str]:
    """The user and password that requests found in the URL or in ~/.netrc; none if anonymous."""
    header = request.headers.get("Authorization", "").removeprefix("Basic ")
    return b64decode(header).decode("latin-1").split(":", 1) if header else []


def _retrieve(client: _Client, path: str, wanted_range: str) -> HTTPResponse:
    client.voidcmd("TYPE I")
    size, start = None, 0
    with suppress(ftplib.error_perm, ValueError):  # SIZE and REST are optional in FTP
        size = client.size(path)
    if rest := re.fullmatch(r"bytes=(\d+)-", wanted_range):
        with suppress(ftplib.error_perm):
            client.sendcmd(f"REST {rest[1]}")
            start = int(rest[1])
    transfer = _Transfer(client, client.transfercmd(f"RETR {path}", start or None))
    headers = {} if size is None else {"Content-Length": str(size - start)}
    body: Any = transfer
    return HTTPResponse(body, headers, 206 if start else 200, preload_content=False)


def _error_response(reply: str) -> HTTPResponse:
    status = 503 if reply.startswith("4") else {"550": 404, "530": 401}.get(reply[:3], 403)
    # Only the code is shown, since the text may repeat a password.
    meaning = {503: "busy", 404: "no such file", 401: "log-in refused", 403: "refused"}[status]
    code = re.sub(r"\D", "", reply[:3])
    return HTTPResponse(io.BytesIO(), status=status, reason=f"FTP {code} {meaning}")
