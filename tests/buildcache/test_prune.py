"""`buildcache prune`, on a folder."""

import os

import pytest

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.buildcache import sweeping
from hpcpkg.buildcache.backends import FolderBackend, Readers
from hpcpkg.buildcache.entry import content_id
from hpcpkg.buildcache.keeplist import read_keeplist
from hpcpkg.buildcache.opening import mirror_for, open_cache
from hpcpkg.buildcache.pruning import Keep, prune
from support.buildcache import archive_file, entry_file, indexed, signed_entry
from support.environments import Folder
from support.forked import run_forked

ALL = ["app", "fixed", "greet", "handled"]


def files_in(cache):
    return {path for path in cache.rglob("*") if path.name != ".prune.lock"}


def pruned(
    site,
):
    workspace = site.workspace()
    return list(prune(workspace, mirror_for(workspace, "team"), Keep(), False))


@pytest.mark.slow
def test_orphans_and_partial_pushes_go_and_nothing_else(pusher, puller, cache):
    top, orphan = cache / "binaries-v1", archive_file(cache, "fixed")
    cut, draft = archive_file(cache, "app"), top / f"archives/.{'1' * 64}.tar.zst.{'a' * 12}.tmp"
    gone = {orphan, cut, draft, entry_file(cache, "app"), entry_file(cache, "handled")}
    entry_file(cache, "fixed").unlink()
    archive_file(cache, "handled").unlink()
    cut.write_bytes(b"cut")
    others = ["archives/notes.tar.zst", "entries/mine.json", ".backup.aaaaaaaaaaaa.tmp", "../x"]
    for path in (draft, *(top / name for name in others)):
        path.touch()
        os.utime(path, (0, 0))
    (top / f"archives/.{'2' * 64}.tar.zst.{'a' * 12}.tmp").touch()  # of a push that is running
    (top / f"archives/{'3' * 64}.tar.zst").symlink_to(cache / "x")
    before = files_in(cache)

    planned = run_forked(pusher.site, "buildcache", "prune", "--dry-run", cache).stdout
    assert set(cache.rglob("*")) == before
    done = run_forked(pusher.site, "buildcache", "prune", cache).stdout
    assert done == planned.replace("would remove", "removed") and len(done.splitlines()) == 5
    assert files_in(cache) == before - gone and indexed(cache) == ["greet"]
    opened = open_cache(puller.workspace(), mirror_for(puller.workspace(), "team"))
    (key,) = opened.trusted.values()
    assert opened.summary(key).ids == {content_id(entry_file(cache, "greet").read_bytes())}


@pytest.mark.slow
@pytest.mark.parametrize("how", ["--keeplist", "--keep", "--keep-env"])
def test_what_is_kept_stays_with_all_below_it(puller, cache, how):
    (keeplist := puller.folder / "keep").write_text(
        f"/{signed_entry(cache, 'app').entry.node.hash}"
    )
    env = Folder(puller, "specs: [app]")
    if how == "--keep-env":
        run_forked(puller, "-e", env.path, "concretize")
    value = {"--keeplist": keeplist, "--keep": "app@1", "--keep-env": env.path}[how]
    run_forked(puller, "buildcache", "prune", "team", how, value)
    if how == "--keep-env":
        run_forked(puller, "buildcache", "prune", "team", how, env.path / "hpcpkg.yaml")
    assert indexed(cache) == ["app", "greet"]
    assert set(cache.glob("*/archives/*")) == {archive_file(cache, n) for n in indexed(cache)}
    if how == "--keep":  # the pusher's summary still has the others
        run_forked(puller, "install", "--cache-only", "app")
        run_forked(puller, "install", "--cache-only", "fixed", status=1)


def test_a_mistake_in_what_to_keep_removes_nothing(puller, cache):
    for words in (["--keep", "app", "--keep", "fxied"], ["-k", puller.folder / "keep"]):
        (puller.folder / "keep").write_text("a" * 32)
        error = run_forked(puller, "buildcache", "prune", "team", *words, status=1).stderr
        assert "matches fxied" in error or "so all would go" in error
    assert indexed(cache) == ALL


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_keeplist_as_people_save_it(tmp_path, encoding):
    path = tmp_path / "keep"
    path.write_bytes(f"# für CI\r\n\r\n /{'a' * 32} # app\r\nbcdefg2".encode(encoding))
    assert read_keeplist(path) == {"a" * 32, "bcdefg2"}
    for text, cause in (("\n\nzlib@1.3\n", ":3: 'zlib@1.3' is not a hash"), ("# x", "has no hash")):
        path.write_bytes(text.encode(encoding))
        with pytest.raises(HpcpkgError, match=cause):
            read_keeplist(path)


def test_an_entry_of_a_later_release_may_need_any_archive(puller, cache):
    orphan, newer = archive_file(cache, "app"), b'{"format": 99}'
    (entry := entry_file(cache, "app")).unlink()
    entry.with_name(f"app-{'a' * 32}-{content_id(newer)}.json").write_bytes(newer)
    assert pruned(puller) == [] and orphan.exists()


def test_archives_that_are_not_mounted_cost_no_entry(puller, cache):
    (cache / "binaries-v1/archives").rename(cache / "away")
    with pytest.raises(HpcpkgError, match="there is no folder"):
        pruned(puller)
    assert indexed(cache) == ALL


def test_a_prune_between_a_pushs_archive_and_its_entry(puller, cache, tmp_path, monkeypatch):
    signed, archive = signed_entry(cache, "app"), archive_file(cache, "app").rename(tmp_path / "a")
    entry_file(cache, "app").unlink()
    store, removals = FolderBackend._store, []

    def store_then_prune(self, name, *arguments):
        store(self, name, *arguments)
        removals.extend([] if removals else pruned(puller))

    monkeypatch.setattr(FolderBackend, "_store", store_then_prune)
    FolderBackend(cache).add(signed, archive, Readers())
    assert len(removals) == 1 and archive_file(cache, "app").read_bytes() == archive.read_bytes()


def test_an_entry_that_arrives_during_a_prune_keeps_its_archive(puller, cache, monkeypatch):
    entry, move = entry_file(cache, "app"), sweeping.move
    content = entry.read_bytes()
    entry.unlink()
    monkeypatch.setattr(
        sweeping, "move", lambda *paths: entry.write_bytes(content) and move(*paths)
    )
    assert pruned(puller) == [] and archive_file(cache, "app").exists()


def test_what_a_killed_prune_set_aside_is_put_back(puller, cache):
    archive = archive_file(cache, "app")
    archive.rename(archive.with_name(f".{archive.name}.pruned"))
    assert pruned(puller) == [] and archive.exists()


def test_a_keeplist_can_be_a_pipe():
    reading, writing = os.pipe()
    os.write(writing, b"/abcdefg\n")
    os.close(writing)
    assert read_keeplist(f"/dev/fd/{reading}") == {"abcdefg"}
    os.close(reading)
