"""Commits, tags and submodules, with the real git."""

import io
import os
import tarfile
from pathlib import Path

import pytest

from hpcpkg.fetch.checksums import tree_digest
from hpcpkg.fetch.git import resolve_relative
from hpcpkg.fetch.unpacking import unpack
from hpcpkg.model.source import Source
from support import CHECKOUT, require
from support.archives import member, tar_bytes
from support.fetching import fetch_error, fetch_one, make_locations
from support.files import listing, write
from support.git import commit, git


@pytest.fixture(autouse=True)
def _git():
    require("git")


def pinned(folder, id, **fields):
    return Source("git", folder.as_uri(), id, "commit", **fields)


def tree_of(locations, source, name="out"):
    unpack(fetch_one(locations, source), locations.downloads.parent / name)
    return locations.downloads.parent / name


@pytest.mark.parametrize("protocol", ["0", "2"])  # 0 gives out no commit but a ref's
def test_a_commit_is_fetched_though_its_tag_has_moved(tmp_path, protocol):
    repo = tmp_path / "repo"
    repo.mkdir()
    (repo / "link").symlink_to("d/é b")
    attributes = "* text eol=crlf\nrun export-ignore\n"
    first = commit(repo, {"d/é b": "one\n", "run": "#!/bin/sh", ".gitattributes": attributes})
    commit(repo, {"d/é b": "two\n"})
    git(repo, "tag", "-a", "-m", "Release", "v1")
    write(tmp_path / ".gitconfig", f"[protocol]\nversion = {protocol}\n".encode())
    tree = tree_of(make_locations(tmp_path), pinned(repo, first, ref="v1"))
    assert listing(tree) == [".gitattributes", "d/é b", "link", "run"]
    assert (tree / "link").read_bytes() == b"one\n" and os.access(tree / "run", os.X_OK)


def test_a_commit_that_is_not_there(tmp_path, locations):
    commit(tmp_path / "repo", {"a": ""})
    assert "has no commit" in fetch_error(locations, pinned(tmp_path / "repo", "1" * 40))


def test_a_tag_with_a_tree_digest(tmp_path, locations):
    repo = tmp_path / "repo"
    commit(repo, {"only/a": "one"})
    git(repo, "tag", "v1")
    source = Source("git", repo.as_uri(), tree_digest(repo), "tree", ref="v1")
    commit(repo, {"only/a": "two"})
    assert "wrong checksum" in fetch_error(locations, source._replace(ref="main"))
    assert (tree_of(locations, source) / "only/a").read_text() == "one"


def test_a_bare_branch_is_refused_with_how_to_pin_it(tmp_path, locations):
    commit(tmp_path / "repo", {"a": ""})
    text = fetch_error(locations, pinned(tmp_path / "repo", "", ref="main"))
    assert "unverified" in text and "commit=" in text


@pytest.mark.slow
def test_submodules(tmp_path, locations):
    leaf = commit(tmp_path / "leaf", {"c": ""})
    middle = commit(tmp_path / "middle", {"b": ""}, {"leaf": ("../leaf", leaf)})
    commit(tmp_path / "leaf", {"later": ""})
    below = {"ext/middle": ("../middle", middle), "other": ((tmp_path / "leaf").as_uri(), leaf)}
    top = commit(tmp_path / "top", {"a": ""}, below)
    for submodules, files in [
        (False, ["a"]),
        (("other",), ["a", "other/c"]),
        (("ext",), ["a", "ext/middle/b", "ext/middle/leaf/c"]),
        (True, ["a", "ext/middle/b", "ext/middle/leaf/c", "other/c"]),
    ]:
        source = pinned(tmp_path / "top", top, submodules=submodules)
        tree = tree_of(locations, source, f"out{len(files)}")
        assert [name for name in listing(tree) if ".gitmodules" not in name] == files
        assert (tree / "other").is_dir()
    assert not locations.reporter.messages


def test_a_server_without_shallow_fetches_and_with_a_password(tmp_path, server, locations):
    id = commit(tmp_path / "repo", {"a": "one"})
    git(tmp_path / "repo", "update-server-info")
    folder = tmp_path / "repo/.git"
    server.files.update(
        {f"/r.git/{name}": (folder / name).read_bytes() for name in listing(folder)}
    )
    url = server.url.replace("//", "//me:secret@")
    assert "secret" not in fetch_error(locations, Source("git", f"{url}/gone.git", id, "commit"))
    assert listing(tree_of(locations, Source("git", f"{url}/r.git", id, "commit"))) == ["a"]


@pytest.mark.parametrize(
    "change",
    [
        lambda members: [*members[:-1], member("source/a", data=b"changed")],
        lambda members: [*members[:-1], member("source/a", data=b"one", mode=0o755)],
        lambda members: [*members, member("source/extra")],
        lambda members: members[:-1],
        lambda members: members[1:],
        lambda members: [member("git-objects", data=b"format 1\n"), *members[1:]],
    ],
)
def test_an_altered_snapshot_is_replaced(tmp_path, locations, change):
    source = pinned(tmp_path / "repo", commit(tmp_path / "repo", {"a": "one"}))
    path = Path(fetch_one(locations, source).path)
    with tarfile.open(path) as archive:
        members = [(m, (archive.extractfile(m) or io.BytesIO()).read()) for m in archive]
    path.write_bytes(tar_bytes(*change(members), compression="gz"))
    assert (tree_of(locations, source) / "a").read_text() == "one"
    assert "is not commit" in locations.reporter.messages[0]


def test_the_frozen_mirror_opens_without_git(tmp_path):
    mirror = CHECKOUT / "tests/formats/source-mirror-1"
    (id,) = os.listdir(mirror / "sources-v1")
    options = {"mirrors": [mirror.as_uri()], "environ": {"PATH": ""}, "sources": ("mirror",)}
    source = Source("git", "https://example.org/demo.git", id, "commit")
    assert (tree_of(make_locations(tmp_path, **options), source) / "README").read_text() == "demo\n"


@pytest.mark.parametrize(
    ("base", "relative", "url"),
    [
        ("https://example.org/a/b.git/", "../c.git", "https://example.org/a/c.git"),
        ("git@example.org:a/b", "../../c/d", "git@example.org:c/d"),
        ("https://example.org/a", "./b", "https://example.org/a/b"),
    ],
)
def test_relative_urls(base, relative, url):
    assert resolve_relative(base, relative) == url
