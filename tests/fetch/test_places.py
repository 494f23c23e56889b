"""The cache, mirrors and equivalent sources, and what is said when all fail."""

import hashlib
import os
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from hpcpkg.fetch import MissingSources
from hpcpkg.fetch.retriever import Retriever
from hpcpkg.model.source import Source
from support import CHECKOUT
from support.archives import sha256
from support.fetching import artifact, fetch_error, fetch_one, make_locations, url_source
from support.files import listing, write
from support.servers import reply

DATA = b"the source"
DIGEST = sha256(DATA)
OFFLINE = ("cache", "mirror", "index")
MIRROR_PATHS = [
    f"sources-v1/{DIGEST}/v1.tar.gz",
    "v1.tar.gz",
    "demo/v1.tar.gz",
    f"_source-cache/archive/{DIGEST[:2]}/{DIGEST}.tar.gz",
    f"_source-cache/archive/{DIGEST[:2]}/{DIGEST}",
    "demo/demo-1.0.tar.gz",
]


@pytest.fixture
def source(server):
    server.files["/v1.tar.gz"] = DATA
    return url_source(f"{server.url}/v1.tar.gz", DATA)


def test_the_cache_is_used_and_a_damaged_copy_replaced(server, locations, source):
    path = Path(fetch_one(locations, source).path)
    fetch_one(locations, source)
    assert len(server.requests) == 1
    path.write_bytes(b"rot")
    assert Path(fetch_one(locations, source).path).read_bytes() == DATA
    assert "wrong checksum" in locations.reporter.messages[0]


def test_a_wrong_download_is_not_kept(server, locations, source):
    server.files["/v1.tar.gz"] = b"other"
    text = fetch_error(locations, source)
    assert DIGEST in text and sha256(b"other") in text
    assert all(
        name.startswith((".work/locks/", ".work/.")) for name in listing(locations.downloads)
    )


def test_other_algorithms(locations, source):
    fetch_one(locations, source._replace(algorithm="md5", digest=hashlib.md5(DATA).hexdigest()))


def test_upstream_is_left_alone_where_the_site_forbids_it(server, tmp_path, source):
    locations = make_locations(tmp_path, sources=OFFLINE)
    assert locations.offline and not locations.might_have(artifact(source))
    assert "config:sources lacks upstream" in fetch_error(locations, source)
    assert not server.requests
    fetch_one(make_locations(tmp_path), source)
    assert locations.might_have(artifact(source))


def test_a_file_url_is_always_allowed(tmp_path):
    file = write(tmp_path / "with space é" / "a.tar.gz", DATA)
    locations, source = make_locations(tmp_path, sources=()), url_source(file.as_uri(), DATA)
    assert locations.might_have(artifact(source))
    assert Path(fetch_one(locations, source).path).read_bytes() == DATA
    file.unlink()
    assert "no such file" in fetch_error(locations, source)


@pytest.mark.parametrize("path", MIRROR_PATHS)
def test_every_layout_of_a_mirror_in_a_folder(tmp_path, source, path):
    file = write(tmp_path / "a mirror" / path, DATA)
    locations = make_locations(
        tmp_path, mirrors=[(tmp_path / "a mirror").as_uri()], sources=OFFLINE
    )
    assert locations.might_have(artifact(source))
    assert fetch_one(locations, source).path == str(file)


@pytest.mark.parametrize("path", MIRROR_PATHS)
def test_every_layout_of_a_mirror_on_the_web(server, tmp_path, source, path):
    server.files[f"/mirror/{path}"] = DATA
    fetch_one(make_locations(tmp_path, mirrors=[f"{server.url}/mirror/"], sources=OFFLINE), source)


def test_a_wrong_file_in_a_mirror_is_passed_over_and_left(tmp_path, source):
    wrong = write(tmp_path / "mirror" / MIRROR_PATHS[0], b"wrong")
    locations = make_locations(tmp_path, mirrors=[(tmp_path / "mirror").as_uri()])
    assert Path(fetch_one(locations, source).path).read_bytes() == DATA
    assert wrong.exists() and str(wrong) in locations.reporter.messages[0]


