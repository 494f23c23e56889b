"""What has to be known of an installed package before its files are copied to another prefix."""

from __future__ import annotations

from collections.abc import Sequence

from hpcpkg.model.envops import EnvChanges, EnvOp
from hpcpkg.model.node import Node
from hpcpkg.model.receipt import Receipt
from hpcpkg.recipe.catalog import UnknownPackage
from hpcpkg.recipe.formats import BrokenRecipe
from hpcpkg.store import Store
from hpcpkg.store.short_links import short_link
from hpcpkg.workspace import Workspace


def spellings_of(store: Store, node: Node) -> set[str]:
    """The paths by which files may refer to the prefix of ``node``."""
    prefix = store.prefix_for(node)
    roots = (store.root, *(upstream.root for upstream in store.upstreams))
    links = (short_link(root, node.hash) for root in roots)
    # Some builds resolve symbolic links in the path of the store, and some do not.
    resolved = prefix.parent.resolve() / prefix.name
    return set(map(str, (prefix, resolved, *(link for link in links if link.is_symlink()))))


def relocation_rules(workspace: Workspace, receipt: Receipt) -> tuple[Sequence[str], list[EnvOp]]:
    """The recipe's ``relocatable`` file patterns, and the variables that override their paths."""
    from hpcpkg.recipe.context import Context

    try:
        recipe = workspace.catalog.load(receipt.node.name, receipt.node.namespace)
    except (UnknownPackage, BrokenRecipe):
        return (), []
    env, prefix = EnvChanges(), receipt.prefix
    found = map(workspace.store.receipt, receipt.graph.nodes.values())
    receipts = {each.node.hash: each for each in found if each}
    recipe.relocated_environment(Context(receipt.spec, prefix, prefix, prefix, receipts), env)
    return recipe.relocatable, env.ops
