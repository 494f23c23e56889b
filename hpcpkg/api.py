"""What programs and plugins may import. All that is named here is stable; other modules are not."""

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.report import Reporter
from hpcpkg.concretize.solving import concretize
from hpcpkg.fetch import FetchError, SourceKind
from hpcpkg.install.installer import InstallOptions, install, install_graph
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
