"""Pushing to a folder, reading it over HTTP, and keys."""

import shutil
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.build.job import BuildSlot
from hpcpkg.buildcache import keys
from hpcpkg.buildcache.backends import FolderBackend
from hpcpkg.buildcache.lookup import BinaryCaches
from hpcpkg.buildcache.opening import list_binaries, mirror_for
from hpcpkg.buildcache.pull import pull
from hpcpkg.buildcache.push import PushOptions, graph_to_push, push
from hpcpkg.model.parser import parse_spec
from support import CHECKOUT, require
from support.buildcache import archive_file, entry_file, indexed, signed_entry
from support.processes import output_of
from support.servers import serving
from support.store import prefix_of


def pushed(site, folder, name, **options):
    workspace = site.workspace()
    graph = graph_to_push(workspace, [parse_spec(name)])
    return push(workspace, mirror_for(workspace, str(folder)), graph, PushOptions(**options))


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, ["app", "greet"]),
        ({"only": "package"}, ["app"]),
        ({"only": "dependencies"}, ["greet"]),
        ({"with_build_dependencies": True}, ["app", "greet", "tool"]),
    ],
)
def test_what_is_pushed(pusher, tmp_path, options, expected):
    pushed(pusher.site, tmp_path / "new", "app", **options)
    assert indexed(tmp_path / "new") == expected


@pytest.mark.slow
def test_a_second_push_adds_only_what_is_missing_or_cut_short(pusher, cache):
    assert pushed(pusher.site, cache, "app") == (0, 2)
    path = archive_file(cache, "greet")
    whole = path.read_bytes()
    path.write_bytes(whole[:9])
    assert pushed(pusher.site, cache, "app") == (1, 1)
    assert path.read_bytes() == whole
    assert pushed(pusher.site, cache, "app", force=True) == (2, 0)


@pytest.mark.slow
def test_a_licence_holds_a_package_back_unless_the_cache_is_private(pusher, tmp_path):
    folder, run = tmp_path / "new", pusher.site.run
    assert "licence forbids redistribution" in run("buildcache", "push", folder, "client").stderr
    assert "--private" in run("buildcache", "push", folder, "secret", status=1).stderr
    assert indexed(folder) == ["client"]
    run("buildcache", "push", "--private", folder, "client")
    assert indexed(folder) == ["client", "secret"]


@pytest.mark.slow
def test_a_prefix_that_has_changed_is_not_signed(puller, tmp_path):
    puller.run("install", "greet")
    (prefix_of(puller, "greet") / "include/greet.h").write_text("")
    with pytest.raises(HpcpkgError, match="files have changed") as caught:
        pushed(puller, tmp_path / "new", "greet")
    assert caught.value.details == ("include/greet.h",)
    assert not (tmp_path / "new").exists()


@pytest.mark.slow
def test_an_environment_is_pulled_and_pushed_whole(puller, tmp_path):
    (tmp_path / "env").mkdir()
    (tmp_path / "env/hpcpkg.yaml").write_text("hpcpkg: {specs: [app, handled]}")
    puller.run("-e", tmp_path / "env", "install", "--cache-only")
    puller.run("-e", tmp_path / "env", "buildcache", "push", tmp_path / "new")
    assert indexed(tmp_path / "new") == ["app", "greet", "handled"]
    assert "give a spec" in puller.run("buildcache", "push", "team", status=2).stderr


@pytest.mark.slow
def test_two_pushers_at_once_lose_nothing(pusher, puller, tmp_path):
    other, folder = keys.create_key(puller.workspace()), tmp_path / "shared"
    command = ("buildcache", "push", "--force", folder, "app")
    first = pusher.site.start(*command, "fixed")
    second = pusher.site.start(*command, "handled", "--key", other.path)
    for process in (first, second):
        said = process.communicate()[0]
        assert process.returncode == 0, said
    assert indexed(folder) == ["app", "app", "fixed", "greet", "greet", "handled"]
    puller.configure("mirrors", f"mirrors: {{shared: {folder}}}")
    puller.run("install", "--cache-only", "app", "fixed", "handled")


def test_an_index_that_was_stale_when_written_is_written_again(cache):
    late = entry_file(cache, "app")
    aside = late.rename(cache / "aside")
    has_listed, may_write = threading.Event(), threading.Event()

    class Slow(FolderBackend):
        def names(self):
            found = super().names()
            has_listed.set()
            may_write.wait(60)
            return found

    with ThreadPoolExecutor() as pool:
        slow = pool.submit(Slow(cache).update_index)
        has_listed.wait(60)
        aside.rename(late)
        FolderBackend(cache).update_index()
        may_write.set()
        slow.result()
    assert "app" in indexed(cache)


