"""An HTTP and FTP client for flaky networks, site proxies and private certificate authorities."""

from __future__ import annotations

import os
import re
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, TypeVar
from urllib.parse import urlsplit

from hpcpkg import __version__
from hpcpkg.base import limits
from hpcpkg.fetch.errors import FetchError, NotFound, ServerFailed, TimedOut, Unreachable

if TYPE_CHECKING:
    from requests import Response

T = TypeVar("T")
_CA_VARIABLES = ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE", "SSL_CERT_DIR")
_BUSY_STATUSES = (408, 429, 500, 502, 503, 504)
_PORTS = {"http": 80, "https": 443, "ftp": 21}
_ATTEMPTS, _ATTEMPTS_IF_UNREACHABLE = 4, 2
_MAX_PAUSE = 60.0  # seconds, whatever Retry-After asks for
_PROBES_PER_SERVER = 6


class _Retryable(Exception):
    def __init__(self, failure: ServerFailed, pause: float | None = None, server: str = "") -> None:
        self.failure = failure
        self.pause = pause
        self.server = server  # the one that failed, which may be the target of a redirect


class _Stalled(ServerFailed):
    """A server accepted the connection, and then sent nothing for the whole time-out."""


class HttpClient:
    """Makes requests with bounded retries. Its errors are ``FetchError``s, free of credentials.

    Proxies and certificate authorities come from the usual variables in ``environ``.
    """

    def __init__(
        self,
        environ: Mapping[str, str],
        *,
        timeout: float = 30.0,
        stopping: threading.Event | None = None,
    ) -> None:
        self._environ = environ
        self._timeout = timeout
        self._stopping = stopping or threading.Event()
        self._unreachable: dict[str, ServerFailed] = {}  # servers that did not answer, and how
        self._connected: set[str] = set()
        self._responsive: set[str] = set()  # one stalled file does not make these unreachable
        self._probe_slots: dict[str, threading.Semaphore] = {}

    def request(self, method: str, url: str, **options: Any) -> Response:
        """Send a request and return the response, retrying while the server is busy.

        ``options`` are those of requests. A file given as ``data`` is rewound for each attempt.
        """

        def attempt() -> Response:
            if hasattr(options.get("data"), "seek"):
                options["data"].seek(0)
            response = self._send(method, url, **{**options, "stream": True})
            return response if options.get("stream") else _read_whole(response)

        return self._retry(attempt)

    def read(self, url: str, headers: Mapping[str, str] | None = None) -> bytes:
        """The content of a small file."""
        return _checked(self.request("GET", url, headers=headers)).content

    def download(self, url: str, path: Path, headers: Mapping[str, str] | None = None) -> None:
        """Write a file to ``path``, byte for byte as published. A broken transfer is resumed."""
        with open(path, "wb") as file:
            self._retry(lambda: self._transfer(url, file, headers or {}))

    def probe(self, url: str) -> tuple[int | None, bytes]:
        """The size of a file, if the server reports it, and its first kilobyte.

        A server that times out, or disconnects before it answers, counts as ``Unreachable``.
        """

        def attempt() -> tuple[int | None, bytes]:
            # Not HEAD, which many servers and signed redirects refuse.
            headers = {"Range": "bytes=0-1023", "Accept-Encoding": "identity"}
            with self._send("GET", url, probing=True, headers=headers, stream=True) as response:
                if response.status_code == 416:
                    return 0, b""
                is_part = _checked(response).status_code == 206
                field = response.headers.get("Content-Range" if is_part else "Content-Length", "")
                size = re.fullmatch(r"(?:.*/)?([0-9]{1,18})", field)
                return int(size[1]) if size else None, response.raw.read(1024, decode_content=False)

        with self._probe_slots.setdefault(_server(url), threading.Semaphore(_PROBES_PER_SERVER)):
            return self._retry(attempt, probing=True)

    def is_unreachable(self, url: str) -> bool:
        """Whether the server of ``url`` has been found unreachable."""
        return _server(url) in self._unreachable and _server(url) not in self._responsive

    def _transfer(self, url: str, file: IO[bytes], headers: Mapping[str, str]) -> None:
        headers = {**headers, "Accept-Encoding": "identity"}
        if file.tell():
            headers["Range"] = f"bytes={file.tell()}-"
        with self._send("GET", url, headers=headers, stream=True) as response:
            if _checked(response).status_code != 206:
                file.seek(0)
                file.truncate()
            response.raw.enforce_content_length = True
            # Servers label a .tar.gz "Content-Encoding: gzip", and decoding would change it.
            for chunk in response.raw.stream(1 << 16, decode_content=False):
                if self._stopping.is_set():
                    raise KeyboardInterrupt
                file.write(chunk)
                file.flush()  # progress is read from the size of the file

    def _send(self, method: str, url: str, probing: bool = False, **options: Any) -> Response:
        import ssl

        import requests

        from hpcpkg.fetch.ftp import FtpAdapter

        ca_bundle = next(filter(None, map(self._environ.get, _CA_VARIABLES)), None)
        if ca_bundle and url.startswith("https:") and not os.path.exists(ca_bundle):
            raise FetchError(f"the CA bundle set in the environment does not exist: {ca_bundle}")
        visited: list[str] = []

        def visit(address: str) -> dict[str, str]:
            """Record the first URL or a redirect, and return its proxies."""
            visited.append(address)
            if self.is_unreachable(address):
                raise self._unreachable[_server(address)].replace()
            proxies = self._proxies(address)
            if probing and not proxies:
                self._check_connection(address)
            return proxies

        with requests.Session() as session:
            session.trust_env = False
            session.mount("ftp://", FtpAdapter())
            session.headers["User-Agent"] = f"hpcpkg/{__version__}"
            # The machine's CA bundle includes the site's certificates; that of requests does not.
            session.verify = ca_bundle or ssl.get_default_verify_paths().cafile or True
            # requests would keep the first URL's proxy for a redirect to a host in no_proxy.
            rebuild = session.rebuild_proxies
            session.rebuild_proxies = lambda to, _: rebuild(to, visit(str(to.url)))  # type: ignore[method-assign,no-untyped-call]
            if "Authorization" not in (options.get("headers") or {}) and not urlsplit(url).username:
                session.auth = requests.utils.get_netrc_auth(url)
            try:
                options = {"timeout": self._timeout, "proxies": visit(url), **options}
                response = _translate_errors(lambda: session.request(method, url, **options))
            except _Retryable as error:
                server, failure = _server(visited[-1]), error.failure
                if probing and isinstance(failure, _Stalled):
                    failure = TimedOut("no answer: timed out")
                elif probing and not isinstance(failure, Unreachable):
                    failure = Unreachable("no answer: the connection broke")
                if server != _server(url):
                    failure = type(failure)(f"redirected to {server}: {failure.cause}")
                raise _Retryable(failure, server=server) from None
        self._responsive.update(map(_server, visited))
        if response.status_code in _BUSY_STATUSES:
            response.close()
            raise _Retryable(ServerFailed(status_line(response)), _retry_after(response))
        return response

    def _check_connection(self, url: str) -> None:
        """Try all of a server's addresses at once. requests gives each the whole time-out."""
        import asyncio
        import socket

        parts = urlsplit(url)
        if parts.scheme not in _PORTS or not parts.hostname or _server(url) in self._connected:
            return
        address = parts.hostname, parts.port or _PORTS[parts.scheme]

        async def connect() -> None:
            opening = asyncio.open_connection(*address, happy_eyeballs_delay=0.25)
            _, writer = await asyncio.wait_for(opening, self._timeout)
            writer.close()

        try:
            asyncio.run(connect())
        except asyncio.TimeoutError:
            raise _Retryable(TimedOut("cannot connect: timed out")) from None
        except socket.gaierror as error:
            raise _Retryable(Unreachable(f"cannot connect: {error.strerror}")) from None
        except OSError:
            return  # the request will fail just as quickly, with a better message
        self._connected.add(_server(url))

    def _proxies(self, url: str) -> dict[str, str]:
        from requests.utils import should_bypass_proxies

        def variable(name: str) -> str:
            return self._environ.get(name) or self._environ.get(name.upper(), "")

        scheme = urlsplit(url).scheme
        proxy = variable(f"{scheme}_proxy") or variable("all_proxy")
        if not proxy or should_bypass_proxies(url, no_proxy=variable("no_proxy") or ","):
            return {}
        return {scheme: proxy}

    def _retry(self, action: Callable[[], T], probing: bool = False) -> T:
        attempt = 0
        while True:
            attempt += 1
            try:
                return _translate_errors(action)
            except _Retryable as error:
                is_unreachable = isinstance(error.failure, Unreachable)
                allowed = _ATTEMPTS_IF_UNREACHABLE if is_unreachable else _ATTEMPTS
                if attempt >= allowed or (probing and isinstance(error.failure, TimedOut)):
                    if is_unreachable:
                        self._unreachable[error.server] = error.failure
                    raise error.failure from None
                pause = 0.25 * 2**attempt if error.pause is None else error.pause
            if self._stopping.wait(min(pause, _MAX_PAUSE)):
                raise KeyboardInterrupt


