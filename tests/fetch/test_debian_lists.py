"""Sources found by their checksum, with the real apt and a repository on loopback or on disk."""

import base64
import json
from pathlib import Path

import pytest

from hpcpkg.fetch.debian_lists import DebianLists, Listed
from hpcpkg.fetch.debian_update import listed_files
from hpcpkg.fetch.retriever import Retriever
from support import require
from support.archives import member, sha256, tar_bytes
from support.fetching import artifact, fetch_error, fetch_one, make_locations, url_source
from support.files import write
from support.servers import reply

pytestmark = pytest.mark.slow
NOWHERE = "https://example.invalid"


def suite_files(suite, files):
    """By path, a suite whose package "libother" has ``files``."""
    rows = "".join(f" {sha256(data)} {len(data)} {name}\n" for name, data in files.items())
    text = f"Package: libother\nVersion: 1-1\nChecksums-Sha256:\n{rows}Directory: pool\n".encode()
    release = (
        f"Suite: {suite}\nComponents: main\nDate: Wed, 01 Jan 2020 00:00:00 UTC\n"
        f"SHA256:\n {sha256(text)} {len(text)} main/source/Sources\n"
    )
    return {
        **{f"/pool/{name}": data for name, data in files.items()},
        f"/dists/{suite}/main/source/Sources": text,
        f"/dists/{suite}/Release": release.encode(),
    }


def apt_environ(folder, url):
    require("apt-get")
    write(folder / "etc/sources.list", f"deb [trusted=yes] {url} own main\n".encode())
    text = f'Dir::Etc "{folder}/etc";\nAcquire::Retries 0;\n'
    return {"APT_CONFIG": str(write(folder / "apt.conf", text.encode()))}


def locations_for(folder, url, suites=("local", "lacking", "new")):
    environ = apt_environ(folder, url)
    return make_locations(folder, environ=environ, sources=("index",), debian_suites=suites)


def test_a_file_is_found_in_any_suite_under_any_name(server, tmp_path):
    server.files.update(suite_files("own", {"a.orig.tar.gz": b"a", "gone.orig.tar.gz": b"gone"}))
    server.files.update(suite_files("new", {"b.orig.tar.xz": b"bb", "busy.tar.gz": b"busy"}))
    del server.files["/pool/gone.orig.tar.gz"]
    server.files["/pool/busy.tar.gz"] = reply(429)
    a, b, gone, busy, unlisted = (
        url_source(f"{NOWHERE}/{text}.tgz", text.encode())
        for text in ["a", "bb", "gone", "busy", "no"]
    )
    assert not locations_for(tmp_path, server.url).might_have(artifact(a))
    assert not server.requests

    fetched = fetch_one(locations_for(tmp_path, server.url), a)
    assert (fetched.source.kind, fetched.source.location) == ("debian", "libother")
    assert Path(fetched.path).name == "a.tgz"

    server.requests.clear()
    later = locations_for(tmp_path, server.url)
    assert [later.might_have(artifact(each)) for each in (b, unlisted)] == [True, False]
    located, missing = Retriever(later).locate_all(map(artifact, (b, gone, busy, unlisted)))
    assert [each.size for each in located.values()] == [2]
    assert [each.is_absent for each in missing] == [True, False, True]
    assert "gone.orig.tar.gz is listed, but absent" in missing[0].failures[0]
    assert ["(local, lacking, new): no file" in each.failures[-1] for each in missing] == [0, 0, 1]
    assert not [path for path, _ in server.requests if "dists" in path]

    server.files["/pool/b.orig.tar.xz"] = b"xx"
    assert "wrong checksum" in fetch_error(later, b)


def test_the_lists_follow_the_machines_sources_and_outlive_damage(server, tmp_path):
    wanted = url_source(f"{NOWHERE}/a.tgz", b"a")
    server.files.update(suite_files("own", {"x.tar.gz": b"x"}))
    fetch_error(locations_for(tmp_path, server.url, ["local"]), wanted)
    for path, data in suite_files("own", {"a+b.orig.tar.gz": b"a"}).items():
        write(tmp_path / f"on-disk{path}", data)
    url = f"file:{tmp_path}/on-disk"
    fetched = fetch_one(locations_for(tmp_path, url, ["local"]), wanted)
    assert not Path(fetched.path).is_symlink()
    for name in ("files", "digests"):
        entry = tmp_path / "cache/debian" / name
        entry.write_bytes(entry.read_bytes()[:-9])
        fetch_one(locations_for(tmp_path, url, ["local"]), wanted)
    start = bytes.fromhex(wanted.digest[:16])[::-1]
    assert start in entry.read_bytes()
    entry.write_bytes(entry.read_bytes().replace(start, bytes(8)))
    fetch_one(locations_for(tmp_path, url, ["local"]), wanted)


