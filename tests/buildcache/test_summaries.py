"""A solve reads a key's summary in place of its entries, and trusts it no further than them."""

import json
from functools import partial

import pytest

from hpcpkg.buildcache import caches, entry, keys
from hpcpkg.buildcache.backends import FolderBackend, Readers
from hpcpkg.buildcache.entry import CompiledIn, Entry
from hpcpkg.buildcache.lookup import BinaryCaches
from hpcpkg.buildcache.opening import mirror_for
from hpcpkg.buildcache.push import update_index
from hpcpkg.buildcache.signatures import SUMMARIES, SigningKey, generate_key
from hpcpkg.buildcache.summarising import update_summary
from hpcpkg.buildcache.summary import encode_summary, pack_summary
from hpcpkg.model.graph import Graph
from hpcpkg.model.node import Dependency, External
from support import CHECKOUT, Site, make_node, require
from support.buildcache import entry_file


def graph_of(name, *below, **fields):
    edges = tuple(Dependency(n.name, n.hash, ("link",)) for g in below for n in g.root_nodes)
    node = make_node(name)._replace(dependencies=edges, **fields).with_hash()
    return Graph((node.hash,), {**Graph.union(below).nodes, node.hash: node})


SITE_MPI = graph_of("mpi", external=External("/usr"))
LIB = graph_of("lib", SITE_MPI)
APP = graph_of("app", LIB)


class Publisher:
    """Fills a folder with entries, and reads it as a new user who trusts its key."""

    def __init__(self, site):
        self.site, self.folder = site, site.folder / "cache"
        self.key, self.backend = keys.create_key(site.workspace()), FolderBackend(self.folder)
        self.summary = self.folder / f"binaries-v1/entries/{self.key.public.id}.summary"
        self.readers = 0

    def add(self, graph, key=None, mode=0o777, **fields):
        (archive := self.site.folder / "archive").touch()
        signed = Entry(graph, "0" * 64, 0, (), **fields).signed_by(key or self.key)
        self.backend.add(signed, archive, Readers(mode))

    def summarise(self, backend=None):
        workspace = self.site.workspace()
        mirror = mirror_for(workspace, str(self.folder))
        update_summary(workspace, mirror, backend or self.backend, self.key)

    def other_key(self):
        generate_key(self.site.folder / "other", "other")
        return SigningKey.at(self.site.folder / "other")

    def reader(self, *trusted):
        self.readers += 1
        site = Site(self.site.folder / f"reader{self.readers}")
        site.configure("mirrors", f"mirrors: {{team: {json.dumps(str(self.folder))}}}")
        for key in (self.key, *trusted):
            keys.trust_key(site.workspace(), key.public)
        return site


@pytest.fixture
def publisher(site):
    require("ssh-keygen")
    return Publisher(site)


@pytest.fixture
def work(monkeypatch):
    """The entries read and the signatures checked by readers, as "read" and "check"."""
    done = []

    def count(owner, name, word):
        real = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *args: done.append(word) or real(*args))

    count(FolderBackend, "read_entry", "read")
    count(entry, "verify", "check")
    count(caches, "verify", "check")
    return done


def offered(site, names=("app", "lib", "mpi")):
    found = BinaryCaches(site.workspace())
    return [spec.graph.below(spec.node) for name in names for spec in found.specs_named(name)]


def test_one_signature_is_checked_once_and_no_entry_is_read(publisher, work):
    for graph in (APP, LIB, graph_of("unrelated", LIB)):
        publisher.add(graph)
    publisher.add(graph_of("lib", dev_path="x"), publisher.other_key())
    publisher.summarise()
    reader = publisher.reader()
    for expected in (["check"], []):
        work.clear()
        assert offered(reader) == [APP, LIB, SITE_MPI]
        assert work == expected


def test_without_a_summary_only_the_entries_in_use_are_verified(publisher, work):
    for graph in (APP, LIB, *(graph_of(f"unrelated{n}") for n in range(3))):
        publisher.add(graph)
    reader = publisher.reader()
    for checks in (2, 0):
        work.clear()
        assert offered(reader) == [APP, LIB, SITE_MPI]
        assert work.count("check") == checks
    assert work == []


