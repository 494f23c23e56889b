"""What is unsigned, untrusted, altered or malformed is refused, and changes nothing."""

import hashlib
import json
import tarfile

import pytest
import zstandard

from hpcpkg.build.job import BuildSlot
from hpcpkg.buildcache import keys
from hpcpkg.buildcache.backends import FolderBackend, Readers
from hpcpkg.buildcache.entry import content_id
from hpcpkg.buildcache.lookup import BinaryCaches
from hpcpkg.buildcache.opening import list_binaries
from hpcpkg.buildcache.pull import PullFailed, pull
from hpcpkg.model.graph import Graph
from support import make_node
from support.archives import link, member, tar_bytes
from support.buildcache import archive_file, entry_file, signed_entry
from support.store import prefix_of, store_files


def refusal_of(site):
    """Why greet's entry is not used."""
    workspace = site.workspace()
    (listing,) = (each for each in list_binaries(workspace) if each.package == "greet")
    assert BinaryCaches(workspace).find(make_node("greet")._replace(hash=listing.hash)) is None
    return listing.refusal


def rewrite_entry(cache, change):
    """Edit greet's entry, and name the file after its new content, as a pusher would."""
    path = entry_file(cache, "greet")
    data = json.loads(path.read_text())
    change(data)
    content = json.dumps(data).encode()
    path.unlink()
    path.with_name(f"{path.stem.rpartition('-')[0]}-{content_id(content)}.json").write_bytes(
        content
    )


def repush(pusher, cache, archive=None, **fields):
    """Replace greet by something that the trusted key has signed."""
    entry, path = signed_entry(cache, "greet").entry, cache / "replacement"
    archive = archive or archive_file(cache, "greet").read_bytes()
    path.write_bytes(archive)
    entry = entry._replace(archive=hashlib.sha256(archive).hexdigest(), size=len(archive), **fields)
    entry_file(cache, "greet").unlink()
    FolderBackend(cache).add(
        entry.signed_by(keys.own_key(pusher.site.workspace())), path, Readers()
    )


def failed_pull(site):
    """What pulling greet is refused with, having left the store as it was."""
    workspace = site.workspace()
    (binary,) = (each.binary for each in list_binaries(workspace) if each.package == "greet")
    with pytest.raises(PullFailed) as caught:
        pull(binary, FolderBackend(site.folder / "cache"), workspace.store, BuildSlot())
    assert store_files(site) == []
    return caught.value.cause


@pytest.mark.slow
def test_a_truncated_archive(puller, cache):
    path = archive_file(cache, "greet")
    path.write_bytes(path.read_bytes()[:-100])
    said = puller.run("install", "app", status=1).stderr
    assert "from the cache team is refused: its archive is truncated" in said
    assert "--no-cache" in said
    assert store_files(puller) == []


def test_an_altered_archive(puller, cache):
    path = archive_file(cache, "greet")
    path.write_bytes(path.read_bytes()[::-1])
    assert "its archive was altered" in failed_pull(puller)


def test_a_missing_archive(puller, cache):
    archive_file(cache, "greet").unlink()
    assert "there is no" in failed_pull(puller)


@pytest.mark.slow
def test_a_wrong_key(pusher, stranger):
    keys.create_key(stranger.workspace(), "someone else")
    assert BinaryCaches(stranger.workspace()).specs_named("greet") == []
    said = stranger.run("install", "--cache-only", "app", status=1).stderr
    assert keys.own_key(pusher.site.workspace()).public.fingerprint in said
    assert "a key that is not trusted" in said
    assert store_files(stranger) == []
    said = stranger.run("install", "greet").stderr
    assert "will be built from source: the cache team has it, but it is signed by" in said
    assert "==> building" in (prefix_of(stranger, "greet") / ".hpcpkg/build.log").read_text()


def test_trust_that_is_taken_back_counts_at_once(pusher, puller):
    assert BinaryCaches(puller.workspace()).specs_named("greet")
    keys.untrust_key(puller.workspace(), keys.own_key(pusher.site.workspace()).public.fingerprint)
    assert BinaryCaches(puller.workspace()).specs_named("greet") == []