def test_a_mistyped_suite_is_named_and_loses_no_lists(server, tmp_path):
    server.files.update(suite_files("own", {"a.tar.gz": b"a"}))
    fetch_one(locations_for(tmp_path, server.url), url_source(f"{NOWHERE}/a", b"a"))
    mistyped = locations_for(tmp_path, server.url, ["stabel"])
    fetch_error(mistyped, url_source(f"{NOWHERE}/b", b"b"))
    assert "no sources for config:debian_suites (stabel)" in str(mistyped.reporter.messages)
    assert locations_for(tmp_path, server.url).debian_lists.find(sha256(b"a"))


def test_a_failed_update_warns_and_keeps_the_old_lists(server, tmp_path):
    server.files.update(suite_files("own", {}))
    server.files["/dists/own/main/source/Sources"] = reply(503)
    locations = locations_for(tmp_path, server.url)
    locations.debian_lists.store([Listed(sha256(b"a"), 1, "a", f"{server.url}/a")], "", -1)
    fetch_error(locations, url_source(f"{NOWHERE}/b", b"b"))
    assert "lists are incomplete" in str(locations.reporter.messages)
    assert locations_for(tmp_path, server.url).debian_lists.find(sha256(b"a"))
    assert not [path for path, _ in server.requests if "new" in path]


def test_a_password_in_apts_sources_is_used_and_not_recorded(server, tmp_path):
    server.files.update(suite_files("own", {"a.tar.gz": b"a"}))
    url = server.url.replace("//", "//me:hush@")
    fetched = fetch_one(locations_for(tmp_path, url, ["local"]), url_source(f"{NOWHERE}/a", b"a"))
    assert "hush" not in str(fetched)
    (headers,) = [headers for path, headers in server.requests if "pool" in path]
    assert headers["Authorization"] == "Basic " + base64.b64encode(b"me:hush").decode()


def test_install_spec_and_mirror_create_use_the_lists(site, server):
    old = tar_bytes(member("top/data", data=b"one\n"), compression="xz")
    extra = tar_bytes(member("more/file"), compression="gz")
    patch = b"--- a/data\n+++ b/data\n@@ -1 +1 @@\n-one\n+patched\n"
    listed = {"other_1.orig.tar.gz": old, "other_1.orig-extra.tar.gz": extra, "other.diff": patch}
    server.files.update(suite_files("own", listed))
    site.environ.update(apt_environ(site.folder, server.url))
    site.configure("config", "config: {debian_suites: [local]}")
    site.recipe(
        "app",
        f"""
        version("2.0", url="{NOWHERE}/app-2.0.zip", sha256="{sha256(b"new")}")
        version("1.0", url="{NOWHERE}/app-1.0.zip", sha256="{sha256(old)}")
        resource(name="extra", url="{NOWHERE}/extra.tgz", sha256="{sha256(extra)}")
        patch("{NOWHERE}/fix.patch", sha256="{sha256(patch)}")

        def install(self, ctx):
            ctx.run("cp", "data", "extra/file", ctx.prefix)
        """,
        files={"unused": ""},
        versions=(),
    )

    def solved(request):
        node = json.loads(site.run("spec", "--json", request).stdout)["nodes"][0]
        return node["version"], node["hash"]

    before = solved("app@1.0")
    assert solved("app")[0] == "2.0"
    assert not server.requests
    site.run("mirror", "create", "-d", site.folder / "mirror", "app")
    mirrored = {path.name for path in site.folder.glob("mirror/sources-v1/*/*")}
    assert mirrored == {"app-1.0.zip", "extra.tgz", "fix.patch"}
    site.run("clean", "--downloads")
    assert solved("app") == before

    site.environ.update(HPCPKG_SOURCES="upstream,index", https_proxy=server.url)
    assert "using app@1.0 instead" in site.run("install", "app").stderr
    (data,) = site.root.glob("store/**/data")
    assert data.read_text() == "patched\n"


def test_only_sha256_rows_of_source_files_are_taken():
    one, two = "1" * 64, "2" * 64
    text = (
        f"Package: a\nFiles:\n {'0' * 32} 1 a.tgz\nChecksums-Sha256:\n {one} 1 a+b.tgz\n"
        f" {two} 2 a.dsc\n {two} 2 ../a.tgz\nChecksums-Sha512:\n {one * 2} 1 a.tgz\n\n"
        f"Directory: pool/b\nPackage: b\nChecksums-Sha256:\n {two} 22 b.tgz"
    )
    assert list(listed_files(text.splitlines(keepends=True), "http://h/")) == [
        Listed(one, 1, "a", "http://h/a%2Bb.tgz"),
        Listed(two, 22, "b", "http://h/pool/b/b.tgz"),
    ]


def test_lists_expire_but_stay_in_use(tmp_path):
    file = Listed("f" * 64, 1, "a", "http://h/a")
    for lifetime in (60, -1):
        DebianLists(tmp_path, ["a"]).store([file, file], "here", lifetime)
        lists = DebianLists(tmp_path, ["a"])
        assert lists.is_current("here") == (lifetime > 0)
        assert [lists.find(digest) for digest in ("f" * 64, "f" * 63 + "0", "")] == [[file], [], []]
    assert not DebianLists(tmp_path, ["b"]).has(file.sha256)
