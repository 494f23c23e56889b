"""Nodes with hashes of the first release get the hashes that a solve gives now."""

from hpcpkg.concretize.solving import concretize
from hpcpkg.environments.rehashing import buildable_graph
from hpcpkg.install.options import InstallOptions
from hpcpkg.model.graph import Graph


def with_old_digests(graph):
    old = {}
    for node in graph.in_order():
        edges = tuple(edge._replace(hash=old[edge.hash].hash) for edge in node.dependencies)
        inputs = node.inputs._replace(recipe="0" * 64)
        old[node.hash] = node._replace(dependencies=edges, inputs=inputs).with_hash()
    return Graph(tuple(old[root].hash for root in graph.roots), {n.hash: n for n in old.values()})


def test_a_node_is_patched_only_by_its_own_dependents(site):
    site.recipe("lib", versions=("2.0", "1.0"))
    site.recipe("plain", 'depends_on("lib@2")')
    recipe = site.recipe("fussy", 'depends_on("lib@1", patches="lib.patch")')
    recipe.with_name("lib.patch").write_text("--- a\n+++ b\n")
    workspace = site.workspace()
    solved = Graph.union(concretize(workspace, [root]) for root in ("plain", "fussy"))

    rehashed = buildable_graph(workspace, with_old_digests(solved), InstallOptions())

    libs = (node for node in rehashed.nodes.values() if node.name == "lib")
    assert {node.version.text: len(node.inputs.patches) for node in libs} == {"2.0": 0, "1.0": 1}
    assert rehashed.roots == solved.roots
