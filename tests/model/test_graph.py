import json

import pytest

from hpcpkg.base.errors import FormatError
from hpcpkg.model.concrete import Concrete
from hpcpkg.model.graph import Graph
from hpcpkg.model.node import Dependency, External, Inputs
from hpcpkg.model.parser import parse_spec
from hpcpkg.model.version import Version
from support import CHECKOUT, PLATFORM, make_graph, make_node

GCC = make_node(
    "gcc", "12.2.0", external=External("/usr", (), {"compilers": {"c": "/usr/bin/gcc"}})
)
PERL = make_node("perl", "5.36")
HWLOC = make_node("hwloc", "2.9.0", on=[PERL], types=("build",), variants={"cuda": False})
MPI = make_node("openmpi", "4.1.4", on=[HWLOC], provides={"mpi": ":3.1"}, variants={"cuda": True})
APP = make_node(
    "app",
    variants={"cuda": True, "cuda_arch": ("70", "80"), "build_type": "Release"},
    flags={"cflags": ("-O2", "-g")},
    inputs=Inputs("r", "s", ("p",), ("q",)),
    dependencies=(
        Dependency("openmpi", MPI.hash, ("build", "link"), ("mpi",)),
        Dependency("gcc", GCC.hash, ("build",), ("c",)),
    ),
)
GRAPH = make_graph(APP, GCC, PERL, HWLOC, MPI)


@pytest.mark.parametrize(
    "text",
    [
        "app@1",
        "+cuda cuda_arch=70",
        "cuda_arch:=80,70",
        "build_type=*",
        "cflags=-g",
        "%gcc@12",
        "%c=gcc",
        "^mpi@3",
        "^[virtuals=mpi] openmpi+cuda",
        "^hwloc~cuda",
        "^[when=~cuda] absent",
        "target=x86_64: host_glibc=2.30:",
        f"/{APP.hash[:4]}",
    ],
)
def test_satisfied(text):
    assert Concrete(GRAPH, APP).satisfies(text)


@pytest.mark.parametrize(
    "text",
    [
        "@=1",
        "~cuda",
        "+absent",
        "~absent",
        "cuda_arch:=70",
        "++cuda",
        "%hwloc",
        "%cxx=gcc",
        "^mpi@4",
    ],
)
def test_not_satisfied(text):
    assert not Concrete(GRAPH, APP).satisfies(text)


def test_a_tool_below_counts_in_a_request_and_not_in_a_condition():
    assert Concrete(GRAPH, APP).matches(parse_spec("app ^perl@5"))
    assert not Concrete(GRAPH, APP).satisfies("^perl")


@pytest.mark.parametrize(
    "change",
    [
        {"version": Version("1.1")},
        {"variants": {**APP.variants, "cuda": False}},
        {"flags": {"cflags": ("-g", "-O2")}},
        {"platform": PLATFORM._replace(libc="2.37")},
        {"platform": PLATFORM._replace(target="zen3")},
        {"inputs": APP.inputs._replace(recipe="other")},
        {"inputs": APP.inputs._replace(patches=())},
        {"dependencies": APP.dependencies[:1]},
        {"external": External("/opt")},
        {"dev_path": "/src"},
    ],
)
def test_what_changes_the_bits_changes_the_hash(change):
    assert APP._replace(**change).with_hash().hash != APP.hash


def test_order_and_repository_do_not_change_the_hash():
    shuffled = APP._replace(
        dependencies=APP.dependencies[::-1],
        variants=dict(reversed(APP.variants.items())),
        namespace="site",
    )
    assert shuffled.with_hash().hash == APP.hash


def test_format_1_opens_with_the_same_hashes():
    stored = Graph.from_json(json.loads((CHECKOUT / "tests/formats/graph-1.json").read_text()))
    assert stored == GRAPH == Graph.from_json(json.loads(json.dumps(GRAPH.to_json())))
    assert all(node.with_hash() == node for node in stored.nodes.values())


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format": 99}, "has format 99"),
        ({"format": None}, "no valid format"),
        ({"nodes": [APP.to_json()]}, "lacks the node"),
        ({"nodes": [{}]}, "is missing"),
        ({"nodes": 3}, "is damaged"),
    ],
)
def test_bad_graphs_are_refused(change, cause):
    with pytest.raises(FormatError, match=cause):
        Graph.from_json({**GRAPH.to_json(), **change})


@pytest.mark.slow
def test_a_long_chain_needs_no_recursion():
    chain = [make_node("p0")]
    for number in range(1, 3000):
        chain.append(make_node(f"p{number}", on=chain[-1:]))
    assert make_graph(chain[-1], *chain).in_order() == chain
