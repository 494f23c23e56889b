import os

import pytest

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.environment_files.lockfile import Lockfile, Root, write_lockfile
from hpcpkg.environments.trees import merging
from hpcpkg.environments.views import update_views
from hpcpkg.model.graph import Graph
from hpcpkg.model.parser import parse_spec
from hpcpkg.model.receipt import Receipt
from support import make_graph, make_node
from support.environments import Folder
from support.reporting import WarningCollector

pytestmark = pytest.mark.first_run


def put(site, name, files, version="1.0", on=(), **fields):
    node = make_node(name, version, [each.node for each in on], **fields)
    store = site.workspace().store
    for path, text in files.items():
        (store.home(node) / path).parent.mkdir(parents=True, exist_ok=True)
        (store.home(node) / path).write_text(text)
    receipt = Receipt(make_graph(node, *(each.node for each in on)), store.home(node))
    store.commit(receipt)
    return receipt


def show(folder, *receipts):
    """Lock ``receipts`` as the roots, update the views, and return the warnings."""
    roots = tuple(Root("", parse_spec(each.node.name), each.node.hash) for each in receipts)
    write_lockfile(folder.lockfile, Lockfile(roots, Graph.union(each.graph for each in receipts)))
    warnings = WarningCollector()
    update_views(folder.workspace(reporter=warnings))
    return warnings.messages


def listing(root):
    return sorted(str(path.relative_to(root)) for path in root.rglob("*") if path.is_file())


def test_clashes_are_reported_and_the_first_root_wins(site):
    same = {"share/LICENSE": "same"}
    one = put(site, "one", {"bin/x": "1", "etc": "a file", "share/info/dir": "1", **same})
    two = put(site, "two", {"bin/x": "2", "etc/y": "", "share/info/dir": "2", "bin/z": "", **same})
    newer = put(site, "one", {"bin/new": ""}, version="2.0")
    folder = Folder(site)
    hidden, clash = show(folder, one, two, newer)
    assert f"{one.node.label} hides {newer.node.label};" in hidden
    assert clash.endswith(f"{one.node.label} hides bin/x, etc of {two.node.label}")
    assert listing(folder.view) == ["bin/x", "bin/z", "etc", "share/LICENSE"]
    assert (folder.view / "bin/x").read_text() == "1"


def test_a_file_that_was_added_to_a_prefix_hides_no_packages_own(site):
    one, two = put(site, "one", {"bin/one": ""}), put(site, "two", {"bin/two": "installed"})
    (one.prefix / "bin/two").write_text("added")
    show(folder := Folder(site), one, two)
    assert (folder.view / "bin/two").read_text() == "installed"


def test_links_to_folders_merge_without_writing_into_the_store(site):
    one, two = put(site, "one", {"lib/a": ""}), put(site, "two", {"lib64/b": "", "out/c": ""})
    (one.prefix / "lib64").symlink_to("lib")
    (one.prefix / "lib/loop").symlink_to("..")
    (one.prefix / "dangling").symlink_to("nowhere")
    (site.folder / "outside").mkdir()
    (one.prefix / "out").symlink_to(site.folder / "outside")
    folder = Folder(site)
    assert len(show(folder, one, two)) == 1
    assert sorted(os.listdir(folder.view / "lib64")) == ["a", "b", "loop"]
    assert not (one.prefix / "lib/b").exists() and not os.listdir(site.folder / "outside")


def test_a_view_is_whole_or_as_it_was(site, monkeypatch):
    one, two = put(site, "one", {"bin/a": ""}), put(site, "two", {"bin/b": "", "bin/c": ""})
    folder = Folder(site)
    show(folder, one)

    def fail_at_the_last(origin, target):
        assert listing(folder.view) == ["bin/a"]
        if origin.endswith("/c"):
            raise OSError("the disk is full")
        os.symlink(origin, target)

    with monkeypatch.context() as patch, pytest.raises(OSError):
        patch.setitem(merging.LINK_TYPES, "symlink", fail_at_the_last)
        show(folder, two)
    assert listing(folder.view) == ["bin/a"]
    show(folder, two)
    assert listing(folder.view) == ["bin/b", "bin/c"]
    assert len(list(folder.view.with_name("._view").glob("[!.]*"))) == 1


def test_a_view_replaces_nothing_of_the_users(site):
    folder = Folder(site, "view: mine")
    (folder.path / "mine").mkdir()
    (folder.path / "mine/thesis").write_text("")
    with pytest.raises(HpcpkgError, match="is in the way"):
        show(folder, put(site, "one", {"a": ""}))
    assert listing(folder.path / "mine") == ["thesis"]


@pytest.mark.parametrize(
    ("keys", "files"),
    [
        ("", ["app", "lib"]),
        ("link: roots", ["app"]),
        ("link: run", ["app"]),
        ("select: [^lib]", ["app"]),
        ("exclude: app", ["lib"]),
        ("link_type: copy", ["app", "lib"]),
        ("projections: {all: '{name}', ^lib: 'on-{^lib.version}'}", ["lib/lib", "on-2.5/app"]),
    ],
)
def test_a_view_shows_what_it_selects(site, keys, files):
    app = put(site, "app", {"app": ""}, on=[put(site, "lib", {"lib": ""}, version="2.5")])
    folder = Folder(site, f"view: {{default: {{root: v, {keys}}}}}")
    show(folder, app)
    assert listing(folder.path / "v") == files
    assert (folder.path / "v" / files[0]).is_symlink() != ("copy" in keys)