@pytest.mark.slow
def test_pull_over_http(puller, cache):
    with serving() as server:
        files = (path for path in cache.rglob("*") if path.is_file())
        server.files = {f"/pub/{path.relative_to(cache)}": path.read_bytes() for path in files}
        puller.configure("mirrors", f"mirrors: {{web: {server.url}/pub/}}")
        puller.run("install", "--cache-only", "app")
        assert output_of(prefix_of(puller, "app") / "bin/app") == "hello"

        entries = [path for path, _ in server.requests if "/entries/" in path]
        assert len(entries) == 3  # the summary, and the two packages that were pulled

        list_binaries(puller.workspace())
        server.requests.clear()
        assert len(list_binaries(puller.workspace())) == 4
        assert [path for path, _ in server.requests] == ["/pub/binaries-v1/index.json"]
        assert "neither a folder" in puller.run("buildcache", "push", "web", "app", status=1).stderr

        server.files["/pub/binaries-v1/index.json"] = b"<html>log in</html>"
        assert "the binary cache web cannot be read" in puller.run("spec", "tool").stderr


def test_a_mirror_of_sources_is_not_asked(puller):
    with serving() as server:
        puller.configure("mirrors", f"mirrors: {{web: {{url: '{server.url}', binary: false}}}}")
        assert BinaryCaches(puller.workspace()).specs_named("greet") == []
        assert server.requests == []


@pytest.mark.slow
def test_listing_and_trusting_from_the_command_line(pusher, stranger):
    short = signed_entry(pusher.cache, "app").entry.node.short_hash
    (line,) = stranger.run("buildcache", "list", "app").stdout.splitlines()
    assert line.split()[:2] == [short, "app@1.0"]
    assert "not trusted" in line
    assert stranger.run("buildcache", "keys", "team", "--trust").stdout == pusher.key
    assert "not used" not in stranger.run("buildcache", "list").stdout
    fingerprint = stranger.run("key", "list").stdout.split()[0]
    real = output_of(shutil.which("ssh-keygen"), "-lf", pusher.site.root / "keys/signing")
    assert fingerprint in real.split()
    stranger.run("key", "untrust", fingerprint[:15])
    assert keys.trusted_keys(stranger.workspace()) == {}
    stranger.run("key", "trust", "-", stdin=None, input=pusher.key)
    assert [key.fingerprint for key in keys.trusted_keys(stranger.workspace()).values()] == [
        fingerprint
    ]


def test_keys_are_never_overwritten_nor_taken_from_the_wrong_file(site):
    require("ssh-keygen")
    workspace = site.workspace()
    key = keys.create_key(workspace, "Site CI")
    assert (key.public.comment, key.path.stat().st_mode & 0o777) == ("Site CI", 0o600)
    with pytest.raises(HpcpkgError, match="already"):
        keys.create_key(workspace)
    for text, reason in ((key.path.read_text(), "a private key"), ("ssh-rsa AAAA", "not a list")):
        with pytest.raises(HpcpkgError, match=reason):
            keys.trust_keys(workspace, text, "the file")
    with pytest.raises(HpcpkgError, match="no trusted key"):
        keys.untrust_key(workspace, "")


def test_a_site_trusts_keys_for_all(site, tmp_path, monkeypatch):
    require("ssh-keygen")
    (tmp_path / "etc/keys").mkdir(parents=True)
    monkeypatch.setattr(keys, "SYSTEM_FOLDER", tmp_path / "etc")
    keygen = ["ssh-keygen", "-q", "-t", "ecdsa", "-N", "", "-f", tmp_path / "etc/keys/site"]
    subprocess.run(keygen, check=True)
    (key,) = keys.trusted_keys(site.workspace()).values()
    with pytest.raises(HpcpkgError, match="the site trusts"):
        keys.untrust_key(site.workspace(), key.fingerprint)


@pytest.mark.parametrize(("setting", "length"), [("true", 128), ("300", 300)])
def test_padding(site, setting, length):
    padded = site.workspace(
        overrides=[f"config:install_tree:{{root: /s, padded_length: {setting}}}"]
    )
    assert len(str(padded.config.settings.install_tree)) == length


@pytest.mark.parametrize("folder", ["binary-cache-1", "binary-cache-2"])
def test_a_cache_of_each_format_still_opens(site, folder):
    require("ssh-keygen")
    sample = CHECKOUT / "tests/formats" / folder
    site.configure("mirrors", f"mirrors: {{old: {sample}}}")
    site.run("key", "trust", sample / "key.pub")
    workspace = site.workspace()
    (listing,) = list_binaries(workspace)
    pull(listing.binary, FolderBackend(sample), workspace.store, BuildSlot())
    prefix = prefix_of(site, "sample")
    assert (prefix / "where").read_text() == str(prefix)
    assert indexed(sample) == ["sample"]
