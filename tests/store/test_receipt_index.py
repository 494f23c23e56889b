"""The index of receipts saves reading, and changes no answer."""

import pickle

import pytest

from hpcpkg.model.graph import Graph
from hpcpkg.ops.verify import verify
from hpcpkg.store import Store, receipt_reader
from support.counting import counting
from support.store import names, put, put_dense_graph, receipt_file

pytestmark = pytest.mark.first_run


@pytest.fixture(autouse=True)
def index_for_any_store(monkeypatch):
    monkeypatch.setattr(receipt_reader, "_BYTES_WITHOUT_INDEX", -1)


def receipts_opened(work):
    return [path for path in work["open"] if path.endswith("receipt.json")]


def from_files(site):
    return Store(site.workspace().store.root).all()


def index_file(site):
    (file,) = (site.workspace().cache_dir / "receipts").iterdir()
    return file


def test_the_index_gives_what_the_files_have(site):
    store = site.workspace().store
    *_, top = put_dense_graph(store, 14)
    # A hash does not cover the namespace, so two receipts can disagree on it.
    renamed = {key: node._replace(namespace="moved") for key, node in top.graph.nodes.items()}
    put(store, "other", on=[top._replace(graph=Graph(top.graph.roots, renamed))])
    first = site.workspace().store.all()
    with counting() as work:
        again = site.workspace().store.all()
        orders = [list(each.graph.nodes) for each in again]
    assert not receipts_opened(work)
    assert first == again == from_files(site) == pickle.loads(pickle.dumps(again))
    assert orders == [list(each.graph.nodes) for each in from_files(site)]
    assert top.node.hash not in site.workspace().store.named("p0")[0].graph.nodes


def test_the_index_follows_damage_and_removal(site):
    store = site.workspace().store
    low, middle, top = put_dense_graph(store, 3)
    running = site.workspace().store
    running.all()
    size = index_file(site).stat().st_size
    file = receipt_file(store, middle)
    file.write_text(file.read_text().replace('"platform"', '"platf0rm"'))
    receipt_file(store, top).unlink()
    store.home(top.node).rename(site.folder / "removed")
    for reader in (running, site.workspace().store):
        assert names(reader.all()) == [low.node.name]
        assert [home.name for home in reader.unreadable] == [middle.node.name]
    assert index_file(site).stat().st_size < size


def test_a_damaged_index_is_made_again(site):
    put_dense_graph(site.workspace().store, 3)
    site.workspace().store.all()
    whole = index_file(site).read_bytes()
    index_file(site).write_bytes(whole[:-40] + bytes([whole[-40] ^ 1]) + whole[-39:])
    assert site.workspace().store.all() == from_files(site)
    assert index_file(site).read_bytes() == whole


def test_verify_reads_the_receipts_themselves(site):
    put_dense_graph(site.workspace().store, 3)
    site.workspace().store.all()
    with counting() as work:
        assert not verify(site.workspace())
    assert len(receipts_opened(work)) == 3


def test_the_environment_of_a_long_receipt_is_read_unless_it_is_cut_off(site):
    *_, top = put_dense_graph(site.workspace().store, 20)
    file = receipt_file(site.workspace().store, top)
    assert file.stat().st_size > 1 << 14
    assert site.workspace().store.environment(top.node) == top.environment
    file.write_bytes(file.read_bytes()[:-100])
    assert site.workspace().store.environment(top.node) is None