def test_a_failing_mirror_is_not_asked_for_every_layout(server, tmp_path, source):
    server.files.update({f"/m/{p}": reply(503, headers={"Retry-After": 0}) for p in MIRROR_PATHS})
    fetch_one(make_locations(tmp_path, mirrors=[f"{server.url}/m"]), source)
    assert {path for path, _ in server.requests} == {f"/m/{MIRROR_PATHS[0]}", "/v1.tar.gz"}


def test_places_are_tried_in_the_configured_order(server, tmp_path, source):
    write(tmp_path / "mirror" / "v1.tar.gz", DATA)
    mirrors = [(tmp_path / "mirror").as_uri()]
    fetch_one(make_locations(tmp_path, mirrors=mirrors), source)
    assert not server.requests
    fetch_one(make_locations(tmp_path, mirrors=mirrors, sources=("upstream", "mirror")), source)
    assert server.requests


def test_equivalent_sources_of_the_recipe_and_the_site(server, tmp_path):
    gone, repacked = url_source(f"{server.url}/gone", DATA), url_source(f"{server.url}/b", b"b")
    server.files["/b"] = b"b"
    assert fetch_one(make_locations(tmp_path), gone, repacked).source == repacked
    locations = make_locations(tmp_path, equivalent_sources={"demo@1.0": (repacked,)})
    assert fetch_one(locations, gone).source == repacked
    patch = artifact(gone)._replace(name="fix.patch")
    assert Retriever(locations).fetch_all([patch])[1][0].artifact == patch
    locations = make_locations(tmp_path, equivalent_sources={"demo@1.0/fix.patch": (repacked,)})
    assert Retriever(locations).fetch_all([patch])[0][patch].source == repacked


def test_a_licensed_download_says_where_to_get_and_put_it(locations):
    source = Source("manual", "https://example.org/licence", DIGEST, filename="sdk.tar.gz")
    text = fetch_error(locations, source)
    assert all(part in text for part in (source.location, DIGEST, str(locations.by_hand)))
    file = write(locations.by_hand / "sdk.tar.gz", b"another release")
    assert "wrong checksum" in fetch_error(locations, source) and file.exists()
    file.write_bytes(DATA)
    assert locations.might_have(artifact(source))
    assert fetch_one(locations, source).path == str(file)


def test_nothing_unverified_is_fetched(server, locations, source):
    assert "unverified" in fetch_error(locations, source._replace(digest=""))
    assert not server.requests


def test_all_that_is_missing_is_listed_at_once(server, locations, source):
    lost = [artifact(url_source(f"{server.url}/{n}/v2.zip", n.encode()), package=n) for n in "ab"]
    fetched, unavailable = Retriever(locations).fetch_all(
        [lost[0], artifact(source), artifact(), lost[1]]
    )
    assert list(fetched) == [artifact(source)]
    assert [missing.artifact for missing in unavailable] == lost
    error = MissingSources(unavailable, "hpcpkg install demo@2")
    assert error.cause == "2 sources cannot be fetched" and error.command == "hpcpkg install demo@2"
    assert f"  v2.zip  sha256 {sha256(b'b')}" in error.details
    assert any("a/v2.zip" in line and "not unique" in line for line in error.details)


def test_an_index_counts_only_with_its_client(tmp_path):
    wanted = artifact(Source("debian", "demo", DIGEST, filename="demo_1.0.orig.tar.gz"))
    environ = {"PATH": str(tmp_path)}
    assert not make_locations(tmp_path, environ=environ).might_have(wanted)
    assert "is not installed" in fetch_error(
        make_locations(tmp_path, environ=environ), *wanted.sources
    )
    write(tmp_path / "apt-get", b"a stand-in, never run").chmod(0o755)
    assert make_locations(tmp_path, environ=environ).might_have(wanted)
    assert not make_locations(tmp_path, environ=environ, sources=("cache",)).might_have(wanted)


