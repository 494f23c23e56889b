"""Show a package's versions, variants and dependencies.

It fits one screen. With --all it also has each version's sources, and every condition.
"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence

from hpcpkg.base.errors import Command, HpcpkgError
from hpcpkg.cli.arguments import add_specs, spec_of
from hpcpkg.cli.fitting import screen_size
from hpcpkg.cli.recipe_summary import summary
from hpcpkg.cli.screens.recipe_details import print_recipe
from hpcpkg.cli.terminal import say
from hpcpkg.model.version import VersionSet
from hpcpkg.recipe.info import RecipeInfo
from hpcpkg.workspace import Workspace

_WIDEST = 120  # longer lines are hard to read


def configure(parser: ArgumentParser) -> None:
    add_specs(parser, "the package")
    parser.add_argument("-a", "--all", action="store_true", help="show everything, at any length")


def run(args: Namespace, workspace: Workspace) -> None:
    spec, catalog = spec_of(args), workspace.catalog
    if spec.name not in catalog and spec.name in catalog.all_providers:
        raise HpcpkgError(f"{spec.name} is a virtual", command=Command("providers", spec.name))
    info = catalog.info(spec.name, spec.namespace)
    info = _with_default_version(
        info, workspace.config.packages.default_versions.get(info.name, ())
    )
    if args.all:
        print_recipe(info)
        return
    installed = [str(each.node.version) for each in reversed(workspace.store.named(info.name))]
    columns, lines = screen_size()
    # The last line of the screen is for the prompt, and the one before it points to the rest.
    hidden = catalog.hidden.get(info.name)
    other = f"{hidden.namespace}.{info.name}" if hidden and not spec.namespace else ""
    text = summary(info, installed, other, min(columns, _WIDEST), lines - 2)
    print("\n".join(text), flush=True)
    rest = Command("info", "--all", f"{spec.namespace}.{info.name}".lstrip("."))
    say(f"{'other defaults, ' if info.defaults else ''}sources and conditions: `{rest}`")


def _with_default_version(info: RecipeInfo, ranges: Sequence[VersionSet]) -> RecipeInfo:
    """``info``, in which the newest version in ``ranges`` is marked as preferred."""
    within = (decl.version for decl in info.versions for each in ranges if decl.version in each)
    newest = max(within, default=None)
    marked = (d._replace(preferred=True) if d.version == newest else d for d in info.versions)
    return info._replace(versions=tuple(marked))