def _server(url: str) -> str:
    """The scheme, host and port of ``url``."""
    return re.sub(r"(?<=[^:/])/.*", "", url)


def _read_whole(response: Response) -> Response:
    """Read the content of ``response`` into memory, up to a size limit."""
    content = bytearray()
    with response:
        for chunk in response.iter_content(1 << 16):
            content += chunk
            if len(content) > limits.JSON_BYTES:
                raise FetchError(f"the answer is over {limits.JSON_BYTES // limits.MIB} MiB long")
    response._content = bytes(content)
    return response


def _translate_errors(action: Callable[[], T]) -> T:
    """Run ``action``, and turn the exceptions of requests into this package's."""
    import urllib3
    from requests import exceptions

    try:
        return action()
    except exceptions.SSLError as error:
        advice = "; for a private CA, set SSL_CERT_FILE" if "CERTIFICATE" in str(error) else ""
        raise FetchError(f"TLS failed: {_root_cause(error)}{advice}") from None
    except exceptions.ProxyError as error:
        kind = TimedOut if "timed out" in _root_cause(error) else Unreachable
        raise _Retryable(kind(f"the proxy failed: {_root_cause(error)}")) from None
    except exceptions.ConnectTimeout:
        raise _Retryable(TimedOut("cannot connect: timed out")) from None
    except (exceptions.Timeout, urllib3.exceptions.TimeoutError):
        raise _Retryable(_Stalled("the connection stalled")) from None
    except exceptions.ConnectionError as error:
        if error.args and isinstance(error.args[0], urllib3.exceptions.MaxRetryError):
            raise _Retryable(Unreachable(f"cannot connect: {_root_cause(error)}")) from None
        raise _Retryable(ServerFailed("the connection broke")) from None
    except exceptions.InvalidSchema:
        raise FetchError("only http, https, ftp and file URLs can be fetched") from None
    except ValueError:
        # Its text may quote a password that is too malformed to be recognised.
        raise FetchError("the URL, or the proxy's, is not valid") from None
    except (exceptions.ChunkedEncodingError, urllib3.exceptions.HTTPError):
        raise _Retryable(ServerFailed("the connection broke")) from None
    except exceptions.RequestException as error:
        raise FetchError(str(error)) from None


def _root_cause(error: BaseException) -> str:
    while cause := error.__cause__ or error.__context__:
        error = cause
    return getattr(error, "verify_message", "") or getattr(error, "strerror", "") or str(error)


def status_line(response: Response) -> str:
    """The status of a response, as messages show it."""
    if (response.reason or "").startswith("FTP "):
        return response.reason
    return f"HTTP {response.status_code} {response.reason or ''}".rstrip()


def _checked(response: Response) -> Response:
    if not response.ok:
        error = NotFound if response.status_code in (404, 410) else FetchError
        raise error(status_line(response))
    return response


def _retry_after(response: Response) -> float | None:
    from urllib3 import Retry, exceptions

    with suppress(exceptions.InvalidHeader, ValueError):
        return Retry().parse_retry_after(response.headers.get("Retry-After", ""))
    return None
