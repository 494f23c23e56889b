"""What programs and plugins may import. All that is named here is stable; other modules are not."""

from __future__ import annotations

from collections.abc import Sequence

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.report import Reporter
from hpcpkg.concretize import solving
from hpcpkg.concretize.options import SolveOptions
from hpcpkg.fetch import FetchError, SourceKind
from hpcpkg.install import installer
from hpcpkg.install.installer import install_graph
from hpcpkg.install.options import InstallOptions
from hpcpkg.model.graph import Graph
from hpcpkg.model.node import Node
from hpcpkg.model.parser import parse_spec, parse_specs
from hpcpkg.model.receipt import Receipt
from hpcpkg.model.source import Source
from hpcpkg.model.spec import Spec
from hpcpkg.recipe.formats import Location, RecipeFormat
from hpcpkg.recipe.info import RecipeInfo
from hpcpkg.schedule.events import Event, Observer
from hpcpkg.schedule.local import Assignment, run_locally
from hpcpkg.shell.loading import load
from hpcpkg.workspace import Workspace

__all__ = [
    "Assignment",
    "Event",
    "FetchError",
    "Graph",
    "HpcpkgError",
    "InstallOptions",
    "Location",
    "Node",
    "Observer",
    "Receipt",
    "RecipeFormat",
    "RecipeInfo",
    "Reporter",
    "Source",
    "SourceKind",
    "Spec",
    "Workspace",
    "concretize",
    "install",
    "install_graph",
    "load",
    "parse_spec",
    "parse_specs",
    "run_locally",
]


def concretize(
    workspace: Workspace, specs: Sequence[Spec | str], fresh: bool = False, deprecated: bool = False
) -> Graph:
    """The best graph for ``specs``, solved together, with its roots in their order.

    ``fresh`` reuses nothing that is installed, and ``deprecated`` allows deprecated versions.
    """
    return solving.concretize(workspace, specs, SolveOptions(fresh, deprecated))


def install(
    workspace: Workspace,
    specs: Sequence[Spec],
    options: InstallOptions | None = None,
    observer: Observer | None = None,
    *,
    fresh: bool = False,
    deprecated: bool = False,
) -> Graph:
    """Solve ``specs`` as ``concretize`` does, install the graph and return it."""
    solve_options = SolveOptions(fresh, deprecated, ("install",))
    return installer.install(workspace, specs, options, observer, solve_options)
