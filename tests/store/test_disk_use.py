import os

from hpcpkg.model.node import External
from hpcpkg.model.receipt import Receipt
from hpcpkg.model.source import Source
from hpcpkg.store.disk_use import disk_use, freed_by_removing
from hpcpkg.store.home import MANIFEST, Home
from hpcpkg.store.identical import link_identical_files
from support.graphs import make_graph, make_node
from support.store import put

WHEEL = Source("url", "https://example.org/a.whl", "a" * 64, filename="a.whl")


def unpack_wheel(store, version):
    """Install a large file under two names, a link to it, and a small file."""
    node = make_node("wheel", version)
    (prefix := store.home(node)).mkdir(parents=True)
    (prefix / "large").write_bytes(bytes(100_000))
    (prefix / "small").write_text(version)
    (prefix / "link").symlink_to("large")
    receipt = Receipt(make_graph(node), prefix, (), sources=(WHEEL,))
    store.commit(receipt)
    link_identical_files(store, receipt)
    return receipt


def test_what_packages_share_is_counted_once_and_freed_with_the_last(site, tmp_path):
    store = site.workspace().store
    one, two = unpack_wheel(store, "1"), unpack_wheel(store, "2.0")
    put(store, "ssl", external=External("/usr"))
    sizes = {one.node.hash: 100_001, two.node.hash: 100_003}

    assert disk_use(store, store.all(), tmp_path) == (sizes, 100_004)
    assert disk_use(store, [two], tmp_path).total == 100_003
    homes = [Home.of(one.node), Home.of(two.node)]
    assert freed_by_removing(store, homes) == (sizes, 100_004)
    assert freed_by_removing(store, homes[:1]).total == 1


def test_links_within_a_package_count_once_and_copies_twice(site, tmp_path):
    store, node = site.workspace().store, make_node("git")
    (prefix := store.home(node)).mkdir(parents=True)
    for name in ("git", "copy"):
        (prefix / name).write_bytes(bytes(20_000))
    os.link(prefix / "git", prefix / "git-add")
    store.commit(Receipt(make_graph(node), prefix, ()))

    assert disk_use(store, store.all(), tmp_path).total == 40_000


def test_a_manifest_is_read_once_for_each_install(site, tmp_path):
    store = site.workspace().store
    app = put(store, "app")
    assert disk_use(store, [app], tmp_path).total == 23

    (app.prefix / MANIFEST).write_text("{")
    assert disk_use(store, [app], tmp_path).total == 23
    assert disk_use(store, [app._replace(installed_at=1.0)], tmp_path) == ({}, 0)
