"""Several upstream addresses for one file."""

import socket
import threading

import pytest

from hpcpkg.fetch.errors import Unreachable
from hpcpkg.fetch.http import HttpClient
from hpcpkg.recipe.formats import BrokenRecipe
from support.archives import sha256
from support.fetching import fetch_one
from support.servers import dropping, refusing, reply

DATA = b"the source"
VERSION = f'version("1.2.3", sha256="{sha256(DATA)}")'
FIRST, SECOND = "https://a.example/t-{version}.tgz", "ftp://b.example/{series}/t-{version}.tgz"


def read(site, *lines):
    site.recipe("thing", "\n".join(["has_code = True", *lines]), versions=())
    return site.workspace().catalog.info("thing")


@pytest.mark.parametrize(
    "addresses",
    [
        [f"urls = {(FIRST, SECOND)}"],
        [f"url = {FIRST!r}", f"urls = {[SECOND]}"],
        [f"url = {FIRST!r}", f"urls = {(SECOND, FIRST)}"],
    ],
)
def test_a_recipe_lists_addresses_and_its_hash_ignores_them(site, addresses):
    with_one = read(site, f"url = {FIRST!r}", VERSION)
    info = read(site, *addresses, VERSION)
    (source,) = info.versions[0].sources
    assert source.location == "https://a.example/t-1.2.3.tgz"
    assert source.alternates == ("ftp://b.example/1.2/t-1.2.3.tgz",)
    assert info.digest == with_one.digest


def test_a_version_with_its_own_url_has_no_other(site):
    info = read(site, f"urls = {(FIRST, SECOND)}", VERSION[:-1] + ', url="https://c.example/old")')
    assert info.versions[0].sources[0].alternates == ()


def test_urls_that_lack_the_comma_of_a_tuple_are_refused(site):
    with pytest.raises(
        BrokenRecipe,
    ) as refusal:
        read(site, f"urls = ({FIRST!r})", VERSION)
    assert "must be a tuple" in " ".join(refusal.value.details)


@pytest.mark.parametrize(
    "answer",
    [
        reply(200, b"<html>Choose a mirror</html>", {"Content-Type": "text/html"}),
        reply(403),
        reply(404),
        reply(502, headers={"Retry-After": 0}),
    ],
    ids=["page", "403", "404", "502"],
)
def test_a_redirector_that_gives_a_page_or_an_error_is_passed_over(site, server, locations, answer):
    server.files.update({"/redirector/t-1.2.3.tgz": answer, "/main/t-1.2.3.tgz": DATA})
    urls = tuple(f"{server.url}/{folder}/t-{{version}}.tgz" for folder in ("redirector", "main"))
    fetched = fetch_one(locations, *read(site, f"urls = {urls}", VERSION).versions[0].sources)
    with open(fetched.path, "rb") as file:
        assert file.read() == DATA


def test_a_redirect_to_a_dead_server_condemns_only_that_server(server):
    client = HttpClient({})
    with refusing() as dead:
        server.files.update({"/a": reply(302, headers={"Location": f"{dead}/a"}), "/b": DATA})
        for _ in range(2):
            with pytest.raises(Unreachable, match="Connection refused"):
                client.read(f"{server.url}/a")
        assert client.is_unreachable(f"{dead}/other")
    assert client.read(f"{server.url}/b") == DATA


@pytest.mark.slow
def test_a_file_that_stalls_does_not_condemn_a_server_that_answers(server):
    released = threading.Event()
    server.files.update({"/a": lambda handler: released.wait(60), "/b": DATA})
    client = HttpClient({}, timeout=1)
    client.probe(f"{server.url}/b")
    with pytest.raises(Unreachable, match="timed out"):
        client.probe(f"{server.url}/a")
    released.set()
    assert client.read(f"{server.url}/b") == DATA


@pytest.mark.slow
def test_the_addresses_of_one_name_are_tried_together(monkeypatch):
    """Made-up DNS gives the name many addresses, all the same loopback port."""
    with dropping() as silent:
        port = int(silent.rpartition(":")[2])
        many = socket.getaddrinfo("127.0.0.1", port, type=socket.SOCK_STREAM) * 1000
        monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: many)
        # One after another, these would outlast the limit on a test's time.
        with pytest.raises(Unreachable, match="timed out"):
            HttpClient({}, timeout=1).probe(f"http://localhost:{port}/a")
