"""What `replace` has stored keeps opening."""

import shutil

from hpcpkg.environment_files.lockfile import lockfile_text, read_lockfile
from hpcpkg.store.replacements import FOLDER, Replacements
from support import CHECKOUT, make_node

FORMATS = CHECKOUT / "tests/formats"


def test_a_lockfile_with_relinked_nodes_keeps_its_hashes():
    path = FORMATS / "lockfile-1-relinked.json"
    lockfile = read_lockfile(path)
    assert lockfile_text(lockfile) == path.read_text()
    (mid,) = (node for node in lockfile.graph.nodes.values() if node.name == "mid")
    assert [label.partition("/")[0] for label in mid.former_dependencies] == ["low@1.1"]
    (low,) = lockfile.graph.children(mid, ["link"])
    assert [lockfile.graph.below(node).to_json()["format"] for node in (low, mid)] == [1, 2]


def test_a_record_counts_while_its_successor_is_installed(tmp_path):
    node = make_node("old")
    (tmp_path / FOLDER).mkdir(parents=True)
    shutil.copy(FORMATS / "replacement-1.json", tmp_path / FOLDER / f"{node.hash}.json")
    assert Replacements([tmp_path], lambda name, node_hash: True).of(node).cause
    assert Replacements([tmp_path], lambda name, node_hash: False).of(node) is None