def test_an_entry_that_names_a_trusted_key_and_is_signed_by_another(pusher, puller, cache):
    other = keys.create_key(puller.workspace())
    rewrite_entry(cache, lambda data: data.update(signature=other.sign(data["record"].encode())))
    assert "its signature does not match" in refusal_of(puller)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda data: data.pop("signature"), "it is not signed"),
        (lambda data: data.update(key=""), "it is not signed"),
        (lambda data: data.update(signature="scribble"), "its signature does not match"),
        (lambda data: data.update(record=data["record"] + " "), "altered after it was signed"),
        (lambda data: data.update(format=2), "has format 2"),
        (lambda data: data.pop("record"), "damaged"),
    ],
)
def test_a_changed_entry(puller, cache, change, reason):
    rewrite_entry(cache, change)
    assert reason in refusal_of(puller)


def test_a_truncated_entry(puller, cache):
    entry_file(cache, "greet").write_bytes(entry_file(cache, "greet").read_bytes()[:500])
    assert "cut short" in refusal_of(puller)


def test_an_entry_under_the_name_of_another_package(puller, cache):
    entry_file(cache, "greet").write_bytes(entry_file(cache, "fixed").read_bytes())
    assert "that of another package" in refusal_of(puller)


def test_a_bad_entry_does_not_hide_a_good_one(puller, cache):
    good, node = entry_file(cache, "greet"), signed_entry(cache, "greet").entry.node
    good.with_name(f"{good.stem[:-16]}{'0' * 16}.json").write_text("{}")
    assert BinaryCaches(puller.workspace()).find(node)


def test_a_name_that_leaves_the_store(pusher, puller, cache):
    graph = signed_entry(cache, "greet").entry.graph
    tool = next(node for node in graph.nodes.values() if node.external)
    nodes = {**graph.nodes, tool.hash: tool._replace(name="../up")}
    repush(pusher, cache, graph=Graph(graph.roots, nodes))
    assert "outside the store" in refusal_of(puller)


ESCAPES = {
    "dots": lambda victim: ([member("prefix/../../../../../../../victim", data=b"x")], {}),
    "absolute": lambda victim: ([member(str(victim), data=b"x")], {}),
    "through a link": lambda victim: (
        [link("prefix/out", str(victim.parent)), member("prefix/out/victim", data=b"x")],
        {},
    ),
    "hard link": lambda victim: ([member("prefix/in", tarfile.LNKTYPE, linkname=str(victim))], {}),
    "own receipt": lambda victim: ([member("prefix/.hpcpkg/receipt.json", data=b"{}")], {}),
    "mend outside": lambda victim: ([], {"texts": [str(victim)]}),
    "mend a link": lambda victim: ([link("prefix/out", str(victim))], {"texts": ["out"]}),
    "mend through a link": lambda victim: (
        [link("prefix/out", str(victim.parent))],
        {"binaries": ["out/victim"]},
    ),
}


@pytest.mark.parametrize("escape", ESCAPES)
def test_an_archive_with_escaping_paths_though_it_is_signed(pusher, puller, cache, escape):
    victim, old = puller.folder / "victim", prefix_of(pusher.site, "greet")
    victim.write_text(str(old))
    members, mentions = ESCAPES[escape](victim)
    receipt = json.loads((old / ".hpcpkg/receipt.json").read_text())
    empty = {"links": [], "texts": [], "binaries": [], "loaders": {}}
    contents = json.dumps({"format": 1, "receipt": receipt, **empty, **mentions}).encode()
    sound = [member("contents.json", data=contents), member("prefix/file", data=b"x")]
    repush(pusher, cache, zstandard.compress(tar_bytes(*sound, *members)))

    reasons = ("outside", "through the link", "contains .hpcpkg", "lacks the file 'out'")
    cause = failed_pull(puller)
    assert any(reason in cause for reason in reasons), cause
    assert victim.read_text() == str(old)
