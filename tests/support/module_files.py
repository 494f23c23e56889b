"""Configures, writes and finds module files."""

from hpcpkg.model.node import Dependency
from hpcpkg.modules.names import module_name
from hpcpkg.modules.refresh import find_module, refresh_modules
from hpcpkg.modules.tree import ModuleTree
from support.reporting import WarningCollector
from support.store import put

COMPILER, MPI, LAPACK = {"c": ":", "cxx": ":"}, {"mpi": ":3"}, {"lapack": ":"}


def configured(site, kind, text, others=""):
    """A workspace whose default set has only ``kind``, as ``text`` says, and ``others``."""
    keys = f"    enable: [{kind}]\n    {kind}: {text}\n    {others}"
    site.configure("modules", f"modules:\n  default:\n{keys}")
    return site.workspace(reporter=WarningCollector())


def built(store, name, version="1.0", by=None, links=(), runs=(), **fields):
    """Install a package that the compiler ``by`` built. ``mpi`` and ``lapack`` are providers."""
    uses = [(by, ("build",), ("c",))]
    uses += [(fields.pop(each, None), ("build", "link"), (each,)) for each in ("mpi", "lapack")]
    uses += [(each, ("build", "link"), ()) for each in links]
    uses += [(each, ("run",), ()) for each in runs]
    edges = tuple(Dependency(r.node.name, r.node.hash, *rest) for r, *rest in uses if r)
    return put(store, name, version, on=[r for r, *_ in uses if r], dependencies=edges, **fields)


def module_path(workspace, kind, node):
    """Where the ``tcl`` or ``lmod`` module file of ``node`` is, or would be."""
    tree, receipt = ModuleTree(workspace, kind), workspace.store.receipt(node)
    location = receipt and tree.location(receipt)
    return location.path if location else tree.file(module_name(node))


def refresh(workspace, kind, **options):
    """Refresh the default set, and return whether each module was written."""
    return refresh_modules(ModuleTree(workspace, kind), **options)


def find(workspace, kind, receipt):
    return find_module(ModuleTree(workspace, kind), receipt)


def modules_in(root):
    return sorted(str(path.relative_to(root)) for path in root.rglob("*") if path.is_file())
