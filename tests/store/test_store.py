import hashlib
import json
import os
import shutil

import pytest

from hpcpkg.base.errors import FormatError, HpcpkgError
from hpcpkg.model.envops import EnvOp
from hpcpkg.model.node import External
from hpcpkg.model.parser import parse_spec
from hpcpkg.model.receipt import Offer
from hpcpkg.model.source import Source
from hpcpkg.shell import journal
from hpcpkg.store import Store
from hpcpkg.store.manifest import Manifest
from support import CHECKOUT, make_node
from support.store import names, put, receipt_file

FORMATS = CHECKOUT / "tests" / "formats"


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "store")


def refusal(store, spec):
    with pytest.raises(HpcpkgError) as caught:
        store.one_matching(parse_spec(spec))
    return caught.value


def test_a_receipt_comes_back_as_it_was_committed(store):
    receipt = put(store, "app", "1.0-rc1", on=[put(store, "zlib")])._replace(
        offer=Offer(("/l/libz.so",), ("/l",), ("/i",), {"c": "/cc"}, (EnvOp("set", "A", "b"),)),
        sources=(Source("git", "file:///r", "ab", "commit", submodules=("x",)),),
        log="/log",
        installed_at=12.5,
    )
    store.commit(receipt)
    assert store.named("app") == [receipt] == [store.receipt(receipt.node)]
    assert receipt.prefix == store.root / "app" / f"1.0-rc1-{receipt.node.hash}"


def test_a_home_without_a_receipt_is_not_installed(store):
    node = make_node("half")
    (store.home(node) / ".hpcpkg").mkdir(parents=True)
    (store.root / "README").write_text("a stray file")
    assert (store.receipt(node), store.all()) == (None, [])


def test_the_manifest_describes_the_prefix_and_follows_no_link(store):
    receipt = put(store, "app")
    (receipt.prefix / "top").symlink_to("/")
    os.mkfifo(receipt.prefix / "pipe")
    store.commit(receipt)
    files = Manifest.read(receipt.prefix / ".hpcpkg/manifest.json").files
    content = (receipt.prefix / "bin/app").read_bytes()
    assert list(files) == ["bin", "bin/app", "pipe", "top"]
    assert files["top"] == {"type": "link", "target": "/"}
    assert files["bin/app"]["sha256"] == hashlib.sha256(content).hexdigest()


def test_an_external_has_a_home_with_no_files(store):
    node = put(store, "gcc", external=External("/usr")).node
    assert str(store.prefix_for(node)) == "/usr"
    assert Manifest.read(store.home(node) / ".hpcpkg/manifest.json").files == {}


def test_matching_by_version_virtual_dependency_and_hash(store):
    old, new = put(store, "hwloc", "2.9"), put(store, "hwloc", "2.10")
    mpi = put(store, "openmpi", on=[old], provides={"mpi": ":3.1"})
    cases = {
        "hwloc": [old, new],
        "hwloc@2.10:": [new],
        "mpi": [mpi],
        "mpi@4:": [],
        "^hwloc@2.9": [mpi],
        f"/{new.node.hash[:5]}": [new],
    }
    assert {text: store.matching(parse_spec(text)) for text in cases} == cases


def test_a_look_up_by_name_lists_one_folder(store, monkeypatch):
    put(store, "app", on=[put(store, "zlib")])
    listed, listdir = [], os.listdir
    monkeypatch.setattr(os, "listdir", lambda path: listed.append(path) or listdir(path))
    store.one_matching(parse_spec("app"))
    assert listed == [f"{store.root}/app"]


def test_no_match_names_what_is_nearest(store):
    put(store, "hwloc", "2.9")
    assert refusal(store, "hwlok").hint == "did you mean hwloc?"
    error = refusal(store, "hwloc@3")
    assert "hwloc@2.9" in error.details[0]
    assert error.command == "hpcpkg install hwloc@3"


def test_several_matches_show_only_how_they_differ(store):
    plain = put(store, "hwloc", variants={"cuda": False, "shared": True}).node
    cuda = put(store, "hwloc", variants={"cuda": True, "shared": True}).node
    assert set(refusal(store, "hwloc").details) == {
        f"{plain.short_hash}  hwloc@1.0  ~cuda",
        f"{cuda.short_hash}  hwloc@1.0  +cuda",
    }


def test_matches_that_look_alike_differ_by_their_dependencies_hashes(store):
    below = [put(store, "zlib", variants={"pic": pic}) for pic in (True, False)]
    for zlib in below:
        put(store, "app", on=[zlib])
    shown = {line.split()[-1] for line in refusal(store, "app").details}
    assert shown == {f"^zlib/{zlib.node.short_hash}" for zlib in below}


@pytest.mark.parametrize("text", ["", "[]", "{", '{"format": 1}', '{"format": "x"}', "\0" * 9])
def test_a_damaged_receipt_affects_only_itself(store, text):
    bad, _ = put(store, "bad"), put(store, "good")
    receipt_file(store, bad).write_text(text)
    assert names(store.all()) == ["good"]
    assert store.receipt(bad.node) is None
    assert "damaged" in refusal(store, "bad").details[0]


def test_a_newer_receipt_is_never_taken_for_a_missing_one(store):
    newer, _ = put(store, "newer"), put(store, "good")
    receipt_file(store, newer).write_text('{"format": 2}')
    assert names(store.all()) == ["good"]
    with pytest.raises(FormatError, match="format 2"):
        store.receipt(newer.node)


def test_the_first_formats_open(store):
    data = json.loads((FORMATS / "receipt-1.json").read_text())
    metadata = store.root / "app" / f"1.0-{data['graph']['roots'][0]}" / ".hpcpkg"
    metadata.mkdir(parents=True)
    shutil.copy(FORMATS / "receipt-1.json", metadata / "receipt.json")
    assert store.one_matching(parse_spec("app ^zlib")).environment[0].name == "PATH"
    assert Manifest.read(FORMATS / "manifest-1.json").files["bin/app"]["mode"] == 0o755

    environ = json.loads((FORMATS / "loaded-1.json").read_text())
    assert journal.without_loaded(environ, data["graph"]["roots"]) == {"PATH": "/usr/bin"}

    (store.root / ".hpcpkg/pins").mkdir(parents=True)
    shutil.copy(FORMATS / "pin-1.json", store.root / ".hpcpkg/pins/pin-1")
    lock = store.coordination.lock("pin-1")
    assert lock.try_acquire()
    assert data["graph"]["roots"][0] in store.coordination.live_pins()[0].hashes
    lock.release()
