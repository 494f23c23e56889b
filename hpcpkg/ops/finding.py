"""`hpcpkg find`: the names, stores and marks by which it chooses among installs."""

from __future__ import annotations

from hpcpkg.base.errors import UsageError
from hpcpkg.environments.spec_lookup import installed_in
from hpcpkg.model.node import Node
from hpcpkg.model.pip import PREFIX, normalized
from hpcpkg.model.receipt import Receipt
from hpcpkg.model.spec import Spec
from hpcpkg.store import Store
from hpcpkg.store.explicit import ExplicitInstalls
from hpcpkg.workspace import Workspace


def under_pip_name(workspace: Workspace, spec: Spec) -> Spec:
    """``spec``; or, if only a package of a ``pip:`` list has its name, the spec of that."""
    from_pip = spec._replace(name=PREFIX + normalized(spec.name))

    def is_known(name: str) -> bool:
        if workspace.environment:
            return bool(installed_in(workspace, [Spec(name)]))
        return bool(workspace.store.homes(name))

    return from_pip if spec.name and is_known(from_pip.name) and not is_known(spec.name) else spec


def in_store(store: Store, tree: str, receipts: list[Receipt]) -> list[Receipt]:
    """Those of ``receipts`` that are in ``tree``: all, local, upstream or an upstream's name."""
    known = ["all", "local", "upstream", *(upstream.name for upstream in store.upstreams)]
    if tree not in known:
        raise UsageError(f"there is no store named {tree}", hint=f"use one of {', '.join(known)}")

    def names(node: Node) -> list[str]:
        upstream = store.upstream_of(node)
        return ["upstream", upstream.name] if upstream else ["local"]

    return [each for each in receipts if tree == "all" or tree in names(each.node)]


def explicit_installs(workspace: Workspace) -> ExplicitInstalls:
    """What counts as asked for. In an environment, the roots of others do not."""
    environment = workspace.environment
    roots = environment.explicit_roots if environment and environment.lockfile else None
    return ExplicitInstalls(workspace.store, roots)
