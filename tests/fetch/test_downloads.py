"""Downloads from servers that misbehave."""

import gzip
import socket
from pathlib import Path

import pytest

from hpcpkg.base.secrets import redact
from support.fetching import fetch_error, fetch_one, make_locations, url_source
from support.servers import reply, serving, with_certificate

DATA = gzip.compress(b"content" * 100, mtime=0)


def offer(server, answer):
    server.files["/a.tar.gz"] = answer
    return url_source(f"{server.url}/a.tar.gz", DATA)


def test_a_web_page_is_named_and_the_next_url_is_tried(server, locations):
    source = offer(server, b"\n<!DOCTYPE html><html>Please log in</html>")
    assert "got a web page" in fetch_error(locations, source)
    server.files["/other"] = DATA
    fetched = fetch_one(locations, source._replace(alternates=(f"{server.url}/other",)))
    assert Path(fetched.path).read_bytes() == DATA
    assert "got a web page" in locations.reporter.messages[0]


@pytest.mark.parametrize("status", [429, 503])
def test_a_busy_server_is_asked_again_but_not_for_ever(server, locations, status):
    busy = reply(status, headers={"Retry-After": "0"})
    assert f"HTTP {status}" in fetch_error(locations, offer(server, busy))
    assert len(server.requests) == 4
    fetch_one(locations, offer(server, [busy, busy, DATA]))


@pytest.mark.parametrize(
    ("header", "pause"), [("7", 7), ("86400", 60), ("Wed, 21 Oct 2015 07:28:00 GMT", 0), ("?", 0.5)]
)
def test_retry_after_is_honoured_within_bounds(server, header, pause):
    from hpcpkg.fetch.http import HttpClient

    pauses = []

    class Clock:
        wait = staticmethod(pauses.append)

    source = offer(server, [reply(429, headers={"Retry-After": header}), DATA])
    assert HttpClient({}, stopping=Clock()).read(source.location) == DATA
    assert pauses == [pause]


def test_a_missing_file_is_asked_for_once(server, locations):
    assert "HTTP 404" in fetch_error(locations, offer(server, None))
    assert len(server.requests) == 1


@pytest.mark.slow
def test_a_stalled_connection_times_out(server, tmp_path):
    def stall(handler):
        handler.reply(200, DATA[:5], {"Content-Length": len(DATA)})
        server.closing.wait()

    fetch_one(make_locations(tmp_path, connect_timeout=1), offer(server, [stall, DATA]))


def test_a_broken_transfer_is_resumed(server, locations):
    def rest(handler):
        start = int(handler.headers["Range"].removeprefix("bytes=").rstrip("-"))
        handler.reply(206, DATA[start:])

    cut = reply(200, DATA[:10], {"Content-Length": len(DATA)})
    fetch_one(locations, offer(server, [cut, rest]))
    assert server.requests[1][1]["Range"] == "bytes=10-"


def test_the_checksum_is_of_the_file_as_published(server, locations):
    fetched = fetch_one(locations, offer(server, reply(200, DATA, {"Content-Encoding": "gzip"})))
    assert Path(fetched.path).read_bytes() == DATA


def test_a_refused_connection_is_put_plainly(locations):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        source = url_source(f"http://127.0.0.1:{unanswered.getsockname()[1]}/a.tar.gz", DATA)
        assert "cannot connect: Connection refused" in fetch_error(locations, source)


def test_the_proxy_and_its_exceptions_are_honoured(server, tmp_path):
    source = offer(server, DATA)
    with serving() as proxy:
        proxy.files[source.location] = DATA
        environ = {"http_proxy": proxy.url.replace("//", "//me:secret@")}
        fetch_one(make_locations(tmp_path / "a", environ=environ), source)
        assert not server.requests
        assert proxy.requests[0][1]["Proxy-Authorization"] == "Basic bWU6c2VjcmV0"
        fetch_one(
            make_locations(tmp_path / "b", environ={**environ, "NO_PROXY": "127.0.0.1"}), source
        )
        assert (len(proxy.requests), len(server.requests)) == (1, 1)


def test_the_proxy_gets_its_password_after_a_redirect(server, tmp_path):
    source = offer(server, None)
    with serving() as proxy:
        proxy.files[source.location] = reply(302, headers={"Location": f"{server.url}/b"})
        proxy.files[f"{server.url}/b"] = DATA
        environ = {"http_proxy": proxy.url.replace("//", "//me:secret@")}
        fetch_one(make_locations(tmp_path, environ=environ), source)
        assert proxy.requests[1][1]["Proxy-Authorization"] == "Basic bWU6c2VjcmV0"


@pytest.mark.slow
def test_a_private_authority_is_honoured(tmp_path):
    tls, certificate = with_certificate(tmp_path)
    with serving(tls) as server:
        source = offer(server, DATA)
        assert "SSL_CERT_FILE" in fetch_error(make_locations(tmp_path), source)
        for variable in ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"):
            environ = {variable: str(certificate)}
            fetch_one(make_locations(tmp_path / variable, environ=environ), source)


def test_credentials_are_used_and_never_shown(server, locations):
    url = server.url.replace("//", "//me:secret@") + "/a.tar.gz?private_token=secret"
    source = url_source(url, DATA)._replace(filename="a.tar.gz", alternates=(url,))
    assert "secret" not in fetch_error(locations, source)
    server.files["/a.tar.gz"] = DATA
    assert "secret" not in repr(fetch_one(locations, source))
    assert server.requests[-1][1]["Authorization"] == "Basic bWU6c2VjcmV0"


@pytest.mark.parametrize(
    ("text", "clean"),
    [
        ("at https://me:p@ss@example.org/a@b", "at https://example.org/a@b"),
        ("https://example.org/?v=1&X-Signature=ab", "https://example.org/?v=1&X-Signature=***"),
        ("https://example.org/t/ab-0123456789abcdef/c", "https://example.org/c"),
        ("/home/t/a-folder-with-a-long-name/c", "/home/t/a-folder-with-a-long-name/c"),
        ("file:///home/me@site/a", "file:///home/me@site/a"),
    ],
)
def test_redaction(text, clean):
    assert redact(text) == clean


@pytest.mark.parametrize(
    ("url", "why"), [("gopher://127.0.0.1/a", "only http"), ("a", "not valid")]
)
def test_a_url_that_cannot_work_is_explained(locations, url, why):
    assert why in fetch_error(locations, url_source(url, DATA))