def test_entries_that_were_added_or_removed_since_count(publisher):
    other = publisher.other_key()
    publisher.add(LIB)
    publisher.add(graph_of("gone", graph_of("vendor", external=External("/usr"))))
    publisher.add(APP, other)
    publisher.summarise()
    entry_file(publisher.folder, "gone").unlink()
    publisher.add(late := graph_of("late"))
    names = ("app", "gone", "vendor", "late")
    assert offered(publisher.reader(), names) == [late]
    assert offered(publisher.reader(other), names) == [APP, late]
    workspace = publisher.site.workspace()
    update_index(workspace, mirror_for(workspace, str(publisher.folder)))
    assert b'"late' in publisher.summary.read_bytes()
    assert b'"vendor' not in publisher.summary.read_bytes()


def test_what_only_an_unusable_build_needs_is_not_offered(publisher):
    publisher.add(LIB, compiled_in={LIB.roots[0]: CompiledIn(1, "bin/lib")})
    publisher.add(APP, external_folders=("/absent/lib",))
    publisher.summarise()
    assert offered(publisher.reader()) == []


@pytest.mark.parametrize("forgery", ["other key", "other purpose", "other body", "cut short"])
def test_a_forged_summary_is_ignored(publisher, forgery):
    publisher.add(LIB)
    publisher.summarise()
    real = publisher.summary.read_bytes()
    name = entry_file(publisher.folder, "lib").stem
    forged = [entry.Build(name, graph_of("lib", dev_path="/forged"), {}, (), 0)]
    by_other = encode_summary(forged, {}, partial(publisher.other_key().sign, namespace=SUMMARIES))
    contents = {
        "other key": by_other,
        "other purpose": encode_summary(forged, {}, publisher.key.sign),
        "other body": real.partition(b"\n")[0] + b"\n" + by_other.partition(b"\n")[2],
        "cut short": real[:-1],
    }
    reader = publisher.reader()
    assert offered(reader, ["lib"]) == [LIB]  # having seen the real one must not help a forgery
    publisher.summary.write_bytes(contents[forgery])
    assert offered(reader, ["lib"]) == [LIB]


def test_a_forged_entry_is_not_summarised(publisher):
    publisher.add(LIB)
    publisher.add(APP, publisher.other_key())
    path = entry_file(publisher.folder, "app")
    signed = entry.Signed.decode(path.read_bytes())._replace(key=publisher.key.public)
    path.unlink()
    path.with_name(f"{signed.name}.json").write_bytes(signed.encode())
    publisher.summarise()
    assert offered(publisher.reader()) == [LIB, SITE_MPI]


def test_a_malformed_summary_gives_way_to_the_entries(publisher):
    publisher.add(LIB)
    ids = [entry.id_in(entry_file(publisher.folder, "lib").stem)]
    sign = partial(publisher.key.sign, namespace=SUMMARIES)
    publisher.summary.write_bytes(pack_summary(ids, {}, {"lib": b"[]"}, sign))
    assert offered(publisher.reader()) == [LIB, SITE_MPI]


def test_a_restricted_entry_stays_out_of_the_summary(publisher):
    publisher.folder.mkdir()
    publisher.folder.chmod(0o755)
    publisher.add(LIB)
    publisher.add(secret := graph_of("secret"), mode=0o770)
    publisher.summarise()
    assert b"secret" not in publisher.summary.read_bytes()
    assert offered(publisher.reader(), ["secret"]) == [secret]


def test_a_summary_that_was_stale_when_written_is_written_again(publisher, work):
    class Overtaken(FolderBackend):
        def write_summary(self, key_id, content):
            if len(self.names()) == 1:
                publisher.add(APP)
                publisher.summarise()
            super().write_summary(key_id, content)

    publisher.add(LIB)
    publisher.summarise(Overtaken(publisher.folder))
    work.clear()
    assert offered(publisher.reader()) == [APP, LIB, SITE_MPI]
    assert work == ["check"]


def test_a_push_writes_the_summary(puller, work):
    assert len(offered(puller, ["app", "greet"])) == 2
    assert "read" not in work


def test_a_summary_of_format_1_still_opens(site, work):
    require("ssh-keygen")
    sample = CHECKOUT / "tests/formats/cache-summary-1"
    site.configure("mirrors", f"mirrors: {{old: {sample}}}")
    keys.trust_keys(site.workspace(), (sample / "key.pub").read_text(), "the key")
    assert [len(graph.nodes) for graph in offered(site)] == [3, 2, 1]
    assert work == ["check"]
