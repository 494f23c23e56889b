"""The syntax of git refs and commits, and what they match."""

import json

import pytest

from hpcpkg.base.errors import FormatError
from hpcpkg.model.concrete import matching_nodes
from hpcpkg.model.graph import Graph
from hpcpkg.model.parser import SpecSyntaxError, parse_spec
from support.site import CHECKOUT

SHA = "0123456789abcdef" * 2 + "01234567"


@pytest.mark.parametrize(
    ("text", "printed", "ref", "commit"),
    [
        ("a@git.main=2.1+x/ab12", "a@git.main=2.1+x /ab12", "main", ""),
        ("a@git.fix/ab12+x~y", "a@git.fix/ab12+x~y", "fix/ab12", ""),
        ("a@git.v1+build=1%gcc@=12", "a@git.v1+build=1 %gcc@=12", "v1+build", ""),
        ("a@git.Main^b@=1", "a@git.Main ^b@=1", "Main", ""),
        (f"a@git.{SHA.upper()}=main", f"a@git.{SHA}=main", "", SHA),
        (f"a commit={SHA}+x @2", f"a@2+x commit={SHA}", "", SHA),
    ],
)
def test_a_ref_ends_where_the_rest_of_the_spec_begins(text, printed, ref, commit):
    spec = parse_spec(text)
    assert (str(spec), spec.git_names) == (printed, (ref, commit))
    assert parse_spec(printed) == spec


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a@git.", "must be followed by a branch"),
        ("a@git.=2", "must be followed by a branch"),
        ("a@git.main=", "counts as one version"),
        ("a@git.main=1:2", "counts as one version"),
        ("a@git.main=1,2", "counts as one version"),
        ("a@git.a..b=1", "git allows no"),
        ("a@git.*=1", "git allows no"),
        ("a@git.a:b=1", "git allows no"),
        ("a@git.a\x1bb=1", "git allows no"),
        (f"a@git.{'x' * 256}=1", "at most 255"),
        ("a@git.main @2", "only one @"),
        ("a commit=main", "40 hexadecimal"),
        ("a commit=", "40 hexadecimal"),
        (f"a commit={SHA} commit={'f' * 40}", "only one commit"),
        (f"a@git.{SHA} commit={'f' * 40}", "contradicts"),
    ],
)
def test_a_bad_ref_is_a_syntax_error(text, cause):
    with pytest.raises(SpecSyntaxError, match=cause):
        parse_spec(text)


def test_a_stored_graph_with_refs_opens_and_matches():
    data = json.loads((CHECKOUT / "tests/formats/graph-1-git.json").read_text())
    graph = Graph.from_json(data)
    lib, app = graph.in_order()
    assert [node.with_hash() for node in (lib, app)] == [lib, app]
    assert (str(lib), lib.is_unresolved, str(app)) == ("lib@main", True, "app@git.fix/x=2.1")
    for text in ("app@2", "app@git.fix/x", f"commit={SHA[:7]}", f"@git.{SHA}=2.1", app.label):
        assert matching_nodes(graph, parse_spec(text)) == [app]
    for text in ("app@git.main", "app@git.fix/x=2", "commit=fffffff", f"lib commit={SHA}"):
        assert matching_nodes(graph, parse_spec(text)) == []
    for damage in ({"commit": "--all"}, {"ref": "a\0"}, {"ref": 1}, {"declared": "no"}):
        git = {**app.git._asdict(), **damage}
        with pytest.raises(FormatError, match="damaged"):
            Graph.from_json({**data, "nodes": [{**app.to_json(), "git": git}, lib.to_json()]})
