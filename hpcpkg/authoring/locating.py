"""Finds which repository's recipe a spec stands for, for `hpcpkg edit`."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

from hpcpkg.base.errors import Command, HpcpkgError, UsageError
from hpcpkg.model.spec import Spec
from hpcpkg.workspace import Workspace


def source_of_recipe(workspace: Workspace, spec: Spec) -> tuple[str, str]:
    """The name of the package, and the namespace of the recipe that a solve of ``spec`` uses.

    The recipe may be broken. The namespace is empty if no repository has the package.
    """
    catalog = workspace.catalog
    if spec.namespace:
        return spec.name, spec.namespace
    if locked := workspace.locked_subgraph(spec):
        return locked.root_nodes[-1].name, locked.root_nodes[-1].namespace
    if spec.hash:
        node = workspace.store.one_matching(spec).node
        return node.name, node.namespace
    if not spec.name:
        raise UsageError(f"{spec} names no package")
    if spec.name not in catalog and spec.name in catalog.all_providers:
        raise HpcpkgError(f"{spec.name} is a virtual", command=Command("providers", spec.name))
    if spec.name in catalog.hidden and spec != Spec(spec.name):
        from hpcpkg.concretize.options import SolveOptions
        from hpcpkg.concretize.solving import concretize

        # The shipped recipe gives way to the next one if it cannot meet the request.
        with suppress(HpcpkgError):
            graph = concretize(workspace, [spec], SolveOptions(fresh=True, explain=False))
            return spec.name, graph.root_nodes[0].namespace
    owners = (each.namespace for each in catalog.repositories if spec.name in each)
    return spec.name, next(owners, "")


def repository_namespace(workspace: Workspace, folder: Path) -> str:
    """The namespace of the configured repository in ``folder``."""
    for repository in workspace.catalog.repositories:
        if folder.expanduser().resolve() in (repository.path.resolve(), repository.root.resolve()):
            return repository.namespace
    cause = f"{folder} is not among the repositories"
    raise HpcpkgError(cause, command=Command("repo", "add", str(folder)))
