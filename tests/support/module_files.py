"""Finds module files."""

from hpcpkg.modules.refresh import module_name
from hpcpkg.modules.tree import ModuleTree


def module_path(workspace, kind, node):
    """Where the ``tcl`` or ``lmod`` module file of ``node`` is, or would be."""
    tree, receipt = ModuleTree(workspace, kind), workspace.store.receipt(node)
    location = receipt and tree.location(receipt)
    return location.path if location else tree.file(module_name(node))
