"""ftp:// URLs, against a small FTP server on loopback that stands in for a real one."""

import socket
import socketserver
import threading
from pathlib import Path

import pytest

from hpcpkg.base import limits
from hpcpkg.fetch.retriever import Retriever
from support.fetching import artifact, fetch_error, fetch_one, make_locations, url_source
from support.servers import dropping, refusing, reply

DATA = bytes(range(256)) * 40


class Control(socketserver.StreamRequestHandler):
    """Each of the server's ``replies``, by command, is a list of turns that replace the usual."""

    def say(self, text):
        self.wfile.write(f"{text}\r\n".encode())

    def handle(self):
        self.start = 0
        self.say(self.turn("HELLO") or "220 ready")
        for line in self.rfile:
            self.server.commands.append(line.decode().strip())
            verb, _, argument = line.decode().strip().partition(" ")
            self.say(self.turn(verb) or self.answer(verb, argument))

    def turn(self, verb):
        turns = self.server.replies.get(verb)
        return turns.pop(0) if turns else None

    def answer(self, verb, argument):
        data = self.server.files.get(argument)
        if verb in ("SIZE", "RETR") and data is None:
            return "550 no such file"
        if verb == "PASV":
            self.listener = socket.create_server(("127.0.0.1", 0))
            return "227 (127,0,0,1,{},{})".format(*divmod(self.listener.getsockname()[1], 256))
        if verb == "REST":
            self.start = int(argument)
        if verb == "RETR":
            self.say("150 sending")
            cut = self.turn("CUT")
            with self.listener, self.listener.accept()[0] as connection:
                connection.sendall(data[self.start : cut])
            return "426 aborted" if cut else "226 done"
        usual = {"USER": "331 go on", "PASS": "230 in", "REST": "350 go on", "TYPE": "200 fine"}
        return usual.get(verb) or f"213 {len(data)}"


@pytest.fixture
def ftp():
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Control) as server:
        server.files, server.replies, server.commands = {"pub/a b.tar": DATA}, {}, []
        server.daemon_threads, server.handle_error = True, lambda *_: None
        server.source = url_source(
            f"ftp://127.0.0.1:{server.server_address[1]}/pub/a%20b.tar", DATA
        )
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def test_a_file_is_sized_fetched_and_verified(ftp, locations):
    located, _ = Retriever(locations).locate_all([artifact(ftp.source)])
    assert located[artifact(ftp.source)].size == len(DATA)
    assert "wrong checksum" in fetch_error(locations, ftp.source._replace(digest="0" * 64))
    assert Path(fetch_one(locations, ftp.source).path).read_bytes() == DATA
    assert ftp.commands[0] == "USER anonymous"


@pytest.mark.slow
@pytest.mark.parametrize("unknown", [(), ("SIZE",), ("REST",)])
def test_a_broken_transfer_goes_on(ftp, locations, unknown):
    ftp.replies = {"CUT": [300_000], **{verb: ["502 not implemented"] * 2 for verb in unknown}}
    ftp.files["pub/a b.tar"] = data = DATA * 40
    fetch_one(locations, url_source(ftp.source.location, data))
    assert any(command.startswith("REST ") for command in ftp.commands)


def test_an_absent_file_is_told_from_a_busy_server(ftp, locations):
    ftp.replies = {"HELLO": ["421 too many users"]}
    fetch_one(locations, ftp.source)
    (missing,) = Retriever(locations).fetch_all(
        [artifact(url_source(f"{ftp.source.location}x", b""))]
    )[1]
    assert missing.is_absent
    assert missing.failures[0].endswith("FTP 550 no such file")


def test_credentials_are_used_and_never_shown(ftp, locations):
    source = ftp.source._replace(location=ftp.source.location.replace("//", "//me:se%40cret@"))
    ftp.replies = {"PASS": ["530 se@cret is wrong"]}
    said = fetch_error(locations, source)
    assert "FTP 530 log-in refused" in said
    assert "cret" not in said + repr(fetch_one(locations, source))
    assert ftp.commands[:2] == ["USER me", "PASS se@cret"]


def test_a_url_cannot_add_a_command(ftp, locations):
    source = url_source(f"{ftp.source.location}%0d%0aDELE%20x", DATA)
    assert "not valid" in fetch_error(locations, source)
    assert not any("DELE" in command for command in ftp.commands)


@pytest.mark.parametrize("variable", ["ftp_proxy", "ALL_PROXY"])
def test_the_proxy_and_its_exceptions_are_honoured(ftp, server, tmp_path, variable):
    server.files[ftp.source.location.replace("%20", " ")] = DATA
    environ = {variable: server.url}
    fetch_one(make_locations(tmp_path / "a", environ=environ), ftp.source)
    with refusing() as dead:
        locations = make_locations(tmp_path / "b", environ={variable: dead})
        assert "the proxy failed" in fetch_error(locations, ftp.source)
    assert not ftp.commands
    fetch_one(make_locations(tmp_path, environ={**environ, "no_proxy": "127.0.0.1"}), ftp.source)
    assert len(server.requests) == 1


def test_a_redirect_may_lead_to_ftp(ftp, server, locations):
    server.files["/a.tar"] = reply(302, headers={"Location": ftp.source.location})
    fetch_one(locations, url_source(f"{server.url}/a.tar", DATA))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("port", "why"), [(refusing, "Connection refused"), (dropping, "timed out")]
)
def test_a_server_that_is_not_there(tmp_path, port, why):
    with port() as url:
        source = url_source(f"{url.replace('http', 'ftp')}/a.tar", DATA)
        said = fetch_error(make_locations(tmp_path, connect_timeout=0.2), source)
    assert f"cannot connect: {why}" in said


def test_an_endless_reply_is_cut_off(ftp, locations):
    ftp.replies = {"HELLO": ["220-more\r\n" * (limits.FTP_REPLY_BYTES // 8)]}
    assert "replies are over" in fetch_error(locations, ftp.source)
