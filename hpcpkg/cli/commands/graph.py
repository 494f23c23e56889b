"""Draw the dependencies of a spec: as text, for Graphviz or Mermaid, or as an SVG image."""

from __future__ import annotations

from argparse import ArgumentParser, ArgumentTypeError, Namespace

from hpcpkg.cli import drawings
from hpcpkg.cli.arguments import add_specs, specs_of
from hpcpkg.cli.solving import add_solve_options, environment_graph, solve_options
from hpcpkg.cli.svg import as_svg
from hpcpkg.concretize.solving import installed_or_solved
from hpcpkg.model.spec import DEPENDENCY_TYPES
from hpcpkg.workspace import Workspace


def configure(parser: ArgumentParser) -> None:
    add_specs(parser, "what to draw; by default, the environment", required=False)
    formats = parser.add_mutually_exclusive_group()
    for flags, draw, what in (
        (("-a", "--ascii"), drawings.as_ascii, "an indented tree (the default)"),
        (("-d", "--dot"), drawings.as_dot, "Graphviz's language"),
        (("--mermaid",), drawings.as_mermaid, "a Mermaid flowchart"),
        (("--svg",), as_svg, "an SVG image"),
    ):
        formats.add_argument(*flags, dest="draw", action="store_const", const=draw, help=what)
    parser.add_argument(
        "--deptype",
        type=_types,
        default=DEPENDENCY_TYPES,
        help="follow only these kinds of dependency, such as link,run",
    )
    add_solve_options(parser)


def _types(text: str) -> tuple[str, ...]:
    types = DEPENDENCY_TYPES if text == "all" else tuple(text.split(","))
    if not set(types).issubset(DEPENDENCY_TYPES):
        raise ArgumentTypeError(f"choose among {', '.join(DEPENDENCY_TYPES)} and all")
    return types


def run(args: Namespace, workspace: Workspace) -> None:
    if args.specs:
        graph = installed_or_solved(workspace, specs_of(args), solve_options(args))
    else:
        graph = environment_graph(args, workspace)
    draw = args.draw or drawings.as_ascii
    for line in draw(drawings.restricted(graph, args.deptype)):
        print(line)
