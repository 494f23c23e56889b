"""Has Spack solve requests, and say what it would call configure or cmake with."""

import json
import re
from pathlib import Path

from spack_agreement import IMPLICIT, NOT_VARIANTS

# hpcpkg has no node for the C library, so that cannot be what provides iconv.
SOLVE = ("-c", "concretizer:unify:true", "-c", "packages:iconv:require:libiconv", "spec", "--json")


class SpackGraph:
    """One root's graph, as ``spack spec --json`` prints it."""

    def __init__(self, data):
        self.data = data
        self.nodes = {node["hash"]: node for node in data["spec"]["nodes"]}
        self.root = data["spec"]["nodes"][0]

    def named(self, name):
        return next((node for node in self.nodes.values() if node["name"] == name), None)

    def edges(self, node):
        """Each direct dependency that hpcpkg would have too: its node, types and virtuals."""
        return [
            (
                self.nodes[edge["hash"]],
                edge["parameters"]["deptypes"],
                edge["parameters"]["virtuals"],
            )
            for edge in node.get("dependencies", ())
            if edge["name"] not in IMPLICIT
        ]

    def request(self):
        """A spec that fixes the version and variants of the root and of all that it builds with."""
        found = {}

        def visit(node):
            for child, types, _ in self.edges(node):
                if child["name"] not in found and {"link", "run"}.intersection(types):
                    found[child["name"]] = child
                    visit(child)

        visit(self.root)
        tools = (child for child, _, _ in self.edges(self.root) if child["name"] not in found)
        words = [
            _pinned(self.root),
            *(f"%{_pinned(tool)}" for tool in tools if "external" not in tool),
        ]
        return " ".join([*words, *(f"^{_pinned(node)}" for node in found.values())])


def _pinned(node):
    words = [f"{node['name']}@={node['version']}"]
    for name, value in node["parameters"].items():
        if name in NOT_VARIANTS:
            continue
        if isinstance(value, bool):
            words.append(f"{'+' if value else '~'}{name}")
        elif isinstance(value, list):
            words.append(f"{name}:={','.join(map(str, value))}")
        else:
            words.append(f"{name}='{value}'")
    return " ".join(words)


def solved_together(bench, requests):
    """The graph of each request; None where Spack has none. Answers are kept in the folder.

    Most of what a solve costs Spack does not depend on the roots, so they share one if they can.
    """
    key = " ".join(requests)
    run = bench.kept("together", key) or bench.keep(
        "together", key, bench.spack(*SOLVE, *key.split())
    )
    starts = re.finditer(r"^\{", run.output, re.MULTILINE)
    graphs = [SpackGraph(json.JSONDecoder().raw_decode(run.output, m.start())[0]) for m in starts]
    if graphs or len(requests) == 1:
        return graphs or [None]
    half = len(requests) // 2
    return solved_together(bench, requests[:half]) + solved_together(bench, requests[half:])


def spack_arguments(bench, stand_ins, wanted):
    """The arguments for each of ``wanted``, a graph and a name in it; a string is a failure."""
    for graph, _ in wanted:
        for node in graph.nodes.values():
            if "external" not in node:
                stand_ins.prefix(node["name"])
    questions, answers = stand_ins.folder / "questions.json", stand_ins.folder / "answers.json"
    questions.write_text(json.dumps([(graph.data, name) for graph, name in wanted]))
    settings = (
        f"config:install_tree:root:{stand_ins.store}",
        "config:install_tree:projections:all:'{name}'",
        f"config:build_stage:[{stand_ins.folder / 'spack-stage'}]",
    )
    options = [word for setting in settings for word in ("-c", setting)]
    answers.unlink(missing_ok=True)
    script = Path(__file__).with_name("spack_peer_script.py")
    run = bench.spack(*options, "python", script, questions, answers)
    if not answers.exists():
        raise SystemExit(f"Spack gave no arguments:\n{run.output}")
    return json.loads(answers.read_text())