def test_downloads_run_side_by_side_and_leave_no_thread(server, locations):
    together = threading.Barrier(3, timeout=60)

    def answer(handler):
        together.wait()
        handler.reply(200, handler.path.encode())

    server.files.update({f"/{name}": answer for name in "abc"})
    wanted = [artifact(url_source(f"{server.url}/{n}", f"/{n}".encode())) for n in "abc"]
    assert len(Retriever(locations).fetch_all(wanted)[0]) == 3
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("fetch")]


def start_fetching(folder, source):
    code = (
        "from pathlib import Path; from support.fetching import *\n"
        f"fetch_one(make_locations(Path({str(folder)!r})), {source!r})"
    )
    environ = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    return subprocess.Popen([sys.executable, "-c", code], env=environ, stderr=subprocess.DEVNULL)


@pytest.mark.slow
def test_processes_share_one_download(server, tmp_path, source):
    processes = [start_fetching(tmp_path, source) for _ in range(4)]
    assert [process.wait() for process in processes] == [0] * 4
    assert len(server.requests) == 1


@pytest.mark.slow
@pytest.mark.parametrize("signal", [2, 9])
def test_a_stopped_download_leaves_nothing_behind(server, tmp_path, source, signal):
    begun = threading.Event()

    def stall(handler):
        handler.reply(200, DATA[:3], {"Content-Length": len(DATA)})
        begun.set()
        server.closing.wait()

    server.files["/v1.tar.gz"] = [stall, DATA]
    process = start_fetching(tmp_path, source)
    assert begun.wait(60)
    process.send_signal(signal)
    assert process.wait() != 0
    assert Path(fetch_one(make_locations(tmp_path), source).path).read_bytes() == DATA
    assert not list((tmp_path / "downloads/.work/partial").iterdir())


PLUGIN = b"""
from hpcpkg.fetch import SourceKind

def download(source, folder, session):
    (folder / "file").write_text(source.location)
    return folder / "file"

KIND = SourceKind("index", download)
"""


def test_a_plugin_adds_a_kind(tmp_path, locations, monkeypatch):
    source = Source("echo", "the source", DIGEST, filename="echo.txt")
    assert "no plugin provides" in fetch_error(locations, source)
    write(tmp_path / "site/echo_kind.py", PLUGIN)
    entry = b"[hpcpkg.sources]\necho = echo_kind:KIND\n"
    write(tmp_path / "site/echo-1.dist-info/entry_points.txt", entry)
    monkeypatch.syspath_prepend(tmp_path / "site")
    assert locations.might_have(artifact(source))
    assert "wrong checksum" in fetch_error(locations, source._replace(location="other"))
    assert Path(fetch_one(locations, source).path).read_bytes() == DATA


def test_the_import_is_cheap():
    code = "import sys; old = set(sys.modules); import hpcpkg.fetch; print(*set(sys.modules) - old)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True, cwd=CHECKOUT).split()
    assert not {"requests", "tarfile", "subprocess", "shutil", "zipfile"} & set(loaded)


def test_one_archive_that_serves_several_parts_is_listed_once(tmp_path, source):
    def part(name):
        repacked = Source("conda", name, sha256(name.encode()), filename=f"{name}.conda")
        return artifact(source, repacked)._replace(name=name)

    _, unavailable = Retriever(make_locations(tmp_path, sources=("cache",))).fetch_all(
        map(part, "abc")
    )
    error = MissingSources(unavailable)

    assert error.cause == "1 source cannot be fetched"
    assert error.details == (
        "demo@1.0 (a and 2 more)",
        f"  v1.tar.gz  sha256 {DIGEST}",
        f"    {source.location}: not tried, as config:sources lacks upstream",
        "    the conda index: not tried, as config:sources lacks index",
    )
