"""What ``spec`` shows of a graph, and what it leaves out."""

import sys

import pytest

from hpcpkg.cli.pip_lists import paragraph
from hpcpkg.cli.terminal import say_prose
from hpcpkg.cli.trees import Detail, print_graph
from hpcpkg.model.graph import Graph
from hpcpkg.model.node import Checkout, Dependency, External
from hpcpkg.model.parser import parse_specs
from hpcpkg.model.pip import Distribution
from support.graphs import PLATFORM, make_node
from support.store import put
from support.terminals import on_terminal, without_escapes

VARIANTS = """
variant("cuda", default=True)
variant("debug", default=False)
variant("shared", default=True)
variant("shared", default=False, when="@:0")
variant("mode", default="a", values=("a", "b"))
"""
DEFAULTS = {"cuda": True, "debug": False, "shared": True, "mode": "a"}
HINT = "default variants are left out; `hpcpkg spec --full` shows them all"


def built(name, compiler, on=(), **fields):
    edges = [Dependency(each.name, each.hash, ("link",)) for each in on]
    edges.append(Dependency(compiler.name, compiler.hash, ("build",), ("c",)))
    return make_node(name, **{"namespace": "test", "dependencies": tuple(edges), **fields})


def printed(site, capsys, roots, others, request="", **detail):
    graph = Graph(tuple(root.hash for root in roots), {n.hash: n for n in (*roots, *others)})
    print_graph(site.workspace(), graph, parse_specs(request), Detail(**detail))
    return capsys.readouterr().out.splitlines()


def test_only_what_sets_a_node_apart_is_shown(site, capsys):
    for name in ("app", "lib", "old"):
        site.recipe(name, VARIANTS)
    gcc, llvm = (make_node(name, "12", external=External("/usr")) for name in ("gcc", "llvm"))
    below = [
        built("lib", gcc, variants={**DEFAULTS, "cuda": False, "mode": "b"}, provides={"v": ":"}),
        built("old", gcc, version="0.9", variants=DEFAULTS, git=Checkout("main", "ab" * 20)),
        built("other", llvm, platform=PLATFORM._replace(target="zen3"), git=Checkout("next")),
        built("stray", gcc, namespace="gone", variants={"x": False}, flags={"cflags": ("-g",)}),
    ]
    app = built("app", gcc, below, variants=DEFAULTS, dev_path="/src")

    assert printed(site, capsys, [app], [gcc, llvm, *below], "app mode=a ^v~debug") == [
        " -   app@1.0+cuda mode=a (developed in /src)",
        "[e]      ^gcc@12",
        " -       ^lib@1.0~cuda~debug mode=b",
        " -       ^old@git.main=0.9+cuda+shared commit=abababa",
        " -       ^other@git.next=1.0 (unresolved) target=zen3 %c=llvm@12",
        "[e]          ^llvm@12",
        " -       ^stray@1.0~x cflags=-g (recipe from gone)",
        "",
        "7 packages: 5 to build, 2 external",
        "unless noted: target=x86_64 %gcc@12 (recipes from test)",
        HINT,
    ]
    full = printed(site, capsys, [app], [gcc, llvm, *below], full=True)
    assert full[0] == " -   app@1.0+cuda~debug+shared mode=a target=x86_64 %c=gcc@12"
    assert len(full) == 7


def test_pips_packages_follow_the_trees_under_their_own_names(site, capsys):
    venv = put(site.workspace().store, "python-venv").node
    edges = [Dependency(venv.name, venv.hash, ("run",))]
    wheels = [Distribution(f"wheel-{n:02}", "1.0+cpu", file="a.whl") for n in range(40)]
    mine = Distribution("mine", "0.1", folder="/src", editable=True)
    nodes = [each.node(PLATFORM, edges) for each in (mine, *wheels)]

    lines = printed(site, capsys, nodes, [venv])
    assert lines[:3] == [
        "[+]  python-venv@1.0",
        " -   41 packages from pip:",
        "         mine==0.1(editable)  wheel-00==1.0+cpu  wheel-01==1.0+cpu",
    ]
    assert len(lines) == 20 and max(map(len, lines)) <= 80
    assert len(printed(site, capsys, nodes, [venv], full=True)) == 42
    listed = printed(site, capsys, nodes, [venv], hash_length=7)
    assert listed[1] == f" -   {nodes[0].short_hash}  pip-mine@0.1"


def test_a_terminal_gets_a_few_lines_of_pips_packages_and_whole_words(capsys, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    lines = paragraph([f"wheel-{n:02}==1.0" for n in range(90)], "  ", sys.stderr, "-l lists all")
    assert lines[3:] == [
        "  wheel-15==1.0  wheel-16==1.0  wheel-17==1.0  wheel-18==1.0  and 71 more",
        "  (-l lists all)",
    ]

    say_prose(f"{'word ' * 12}then `run this command`, with https://ann:hunter22@host", "hint:")
    assert capsys.readouterr().err.splitlines() == [
        f"hint: {'word ' * 12}then",
        "  `run this command`, with https://***@host",
    ]


@pytest.mark.slow
def test_a_terminal_gets_colour_and_lines_that_fit(site):
    names = [f"feature_{number}" for number in range(9)]
    site.recipe("app", "\n".join(f'variant("{name}", default=False)' for name in names))
    request = "+".join(["app", *names])

    screen = on_terminal(site, "spec", request, columns=70)
    assert "\x1b[32m+feature_0\x1b[0m" in screen
    assert max(map(len, without_escapes(screen).splitlines())) <= 70
    assert "\n       +feature_5" in without_escapes(screen)
    plain = on_terminal(site, "spec", request, columns=70, env={"NO_COLOR": "1"})
    assert plain == without_escapes(screen)
