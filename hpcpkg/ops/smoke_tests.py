"""`hpcpkg test`: chooses installed packages, and runs their recipes' smoke tests."""

from __future__ import annotations

import tempfile
from collections.abc import Sequence
from pathlib import Path

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.build.failures import explain_failure
from hpcpkg.build.stage import choose_stage_root
from hpcpkg.build.testing import smoke_test_context
from hpcpkg.build.toolchain import compiler_nodes
from hpcpkg.install.installer import install_graph
from hpcpkg.install.jobs import job_for, recipe_of
from hpcpkg.install.options import InstallOptions
from hpcpkg.model.concrete import matching_nodes
from hpcpkg.model.graph import RUNTIME_TYPES
from hpcpkg.model.node import Node
from hpcpkg.model.receipt import Receipt
from hpcpkg.model.spec import Spec
from hpcpkg.workspace import Workspace


def nodes_to_test(
    workspace: Workspace, specs: Sequence[Spec], *, externals: bool = False, explicit: bool = False
) -> list[Node]:
    """What matches ``specs``: in an environment the locked nodes, if any do. With no spec, all.

    A locked node need not be installed. A build tool that is not is left out, unless it is named.
    """
    store, environment = workspace.store, workspace.environment
    graph = environment.graph if environment and (environment.lockfile or not specs) else None
    nodes: list[Node] = []
    for spec in specs:
        locked = matching_nodes(graph, spec) if graph else []
        installed = [node for node in locked if store.receipt(node)]
        nodes += installed or locked or [receipt.node for receipt in store.all_matching([spec])]
    if graph and not specs:
        needed = {node.hash for node in graph.closure(graph.root_nodes, RUNTIME_TYPES)}
        nodes = [
            node for node in graph.nodes.values() if node.hash in needed or store.receipt(node)
        ]
        nodes.sort(key=lambda node: (node.name, node.version.key, node.hash))
    elif not specs:
        nodes = [receipt.node for receipt in store.all()]
    if explicit:
        nodes = [n for n in nodes if (n.hash in graph.roots if graph else store.is_explicit(n))]
    return list({n.hash: n for n in nodes if specs or externals or not n.external}.values())


def has_smoke_test(workspace: Workspace, node: Node) -> bool:
    """Whether the recipe of ``node`` has a ``test``."""
    return recipe_of(workspace, node).has_test()


def smoke_test(workspace: Workspace, receipt: Receipt) -> None:
    """Run the recipe's ``test`` against an install, and raise if it fails."""
    graph, node = receipt.graph, receipt.node
    package = recipe_of(workspace, node)
    # gc may have removed the record of the compiler, which the test needs again.
    compilers = graph.below(*compiler_nodes(graph, node).values())
    install_graph(workspace, compilers, InstallOptions(explicit=False))
    root = choose_stage_root(workspace.config.settings.build_stage, 0, workspace.reporter)
    with tempfile.TemporaryDirectory(prefix=".test-", dir=root) as folder:
        job = job_for(workspace, graph, node, Path(folder))
        ctx = smoke_test_context(job, receipt, Path(folder))
        try:
            package.test(ctx)
        except (Exception, SystemExit) as error:
            failure = explain_failure(error)
            cause = f"{node.label} failed its test: {failure.cause}"
            raise HpcpkgError(cause, details=failure.details, hint=failure.hint) from error
