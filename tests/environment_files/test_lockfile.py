import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hpcpkg.base.errors import FormatError
from hpcpkg.environment_files.lockfile import Lockfile, Root, lockfile_text, parse_lockfile
from hpcpkg.environments.registry import holders
from hpcpkg.model.graph import Graph
from hpcpkg.model.node import External, Node
from hpcpkg.model.parser import parse_spec
from hpcpkg.store import Store
from support import CHECKOUT, make_graph, make_node

SAMPLE = (CHECKOUT / "tests/formats/lockfile-1.json").read_bytes()


def lockfile_of(root, *others):
    return Lockfile((Root("", parse_spec("app"), root.hash),), make_graph(root, *others))


def test_format_1_opens_and_is_written_as_it_was():
    lockfile = parse_lockfile(SAMPLE, "sample")
    assert [str(root.spec) for root in lockfile.roots] == ["zlib", "libevent"]
    assert lockfile.graph.root_nodes[0].label == "zlib@1.3.1/shfzxb3"
    shuffled = Graph(lockfile.graph.roots, dict(reversed(lockfile.graph.nodes.items())))
    assert lockfile_text(lockfile._replace(graph=shuffled)).encode() == SAMPLE


def test_format_2_opens_with_its_pip_list_and_is_written_as_it_was():
    content = (CHECKOUT / "tests/formats/lockfile-2.json").read_bytes()
    lockfile = parse_lockfile(content, "sample")
    assert lockfile.pip.requirements == ("autograd", "docopt")
    assert [(pin.project, pin.via, pin.is_provided) for pin in lockfile.pip.packages] == [
        ("autograd", ("",), False),
        ("docopt", ("",), False),
        ("numpy", ("autograd",), True),
    ]
    assert lockfile_text(lockfile).encode() == content


def test_a_record_of_format_1_opens(tmp_path):
    record = json.loads((CHECKOUT / "tests/formats/environment-record-1.json").read_text())
    (tmp_path / ".hpcpkg/environments").mkdir(parents=True)
    (tmp_path / ".hpcpkg/environments/a.json").write_text(
        json.dumps({**record, "folder": str(tmp_path)})
    )
    (tmp_path / "hpcpkg.lock").write_text("unreadable")
    assert holders(Store(tmp_path))[0].hashes == {*record["locked"], *record["viewed"]}


def test_a_lockfile_survives_windows():
    content = b"\xef\xbb\xbf" + SAMPLE.replace(b"\n", b"\r\n")
    assert parse_lockfile(content, "a") == parse_lockfile(SAMPLE, "b")


@pytest.mark.parametrize(
    "node",
    [
        make_node("../../etc"),
        make_node(".hpcpkg"),
        make_node("app", namespace="a/b"),
        make_node("app", dev_path="relative"),
        make_node("app", external=External("relative")),
        make_node("app", variants={"a": 1}),
        make_node("app")._replace(hash="../../x"),
        make_node("app")._replace(variants={"edited": True}),
    ],
)
def test_what_could_become_a_wrong_path_is_refused(node):
    with pytest.raises(FormatError, match="is damaged"):
        parse_lockfile(lockfile_text(lockfile_of(node)).encode(), "a")


def test_a_cycle_is_refused():
    node = make_node("app", on=[make_node("app")])
    node = node._replace(dependencies=(node.dependencies[0]._replace(hash=node.hash),))
    with pytest.raises(FormatError, match="does not match its hash"):
        parse_lockfile(lockfile_text(lockfile_of(node)).encode(), "a")


def test_spacks_lockfile_is_named_as_such():
    with pytest.raises(FormatError, match="of Spack's"):
        parse_lockfile(b'{"_meta": {}, "roots": [], "concrete_specs": {}}', "spack.lock")


def places(value):
    keys = (
        value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    )
    for key in keys:
        yield value, key
        yield from places(value[key])


def resealed(data):
    """With the hashes of the roots made to fit, so that a check beyond theirs is reached."""
    text = json.dumps(data)
    with suppress(Exception):
        for node in data["graph"]["nodes"]:
            if node["hash"] in data["graph"]["roots"]:
                text = text.replace(node["hash"], Node.from_json(node).with_hash().hash)
    return text


JUNK = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text() | st.sampled_from(["../x", "/", "\0"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(), inner, max_size=2),
    max_leaves=3,
)


@pytest.mark.slow
@settings(max_examples=400)
@given(st.randoms(use_true_random=False), JUNK, st.booleans())
def test_any_damage_is_refused_or_harmless(random, junk, remove):
    data = json.loads(SAMPLE)
    parent, key = random.choice(list(places(data)))
    if remove:
        del parent[key]
    else:
        parent[key] = junk
    with suppress(FormatError):
        lockfile = parse_lockfile(resealed(data).encode(), "a")
        assert parse_lockfile(lockfile_text(lockfile).encode(), "b").roots == lockfile.roots
        for node in lockfile.graph.in_order():
            assert Store("/store").home(node).resolve().parts[:-2] == ("/", "store")
            assert str(node).startswith(node.name)


@given(st.integers(0, len(SAMPLE) - 2), st.binary(max_size=4))
def test_a_cut_file_is_refused(length, tail):
    with pytest.raises(FormatError):
        parse_lockfile(SAMPLE[: length - 4] + tail if length > 4 else tail, "a")
