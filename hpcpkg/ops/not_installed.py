"""Checks the advice to install what is not installed against the recipes, which no store knows."""

from __future__ import annotations

import shlex

from hpcpkg.base.suggest import did_you_mean, nearest
from hpcpkg.model.host import UnknownTarget
from hpcpkg.model.spec import Spec
from hpcpkg.recipe.catalog import UnknownPackage
from hpcpkg.solver.errors import InvalidRequest
from hpcpkg.store.errors import NotInstalled
from hpcpkg.workspace import Workspace


def mend_advice(workspace: Workspace, error: NotInstalled) -> None:
    """Have ``error`` offer what was meant, where installing its spec would be refused as a typo."""
    spec, catalog = error.spec._replace(hash=""), workspace.catalog
    if not spec.name:
        return
    catalog.skim()
    if spec.name not in catalog and spec.name not in catalog.providers:
        _offer_a_name(error, {*catalog.names(), *catalog.providers})
    elif spec != Spec(spec.name):
        from hpcpkg.concretize.solving import pose
        from hpcpkg.solver.typos import check_request
        from hpcpkg.solver.universe import Universe

        try:
            check_request(Universe(pose(workspace, [spec])))
        except (InvalidRequest, UnknownPackage, UnknownTarget) as typo:
            error.hint = "; ".join(filter(None, [typo.cause, typo.hint]))
            error.command = typo.command


def _offer_a_name(error: NotInstalled, known: set[str]) -> None:
    name = error.spec.name
    error.command = "hpcpkg find"
    if name in error.names:  # it is installed otherwise, and its recipe is gone
        return
    meant = nearest(name, known | error.names, limit=1)
    if meant and meant[0] not in error.names:
        error.hint = did_you_mean(name, {*meant, *error.names})
        request = str(error.spec._replace(name=meant[0], hash=""))
        error.command = f"hpcpkg install {shlex.quote(request)}"
    elif not meant:
        error.hint = f"there is no recipe named {name} either"
